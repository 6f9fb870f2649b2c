"""Scores the default strategy, and lookups that use other GPUs' results, on recorded searches.

The folder holds KERNEL.json, a template, and KERNEL/GPU.json.gz, an exhaustive T4 recording, for each kernel.
A search's score at N is the recording's best time over the best among its first N evaluations.
"""

import argparse
import gzip
import json
import shutil
import statistics
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from common import BUILD, ktune, scratch

CHECKPOINTS = (10, 25, 50, 100)
HISTORY_TRIALS = 100
ROWS = {
    "empty": "empty database",
    "imported": "other GPUs imported",
    "sparse": f"{HISTORY_TRIALS} own trials from each other GPU",
    "unaided": "with no budget",
    "lookup": "`ktune best`, other GPUs imported",
}


def recorded_times(path):
    with gzip.open(path, "rt") as file:
        results = json.load(file)["results"]
    return {
        tuple(sorted(result["configuration"].items())): result["measurements"][0]["value"]
        for result in results
        if result["invalidity"] == "correct"
    }


def recordings(folder):
    """Each recording, after its template."""
    templates = sorted(folder.glob("*.json"))
    return [(path, found) for path in templates for found in sorted((folder / path.stem).glob("*.json.gz"))]


class Case:
    def __init__(self, template, recording, folder, build=BUILD):
        self.template, self.recording = template, recording
        self.others = [path for path in sorted(recording.parent.glob("*.json.gz")) if path != recording]
        self.name = f"{template.stem}/{recording.name.split('.')[0]}"
        self.times = recorded_times(recording)
        self.best = min(self.times.values())
        self.folder = folder
        self.ktune = partial(ktune, build=build)

    def tune(self, recording, database, seed, *flags):
        device = f"replay:{recording}"
        return self.ktune("tune", self.template, "--device", device, "--db", database, "--seed", seed, *flags)

    def import_others(self):
        self.imported = self.folder / "imported.db"
        self.imported.unlink(missing_ok=True)
        for other in self.others:
            self.ktune("db", "import", other, "--template", self.template, "--db", self.imported)

    def search(self, row, seed, evaluations):
        database = self.folder / f"{seed}.db"
        if row == "imported":
            shutil.copy(self.imported, database)
        for other in self.others if row == "sparse" else ():
            alone = self.folder / f"{other.parent.name}-{other.name}-{seed}.json"
            if not alone.exists():
                alone.write_text(
                    as_t4(self.tune(other, ":memory:", seed + 1000, "--max-evals", HISTORY_TRIALS), other)
                )
            self.ktune("db", "import", alone, "--template", self.template, "--db", database)
        budget = () if row == "unaided" else ("--max-evals", evaluations)
        trials = self.tune(self.recording, database, seed, *budget)["trials"]
        database.unlink()
        return trials

    def score(self, trials):
        return max((self.best / trial["time_ms"] for trial in trials if trial["status"] == "ok"), default=0)

    def lookup_score(self):
        answer = self.ktune(
            "best", self.template, "--device", f"replay:{self.recording}", "--db", self.imported
        )
        assert answer["origin"] == "similar"
        time = self.times.get(tuple(sorted(answer["config"].items())))
        return self.best / time if time else 0


def as_t4(sweep, recording):
    """One GPU's sweep from an empty database, so that the histories of different GPUs are independent."""
    results = [
        {
            "configuration": trial["config"],
            "invalidity": "correct" if trial["status"] == "ok" else "runtime",
            "measurements": [{"name": "time", "value": trial["time_ms"]}],
        }
        for trial in sweep["trials"]
    ]
    return json.dumps({"metadata": {"device": recording.name.split(".")[0]}, "results": results})


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=list(ROWS))
    parser.add_argument("--evaluations", type=int, default=CHECKPOINTS[-1])
    parser.add_argument("--jobs", type=int, default=1)
    given = parser.parse_args()
    seeds = range(given.first_seed, given.first_seed + given.seeds)
    checkpoints = [count for count in CHECKPOINTS if count <= given.evaluations]
    scores = {row: [] for row in given.rows}
    choices = []
    with scratch(in_memory=True) as folder, ThreadPoolExecutor(given.jobs) as pool:
        for template, recording in recordings(given.folder):
            case = Case(template, recording, Path(folder))
            if {"imported", "lookup"} & set(given.rows):
                case.import_others()
            for row in given.rows:
                if row == "lookup":
                    figures = [case.lookup_score()]
                else:
                    runs = list(pool.map(lambda s, c=case, r=row: c.search(r, s, given.evaluations), seeds))
                    choices += [trial["choice_ms"] for trials in runs for trial in trials[1:]]
                    figures = [
                        statistics.mean(case.score(trials[:count]) for trials in runs)
                        for count in checkpoints
                    ]
                if row == "unaided":
                    figures = [statistics.mean(map(case.score, runs)), statistics.mean(map(len, runs))]
                scores[row].append(figures)
                print(f"  {case.name:24} {row:9}", *(f"{figure:.3f}" for figure in figures), flush=True)
    print(f"\nMeans over the recordings, at {checkpoints} evaluations (with no budget: score, evaluations):")
    for row, figures in scores.items():
        print(f"{ROWS[row]:40}", *(f"{statistics.mean(column):.3f}" for column in zip(*figures, strict=True)))
    if choices:
        choices.sort()
        print(
            f"choosing a configuration, after the first: median {statistics.median(choices):.1f} ms,"
            f" 99th percentile {choices[len(choices) * 99 // 100]:.1f} ms, most {choices[-1]:.1f} ms"
        )


if __name__ == "__main__":
    main()
