"""The time and peak memory of a first sync with each kind of remote, and the time of one with nothing new.

usage: sync.py [MEASUREMENTS [STUDIES]]
"""

import json
import os
import random
import statistics
import subprocess
import sys
import time
from pathlib import Path

from common import BUILD, ROOT, ktune, scratch

sys.path.append(str(ROOT / "tests" / "e2e"))
import stored_facts
from postgres import Postgres

PARAMETERS = ("BLOCK_X", "BLOCK_Y", "TILE_X", "TILE_Y", "UNROLL", "VECTOR")


def measurements(count, studies):
    chance = random.Random(0)
    for i in range(count):
        config = ",".join(f"{name}={2 ** (i >> 3 * k & 7)}" for k, name in enumerate(PARAMETERS))
        yield stored_facts.measurement(
            i,
            chance.uniform(0.1, 10),
            study=1 + i * studies // count,
            config=config,
            host=f"node{i // 1000 % 32:02}",
            date=1_700_000_000_000 + 700 * i,
            timeout_ms=10000.0,
            compile_timeout_ms=60000.0,
            registers=chance.randrange(16, 255),
            shared_bytes=4096,
            spill_bytes=0,
        )


def sync(database, remote):
    """Returns the facts moved, the seconds and the peak megabytes."""
    started = time.perf_counter()
    command = [BUILD / "ktune", "db", "sync", remote, "--db", database, "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"the sync with {remote} failed")
    result = json.loads(output)
    return result["pulled"] + result["pushed"], time.perf_counter() - started, usage.ru_maxrss * 1024 / 1e6


def fill(database, count, studies):
    """In a child, because a process starts with its parent's peak memory."""
    if not (child := os.fork()):
        stored_facts.insert(database, measurements(count, studies))
        os._exit(0)
    os.waitpid(child, 0)


def main():
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000
    studies = int(sys.argv[2]) if len(sys.argv) > 2 else 200
    with scratch() as name, Postgres(durable=True) as server:
        folder = Path(name)
        source = folder / "source.db"
        ktune("db", "sync", folder / "empty", "--db", source)
        fill(source, count, studies)
        print(f"{count:,} measurements in {studies} studies\n")
        print("| remote | first push | first pull | nothing new (median, worst of 20) |\n|---|---|---|---|")
        remotes = {
            "file": folder / "remote.db",
            "directory": folder / "remote",
            "PostgreSQL": server.new_database(),
        }
        for kind, remote in remotes.items():
            cells, nodes = [], (source, folder / f"{kind}-node.db")
            for database in nodes:
                moved, seconds, megabytes = sync(database, remote)
                if moved != count:
                    raise SystemExit(f"{kind}: {moved} facts moved, not {count}")
                cells.append(f"{seconds:.1f} s, {megabytes:.0f} MB")
            idle = [1000 * sync(database, remote)[1] for database in nodes * 10]
            print(
                f"| {kind} | {' | '.join(cells)} | {statistics.median(idle):.0f} ms, {max(idle):.0f} ms |",
                flush=True,
            )


if __name__ == "__main__":
    main()
