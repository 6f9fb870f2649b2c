"""A buffer's type as a parameter, and the error of each type, on PoCL."""

import numpy as np
import pytest

TYPES = {"half": np.float16, "float": np.float32, "double": np.float64}

# The more precise the type, the longer it waits. Every type computes in doubles, and so rounds twice.
SOURCE = """
__kernel void scale(__global REAL *y, __global const REAL *x)
{
    int i = get_global_id(0);
    for (volatile int delay = 0; delay < DELAY; delay++) {}
#if IS_HALF
    vstore_half(FACTOR * (double)vload_half(i, x), i, y);
#else
    y[i] = FACTOR * (double)x[i];
#endif
}"""


def write(ktune, factor="3", **changes):
    x = np.random.default_rng(1).uniform(-1, 1, 256)
    np.save(ktune.folder / "x.npy", x)
    ktune.env["KTUNE_DEVICE"] = "opencl:0"
    delay = "0 if REAL == 'half' else 400 if REAL == 'float' else 4000"
    stage = {"code": SOURCE, "entry": "scale", "arguments": ["y", "x"], "block": 64, "grid": 4}
    template = {
        "ktune": 1,
        "name": "scale",
        "parameters": {"REAL": list(TYPES)},
        "metrics": {"digits": "-log2(max(error, 2**-60)) / log2(10)"},
        "arguments": {
            "y": {"type": "REAL", "count": 256, "access": "out"},
            "x": {"type": "REAL", "count": 256, "access": "in", "fill": {"file": "x.npy"}},
        },
        "stages": [stage | {"defines": {"IS_HALF": "REAL == 'half'", "DELAY": delay, "FACTOR": factor}}],
        "verify": {"y": {"expect": "3 * x[i]"}},
    }
    ktune.write("t.json", template | changes)
    return x


def tune(ktune, *flags):
    return ktune.json("tune", "t.json", "--strategy", "exhaustive", "--jobs", 1, "--no-audit", *flags)


def test_a_requirement_finds_the_fastest_precision_that_is_good_enough(ktune):
    x = write(ktune)
    result = tune(ktune, "--require", "error < 1e-5")
    assert result["best"]["config"] == {"REAL": "float"}
    errors = {trial["config"]["REAL"]: trial["metrics"]["error"] for trial in result["trials"]}
    outputs = {name: (3 * x.astype(kind).astype(float)).astype(kind) for name, kind in TYPES.items()}
    expected = {name: np.abs(y - 3 * x).max() / np.abs(3 * x).max() for name, y in outputs.items()}
    assert errors == pytest.approx(expected, rel=1e-9, abs=0)
    assert result["best"]["metrics"]["digits"] == pytest.approx(-np.log10(expected["float"]))

    def best(*flags):
        return ktune.json("best", "t.json", *flags)["config"]["REAL"]

    assert [best(), best("--require", "error < 1e-2"), best("--require", "digits > 10")] == [
        "half",
        "half",
        "double",
    ]
    exact = tune(ktune, "--objective", "error")
    assert (exact["best"]["config"], exact["trials"]) == ({"REAL": "double"}, [])
    flags = ("--require", "error < 1e-5", "--where", "REAL == 'half'")
    assert (
        f"the lowest error is {expected['half']:.3g}" in ktune.run("tune", "t.json", *flags, status=1).stderr
    )


def test_without_a_reference_the_default_has_an_error_against_its_most_precise_form(ktune):
    write(ktune, verify={}, parameters={"REAL": {"values": list(TYPES), "default": "float"}})
    errors = {trial["config"]["REAL"]: trial["metrics"]["error"] for trial in tune(ktune)["trials"]}
    assert errors["double"] == 0
    assert 1e-8 < errors["float"] < 2e-7
    assert 1e-4 < errors["half"] < 2e-3


def test_a_wrong_kernel_is_wrong_however_loose_the_requirement(ktune):
    write(ktune, factor="3.1 if REAL == 'half' else 3.001 if REAL == 'float' else 3")
    result = tune(ktune, "--require", "error < 1")
    statuses = {trial["config"]["REAL"]: trial["status"] for trial in result["trials"]}
    assert statuses == {"half": "wrong", "float": "wrong", "double": "ok"}
    assert result["best"]["config"] == {"REAL": "double"}


@pytest.mark.parametrize("scale", [1e5, 1e-9])
def test_a_type_that_overflows_or_underflows_is_wrong(ktune, scale):
    np.save(ktune.folder / "x.npy", scale * write(ktune))
    trials = {trial["config"]["REAL"]: trial for trial in tune(ktune)["trials"]}
    assert [trials[name]["status"] for name in TYPES] == ["wrong", "ok", "ok"]
    assert "cannot hold the data" in trials["half"]["message"]
