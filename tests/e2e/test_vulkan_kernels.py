"""Sweeps of the built-ins on lavapipe. The tests in python/ compare their results with NumPy's."""

import json
import shutil

import pytest
from conftest import ROOT

ON_VULKAN = ("--device", "vulkan:0", "--jobs", 1)
SMALL_TILE = "sums == 4 and UNROLL <= 4"

# The sizes of a buffer of 4 GiB, with the most blocks and with the longest rows.
LARGEST = {
    "dot": ["n=2**30-1"],
    "reduce": ["n=2**30-1"],
    "scan": ["n=2**30-1"],
    "transpose": ["rows=2**29,columns=1"],
    "gemm": ["m=32767,n=32767,k=32767", "m=4,n=4,k=4,batch=2**25"],
    "gemv": ["m=2**29,n=1", "m=1,n=2**29"],
    "softmax": ["rows=2**27,columns=7", "rows=1,columns=2**29"],
    "rmsnorm": ["rows=2**27,columns=7", "rows=1,columns=2**29"],
}


def first_trial(ktune, template, problem, *flags, **options):
    result = ktune.json(
        "tune", template, "--problem", problem, *ON_VULKAN, "--max-evals", 1, *flags, **options
    )
    (trial,) = result["trials"]
    return trial


@pytest.mark.parametrize(
    ("name", "problem", "flags"),
    [
        ("dot", "n=10007", ["--set=type=half", "--where=PER_THREAD == 1"]),
        ("reduce", "n=10007", ["--set=type=int32,operator=max(a, b),identity=INT_MIN"]),
        ("scan", "n=10007", ["--set=exclusive=true", "--where=PER_THREAD == 1"]),
        ("transpose", "rows=67,columns=131", ["--set=type=double"]),
        ("gemm", "m=17,n=31,k=13,batch=2,ldc=33", ["--set=transpose_a=true", f"--where={SMALL_TILE}"]),
        ("gemv", "m=2,n=70001", ["--where=ROWS == UNROLL == 1"]),
        ("softmax", "rows=5,columns=1031", ["--where=PER_THREAD == 1"]),
        ("rmsnorm", "rows=67,columns=13", ["--where=PER_THREAD == 1"]),
    ],
)
def test_a_built_in_agrees_with_its_reference(ktune, name, problem, flags):
    assert first_trial(ktune, name, problem, *flags)["status"] == "ok"


def test_no_loop_of_a_deep_product_is_longer_than_lavapipe_allows(ktune):
    problem, unsplit = "m=2,n=3,k=70001", "--where=direct and SPLIT_K == 1 and sums == 4 and threads == 64"
    listed = ktune.run(
        "space", "gemm", "--problem", problem, "--device=vulkan:0", unsplit, "--list", "--json"
    )
    assert {json.loads(line)["UNROLL"] for line in listed.stdout.splitlines()} == {4}
    assert first_trial(ktune, "gemm", problem, unsplit, "--no-audit")["status"] == "ok"


@pytest.mark.parametrize(
    ("right", "wrong", "finding"),
    [
        ("i < count; i += BLOCK", "i < count - 1; i += BLOCK", "result"),
        (
            "partials[gl_WorkGroupID.x] = sum;",
            "partials[gl_WorkGroupID.x] = partials[gl_WorkGroupID.x + 1] = sum;",
            "partials",
        ),
        (
            "sum = block_reduce(sum, 0);",
            "sum = block_reduce(sum, 0) + (READ(x[uint(n)]) > 1e6 ? 1 : 0);",
            "audit",
        ),
    ],
    ids=["last_element_skipped", "write_past_the_end", "read_past_the_end"],
)
def test_a_seeded_bug_is_found(ktune, right, wrong, finding):
    source = shutil.copytree(ROOT / "kernels/library", ktune.folder / "mine") / "dot.comp"
    assert right in source.read_text()
    source.write_text(source.read_text().replace(right, wrong).replace("restrict writeonly", ""))
    where = "--where=two_stages and blocks == 1 and step == 32 and FINAL_BLOCK == 64"
    trial = first_trial(ktune, "mine/dot.json", "n=251", where, status=None)
    assert trial["status"] == "wrong"
    assert finding in trial["message"]


@pytest.mark.parametrize("warp_size", [8, 16, 32, 64])
def test_every_size_that_fits_a_buffer_has_a_plan_at_any_subgroup_size(ktune, warp_size):
    (device,) = (each for each in ktune.json("devices")["devices"] if each.pop("id") == "vulkan:0")
    sizes = {"warp_size": warp_size, "min_warp_size": 8, "max_warp_size": 64}
    memory = {"max_buffer_bytes": 2**32 - 1, "memory_bytes": 2**35}
    ktune.write("gpu.json", device | sizes | memory | {"is_cpu": False, "emulates_gpu": False})
    for name, problems in LARGEST.items():
        for problem in problems:
            plan = ktune.json("plan", name, "--device=profile:gpu.json", "--problem", problem)
            assert all(max(stage["grid"]) <= 65535 for stage in plan["stages"]), json.dumps(plan)
