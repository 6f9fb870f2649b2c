"""What a repeated call of a tuned kernel costs, from C and from Python, beside a bare launch.

usage: ./dev bench launch

The kernel is saxpy on 1,024 elements, on the first OpenCL device. Batches take turns, waiting for one is not
timed, and each figure is a median. A held queue runs nothing until the batch is enqueued.
"""

import json
import os
import statistics
import subprocess
import sys
import time

import numpy
import pyopencl
import pyopencl.array
from common import BUILD, ROOT, scratch

TEMPLATE = ROOT / "tests" / "data" / "saxpy.json"
N, BATCHES, LAUNCHES = 1024, 1001, 50


def time_batch(queue, launch, is_held):
    gate = pyopencl.UserEvent(queue.context)
    if is_held:
        pyopencl.enqueue_marker(queue, wait_for=[gate])
    start = time.perf_counter()
    for _ in range(LAUNCHES):
        launch()
    seconds = time.perf_counter() - start
    gate.set_status(pyopencl.command_execution_status.COMPLETE)
    queue.finish()
    return 1e9 * seconds / LAUNCHES


def compare_in_python(saxpy, plan):
    queue = pyopencl.CommandQueue(pyopencl.Context(pyopencl.get_platforms()[0].get_devices()[:1]))
    y, x = (pyopencl.array.zeros(queue, N, numpy.float32) for _ in range(2))
    macros = "".join(f"#define {name} {value}\n" for name, value in plan.config.items())
    program = pyopencl.Program(queue.context, macros + TEMPLATE.with_suffix(".cl").read_text()).build()
    plain, typed = pyopencl.Kernel(program, "saxpy"), pyopencl.Kernel(program, "saxpy")
    typed.set_scalar_arg_dtypes([None, None, numpy.float32, numpy.int32])
    block = plan.stages[0].block[:1]
    threads, factor, n = (block[0] * plan.stages[0].grid[0],), numpy.float32(2), numpy.int32(N)
    launches = {
        "PyOpenCL": lambda: plain(queue, threads, block, y.data, x.data, factor, n),
        "PyOpenCL with declared types": lambda: typed(queue, threads, block, y.data, x.data, 2.0, N),
        "ktune": lambda: saxpy(y, x, 2.0),
    }
    for is_held in (False, True):
        batches = [[time_batch(queue, one, is_held) for one in launches.values()] for _ in range(BATCHES)]
        medians = dict(zip(launches, map(statistics.median, zip(*batches, strict=True)), strict=True))
        ours = medians.pop("ktune")
        peers = "; ".join(
            f"{ours / theirs:.2f} times the {theirs:.0f} ns of {name}" for name, theirs in medians.items()
        )
        print(f"Python, {'held' if is_held else 'running'} queue: ktune {ours:.0f} ns; {peers}", flush=True)


def main():
    sys.path.insert(0, str(BUILD / "python"))
    import ktune

    with scratch() as folder:
        os.environ |= {"KTUNE_DB": f"{folder}/ktune.db", "KTUNE_DEVICE": "opencl:0"}
        template = json.loads(TEMPLATE.read_text())
        template["arguments"]["a"]["runtime"] = True
        template["stages"][0]["source"] = str(TEMPLATE.with_suffix(".cl"))
        with open(path := f"{folder}/saxpy.json", "w") as file:
            json.dump(template, file)
        saxpy = ktune.Kernel(path)
        saxpy.tune(n=N, max_evals=4)
        subprocess.run([BUILD / "tests/bench/bench_launch", path, str(N)], check=True)
        compare_in_python(saxpy, saxpy.plan(n=N))


if __name__ == "__main__":
    main()
