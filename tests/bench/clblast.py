"""Tunes gemm and dot with the default budget and empty caches, then runs them beside CLBlast."""

import os
import subprocess

from common import BUILD, ktune, scratch

with scratch() as folder:
    env = {**os.environ, "KTUNE_DB": f"{folder}/ktune.db", "POCL_CACHE_DIR": folder, "KTUNE_CACHE": ""}
    for kernel in ("gemm", "dot"):
        sweep = ktune("tune", kernel, "--device", "opencl:0", env=env)
        print(
            f"{kernel}: {sweep['evaluations']} evaluations in {sweep['seconds']:.0f} s",
            sweep["best"],
            flush=True,
        )
    subprocess.run([BUILD / "tests" / "bench" / "bench_clblast"], env=env, check=True)
