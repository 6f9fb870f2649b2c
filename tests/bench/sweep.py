"""Sweeps saxpy exhaustively on the first OpenCL device with ktune, another commit and Kernel Tuner.

usage: ./dev bench sweep COMMIT

They take turns, each with empty caches. All verify every configuration. ktune's time is that of its whole
process, final round and audit included; Kernel Tuner's is that of its tune_kernel call alone.
"""

import json
import os
import statistics
import subprocess
import sys
import time
import warnings
from functools import partial

from common import BUILD, ROOT, ktune, scratch
from other_build import other_build

TEMPLATE = ROOT / "tests" / "data" / "saxpy.json"
ROUNDS_BY_SIZE = {1_000_003: 3, 2**26: 1}


def kernel_tuner_sweep(n, configs):
    import kernel_tuner
    import numpy

    warnings.simplefilter("ignore")
    x, y = numpy.random.default_rng(0).uniform(-1, 1, (2, n)).astype(numpy.float32)
    a = numpy.float32(2.5)
    start = time.perf_counter()
    results, _ = kernel_tuner.tune_kernel(
        "saxpy",
        TEMPLATE.with_suffix(".cl").read_text(),
        n,
        [y, x, a, numpy.int32(n)],
        {name: sorted({config[name] for config in configs}) for name in configs[0]},
        block_size_names=["BLOCK"],
        grid_div_x=["BLOCK", "PER_THREAD"],
        answer=[y + a * x, None, None, None],
        atol=1e-5,
        lang="OpenCL",
        quiet=True,
    )
    assert sum(isinstance(result["time"], float) for result in results) == len(configs)
    print(time.perf_counter() - start)


def environment(folder):
    caches = {"KTUNE_CACHE": f"{folder}/cache", "POCL_CACHE_DIR": f"{folder}/pocl", "PYOPENCL_NO_CACHE": "1"}
    return os.environ | caches | {"KTUNE_DB": f"{folder}/ktune.db", "KTUNE_DEVICE": "opencl:0"}


def time_ktune(build, n):
    with scratch() as folder:
        start = time.perf_counter()
        flags = ("--problem", f"n={n}", "--strategy", "exhaustive")
        trials = ktune("tune", TEMPLATE, *flags, build=build, env=environment(folder))["trials"]
        assert all(trial["status"] == "ok" for trial in trials)
        return time.perf_counter() - start


def time_kernel_tuner(n):
    configs = ktune("space", TEMPLATE, "--device", "opencl:0", "--list")
    with scratch() as folder:
        command = [sys.executable, __file__, str(n), json.dumps(configs)]
        return float(subprocess.check_output(command, env=environment(folder)))


def main(commit):
    other = other_build(commit, ["ktune"])
    tuners = {"ktune": partial(time_ktune, BUILD), commit: partial(time_ktune, other)}
    tuners["Kernel Tuner"] = time_kernel_tuner
    for n, count in ROUNDS_BY_SIZE.items():
        rounds = [{name: measure(n) for name, measure in tuners.items()} for _ in range(count)]
        print(f"n = {n}")
        for name in tuners:
            seconds = [one[name] for one in rounds]
            ratio = statistics.median(seconds) / statistics.median(one["ktune"] for one in rounds)
            print(
                f"  {name:14}", *(f"{one:6.1f}" for one in seconds), f"s; {ratio:.2f} x ktune's", flush=True
            )


if __name__ == "__main__":
    if len(sys.argv) == 3:
        kernel_tuner_sweep(int(sys.argv[1]), json.loads(sys.argv[2]))
    elif len(sys.argv) == 2:
        main(sys.argv[1])
    else:
        sys.exit(__doc__)
