"""Many writers on one database, one directory and one PostgreSQL, killed at random while the server crashes.
Fails if a committed measurement is lost or duplicated, or if the nodes end with different winners.

usage: stress.py [PROCESSES [SWEEPS_EACH]]
"""

import sys
from pathlib import Path

from common import ROOT, scratch

sys.path.append(str(ROOT / "tests" / "e2e"))
import crash_stress
from conftest import Ktune
from postgres import Postgres


def main():
    processes = int(sys.argv[1]) if len(sys.argv) > 1 else 32
    steps = int(sys.argv[2]) if len(sys.argv) > 2 else 16
    print(f"| {processes} writers share | measurements | kills | server crashes |\n|---|---|---|---|")
    with Postgres(durable=True) as server:
        cases = {
            "a local database": {"remote": "remote/", "one_database": True},
            "a directory": {"remote": "remote/"},
            "PostgreSQL": {"remote": server.new_database(), "server": server, "crash_pause": 2},
        }
        for name, case in cases.items():
            with scratch() as folder:
                counts = crash_stress.run(
                    Ktune(Path(folder), folder), processes=processes, steps=steps, **case
                )
            print(
                f"| {name} | {counts['measurements']} | {counts['kills']} | {counts['crashes']} |", flush=True
            )


if __name__ == "__main__":
    main()
