"""A buffer's `null`, on OpenCL."""

import pytest

SOURCE = """__kernel void work(__global float *y, __global const float *x, __global const float *bias,
                   __global float *copy, __global float *spare)
{
    int i = get_global_id(0);
    y[i] = x[i] + (bias ? bias[i] : 7) + (spare ? 100 : 0);
    if (copy)
        copy[i] = x[i];
}
"""


def template(ktune, **bias):
    ktune.write("work.cl", SOURCE)
    floats = {"type": "float", "count": "n"}
    arguments = {
        "y": floats | {"access": "out"},
        "x": floats | {"access": "in"},
        "bias": floats | {"access": "in", "null": "P % 2"} | bias,
        "copy": floats | {"access": "out", "null": "P < 2"},
        "spare": {"type": "float", "count": "2**45", "access": "scratch", "null": True},
    }
    stage = {"source": "work.cl", "entry": "work", "arguments": list(arguments), "block": 8, "grid": "n // 8"}
    verify = {"y": {"expect": "x[i] + (bias[i] if len(bias) else 7)"}, "copy": {"expect": "x[i]"}}
    head = {"ktune": 1, "name": "work", "problem": {"n": 64}, "parameters": {"P": [0, 1, 2, 3]}}
    return ktune.write("t.json", head | {"arguments": arguments, "stages": [stage], "verify": verify})


@pytest.mark.parametrize("fill", ["random", {"file": "bias.raw"}])
def test_inputs_outputs_and_scratch_are_null_where_their_condition_holds(ktune, fill):
    (ktune.folder / "bias.raw").write_bytes(bytes(4 * 64))
    sweep = ktune.json("tune", template(ktune, fill=fill), "--strategy", "exhaustive")
    assert [trial["status"] for trial in sweep["trials"]] == ["ok"] * 4


def test_local_memory_cannot_be_null(ktune):
    errors = ktune.run("space", template(ktune, access="local"), status=2).stderr
    assert "arguments.bias.null: local memory cannot be null" in errors
