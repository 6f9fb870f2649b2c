"""How much sooner eight queue nodes finish a queue than one, on a device that sleeps for its kernels' time.

    ./dev bench workers [JOBS [MILLISECONDS]]

The device is the test-only CUDA driver. A job is one size of a kernel with three variants, of which the
fastest takes MILLISECONDS. Each run has a fresh PostgreSQL database, with fsync, and each node a fresh
local one. The time runs from starting the nodes until the last has ended.
"""

import json
import os
import resource
import subprocess
import sys
import time
from pathlib import Path

from common import BUILD, ROOT, ktune, scratch

sys.path.append(str(ROOT / "tests" / "e2e"))
import simulation  # noqa: E402
from postgres import Postgres  # noqa: E402

VARIANTS = 3


def cpu_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def finish_queue(server, folder, nodes, jobs):
    env = {**os.environ, **simulation.environment(BUILD), "FAKE_CUDA_SLEEP": "1"}
    env["KTUNE_REMOTE"] = server.new_database()
    ktune("queue", "add", folder / "twice.json", "--problem", f"n=1..{jobs}:+1", env=env)
    databases = [folder / f"{number}-of-{nodes}.db" for number in range(nodes)]
    start, processor = time.perf_counter(), cpu_seconds()
    with open(folder / "log", "w") as log:
        command = [BUILD / "ktune", "work", "--jobs", "1", "--db"]
        running = [subprocess.Popen([*command, db], env=env, stdout=log, stderr=log) for db in databases]
        assert not any([node.wait() for node in running]), (folder / "log").read_text()
    seconds, processor = time.perf_counter() - start, cpu_seconds() - processor

    listed = ktune("queue", "list", env=env)["jobs"]
    assert [(job["state"], job["failures"]) for job in listed] == [("done", 0)] * jobs
    ktune("db", "sync", env["KTUNE_REMOTE"], "--db", databases[0], env=env)
    stored = ktune("db", "list", "--db", databases[0], env=env)
    assert (len(stored["winners"]), stored["measurements"]) == (jobs, jobs * VARIANTS)
    print(
        f"{nodes} `ktune work`: {seconds:.1f} s; {1000 * processor / jobs:.0f} ms of CPU time per job",
        flush=True,
    )
    return seconds


def main(jobs=32, milliseconds=100):
    with scratch() as name, Postgres(durable=True) as server:
        folder = Path(name)
        simulation.write_sources(folder)
        template = simulation.variants(VARIANTS, f"{1000 * milliseconds} * (1 + V)")
        (folder / "twice.json").write_text(json.dumps(template))
        one, eight = (finish_queue(server, folder, nodes, jobs) for nodes in (1, 8))
    print(f"{jobs} jobs: eight nodes are {one / eight:.2f} times as fast as one")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
