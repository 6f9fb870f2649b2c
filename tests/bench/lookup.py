"""Runs bench_lookup, which times ktune_best beside SQLite, on databases in a scratch folder."""

import subprocess
import sys

from common import BUILD, scratch

with scratch() as folder:
    subprocess.run([BUILD / "tests" / "bench" / "bench_lookup", folder, *sys.argv[1:]], check=True)
