"""Sweeps saxpy exhaustively on the first OpenCL device with ktune and with Kernel Tuner, in turns.

PoCL's cache is off. Both verify every configuration. ktune's time is that of its whole process, final round
included; Kernel Tuner's is that of its tune_kernel call alone.
"""

import json
import os
import statistics
import subprocess
import sys
import time
import warnings

from common import ROOT, ktune, scratch

TEMPLATE = ROOT / "tests" / "data" / "saxpy.json"
ROUNDS = 3


def kernel_tuner_sweep(configs):
    import kernel_tuner
    import numpy

    warnings.simplefilter("ignore")
    n = json.loads(TEMPLATE.read_text())["problem"]["n"]["default"]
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


def main():
    ours, theirs = [], []
    for _ in range(ROUNDS):
        with scratch() as folder:
            env = {**os.environ, "POCL_KERNEL_CACHE": "0", "POCL_CACHE_DIR": folder, "PYOPENCL_NO_CACHE": "1"}
            flags = ("--device", "opencl:0", "--strategy", "exhaustive", "--db", f"{folder}/ktune.db")
            start = time.perf_counter()
            trials = ktune("tune", TEMPLATE, *flags, env=env)["trials"]
            ours.append(time.perf_counter() - start)
            assert all(trial["status"] == "ok" for trial in trials)
            configs = json.dumps([trial["config"] for trial in trials])
            theirs.append(float(subprocess.check_output([sys.executable, __file__, configs], env=env)))
        print(
            f"{len(trials)} configurations: ktune {ours[-1]:.1f} s, Kernel Tuner {theirs[-1]:.1f} s",
            flush=True,
        )
    print(f"ratio of the medians: {statistics.median(theirs) / statistics.median(ours):.2f}")


if __name__ == "__main__":
    if len(sys.argv) > 1:
        kernel_tuner_sweep(json.loads(sys.argv[1]))
    else:
        main()
