"""The built-ins as a user copies and changes them. tests/kernels/ checks what they compute."""

import shutil

import pytest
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


@pytest.mark.parametrize(
    ("kernel", "size", "where", "source", "right", "wrong"),
    [
        # Nearly all results of so long a row underflow to 0.
        ("softmax", "rows=1,columns=2**15", "SPLIT == 4", "row_passes.gpu", "i < block_count_y", "i < 3"),
        # The sum of so many random numbers would saturate, with or without its last chunk.
        (
            "reduce",
            "n=2**15",
            "CHUNK == 2**11",
            "reduce.gpu",
            "out[block_x] =",
            "out[block_x] = block_x == 15 ? 0 :",
        ),
    ],
)
def test_a_dropped_part_of_a_long_sum_shows_in_fp8(ktune, nvrtc, kernel, size, where, source, right, wrong):
    shutil.copytree(ROOT / "kernels/library", ktune.folder / "mine")
    path = ktune.folder / "mine" / source
    command = ["check", f"mine/{kernel}.json", "--run", "--sample", 1, "--device", "profile:h100"]
    command += ["--set", "type=float8_e4m3", "--problem", size, "--where", f"{where} and PER_THREAD == 1"]
    assert "warning" not in ktune.run(*command).stderr
    path.write_text(path.read_text().replace(right, wrong))
    assert "wrong_output" in ktune.run(*command, status=None).stdout
