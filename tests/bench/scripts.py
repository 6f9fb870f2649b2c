"""Runs the same exhaustive scripts under Kernel Tuner and ktune.kernel_tuner, on the first OpenCL device.

usage: ./dev bench scripts [ROUNDS [SCRIPT...]]

They take turns, each in a new process with empty caches. "Script" is the whole process, and "call" is
tune_kernel alone. Both must find the same valid configurations.
"""

import importlib
import json
import os
import statistics
import subprocess
import sys
import time
import warnings

import numpy
from common import BUILD, scratch

MODULES = {"Kernel Tuner": "kernel_tuner", "ktune": "ktune.kernel_tuner"}

ADD = """
__kernel void add(__global float *sum, __global const float *x, __global const float *y, int n) {
    int i = get_global_id(0);
    if (i < n)
        sum[i] = x[i] + y[i];
}"""

SMOOTH = """
__kernel void smooth(__global float *y, __global const float *x, int width, int height) {
    int row = get_global_id(1);
    for (int t = 0; t < tile; t++) {
        int column = (get_group_id(0) * tile + t) * block_size_x + get_local_id(0), i = row * width + column;
        if (row > 0 && row < height - 1 && column > 0 && column < width - 1)
            y[i] = 0.25f * (x[i - 1] + x[i + 1] + x[i - width] + x[i + width]);
    }
}"""

MULTIPLY = """
__kernel void multiply(__global float *c, __global const float *a, __global const float *b, int n) {
    __local float left[block_size_y * rows][depth], right[depth][block_size_x];
    int x = get_local_id(0), y = get_local_id(1);
    int column = get_global_id(0), top = get_group_id(1) * block_size_y * rows;
    float sums[rows] = {0};
    for (int start = 0; start < n; start += depth) {
        for (int r = y; r < block_size_y * rows; r += block_size_y)
            for (int k = x; k < depth; k += block_size_x)
                left[r][k] = a[(top + r) * n + start + k];
        for (int k = y; k < depth; k += block_size_y)
            right[k][x] = b[(start + k) * n + column];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int k = 0; k < depth; k++)
            for (int r = 0; r < rows; r++)
                sums[r] += left[y * rows + r][k] * right[k][x];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    for (int r = 0; r < rows; r++)
        c[(top + y * rows + r) * n + column] = sums[r];
}"""


def random(*shape):
    return numpy.random.default_rng(0).uniform(-1, 1, shape).astype(numpy.float32)


def add():
    """Short, and without an answer."""
    n = 10_000_000
    x, y = random(2, n)
    arguments = [numpy.zeros_like(x), x, y, numpy.int32(n)]
    return ("add", ADD, n, arguments, {"block_size_x": range(64, 1025, 64)}), {}


def smooth():
    x = random(1024, 2048)
    answer = numpy.zeros_like(x)
    answer[1:-1, 1:-1] = 0.25 * (x[1:-1, :-2] + x[1:-1, 2:] + x[:-2, 1:-1] + x[2:, 1:-1])
    arguments = [numpy.zeros_like(x), x, numpy.int32(2048), numpy.int32(1024)]
    parameters = {"block_size_x": [16, 32, 64, 128], "block_size_y": [1, 2, 4, 8], "tile": [1, 2, 4]}
    options = {"grid_div_x": ["block_size_x", "tile"], "answer": [answer, None, None, None]}
    return ("smooth", SMOOTH, (2048, 1024), arguments, parameters), options


def multiply():
    n = 256
    a, b = random(2, n, n)
    parameters = {
        "block_size_x": [8, 16, 32, 64],
        "block_size_y": [1, 2, 4, 8],
        "rows": [1, 2, 4],
        "depth": [8, 16, 32],
    }
    options = {
        "grid_div_y": ["block_size_y", "rows"],
        "restrictions": ["block_size_x * block_size_y >= 32", "block_size_y * rows <= 16"],
        "answer": [a @ b, None, None, None],
        "atol": 1e-4,
    }
    return ("multiply", MULTIPLY, (n, n), [numpy.zeros_like(a), a, b, numpy.int32(n)], parameters), options


SCRIPTS = {"add": add, "smooth": smooth, "multiply": multiply}


def run_script(module, name):
    warnings.simplefilter("ignore")
    tune_kernel = importlib.import_module(module).tune_kernel
    (*arguments, parameters), options = SCRIPTS[name]()
    start = time.perf_counter()
    results, _ = tune_kernel(
        *arguments, {key: list(values) for key, values in parameters.items()}, quiet=True, **options
    )
    valid = [[one[key] for key in parameters] for one in results if isinstance(one.get("time"), float)]
    print(json.dumps({"call": time.perf_counter() - start, "valid": sorted(valid)}))


def measure(module, name):
    with scratch() as folder:
        caches = {
            "KTUNE_CACHE": f"{folder}/cache",
            "POCL_CACHE_DIR": f"{folder}/pocl",
            "PYOPENCL_NO_CACHE": "1",
        }
        environment = os.environ | caches | {"PYTHONPATH": str(BUILD / "python")}
        start = time.perf_counter()
        printed = subprocess.check_output([sys.executable, __file__, "--run", module, name], env=environment)
        return json.loads(printed) | {"script": time.perf_counter() - start}


def main(count=3, *names):
    for name in names or SCRIPTS:
        rounds = [[measure(module, name) for module in MODULES.values()] for _ in range(int(count))]
        valid = rounds[0][0]["valid"]
        assert valid and all(one["valid"] == valid for pair in rounds for one in pair)
        print(f"{name}: {len(valid)} configurations")
        for span in ("script", "call"):
            sides = [[one[span] for one in side] for side in zip(*rounds, strict=True)]
            shown = [
                f"{tuner} {' '.join(f'{one:.1f}' for one in side)} s"
                for tuner, side in zip(MODULES, sides, strict=True)
            ]
            print(
                f"  {span:6}",
                "; ".join(shown),
                f"; {statistics.median(sides[0]) / statistics.median(sides[1]):.2f} times as quick",
                flush=True,
            )


if __name__ == "__main__":
    run_script(*sys.argv[2:]) if sys.argv[1:2] == ["--run"] else main(*sys.argv[1:])
