"""Measures what a sweep costs besides its kernels, in this build and in another commit, in turns.

pipeline     sweeps on the test driver, whose compilations and kernels sleep, against the ideal pipeline
nvrtc_sizes  four problem sizes of a kernel whose code does not depend on the size, against one
pocl_sizes   the same on PoCL
data         a passing trial on two buffers of 256 MB: bytes moved, runs of the kernel, and memory
"""

import argparse
import heapq
import json
import os
import random
import select
import struct
import subprocess
import sys
import time
from pathlib import Path

from common import BUILD, ROOT, ktune, scratch
from other_build import alternate, other_build, print_heading, print_rows

sys.path.insert(0, str(ROOT / "tests" / "e2e"))
import simulation

STREAM = """#ifdef __OPENCL_VERSION__
__kernel void twice(__global float *y, __global const float *x, int n, int mode, float microseconds)
{
    size_t first = get_group_id(0) * (size_t)(BLOCK * ITEMS) + get_local_id(0);
#else
extern "C" __global__ void twice(float *y, const float *x, int n, int mode, float microseconds)
{
    size_t first = blockIdx.x * (size_t)(BLOCK * ITEMS) + threadIdx.x;
#endif
#pragma unroll UNROLL
    for (int k = 0; k < ITEMS; k++)
        if (first + k * BLOCK < n)
            y[first + k * BLOCK] = 2 * x[first + k * BLOCK];
}
"""


def stream_template(folder, extension, parameters, grid="ceil_div(n, BLOCK * ITEMS)"):
    template = simulation.variants(1, "200 + BLOCK / 64 + ITEMS + UNROLL")
    template["parameters"] = {name: {"values": v, "default": v[0]} for name, v in parameters.items()}
    stage = template["stages"][0]
    stage |= {"source": f"stream.{extension}", "defines": {}, "block": ["BLOCK"], "grid": [grid]}
    (folder / stage["source"]).write_text(STREAM)
    (folder / "t.json").write_text(json.dumps(template))
    return folder / "t.json"


def environment(folder, simulated, real_nvrtc=False):
    """With empty caches."""
    env = os.environ | {
        "KTUNE_DB": str(folder / "ktune.db"),
        "KTUNE_CACHE": str(folder / "cache"),
        "POCL_CACHE_DIR": str(folder / "pocl"),
        "KTUNE_DEVICE": "opencl:0",
    }
    if simulated:
        env |= simulation.environment(BUILD) | {"FAKE_CUDA_STATE": str(folder / "state")}
    if real_nvrtc:
        del env["KTUNE_NVRTC"]
    return env


def driver_counts(folder):
    launches, nanoseconds, moved = struct.unpack_from("3q", (folder / "state").read_bytes())
    return launches, nanoseconds / 1e9, moved


def timed(build, env, *arguments):
    start = time.perf_counter()
    result = ktune("tune", *arguments, build=build, env=env)
    return time.perf_counter() - start, result


def makespan(durations, workers):
    ends = [0.0] * workers
    for duration in durations:
        heapq.heapreplace(ends, ends[0] + duration)
    return max(ends)


def pipeline_case(build, jobs, count, kernel_us, strategy):
    """Compilations take 0.4 s in the median, and one in a hundred takes six times as long."""
    draw = random.Random(0)
    compile_ms = [round(draw.lognormvariate(6, 0.4) * (6 if i % 100 == 7 else 1), 3) for i in range(1000)]
    slowdowns = [round(1 + draw.lognormvariate(-0.5, 1), 3) for _ in range(1000)]
    with scratch() as name:
        folder = Path(name)
        template = simulation.variants(1000, f"{kernel_us} * {slowdowns}[V]")
        template["stages"][0]["defines"]["COMPILE_MS"] = f"{compile_ms}[V]"
        simulation.write_sources(folder)
        (folder / "twice.cu").write_text(simulation.SOURCE + "__device__ int own[] = {V, COMPILE_MS};\n")
        (folder / "t.json").write_text(json.dumps(template))
        env = environment(folder, simulated=True)
        env |= {"FAKE_CUDA_SLEEP": "1", "FAKE_CUDA_NOISE": "0.01", "FAKE_NVRTC_LOG": str(folder / "compiled")}
        flags = ("--strategy", strategy, "--max-evals", count, "--jobs", jobs)
        seconds, sweep = timed(build, env, folder / "t.json", *flags)
        _, on_device, _ = driver_counts(folder)
        started = [float(line.split()[1]) for line in (folder / "compiled").read_text().splitlines()]
    # The ideal compiles each once, in the order in which the sweep began them.
    tried = [compile_ms[trial["config"]["V"]] for trial in sweep["trials"]]
    compiles = [milliseconds / 1000 for milliseconds in sorted(tried, key=started.index)]
    return seconds, max(makespan(compiles, jobs), min(compiles[:jobs]) + on_device)


def pipeline(build, _round):
    figures = {}
    for jobs, count, kernel_us, strategy in (
        (2, 50, 200, "exhaustive"),
        (2, 50, 200, "auto"),
        (16, 400, 200, "exhaustive"),
        (16, 400, 200, "auto"),
        (16, 200, 10000, "auto"),
    ):
        seconds, ideal = pipeline_case(build, jobs, count, kernel_us, strategy)
        label = f"{jobs} jobs, {count} x {kernel_us / 1000:g} ms, {strategy}"
        figures |= {f"{label}: seconds": seconds, f"{label}: over the ideal": seconds / ideal}
    return figures


def sizes(build, on_nvrtc):
    parameters = {"BLOCK": [32, 64, 128, 256], "ITEMS": [1, 2, 3, 4, 6, 8], "UNROLL": [1, 2, 4, 8]}
    seconds = []
    for problems in ([4096], [4096, 8192, 12288, 16384]):
        with scratch() as name:
            folder = Path(name)
            # The test driver imitates one element for each thread.
            grid = "ceil_div(n, BLOCK)" if on_nvrtc else "ceil_div(n, BLOCK * ITEMS)"
            template = stream_template(folder, "cu" if on_nvrtc else "cl", parameters, grid)
            flags = [word for n in problems for word in ("--problem", f"n={n}")]
            env = environment(folder, simulated=on_nvrtc, real_nvrtc=on_nvrtc)
            seconds.append(timed(build, env, template, "--strategy", "exhaustive", *flags)[0])
    return {
        "96 configurations: seconds for one size": seconds[0],
        "four sizes over one": seconds[1] / seconds[0],
    }


def nvrtc_sizes(build, _round):
    return sizes(build, on_nvrtc=True)


def pocl_sizes(build, _round):
    return sizes(build, on_nvrtc=False)


def memory_of_session(leader):
    """In megabytes. Shared pages are divided among the processes that map them."""
    total = 0
    for entry in Path("/proc").glob("[0-9]*"):
        try:
            if os.getsid(int(entry.name)) == leader:
                rollup = (entry / "smaps_rollup").read_text()
                total += int(rollup.split("Pss:")[1].split()[0])
        except (OSError, IndexError):
            continue
    return total / 1024


def watch_sweep(build, env, *arguments):
    """The sweep, and the peak of its memory."""
    command = [build / "ktune", "tune", *map(str, arguments), "--json"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
    with subprocess.Popen(command, env=env, start_new_session=True, **pipes) as process:
        peak = 0
        while not select.select([process.stdout], [], [], 0.5)[0]:
            peak = max(peak, memory_of_session(process.pid))
        return json.load(process.stdout), peak


def kernel_seconds(sweep):
    return sum(trial["time_ms"] for trial in sweep["trials"]) / 1000


def data(build, _round):
    large = ("--problem", f"n={2**26}", "--strategy", "exhaustive")
    moved = []
    for count in (2, 8):
        with scratch() as name:
            folder = Path(name)
            parameters = {"BLOCK": [256], "ITEMS": [1], "UNROLL": list(range(1, count + 1))}
            template = stream_template(folder, "cu", parameters)
            timed(build, environment(folder, simulated=True), template, *large)
            moved.append(driver_counts(folder)[2])
    with scratch() as name:
        folder = Path(name)
        parameters = {"BLOCK": [256, 512, 1024, 2048], "ITEMS": [1, 2], "UNROLL": [1, 2, 3]}
        template, env = stream_template(folder, "cl", parameters), environment(folder, simulated=False)
        timed(build, env, template, "--problem", f"n={2**18}", "--strategy", "exhaustive")  # compiles
        # A shard has no final round, so two of them differ only by their further trials.
        shard = (*large, "--db", ":memory:", "--shard", "0/1", "--shard-by", "configs")
        few, many = (timed(build, env, template, *shard, "--max-evals", count)[1] for count in (2, 24))
        whole, peak = watch_sweep(build, env, template, *large)
    further = (many["seconds"] - few["seconds"]) / (kernel_seconds(many) - kernel_seconds(few))
    return {
        "test driver: megabytes moved by a passing trial": (moved[1] - moved[0]) / 6e6,
        "PoCL: a further trial, in runs of its kernel": further,
        "PoCL: all of a sweep of 24, in runs for each trial": whole["seconds"] / kernel_seconds(whole),
        "PoCL: seconds for that sweep": whole["seconds"],
        "PoCL: megabytes in all processes, for 512 of data": peak,
    }


def main():
    parts = {part.__name__: part for part in (pipeline, nvrtc_sizes, pocl_sizes, data)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("other", help="a commit, or a build folder")
    parser.add_argument("--only", choices=parts)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    builds = other_build(arguments.other, ["ktune"]), BUILD
    for name, part in parts.items():
        if arguments.only in (None, name):
            print_heading(name, arguments.other)
            print_rows(alternate(part, builds, arguments.rounds))


if __name__ == "__main__":
    main()
