"""Scores plans from compiled code, and searches that start from them, on recorded searches.

RECORDED holds KERNEL/GPU.json.gz, as for search.py. TEMPLATES holds KERNEL.json for each, with the
recording's parameters, stages and sources. Recordings of GPUs with no NVIDIA profile are left out.
"""

import argparse
import os
import random
import re
import shutil
import statistics
import time
from pathlib import Path

from common import CACHE, ktune
from search import recorded_times

CHECKPOINTS = (10, 25)
NO_COMPILER = os.environ | {"KTUNE_NVRTC": "absent", "KTUNE_NVCC": "absent"}


def ranks(numbers):
    order = sorted(numbers)
    return [order.index(number) + order.count(number) / 2 for number in numbers]


def profile_of(recording):
    name = re.sub(r"[^a-z0-9]", "", recording.name.split(".")[0].lower())
    profiles = ktune("devices")["profiles"]
    return next(
        (one["id"] for one in profiles if one["backend"] == "cuda" and one["id"] == f"profile:{name}"), None
    )


class Case:
    def __init__(self, template, recording, profile):
        self.template, self.recording, self.profile = template, recording, profile
        self.times = recorded_times(recording)
        self.best = min(self.times.values())

    def time_of(self, config):
        return self.times.get(tuple(sorted(config.items())))

    def plan(self, *flags, env=None):
        return ktune("plan", self.template, "--device", self.profile, "--db", ":memory:", *flags, env=env)

    def share(self, plan):
        """0 for a choice that failed on the GPU."""
        return self.best / (self.time_of(plan["config"]) or float("inf"))

    def search(self, seed, *flags, env=None):
        device = f"replay:{self.recording}"
        budget = ("--max-evals", CHECKPOINTS[-1], "--seed", seed)
        trials = ktune(
            "tune", self.template, "--device", device, "--db", ":memory:", *budget, *flags, env=env
        )["trials"]
        shares = [self.best / trial["time_ms"] if trial["status"] == "ok" else 0 for trial in trials]
        return [max(shares[:count]) for count in CHECKPOINTS]

    def search_scores(self, seeds, *flags, env=None):
        return [
            statistics.mean(column)
            for column in zip(*(self.search(seed, *flags, env=env) for seed in range(seeds)), strict=True)
        ]

    def time_each(self, count):
        """In milliseconds, for one job that finds a plan's binaries in the cache, with its search."""
        start = time.perf_counter()
        ranking = self.plan("--compile", "--max-evals", count, "--jobs", 1, env=NO_COMPILER)["ranking"]
        return 1000 * (time.perf_counter() - start) / len(ranking)

    def correlate_random(self, count):
        drawn = random.Random(0).sample(sorted(self.times), count)
        names = [name for name, _ in drawn[0]]
        rows = [[value for _, value in config] for config in drawn]
        flags = ("--compile", "--max-evals", count, "--where", f"[{', '.join(names)}] in {rows}")
        ranking = self.plan(*flags)["ranking"]
        predicted = [entry["predicted_ms"] for entry in ranking]
        measured = [self.time_of(entry["config"]) for entry in ranking]
        return statistics.correlation(ranks(predicted), ranks(measured)), len(ranking)


def measure(case, given):
    shutil.rmtree(CACHE.name)
    figures = {"plan without --compile": case.share(case.plan())}
    figures["median configuration"] = case.best / statistics.median(case.times.values())
    start = time.perf_counter()
    plan = case.plan("--compile", "--time", f"{given.seconds}s")
    figures |= {
        "plan": case.share(plan),
        "seconds": time.perf_counter() - start,
        "analysed": len(plan["ranking"]),
    }
    figures["ms for each"] = case.time_each(plan["compiled"])
    # With no compiler, a sweep's analysis has just the binaries that the plan's time has paid for.
    for label, flags, env in (("with prior", (), NO_COMPILER), ("without", ("--no-analysis",), None)):
        scores = case.search_scores(given.seeds, *flags, env=env)
        figures |= {
            f"search {label} at {count}": score for count, score in zip(CHECKPOINTS, scores, strict=True)
        }
    if given.random:
        figures["rank correlation"], figures["ranked"] = case.correlate_random(given.random)
    return figures


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recorded", type=Path)
    parser.add_argument("templates", type=Path)
    parser.add_argument("--seconds", type=float, default=120)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument(
        "--random", type=int, default=120, help="configurations for the rank correlation, or 0"
    )
    given = parser.parse_args()
    rows = []
    for template in sorted(given.templates.glob("*.json")):
        for recording in sorted((given.recorded / template.stem).glob("*.json.gz")):
            if profile := profile_of(recording):
                rows.append(measure(Case(template, recording, profile), given))
                print(f"{template.stem}/{recording.name.split('.')[0]}")
                print(
                    *(f"  {name:28} {figure:.3f}" for name, figure in rows[-1].items()), sep="\n", flush=True
                )
    print(f"\n{'over the recordings':30} mean     geometric mean")
    for name in rows[0]:
        column = [row[name] for row in rows]
        geometric = statistics.geometric_mean(column) if min(column) > 0 else 0
        print(f"  {name:28} {statistics.mean(column):<8.3f} {geometric:.3f}")


if __name__ == "__main__":
    main()
