"""gemm on tensor cores: what is planned, what lookups give, and the variants for sm_90a in the interpreter.

tests/kernels/test_interpreted.c has those with mma.sync.
"""

import json
import shutil

import pytest
from conftest import ROOT

LARGE = ("--problem", "m=4096,n=4096,k=4096")
NARROW = ("gemm", "--set", "type=bfloat16")


@pytest.mark.parametrize(("profile", "entry"), [("a100", "mma"), ("rtx4090", "mma"), ("h100", "wgmma")])
def test_a_large_product_is_planned_on_tensor_cores_but_not_served(ktune, nvrtc, profile, entry):
    subject = (*NARROW, *LARGE, "--device", f"profile:{profile}")
    plan = ktune.json("plan", *subject, "--compile", "--max-evals", 1)
    [stage] = plan["stages"]
    assert (stage["entry"], stage["compiled"], stage["spill_bytes"]) == (f"gemm_{entry}", True, 0)
    assert plan["unverified"]
    assert ktune.json("best", *subject)["config"]["STAGING"] == "shared"


@pytest.mark.parametrize(
    ("profile", "settings", "problem", "variants"),
    [
        ("h100", "type=half", "m=256,n=256,k=256", {"mma", "wgmma", "wgmma_cluster"}),
        ("h100", "type=half", "m=256,n=255,k=256", {"mma"}),
        ("h100", "type=half", "m=256,n=255,k=256,ldb=264", {"mma", "wgmma", "wgmma_cluster"}),
        ("h100", "type=float", "m=256,n=256,k=256", set()),
        ("h100", "tf32=true", "m=256,n=256,k=256", {"mma"}),
        ("a100", "type=float8_e4m3", "m=256,n=256,k=256", set()),
        ("t4", "type=half", "m=256,n=256,k=256", set()),
        ("mi250x", "type=half", "m=256,n=256,k=256", set()),
    ],
)
def test_the_device_and_the_shape_decide_on_the_variants(ktune, profile, settings, problem, variants):
    subject = ("gemm", "--device", f"profile:{profile}", "--set", settings, "--problem", problem)
    listed = ktune.run("space", *subject, "--where", "tensor", "--list", "--json", status=None).stdout
    assert {json.loads(line)["STAGING"] for line in listed.splitlines() if "STAGING" in line} == variants


def test_a_type_may_have_any_of_its_spellings(ktune):
    plan = ktune.json("best", "gemm", "--device", "profile:t4", "--set", "type=float16")
    assert plan["settings"]["type"] == "half"


def test_a_lookup_with_only_unverified_variants_says_so(ktune):
    done = ktune.run("best", *NARROW, "--device", "profile:h100", "--where", "wgmma", status=1)
    assert '"unverified"' in done.stderr


def test_a_lookup_gives_wgmma_once_a_sweep_has_verified_it(gpu, nvrtc):
    del gpu.env["KTUNE_NVRTC"]
    gpu.env["FAKE_CUDA_CAPABILITY"] = "90"
    subject = (*NARROW, "--problem", "m=70,n=24,k=16")
    flags = ("--where", "cluster == 2 and TILE_N == 64", "--max-evals", 1)
    winner = gpu.json("tune", *subject, *flags)["best"]["config"]
    answer = gpu.json("best", *subject)
    assert (answer["origin"], answer["config"], answer["stages"][0]["cluster"]) == (
        "exact",
        winner,
        [2, 1, 1],
    )
    unaligned = gpu.json("best", *subject, "--where", "alignment_bytes < 16")
    assert (unaligned["origin"], unaligned["config"]["STAGING"] in ("none", "shared")) == ("model", True)


def run_one(ktune, template, settings, problem, where):
    flags = ("--device", "profile:h100", "--set", settings, "--problem", problem, "--where", where)
    return ktune.json("check", template, "--run", "--sample", 1, "--timeout", "1ms", *flags, status=None)[
        "run"
    ]


# Each case takes the ring round at least once. Where n is no multiple of 8, c leaves without the copy engine.
@pytest.mark.parametrize(
    ("settings", "problem", "where"),
    [
        (
            "type=bfloat16",
            "m=139,n=136,k=200",
            "cluster == 2 and consumers == 2 and ROWS == 2 and TILE_N == 128",
        ),
        (
            "type=half,transpose_a=true",
            "m=136,n=67,k=197,ldb=72",
            "cluster == 1 and ROWS == 4 and TILE_N == 64",
        ),
        ("type=half,transpose_a=true,transpose_b=true", "m=72,n=200,k=200", "cluster == 2 and TILE_N == 192"),
        (
            "type=float8_e4m3,transpose_b=true",
            "m=65,n=13,k=400,batch=2,stride_b=0",
            "SPLIT_K == 1 and TILE_N == 64",
        ),
        ("tf32=true,transpose_b=true", "m=67,n=33,k=260", "SPLIT_K == 2 and TILE_N == 64"),
        ("type=bfloat16", "m=5,n=8,k=8,batch=135", "cluster == 1 and TILE_M == 64 and TILE_N == 64"),
    ],
)
def test_wgmma_is_right_at_awkward_sizes(ktune, nvrtc, settings, problem, where):
    run = run_one(ktune, "gemm", settings, problem, f"wgmma and BUFFERS == 3 and {where}")
    assert run["passed"] and [one["extent"] for one in run["configurations"]] == ["complete"], run


def test_a_buffer_that_goes_back_while_wgmma_reads_it_is_a_race(ktune, nvrtc):
    shutil.copytree(ROOT / "kernels/library", ktune.folder / "mine")
    source = ktune.folder / "mine/gemm_wgmma.gpu"
    source.write_text(source.read_text().replace("wait_group.sync.aligned 1", "wait_group.sync.aligned 2"))
    where = "wgmma and BUFFERS == 3 and TILE_N == 64 and SPLIT_K == 1"
    run = run_one(ktune, "mine/gemm.json", "type=half", "m=64,n=64,k=320", where)
    assert "race" in {finding["kind"] for finding in run["configurations"][0]["findings"]}
