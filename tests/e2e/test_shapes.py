"""A buffer's `shape` and `strides`, the access `unchecked`, and a template on standard input."""

import subprocess

import pytest

SOURCE = """__kernel void work(__global float *y, __global float *x, int pitch)
{
    int i = get_global_id(0), at = i / 8 * pitch + i % 8;
    y[i] = x[at];
    x[at] = SPOILS ? -1 : x[at];
}
"""


def template(ktune, **x):
    ktune.write("work.cl", SOURCE)
    arguments = {
        "y": {"type": "float", "count": "8 * m", "access": "out"},
        "x": {"type": "float", "access": "in"} | x,
        "pitch": {"type": "int32", "value": 10},
    }
    stage = {"source": "work.cl", "entry": "work", "arguments": list(arguments), "block": 8, "grid": "m"}
    head = {"ktune": 1, "name": "work", "problem": {"m": 4}, "parameters": {"SPOILS": [0, 1]}}
    verify = {"y": {"expect": "x[i // 8 * 10 + i % 8]"}}
    return ktune.write("t.json", head | {"arguments": arguments, "stages": [stage], "verify": verify})


def statuses(ktune, path):
    trials = ktune.json("tune", path, "--strategy", "exhaustive")["trials"]
    return {trial["config"]["SPOILS"]: trial["status"] for trial in trials}


def test_a_shape_gives_the_count_and_keeps_the_results_of_that_count(ktune):
    shape = {"shape": ["m", 8], "strides": [10, 1]}
    assert statuses(ktune, template(ktune, **shape)) == {0: "ok", 1: "wrong"}
    assert len(statuses(ktune, template(ktune, count="10 * m - 2"))) == 2
    assert statuses(ktune, template(ktune, count="10 * m - 2", **shape)) == {}


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({}, "arguments.x: a buffer needs the key 'count' or 'shape'"),
        ({"shape": ["m", 8], "strides": [1]}, 'arguments.x.strides: needs a "shape" with as many entries'),
        ({"count": 8, "strides": [1]}, 'arguments.x.strides: needs a "shape"'),
        ({"shape": ["mm"]}, "did you mean 'm'"),
        ({"shape": [1] * 9}, "arguments.x.shape"),
    ],
)
def test_a_wrong_shape_is_refused_with_its_place(ktune, keys, message):
    assert message in ktune.run("space", template(ktune, **keys), status=2).stderr


def test_an_unchecked_input_may_be_written_and_each_trial_gets_it_fresh(ktune):
    assert statuses(ktune, template(ktune, count="10 * m", access="unchecked")) == {0: "ok", 1: "ok"}


@pytest.mark.parametrize("command", [["space"], ["tune"], ["report", "-o", "page.html"]])
def test_a_dash_reads_the_template_from_standard_input(ktune, command):
    path = template(ktune, count="10 * m")
    ktune.run("tune", path, "--max-evals", 1)
    done = subprocess.run(
        ktune.command(*command, "-"),
        input=path.read_text(),
        env=ktune.env,
        cwd=ktune.folder,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0 and "work" in done.stdout, done.stderr
