"""Counts how often the truly fastest configuration wins on a noisy device whose clock drifts.

usage: ./dev bench noise [--seeds N] [--variants N]

The device is the test-only CUDA driver, so this needs no GPU and says nothing about one. One variant is 5%
faster than all the others. Each launch has noise with a standard deviation of 3%, and times rise or fall by
20% over the sweep. The exit status is 1 if it wins fewer than 95 times in 100.
"""

import argparse
import json
import math
import os
import random
import struct
import subprocess
import sys
from pathlib import Path

from common import BUILD, ROOT, scratch

sys.path.append(str(ROOT / "tests" / "e2e"))
import simulation  # noqa: E402

# The driver's noise is uniform in [0, NOISE).
NOISE = 0.03 * math.sqrt(12) / (1 - 0.03 * math.sqrt(3))


def sweep(folder, count, seed, drift, drift_launches):
    """Whether the fastest variant won, and how many launches that took."""
    fastest = random.Random(seed).randrange(count)
    template, state = folder / "t.json", folder / "state"
    template.write_text(json.dumps(simulation.variants(count, f"1000 if V == {fastest} else 1050")))
    # The last of the driver's six counters is its place in its stream of random numbers.
    state.write_bytes(struct.pack("6q", *[0] * 5, seed << 32))
    settings = {"STATE": state, "NOISE": NOISE, "DRIFT": drift, "DRIFT_LAUNCHES": drift_launches}
    environment = os.environ | simulation.environment(BUILD)
    environment |= {f"FAKE_CUDA_{name}": str(value) for name, value in settings.items()}
    command = [
        BUILD / "ktune",
        "tune",
        template,
        "--strategy=exhaustive",
        "--db=:memory:",
        "--jobs=1",
        "--json",
    ]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(done.stderr)
    launches = struct.unpack_from("q", state.read_bytes())[0]
    return json.loads(done.stdout)["best"]["config"]["V"] == fastest, launches


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", type=int, default=100)
    parser.add_argument("--variants", type=int, default=50)
    options = parser.parse_args()
    enough = True
    with scratch() as name:
        folder = Path(name)
        simulation.write_sources(folder)
        # Variants with the same code would be measured only once.
        (folder / "twice.cu").write_text(simulation.SOURCE + "__device__ int own = V;\n")
        _, launches = sweep(folder, options.variants, 0, 0, 1)
        for drift in (-0.2, 0.2):
            wins = sum(
                sweep(folder, options.variants, seed, drift, launches)[0] for seed in range(options.seeds)
            )
            print(
                f"drift {drift:+.0%}: the fastest of {options.variants} wins {wins} times in {options.seeds}"
            )
            enough = enough and wins >= 0.95 * options.seeds
    return 0 if enough else 1


if __name__ == "__main__":
    sys.exit(main())
