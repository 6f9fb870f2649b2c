"""What the benchmarks share: the built command, and a scratch folder."""

import json
import os
import subprocess
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("KTUNE_BUILD", ROOT / "build")).resolve()

# So that no figure depends on what was compiled before the benchmark began.
CACHE = tempfile.TemporaryDirectory(prefix="ktune-bench-")
os.environ["KTUNE_CACHE"] = CACHE.name


def ktune(*arguments, build=BUILD, env=None, statuses=(0,)):
    """Runs the command with --json, and returns what it printed."""
    command = [str(build / "ktune"), *map(str, arguments), "--json"]
    done = subprocess.run(command, capture_output=True, text=True, env=env, check=False)
    if done.returncode not in statuses:
        raise SystemExit(f"{' '.join(command)} failed:\n{done.stderr}")
    lines = [json.loads(line) for line in done.stdout.splitlines()]
    return lines[0] if len(lines) == 1 else lines


def scratch(in_memory=False):
    shared = "/dev/shm" if in_memory and os.access("/dev/shm", os.W_OK) else None
    return tempfile.TemporaryDirectory(prefix="ktune-bench-", dir=shared)
