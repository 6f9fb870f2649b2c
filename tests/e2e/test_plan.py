"""`ktune plan`, `calibrate`, `space`, and device profiles."""

import json

import pytest

PROFILES = [
    "t4",
    "a100",
    "a4000",
    "rtx3090",
    "rtx4090",
    "l40s",
    "h100",
    "h200",
    "b200",
    "mi250x",
    "w6600",
    "mi300x",
    "w7800",
]

HUNGRY = """
extern "C" __global__ void hungry(float *y, const float *x, int n)
{
    __shared__ float staged[SHARED];
    float kept[KEPT];
    staged[threadIdx.x] = x[threadIdx.x];
    __syncthreads();
#pragma unroll
    for (int i = 0; i < KEPT; i++)
        kept[i] = x[threadIdx.x + i * n] + staged[(threadIdx.x + n) % SHARED];
    for (int round = 0; round < n; round++)
#pragma unroll
        for (int i = 0; i < KEPT; i++)
            kept[i] = kept[i] * kept[(i + 1) % KEPT] + 1;
#pragma unroll
    for (int i = 0; i < KEPT; i++)
        y[threadIdx.x + i * n] = kept[i];
}
"""


def streaming(ktune, parameters, **stage):
    """A template that claims to get faster the more it keeps and stages, so that only limits hold it back."""
    ktune.write("hungry.cu", HUNGRY)
    launch = {
        "source": "hungry.cu",
        "entry": "hungry",
        "arguments": ["y", "x", "length"],
        "block": ["BLOCK"],
        "grid": ["ceil_div(n, BLOCK)"],
        "cost": {"flops": "1e5 * n / (KEPT * log2(SHARED))", "chains": 16},
        **stage,
    }
    template = {
        "ktune": 1,
        "name": "hungry",
        "problem": {"n": 2**22},
        "parameters": {"BLOCK": [1024], "KEPT": [8], "SHARED": [1024], **parameters},
        "arguments": {
            "y": {"type": "float", "count": "n", "access": "out"},
            "x": {"type": "float", "count": "n", "access": "in"},
            "length": {"type": "int32", "value": "n"},
        },
        "stages": [{key: value for key, value in launch.items() if value is not None}],
    }
    return ktune.write("hungry.json", template)


@pytest.mark.parametrize("profile", PROFILES)
def test_every_profile_gets_a_plan_that_fits_it(ktune, profile):
    facts = {entry["id"]: entry for entry in ktune.json("devices")["profiles"]}[f"profile:{profile}"]
    for stage in ktune.json("plan", "gemm", "--device", f"profile:{profile}")["stages"]:
        x, y, z = stage["block"]
        assert x * y * z % facts["warp_size"] == 0
        assert x * y * z <= facts["max_threads"]
        assert stage["shared_bytes"] <= facts["shared_bytes"]
        assert stage["resident_blocks"] >= 1
        assert sum(stage["breakdown_ms"].values()) == pytest.approx(stage["predicted_ms"])


def test_a_device_written_on_a_node_plans_as_that_node_does(ktune):
    listing = ktune.run("devices", "--json").stdout
    ktune.write("node.json", listing)
    index = [entry["id"] for entry in json.loads(listing)["devices"]].index("opencl:0")
    there = ktune.json("plan", "gemm", "--device", "opencl:0")
    here = ktune.json("plan", "gemm", "--device", f"profile:node.json#{index}")
    assert (here["config"], here["stages"]) == (there["config"], there["stages"])


def test_a_mistake_in_a_profile_is_named_with_its_place(ktune):
    ktune.write("mine.json", '{"backend": "cuda",\n "max_thread": 1024}')
    error = ktune.run("plan", "dot", "--device", "profile:mine.json", status=2).stderr
    assert "mine.json:2:" in error
    assert "did you mean 'max_threads'" in error


def test_a_profile_limits_a_kernel_of_the_other_language(ktune):
    ktune.write("k.cl", "__kernel void k(void) {}")
    stage = {"source": "k.cl", "entry": "k", "block": ["B"], "grid": [1]}
    path = ktune.write(
        "k.json", {"ktune": 1, "name": "k", "parameters": {"B": [512, 1024, 2048]}, "stages": [stage]}
    )
    assert ktune.json("space", path, "--device", "profile:h100")["valid"] == 2
    assert "no source" in ktune.run("plan", path, "--device", "profile:h100", "--compile", status=2).stderr


def test_a_register_estimate_constrains_the_plan_but_not_the_space(ktune):
    path = streaming(ktune, {"KEPT": [8, 32, 96]}, registers="KEPT + 16")
    assert ktune.json("space", path, "--device", "profile:h100")["valid"] == 3
    plan = ktune.json("plan", path, "--device", "profile:h100")
    assert plan["config"]["KEPT"] == 32
    assert (plan["stages"][0]["limited_by"], plan["stages"][0]["occupancy"]) == ("registers", 0.5)


def test_the_plan_avoids_a_nearly_empty_last_wave(ktune):
    path = streaming(ktune, {"BLOCK": [1024], "GRID": [132, 133]}, grid=["GRID"])
    assert ktune.json("plan", path, "--device", "profile:h100")["config"]["GRID"] == 132
    uneven = ktune.json("plan", path, "--device", "profile:h100", "--where", "GRID == 133")
    assert uneven["stages"][0]["balance"] == pytest.approx(133 / 264)


def test_a_template_without_cost_gets_a_plan_that_fills_the_device(ktune):
    path = streaming(ktune, {"BLOCK": "[2**i for i in range(11)]"}, cost=None)
    plan = ktune.json("plan", path, "--device", "profile:a100")
    assert not plan["has_cost"]
    assert plan["stages"][0]["occupancy"] == 1


def test_an_untuned_lookup_gets_the_plan(ktune):
    flags = ("gemm", "--device", "profile:a100", "--problem", "m=700,n=3000,k=90")
    best = ktune.json("best", *flags)
    assert (best["origin"], best["config"]) == ("model", ktune.json("plan", *flags)["config"])
    assert not ktune.db.exists()


@pytest.mark.usefixtures("nvrtc")
def test_compiling_overrides_estimates_that_are_too_low(ktune):
    path = streaming(ktune, {"KEPT": [8, 16, 96], "SHARED": [1024, 16384]}, registers=16)
    guessed = ktune.json("plan", path, "--device", "profile:h100")
    assert (guessed["config"]["KEPT"], guessed["config"]["SHARED"]) == (96, 16384)
    real = ktune.json("plan", path, "--device", "profile:h100", "--compile")
    assert real["config"]["KEPT"] < 96 and real["config"]["SHARED"] == 1024
    assert 16 < real["stages"][0]["registers"] <= 64
    assert real["stages"][0]["shared_bytes"] == 4096


@pytest.mark.usefixtures("nvrtc")
def test_a_register_cap_is_a_parameter_whose_spills_are_seen(ktune):
    path = streaming(ktune, {"BLOCK": [256], "KEPT": [96], "CAP": [32, 0]}, max_registers="CAP")
    flags = ("plan", path, "--device", "profile:h100", "--compile")
    capped = ktune.json(*flags, "--where", "CAP == 32")["stages"][0]
    assert capped["registers"] <= 32
    assert capped["spill_bytes"] > 0
    free = ktune.json(*flags)
    assert (free["config"]["CAP"], free["stages"][0]["spill_bytes"]) == (0, 0)


def test_a_calibration_is_stored_and_sets_the_predicted_time(ktune):
    assert not ktune.json("plan", "dot", "--device", "opencl:0")["calibrated"]
    done = ktune.run("calibrate", "--device", "opencl:0", "--json")
    assert "nominal" not in done.stderr
    rates = json.loads(done.stdout)["rates"]
    plan = ktune.json("plan", "dot", "--device", "opencl:0", "--where", "PARTIALS == 'scratch'")
    assert plan["calibrated"]
    assert plan["stages"][0]["breakdown_ms"]["launch"] == pytest.approx(rates["launch_us"] / 1000, rel=1e-3)
    assert ktune.json("db", "list")["measurements"] == 0


def test_space_counts_lists_and_samples(ktune):
    template = {"ktune": 1, "name": "s", "parameters": {"A": "range(1, 31)", "B": "range(1, 31)"}}
    path = ktune.write("s.json", {**template, "constraints": {"divides": "A % B == 0"}})
    expected = sorted((a, b) for a in range(1, 31) for b in range(1, 31) if a % b == 0)

    def lines(*flags):
        return [
            tuple(json.loads(line).values())
            for line in ktune.run("space", path, "--json", *flags).stdout.splitlines()
        ]

    for engine in ("native", "z3"):
        size = ktune.json("space", path, "--engine", engine)
        assert (size["cartesian"], size["valid"], size["exact"]) == (900, len(expected), True)
        assert sorted(lines("--list", "--engine", engine)) == expected
    drawn = lines("--sample", "20", "--seed", "3")
    assert len(set(drawn) & set(expected)) == 20
    assert drawn == lines("--sample", "20", "--seed", "3") != lines("--sample", "20", "--seed", "4")


def test_a_space_too_large_to_list_is_estimated_sampled_and_planned(ktune):
    wide = dict.fromkeys("PQRSTU", "range(1, 1001)")
    path = streaming(ktune, wide)
    template = json.loads(path.read_text())
    ktune.write(path.name, {**template, "constraints": {"tied": "(P * Q + R * S + T * U + P * U) % 2 == 0"}})
    flags = (path, "--device", "profile:h100")
    size = ktune.json("space", *flags)
    assert not size["exact"]
    assert size["valid"] == pytest.approx(0.5625e18, rel=0.1)
    config = ktune.json("plan", *flags)["config"]
    assert eval(json.loads(path.read_text())["constraints"]["tied"], {}, config)


def test_a_profile_with_only_the_required_keys_plans_the_built_ins(ktune):
    ktune.write("least.json", {"backend": "cuda", "max_threads": 256, "warp_size": 32, "compute_units": 8})
    assert ktune.json("plan", "gemm", "--device", "profile:least.json")["stages"][0]["resident_blocks"] > 0


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("dot", "--device", "h100"), "did you mean 'profile:h100'"),
        (("dot", "--set", "BLOCK=64"), 'condition "BLOCK == 64"'),
        (("dot", "--where", "PARTIALS == 'scrach'"), "PARTIALS is never 'scrach'; did you mean 'scratch'"),
        (("dot", "--where", "BLOCK < device.max_thread"), "did you mean 'device.max_threads'"),
        (("hungry.cu",), "give the template"),
    ],
)
def test_a_mistake_on_the_command_line_gets_a_hint(ktune, flags, message):
    ktune.write("hungry.cu", HUNGRY)
    assert message in ktune.run("plan", *flags, status=2).stderr


@pytest.mark.parametrize(
    ("stage", "message"),
    [
        ({"grid": []}, "stages[0].grid: expected a JSON list of one to three"),
        ({"block": "[BLOCK, 1]"}, "stages[0].block: expected a JSON list of one to three"),
        ({"cost": {"flops": "-n"}}, "stages[0].cost.flops: expected a finite number"),
    ],
)
def test_a_mistake_in_a_stage_is_named_with_its_key(ktune, stage, message):
    assert (
        message
        in ktune.run("plan", streaming(ktune, {}, **stage), "--device", "profile:h100", status=2).stderr
    )
