"""Large buffers are filled and checked on the device, and the host takes over where that cannot be."""

import re
import struct

import numpy
import pytest
from simulation import CRASH, ZEROS, variants
from small_kernels import EXHAUSTIVE, buffer, stage, sweep, verdicts, write

COUNT = 2**20
HALF_WRITTEN, PAST_THE_END = 5, 6


def large(*arguments, **keys):
    return variants(*arguments, **keys) | {"problem": {"n": COUNT}}


def bytes_moved(gpu, template, *flags):
    state = gpu.folder / "state"
    state.unlink(missing_ok=True)
    gpu.write("t.json", template)
    done = gpu.run(
        "tune", "t.json", *EXHAUSTIVE, "--db", ":memory:", *flags, env={"FAKE_CUDA_STATE": str(state)}
    )
    assert "warning" not in done.stderr
    return struct.unpack_from("3q", state.read_bytes())[2]


@pytest.mark.parametrize("access", ["out", "inout"])
def test_a_passing_trial_moves_only_a_summary_even_if_it_is_audited(gpu, access):
    moved = []
    for count in (2, 6):
        template = large(count, "900 - 100 * V")
        template["arguments"]["y"]["access"] = access
        moved.append(bytes_moved(gpu, template, "--jobs", 1))
    assert 0 < (moved[1] - moved[0]) / 4 < 4 * COUNT / 10


FAULTS = [0, ZEROS, HALF_WRITTEN, PAST_THE_END]


def faults(gpu, **env):
    template = large(4, modes=FAULTS)
    template["arguments"]["y"]["access"] = "inout"
    gpu.write("t.json", template)
    done = gpu.run("tune", "t.json", *EXHAUSTIVE, "--jobs", 1, "--db", ":memory:", env=env)
    return [line for line in done.stdout.splitlines() if " x wrong" in line or "winner" in line], done.stderr


@pytest.mark.parametrize(
    ("setting", "warning"),
    [
        ({"FAKE_CUDA_FREE_BYTES": str(9 * COUNT)}, "the device has no room for copies"),
        ({"FAKE_CUDA_FREE_BYTES": str(13 * COUNT)}, "the device has no room for copies"),
        ({"FAKE_CUDA_DATA_KERNELS": "0"}, "one of ktune's own kernels does not work on this device"),
    ],
)
def test_the_host_takes_over_says_so_and_finds_the_same(gpu, setting, warning):
    on_device, messages = faults(gpu)
    assert "warning" not in messages and len(on_device) == 3
    assert f"wrote y[{COUNT}], outside" in "".join(on_device)
    on_host, messages = faults(gpu, **setting)
    assert on_host == on_device and messages.count(warning) == 1


def test_copies_make_way_for_a_configuration_that_needs_more(gpu):
    template = large(2)
    template["arguments"]["s"] = {"type": "float", "count": "1 + V * n", "access": "scratch"}
    template["stages"][0]["clear"] = ["s"]
    gpu.write("t.json", template)
    done = gpu.run("tune", "t.json", *EXHAUSTIVE, "--jobs", 1, env={"FAKE_CUDA_FREE_BYTES": str(17 * COUNT)})
    assert "2 configurations measured" in done.stdout and " x " not in done.stdout
    assert "the device has no room for copies" in done.stderr


def test_the_reference_runs_once_for_each_set_of_inputs_whatever_crashes(gpu):
    template = variants(7, modes=[0, CRASH, 0, CRASH, 0, CRASH, 0])
    template["arguments"] |= {
        "zero": {"type": "int32", "value": 0},
        "hour": {"type": "float", "value": 3.6e9},
    }
    reference = template["stages"][0] | {
        "arguments": ["y", "x", "length", "zero", "hour"],
        "defines": {"MODE": 0},
    }
    gpu.write("t.json", template | {"verify": {"y": {"reference": [reference]}}})
    state = gpu.folder / "state"
    gpu.run("tune", "t.json", *EXHAUSTIVE, "--jobs", 3, env={"FAKE_CUDA_STATE": str(state)})
    assert round(struct.unpack_from("3q", state.read_bytes())[1] / 3.6e12) == 2


# Each type with the integer of its size, and the bits that take one element out of its tolerance.
TYPES = {
    "float": ("uint", "1u << 22"),
    "double": ("ulong", "1ul << 51"),
    "half": ("ushort", "1 << 15"),
    "bfloat16": ("ushort", "1 << 15"),
    "char": ("uchar", "1"),
    "ushort": ("ushort", "1"),
    "int": ("uint", "1"),
    "ulong": ("ulong", "1"),
    "bool": ("uchar", "1"),
}


@pytest.mark.parametrize("kind", TYPES)
def test_each_format_is_filled_and_compared_on_the_device_as_on_the_host(ktune, kind):
    """The odd length leaves a last word that is not whole."""
    bits, flip = TYPES[kind]
    n = 400_003
    body = f"y[i] = x[i] ^ (BUG && (i == 300000 || i == n - 1) ? {flip} : 0);"
    arguments = {name: buffer(access, kind, reinterpret=True) for name, access in (("y", "out"), ("x", "in"))}
    write(ktune, body, "x[i]", kind=bits, n=n, arguments=arguments)
    done = ktune.run("tune", "t.json", *EXHAUSTIVE, "--jobs", 1)
    assert "warning" not in done.stderr and "winner: BUG=0" in done.stdout
    assert re.search(rf"BUG=1: y\[300000\] is .* \(2 of {n} differ\)", done.stdout), done.stdout


def test_the_kernels_for_every_format_compile_for_cuda(ktune, nvrtc):
    arguments = {f"y{i}": buffer("inout", kind) for i, kind in enumerate([*TYPES, "float3"])}
    ktune.write("k.cu", 'extern "C" __global__ void k() {}')
    stages = [
        {"source": "k.cu", "entry": "k", "arguments": [], "block": [1], "grid": [1], "clear": list(arguments)}
    ]
    template = {
        "ktune": 1,
        "name": "k",
        "problem": {"n": 8},
        "parameters": {"V": [0]},
        "arguments": arguments,
    }
    ktune.write("t.json", template | {"stages": stages})
    ktune.run("compile", "t.json", "--device", "profile:h100")
    assert len(list((ktune.folder / ".cache/ktune/binaries").glob("[0-9a-f]*"))) == 3 + 2 * len(TYPES)


@pytest.mark.parametrize(
    ("body", "expect", "check", "finding"),
    [
        (
            "y[i] = x[i] * (BUG ? 1.02f : 1.005f);",
            "x[i]",
            {"rtol": 0.01, "atol": 0},
            r"y\[0\] is .*\(200000 of",
        ),
        ("y[i] = i == 77 ? (BUG ? 1 : NAN) : x[i];", "x[i]", None, None),
        ("y[i] = x[i]; if (BUG && i == 9) ((__global float *)x)[n - 1] = 3;", "x[i]", None, "changed x"),
        ("y[i] = x[i]; if (BUG && i == 9) y[-3] = 0;", "x[i]", None, r"wrote y\[-3\]"),
        ("if (!BUG || i != 123456) y[i] = x[i];", "x[i]", None, r"y\[123456\] is unwritten"),
    ],
)
def test_the_device_finds_each_kind_of_fault(ktune, body, expect, check, finding):
    write(ktune, body, expect if finding else None, check=check, n=200_000)
    found = verdicts(sweep(ktune))
    assert found[0] == "ok" and re.match(f"wrong: {finding or r'y.77. is 1, expected nan'}", found[1]), found


def test_two_changed_signs_in_an_input_do_not_cancel(ktune):
    flip = "if (i == 0 || i == BUG) ((__global float *)x)[i] = -x[i];"
    write(ktune, f"y[i] = fabs(x[i]); {flip}", "abs(x[i])", n=64, parameters={"BUG": "range(1, 9)"})
    assert set(verdicts(sweep(ktune, status=1)).values()) == {'wrong: changed x, whose access is "in"'}


def test_large_expected_outputs_are_not_forgotten_in_the_middle_of_an_audit(gpu):
    """Each variant has inputs of its own, and computing the outputs again would overwrite its scratch."""
    template = variants(2, "300 - 100 * V") | {"problem": {"n": 17 * COUNT}}
    template["arguments"]["x"]["count"] = "n + 64 * V"
    reference = template["stages"][0] | {
        "arguments": ["y", "x", "length", "zero", "hour"],
        "defines": {"MODE": 0},
    }
    template["arguments"] |= {
        "zero": {"type": "int32", "value": 0},
        "hour": {"type": "float", "value": 3.6e9},
    }
    gpu.write("t.json", template | {"verify": {"y": {"reference": [reference]}}})
    state = gpu.folder / "state"
    gpu.run("tune", "t.json", *EXHAUSTIVE, "--max-evals", 2, "--jobs", 1, env={"FAKE_CUDA_STATE": str(state)})
    assert round(struct.unpack_from("3q", state.read_bytes())[1] / 3.6e12) == 4


def test_a_field_of_a_large_array_of_structs_is_compared_on_the_device(ktune):
    body = "y[i].id = i; y[i].mass = x[i].mass + (BUG && i == 99999);"
    write(
        ktune,
        body,
        {"id": "i", "mass": "x.mass[i]"},
        kind="item",
        n=100_000,
        more="typedef struct { short id; float mass; } item;",
        structs={"item": {"id": "short", "mass": "float"}},
    )
    done = ktune.run("tune", "t.json", *EXHAUSTIVE, "--jobs", 1)
    assert "warning" not in done.stderr and "BUG=1: y.mass[99999] is" in done.stdout


@pytest.mark.parametrize("order", ["<", ">"])
def test_large_files_reach_the_worker_whole(ktune, order):
    x = numpy.random.default_rng(0).uniform(-1, 1, COUNT).astype(f"{order}f4")
    numpy.save(ktune.folder / "x.npy", x)
    (2 * x).astype("<f4").tofile(ktune.folder / "y.raw")
    write(ktune, "y[i] = 2 * x[i] + (BUG && i == n - 1);", None, n=COUNT, check={"file": "y.raw"})
    found = verdicts(ktune.json("tune", "t.json", *EXHAUSTIVE, "--jobs", 2, "--input", "x=x.npy"))
    assert found[0] == "ok" and found[1].startswith(f"wrong: y[{COUNT - 1}] is")


def test_an_input_that_a_setup_stage_converts_in_place_is_fresh_for_every_run(ktune):
    halve = "__kernel void halve(__global float *x) { x[get_global_id(0)] /= 2; }"
    stages = [stage("halve", ["x"], role="setup"), stage("k", ["y", "x", "length"])]
    write(ktune, "y[i] = 2 * x[i];", "x[i]", n=2**18, more=halve, stages=stages)
    assert verdicts(sweep(ktune)) == {0: "ok", 1: "ok"}
