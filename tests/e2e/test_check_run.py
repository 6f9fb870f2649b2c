"""`ktune check --run`: the real compiler's output runs in the interpreter, and seeded bugs are found."""

import numpy as np
import pytest

pytestmark = pytest.mark.usefixtures("nvrtc")

# Each thread subtracts its block's mean. A bug replaces one line, and only where WIDE is 1.
SOURCE = """\
extern "C" __global__ void centre(float *y, const float *x, int n) {
    __shared__ float sums[BLOCK];
    int t = threadIdx.x, i = blockIdx.x * BLOCK + t;
    float own = i < n ? x[i] : 0; // load
    sums[t] = own; // stage
    __syncthreads(); // staged
    for (int step = BLOCK / 2; step; step /= 2) {
        if (t < step) sums[t] += sums[t + step]; // add
        __syncthreads(); // added
    }
    float mean = sums[0] / BLOCK; // mean
    if (i < n) y[i] = own - mean; // store
}
"""
TEMPLATE = {
    "ktune": 1,
    "name": "centre",
    "problem": {"n": 100_000_003},
    "settings": {"BLOCK": 64},
    "parameters": {"WIDE": {"values": [0, 1], "default": 0}},
    "arguments": {
        "y": {"type": "float", "count": "n", "access": "out"},
        "x": {"type": "float", "count": "n", "access": "in"},
        "n": {"type": "int32", "value": "n"},
    },
    "stages": [
        {
            "source": "centre.cu",
            "entry": "centre",
            "arguments": ["y", "x", "n"],
            "block": "BLOCK",
            "grid": "ceil_div(n, BLOCK)",
        }
    ],
    "verify": {
        "y": {
            "expect": "x[i] - sum(x[k] for k in range(i // 64 * 64, min(i // 64 * 64 + 64, n))) / 64",
            "atol": 1e-5,
        }
    },
}


def line_of(marker):
    return next(number for number, line in enumerate(SOURCE.splitlines(), 1) if line.endswith("// " + marker))


def write_kernel(ktune, marker=None, bug=None, **keys):
    lines = SOURCE.splitlines()
    if marker:
        right = lines[line_of(marker) - 1].split("//")[0]
        declared = "float own; " * (marker == "load") + "float mean; " * (marker == "mean")
        lines[line_of(marker) - 1] = (
            f"{declared}if (WIDE) {{ {bug} }} else {{ {right.replace('float ', '')} }}"
        )
    ktune.write("centre.cu", "\n".join(lines) + "\n")
    return ktune.write("centre.json", {key: value for key, value in (TEMPLATE | keys).items() if value}).name


def check(ktune, name, *flags, status):
    return ktune.json("check", name, "--run", *flags, status=status)["run"]


def test_a_sound_kernel_passes_at_a_small_size_with_the_same_remainder(ktune):
    run = check(ktune, write_kernel(ktune), status=0)
    assert run["passed"] and "H100" in run["device_name"]
    assert [one["config"] for one in run["configurations"]] == [{"WIDE": 0}, {"WIDE": 1}]
    for one in run["configurations"]:
        assert one["extent"] == "complete" and not one["findings"]
        assert 128 < one["problem"]["n"] < 10**6 and one["problem"]["n"] % 64 == 100_000_003 % 64


@pytest.mark.parametrize(
    ("marker", "bug", "kind", "found_at", "words"),
    [
        ("store", "if (i < n) y[i] = own + mean;", "wrong_output", ["store"], "y[0] is"),
        ("store", "if (i < n - 1) y[i] = own - mean;", "wrong_output", [], "y[299] is unwritten"),
        ("store", "y[i] = own - mean;", "out_of_bounds", ["store"], "writes 4 bytes at offset 1200 of y"),
        ("load", "own = i <= n ? x[i] : 0;", "out_of_bounds", ["load"], "reads 4 bytes at offset 1200 of x"),
        ("stage", "sums[t + 1] = own;", "out_of_bounds", ["stage"], "offset 256 of shared sums"),
        (
            "load",
            "float2 v = *(const float2 *)(x + i % 8); own = v.x * v.y;",
            "misaligned",
            ["load"],
            "no multiple of 8",
        ),
        ("stage", "if (i < n) sums[t] = own;", "uninitialised", ["add"], "no thread has written"),
        ("staged", "", "race", ["add", "stage"], "no barrier between"),
        ("added", "if (step >= 32) __syncthreads();", "race", ["add"], "__syncwarp"),
        (
            "store",
            "if (i < n) y[i] = own - mean; if (t == 0) y[0] = own;",
            "race",
            ["store"],
            "global memory",
        ),
        ("added", "if (t < step) __syncthreads();", "barrier", ["added"], "barrier"),
        ("stage", "if (i >= n) return; sums[t] = own;", "barrier", ["staged"], "exits without reaching"),
        ("mean", "assert(i < 100); mean = 0;", "trap", ["mean"], "fails an assertion"),
    ],
)
def test_a_seeded_bug_is_found_with_its_line_and_its_configuration(ktune, marker, bug, kind, found_at, words):
    run = check(ktune, write_kernel(ktune, marker, bug), "--problem", "n=300", status=1)
    sound, faulty = run["configurations"]
    assert not run["passed"] and not sound["findings"] and faulty["config"] == {"WIDE": 1}
    assert any(
        words in one["message"] and one.get("line") in ([line_of(place) for place in found_at] or [None])
        for one in faulty["findings"]
        if one["kind"] == kind
    ), faulty["findings"]


def test_a_finding_reads_like_a_compilers_message(ktune):
    name = write_kernel(ktune, "store", "y[i] = own - mean;")
    lines = ktune.run("check", name, "--run", "--problem", "n=300", status=1).stdout.splitlines()
    at = next(i for i, line in enumerate(lines) if "out_of_bounds" in line)
    assert lines[at].startswith(f"centre.cu:{line_of('store')}: out_of_bounds: thread 44 of block 4 writes")
    assert lines[at + 1] == "    with WIDE=1 at n=300"
    assert lines[-1].endswith("1 with findings.")


def test_flags_choose_the_configurations_and_the_findings(ktune):
    name = write_kernel(ktune, "added", "if (step >= 32) __syncthreads();")
    assert (
        len(check(ktune, name, "--config", "WIDE=0", "--problem", "n=300", status=0)["configurations"]) == 1
    )
    assert check(ktune, name, "--where", "WIDE == 1", "--problem", "n=300", status=1)["configurations"][0][
        "findings"
    ]
    assert check(ktune, name, "--ignore", "race,wrong_output", "--problem", "n=300", status=0)["passed"]


def test_ignoring_a_kind_hides_no_other_and_no_deadlock(ktune):
    races = "".join(f"((volatile float *)sums)[{k}] = t; own += sums[{k}];\n" for k in range(20))
    name = write_kernel(ktune, "store", races + "if (i < n) y[i] = own;")
    (only,) = check(ktune, name, "--ignore", "race", "--config", "WIDE=1", status=1)["configurations"]
    assert [one["kind"] for one in only["findings"]] == ["wrong_output"]
    name = write_kernel(ktune, "staged", 'asm volatile("bar.sync 1, 128;");')
    (only,) = check(ktune, name, "--ignore", "barrier", "--config", "WIDE=1", status=1)["configurations"]
    assert "forever" in only["findings"][0]["message"]


def test_a_small_size_runs_the_same_stages_and_has_every_buffer(ktune):
    stage = TEMPLATE["stages"][0]
    arguments = TEMPLATE["arguments"] | {"halo": {"type": "float", "count": "n - 90000", "access": "in"}}
    stages = [stage | {"when": "n <= 90000"}, stage | {"when": "n > 90000", "grid": "n // BLOCK"}]
    assert check(ktune, write_kernel(ktune, arguments=arguments), "--sample", 1, status=0)["passed"]
    (only,) = check(ktune, write_kernel(ktune, stages=stages), "--sample", 1, status=1)["configurations"]
    assert "unwritten" in only["findings"][0]["message"]


def test_a_copy_of_a_source_has_findings_in_its_own_name(ktune):
    write_kernel(ktune, "store", "y[i] = own;")
    ktune.write("copy.cu", (ktune.folder / "centre.cu").read_text())
    ktune.write("copy.json", TEMPLATE | {"stages": [TEMPLATE["stages"][0] | {"source": "copy.cu"}]})
    for name in ("centre", "copy"):
        run = check(ktune, f"{name}.json", "--problem", "n=300", status=1)
        assert run["configurations"][1]["findings"][0]["file"] == f"{name}.cu"


def test_nothing_passes_if_the_default_that_gives_the_outputs_faults(ktune):
    name = write_kernel(
        ktune, "store", "y[i] = own;", verify=None, parameters={"WIDE": {"values": [0, 1], "default": 1}}
    )
    (only,) = check(ktune, name, "--config", "WIDE=0", "--problem", "n=300", status=1)["configurations"]
    assert only["extent"] == "uncompared" and "offset 1200 of" in only["reason"]


def test_without_expected_values_the_default_configuration_gives_them(ktune):
    name = write_kernel(ktune, "mean", "mean = sums[0];", verify=None)
    run = check(ktune, name, "--where", "WIDE == 1", status=1)
    assert run["compared_with"] == {"WIDE": 0}
    assert [one["kind"] for one in run["configurations"][0]["findings"]] == ["wrong_output"]


def test_data_files_are_run_at_their_own_size(ktune):
    x = np.random.default_rng(0).standard_normal((5, 64), np.float32)
    np.save(ktune.folder / "x.npy", x.ravel())
    np.save(ktune.folder / "y.npy", (x - x.mean(axis=1, keepdims=True)).ravel())
    name = write_kernel(ktune, problem={"n": 320})
    run = check(ktune, name, "--input", "x=x.npy", "--expect", "y=y.npy", status=0)
    assert {one["problem"]["n"] for one in run["configurations"]} == {320}
    assert not check(ktune, name, "--input", "x=x.npy", "--expect", "y=x.npy", status=1)["passed"]


def test_of_a_launch_too_long_to_run_the_blocks_at_the_edges_are_checked(ktune):
    bug = "for (int k = 0; k < n / 1000; k++) own = own * own + 1; y[i] = own;"
    run = check(
        ktune, write_kernel(ktune, "store", bug), "--problem", "n=4000003", "--config", "WIDE=1", status=1
    )
    (only,) = run["configurations"]
    assert only["extent"] == "partial" and [one["kind"] for one in only["findings"]] == ["out_of_bounds"]


@pytest.mark.parametrize(
    ("bug", "words"),
    [
        (
            'asm volatile("griddepcontrol.launch_dependents; pmevent 3;"); mean = 0;',
            "does not know the instruction",
        ),
        ("while (*(volatile const float *)x < 2) {} mean = 0;", "has not ended after"),
    ],
)
def test_what_cannot_be_run_to_its_end_does_not_pass(ktune, bug, words):
    run = check(ktune, write_kernel(ktune, "mean", bug), "--problem", "n=1", "--config", "WIDE=1", status=1)
    (only,) = run["configurations"]
    assert (
        only["extent"] == "undecided"
        and words in only["reason"]
        and f"centre.cu:{line_of('mean')}" in only["reason"]
    )


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--sample 3", "--sample needs --run"),
        ("--run --device opencl:0", "runs only CUDA"),
        ("--run --ignore rase", "did you mean 'race'"),
        ("--run --ignore misaligned", "a launch ends there"),
        ("--run --config BLOCK=32 --where BLOCK>32", "no valid configuration has BLOCK=32"),
    ],
)
def test_a_request_that_cannot_be_met_is_refused(ktune, flags, words):
    assert words in ktune.run("check", "dot", *flags.split(), status=2).stderr


def test_an_error_in_the_source_is_no_finding(ktune):
    name = write_kernel(ktune, "mean", "mean = missing;")
    assert "missing" in ktune.run("check", name, "--run", status=2).stderr


@pytest.mark.parametrize(
    ("kernel", "problem"),
    [
        ("conv2d", "width=70,height=37"),
        ("dot", "n=20011"),
        ("gemm", "m=67,n=69,k=259"),
        ("gemv", "m=19,n=1031"),
        ("nbody", "n=131"),
        ("reduce", "n=20011"),
        ("scan", "n=20011"),
        ("transpose", "rows=67,columns=131"),
    ],
)
def test_every_value_of_a_built_ins_parameters_passes(ktune, kernel, problem):
    run = check(ktune, kernel, "--problem", problem, "--timeout", "2s", status=None)
    assert run["passed"], run
    assert sum(one["extent"] == "complete" for one in run["configurations"]) >= 8
