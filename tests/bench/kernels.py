"""Tunes each built-in on an OpenCL CPU, then runs it beside OpenBLAS, CLBlast and the CPU's limits.

usage: kernels.py [--db FILE] [KERNEL...]
"""

import argparse
import os
import subprocess

from common import BUILD, ktune, scratch

BUDGET = 100
PROGRAM = BUILD / "tests" / "bench" / "bench_kernels"

parser = argparse.ArgumentParser()
parser.add_argument("--db", help="keep the sweeps there, and reuse them")
parser.add_argument("kernels", nargs="*")
given = parser.parse_args()

with scratch() as folder:
    env = {**os.environ, "KTUNE_DB": given.db or f"{folder}/ktune.db", "KTUNE_CACHE": ""}
    listed = subprocess.run(
        [PROGRAM, "--list", *given.kernels], env=env, check=True, capture_output=True, text=True
    )
    for kernel, sizes, setting in map(str.split, listed.stdout.splitlines()):
        sweep = ktune(
            "tune",
            kernel,
            "--device",
            "opencl:0",
            "--problem",
            sizes,
            "--set",
            setting,
            "--max-evals",
            BUDGET,
            env=env,
        )
        config = ",".join(f"{name}={value}" for name, value in sweep["best"]["config"].items())
        print(
            f"{kernel} {sizes} {setting}: {sweep['evaluations']} evaluations in {sweep['seconds']:.0f} s;",
            f"{sweep['best']['time_ms']:.4g} ms with {config}",
            flush=True,
        )
    subprocess.run([PROGRAM, "0", *given.kernels], env=env, check=True)
