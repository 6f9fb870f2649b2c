"""The built-ins as a user copies and changes them. tests/kernels/ checks what they compute."""

import shutil

from conftest import ROOT


def test_a_layout_is_verified_through_its_conversion(ktune):
    shutil.copytree(ROOT / "kernels/library", ktune.folder / "mine")
    source = ktune.folder / "mine/nbody.gpu"
    # Whatever the layout, this kernel stores a plain list: what the reference holds, but right only for aos.
    place = "place_of(target_number(t, lane), axis, ACCELERATION_FIELDS, n)"
    source.write_text(source.read_text().replace(place, "3 * target_number(t, lane) + axis"))
    where = "LAYOUT != 'aosoa' and PER_THREAD == UNROLL == 1 and not FAST_MATH"
    sweep = ktune.json(
        "tune", "mine/nbody.json", "--device", "opencl:0", "--problem", "n=37", "--where", where
    )
    statuses = {trial["config"]["LAYOUT"]: trial["status"] for trial in sweep["trials"]}
    assert statuses == {"aos": "ok", "soa": "wrong"}
