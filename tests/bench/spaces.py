"""Builds spaces beside Kernel Tuner's Searchspace, and times sampling, `explain` and `check`.

The folder holds t1/ with T1 files, and templates/ with templates, among them tiling.json.
"""

import argparse
import json
import statistics
import subprocess
import time
from pathlib import Path

from common import BUILD, ktune, scratch

PROGRAM = "tests/bench/bench_space"
ROUNDS = 7
SAMPLES = 1000


def kernel_tuner_space(path):
    from kernel_tuner.searchspace import Searchspace  # here, so that compare.py does not need it

    description = json.loads(path.read_text())["ConfigurationSpace"]
    # The values of a T1 file are Python by definition.
    parameters = {entry["Name"]: eval(entry["Values"]) for entry in description["TuningParameters"]}
    conditions = [entry["Expression"] for entry in description.get("Conditions", [])]
    seconds = []
    for _ in range(ROUNDS):
        start = time.perf_counter()
        size = Searchspace(parameters, conditions, max_threads=2**31).size
        seconds.append(time.perf_counter() - start)
    return size, 1000 * statistics.median(seconds)


def time_building(path, build=BUILD):
    return json.loads(subprocess.check_output([build / PROGRAM, path]))


def compare_spaces(folder):
    for path in sorted(folder.glob("*.json")):
        ours = time_building(path)
        try:
            size, theirs_ms = kernel_tuner_space(path)
        except ValueError as error:
            print(f"{path.name:28} {ours['valid']:7} valid; Kernel Tuner fails on it: {error}")
            continue
        assert size == ours["valid"], (path, size, ours)
        print(
            f"{path.name:28} {size:7} valid; ktune {ours['built_ms']:.2f} ms"
            f" ({ours['listed_ms']:.2f} with listing"
            f" them all), {ours['peak_bytes'] / 1e6:.1f} MB at the peak; Kernel Tuner {theirs_ms:.0f} ms:"
            f" {theirs_ms / ours['built_ms']:.0f} times ({theirs_ms / ours['listed_ms']:.0f})"
        )


def timed(*arguments, build=BUILD):
    start = time.perf_counter()
    result = ktune(*arguments, build=build, statuses=(0, 1))
    assert result, f"{build / 'ktune'} gave no answer to {arguments}"  # status 1 is a finding, or a failure
    return result, time.perf_counter() - start


def wider_tilings(tiling):
    """Two spaces of over 10^12: one that fits a decision diagram, and one whose parameters a sum couples."""
    free = {**tiling, "parameters": {**tiling["parameters"], "U": "range(1, 1025)", "V": "range(1, 1025)"}}
    yield "with two free parameters", free
    rules = {name: rule for name, rule in tiling["constraints"].items() if not name.startswith("splits")}
    rules["covers_m"] = "m <= M0 * M1 * M2 * M3 < 2 * m"
    rules["covers_n"] = "n <= N0 * N1 * N2 * N3 < 2 * n"
    rules["covers_k"] = "k <= K0 * K1 * K2 < 2 * k"
    rules["tied"] = "(M0 * N1 + N0 * K1 + K0 * M1 + U * V + M2 * U + N2 * V) % 7 != 3"
    yield "padded, and coupled by a sum", {**free, "constraints": rules}


def sample(name, path):
    size = ktune("space", path)
    drawn, seconds = timed("space", path, "--sample", SAMPLES)
    assert len({json.dumps(config) for config in drawn}) == SAMPLES
    print(f"{name:28} {size['valid']:.3g} valid ({size['count']}); {SAMPLES} samples in {seconds:.2f} s")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    compare_spaces(folder / "t1")
    tiling = folder / "templates" / "tiling.json"
    sample(tiling.name, tiling)
    with scratch() as temporary:
        for name, template in wider_tilings(json.loads(tiling.read_text())):
            path = Path(temporary) / "wider.json"
            path.write_text(json.dumps(template))
            sample(name, path)
    for path in sorted((folder / "templates").glob("*.json")):
        print(
            f"{path.name:28} explain {timed('explain', path)[1]:.2f} s, check {timed('check', path)[1]:.2f} s"
        )


if __name__ == "__main__":
    main()
