"""Clusters, cooperative launches and tensor maps in templates: constraints, errors and sweeps."""

import json
import shutil
from pathlib import Path

import pytest

DATA = Path(__file__).resolve().parents[1] / "data"


def write(ktune, values=(0, 1), stage=None, buffer=None, **map_keys):
    """X is its one parameter. It has a tensor map if that has any key."""
    arguments = {"a": {"type": "half", "shape": [64, 64], "access": "in"} | (buffer or {})}
    if map_keys:
        keys = {"tensor_map": "a", "box": [8, 8]} | map_keys
        arguments["m"] = {key: value for key, value in keys.items() if value is not None}
    launch = {"code": {"cuda": ""}, "entry": "k", "arguments": list(arguments), "block": 32, "grid": 1} | (
        stage or {}
    )
    keys = {"parameters": {"X": {"values": list(values)}}, "arguments": arguments, "stages": [launch]}
    return ktune.write("k.json", {"ktune": 1, "name": "k"} | keys).name


COOPERATIVE = {"cooperative": True, "grid": "X"}
MAP = "tensor_map.m."
BOUNDARIES = [  # the constraint, the last X that meets it, the first that does not, and the template's keys
    ("device.max_cluster_blocks", 8, 9, {"stage": {"cluster": [2, "X"], "grid": [2, 72]}}),
    ("device.max_cluster_blocks", 1, 2, {"stage": {"cluster": "X", "grid": 2}, "device": "a100"}),
    ("launch.whole_clusters", 6, 7, {"stage": {"cluster": [1, 3], "grid": [1, "X"]}}),
    ("launch.co_resident", 32 * 132, 32 * 132 + 1, {"stage": COOPERATIVE}),
    ("launch.co_resident", 2 * 132, 2 * 132 + 1, {"stage": COOPERATIVE | {"block": 673}}),
    (
        "launch.co_resident",
        115712,
        115713,
        {"stage": COOPERATIVE | {"grid": 264, "dynamic_shared_bytes": "X"}},
    ),
    (MAP + "extents", 2**32, 2**32 + 1, {"shape": ["X", 8], "strides": [0, 1]}),
    (MAP + "strides", 8, 12, {"shape": [8, 8], "strides": ["X", 1]}),
    (MAP + "strides", 1, 2, {"shape": [8, 8], "strides": [16, "X"]}),
    (MAP + "strides", 2**39 - 8, 2**39, {"shape": [1, 8], "strides": ["X", 1]}),
    (MAP + "strides", 72, 68, {"buffer": {"strides": ["X", 1]}, "swizzle": 0}),
    (MAP + "offset", 8, 4, {"shape": [8, 8], "offset": "X"}),
    (MAP + "offset", 0, -8, {"shape": [8, 8], "offset": "X"}),
    (MAP + "box", 256, 257, {"box": ["X", 8]}),
    (MAP + "box_rows", 8, 12, {"box": [8, "X"]}),
    (MAP + "box_fits", 227, 228, {"shape": [2, 8, 8], "box": ["X", 64, 8]}),
    (MAP + "swizzle", 32, 40, {"box": [8, "X"], "swizzle": 64}),
    (MAP + "swizzle", 128, 96, {"swizzle": "X"}),
    (MAP + "l2_promotion", 256, 32, {"l2_promotion": "X"}),
    (MAP + "element_strides", 8, 9, {"element_strides": ["X", 1]}),
]


@pytest.mark.parametrize(("name", "valid", "invalid", "keys"), BOUNDARIES)
def test_a_constraint_starts_at_its_boundary(ktune, name, valid, invalid, keys):
    others = {key: value for key, value in keys.items() if key != "device"}
    flags = (write(ktune, (valid, invalid), **others), "--device", "profile:" + keys.get("device", "h100"))
    assert f'"{name}"' not in json.dumps(ktune.json("explain", *flags, "--config", f"X={valid}"))
    assert f'"{name}"' in json.dumps(ktune.json("explain", *flags, "--config", f"X={invalid}", status=None))


@pytest.mark.parametrize(
    ("keys", "rule", "cause"),
    [
        (
            {"shape": [8, 8], "strides": ["X", 1]},
            "multiples of 16 bytes",
            "a stride in bytes is 24, which is no multiple of 16",
        ),
        (
            {"stage": {"cluster": 8, "grid": "X"}},
            "each axis of the grid",
            "the grid is 12, which is no multiple of 8",
        ),
        ({"swizzle": "X"}, "spans a row of the box", "the swizzle is 12, which is not in [0, 32, 64, 128]"),
    ],
)
def test_explain_states_a_rule_and_how_it_is_broken(ktune, keys, rule, cause):
    flags = (write(ktune, (12,), **keys), "--device", "profile:h100")
    assert rule in ktune.run("explain", *flags, status=None).stdout
    assert cause in ktune.run("explain", *flags, "--config", "X=12", status=None).stdout


def test_only_a_stage_that_runs_needs_a_device_with_tensor_maps(ktune):
    flags = (write(ktune, stage={"when": "X"}, swizzle=0), "--device", "profile:a100")
    assert MAP + "exists" not in ktune.run("explain", *flags, "--config", "X=0", status=None).stdout
    assert MAP + "exists" in ktune.run("explain", *flags, "--config", "X=1", status=None).stdout


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"tensor_map": {"box": [8]}}, "expected the name of a buffer"),
        ({"tensor_map": "m"}, "is not a buffer of numbers"),
        ({"box": None}, "box"),
        ({"box": [8]}, "has 1 entries, and the shape has 2"),
        ({"shape": [2] * 6}, "5"),
        ({"out_of_bounds": "one"}, "nan"),
        ({"type": "int32", "shape": [8, 8], "out_of_bounds": "nan"}, "no NaN of the type"),
        ({"type": "float4", "shape": [8, 8]}, "single numbers"),
    ],
)
def test_a_wrong_tensor_map_is_named(ktune, keys, words):
    done = ktune.run("plan", write(ktune, **keys), "--device", "profile:h100", status=None)
    assert done.returncode and "arguments.m" in done.stderr and words in done.stderr


@pytest.fixture
def hopper(gpu, nvrtc):
    """The test-only driver as an H100, with the real NVRTC."""
    for name in ("swap_rows.json", "swap_rows.cu"):
        shutil.copy(DATA / name, gpu.folder)
    del gpu.env["KTUNE_NVRTC"]
    gpu.env["FAKE_CUDA_CAPABILITY"] = "90"
    return gpu


def test_a_sweep_launches_clusters_cooperative_grids_and_tensor_maps(hopper):
    trials = hopper.json("tune", "swap_rows.json", "--strategy", "exhaustive")["trials"]
    assert [trial["status"] for trial in trials] == ["ok"] * 6


def test_a_tensor_map_must_stay_within_its_buffer(hopper):
    template = json.loads((DATA / "swap_rows.json").read_text())
    template["arguments"]["x_map"]["offset"] = 4
    done = hopper.run("tune", hopper.write("swap_rows.json", template).name, status=None)
    assert (
        done.returncode and "spans 516 elements of float, and x holds only 512" in done.stdout + done.stderr
    )
