"""Small templates."""

import numpy

SCALE = """
__kernel void scale(__global float *y, __global const float *x, float a, int n) {
    int i = get_global_id(0);
    if (i < n)
        y[i] = a * x[i] + OFFSET;
}"""


def scale(**changes):
    """y = a * x + OFFSET, which is 0 unless the settings or the parameters say otherwise."""
    return {
        "problem": {"n": 256},
        "settings": {"OFFSET": 0},
        "parameters": {"BLOCK": [16, 32, 64]},
        "arguments": {
            "y": {"type": "float", "shape": ["n"], "access": "out"},
            "x": {"type": "float", "shape": ["n"], "access": "in"},
            "a": {"type": "float", "value": 2, "runtime": True},
            "n": {"type": "int32", "value": "n"},
        },
        "stages": [
            {
                "code": SCALE,
                "entry": "scale",
                "arguments": ["y", "x", "a", "n"],
                "block": "BLOCK",
                "grid": "ceil_div(n, BLOCK)",
            }
        ],
        "verify": {"y": {"expect": "a * x[i]"}},
    } | changes


def twice(**changes):
    """For the test-only driver, which imitates it: y = 2 * x, and V == 2 is the fastest."""
    code = (
        'extern "C" __global__ void twice(float *y, const float *x, int n, int mode, float microseconds) {}'
    )
    return {
        "problem": {"n": 64},
        "parameters": {"V": {"values": range(4), "default": 0}},
        "arguments": {
            "y": {"type": "float", "shape": ["n"], "access": "out", "align": 16},
            "x": {"type": "float", "shape": ["n"], "access": "in", "fill": "random"},
            "room": {"type": "float", "count": "n", "access": "scratch"},
            "n": {"type": "int32", "value": "n"},
            "mode": {"type": "int32", "value": 0},
            "microseconds": {"type": "float", "value": "200 + 100 * abs(V - 2)"},
        },
        "stages": [
            {
                "code": code,
                "entry": "twice",
                "arguments": ["y", "x", "n", "mode", "microseconds"],
                "clear": ["room"],
                "block": 64,
                "grid": "ceil_div(n, 64)",
            }
        ],
        "verify": {"y": {"expect": "2 * x[i]"}},
    } | changes


def floats(*shape, seed=0):
    return numpy.random.default_rng(seed).uniform(-1, 1, shape).astype(numpy.float32)
