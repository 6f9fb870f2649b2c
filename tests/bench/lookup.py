"""Runs bench_lookup, which times ktune_best beside SQLite, on databases in a scratch folder.

usage: lookup.py [MEASUREMENTS]
"""

import re
import subprocess
import sys

from common import BUILD, scratch

PROGRAM = "tests/bench/bench_lookup"


def time_lookups(folder, measurements, build=BUILD):
    """Nanoseconds for each kind of lookup. The first call creates the databases in `folder`."""
    printed = subprocess.check_output([build / PROGRAM, folder, str(measurements)], text=True)
    rows = re.findall(r"^(.+?) +(\d+) tuned sizes +([\d.]+) ns", printed, re.MULTILINE)
    assert len(rows) == len(printed.splitlines()), printed
    return {f"{kind}, {sizes} sizes": float(nanoseconds) for kind, sizes, nanoseconds in rows}


if __name__ == "__main__":
    with scratch() as temporary:
        subprocess.run([BUILD / PROGRAM, temporary, *sys.argv[1:]], check=True)
