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


def test_a_dropped_span_of_softmax_shows_though_nearly_all_results_underflow(ktune, nvrtc):
    shutil.copytree(ROOT / "kernels/library", ktune.folder / "mine")
    source = ktune.folder / "mine/row_passes.gpu"
    command = ["check", "mine/softmax.json", "--run", "--sample", 1, "--device", "profile:h100"]
    command += ["--set", "type=float8_e4m3", "--problem", "rows=1,columns=2**15"]
    command += ["--where", "SPLIT == 4 and PER_THREAD == 1"]
    assert "warning" not in ktune.run(*command).stderr
    source.write_text(source.read_text().replace("i < block_count_y", "i < 3"))
    assert "wrong_output" in ktune.run(*command, status=None).stdout
