"""Runs the benchmarks of lookups, spaces, built-ins and search on this build and on another commit, in turns.

FOLDER holds t1/ and templates/, as for the benchmark `spaces`, and recorded/, as for `search`. Without it,
only lookups are compared. Each ratio is this build's figure over the other's.
"""

import argparse
import json
import statistics
import time
from pathlib import Path

import lookup
import search
import spaces
from common import BUILD, ktune, scratch
from other_build import alternate, other_build, print_heading, print_rows

SEARCH_ROWS = ("empty", "imported")
KERNEL_EVALUATIONS = 10


def compare_lookups(builds, folders, given):
    print_heading("Lookups: median ns, lower is better", given.other)

    def measure(side, _):
        return lookup.time_lookups(folders[side], given.measurements, builds[side])

    print_rows(alternate(measure, (0, 1), given.rounds))


def compare_space_building(path, builds, rounds):
    sizes = set()

    def measure(build, _):
        figures = spaces.time_building(path, build)
        sizes.add(figures["valid"])
        return {
            f"{path.name}: build": figures["built_ms"],
            f"{path.name}: build and list": figures["listed_ms"],
        }

    print_rows(alternate(measure, builds, rounds))
    if len(sizes) > 1:
        raise SystemExit(f"the builds disagree on the number of valid configurations of {path}: {sizes}")


def compare_command(label, arguments, builds, rounds):
    def measure(build, _):
        return {label: 1000 * spaces.timed(*arguments, build=build)[1]}

    print_rows(alternate(measure, builds, rounds))


def compare_spaces(builds, folders, given):
    print_heading("Spaces: median ms, lower is better", given.other)
    for path in sorted((given.data / "t1").glob("*.json")):
        compare_space_building(path, builds, given.rounds)
    tiling = given.data / "templates" / "tiling.json"
    for command in ("explain", "check"):
        compare_command(f"tiling.json: {command}", (command, tiling), builds, given.rounds)
    template, path = json.loads(tiling.read_text()), folders[0] / "tiling.json"
    for name, variant in [("tiling.json", template), *spaces.wider_tilings(template)]:
        path.write_text(json.dumps(variant))
        arguments = "space", path, "--sample", spaces.SAMPLES
        compare_command(f"{name}: {spaces.SAMPLES} samples", arguments, builds, given.rounds)


def search_once(case, seed, evaluations):
    """Returns the scores, the times, and the configurations that were tried."""
    scores, times, tried = {}, {}, []
    for row in SEARCH_ROWS:
        start = time.perf_counter()
        trials = case.search(row, seed, evaluations)
        times[f"{search.ROWS[row]}: the whole command"] = 1000 * (time.perf_counter() - start)
        choice_ms = statistics.median(trial["choice_ms"] for trial in trials)
        times[f"{search.ROWS[row]}: choosing a configuration"] = choice_ms
        for limit in sorted({min(limit, evaluations) for limit in search.CHECKPOINTS}):
            scores[f"{search.ROWS[row]}: at {limit} evaluations"] = case.score(trials[:limit])
        tried.append([trial["config"] for trial in trials])
    return {"scores": scores, "times": times, "tried": tried}


def compare_search(builds, folders, given):
    runs = [], []
    for template, recording in search.recordings(given.data / "recorded")[: given.recordings]:
        cases = [search.Case(template, recording, *place) for place in zip(folders, builds, strict=True)]
        for case in cases:
            case.import_others()
        results = alternate(lambda case, seed: search_once(case, seed, given.evaluations), cases, given.seeds)
        for case, side, new in zip(cases, runs, results, strict=True):
            lookup_score = case.lookup_score()
            for run in new:
                run["scores"][search.ROWS["lookup"]] = lookup_score
            side.extend(new)
    for key, title in ("scores", "mean score, higher is better"), ("times", "mean ms, lower is better"):
        print_heading(f"Search: {title}", given.other)
        print_rows([[run[key] for run in side] for side in runs], statistics.mean)
    same = [
        a == b
        for other, our in zip(*runs, strict=True)
        for a, b in zip(other["tried"], our["tried"], strict=True)
    ]
    print(f"\n{sum(same)} of {len(same)} searches tried the same configurations in the same order.")


def compare_built_in(name, builds, rounds):
    def tune(build, *flags):
        return ktune("tune", name, "--device", "opencl:0", "--db", ":memory:", *flags, build=build)["best"]

    winner = tune(builds[0], "--max-evals", KERNEL_EVALUATIONS)["config"]
    where = " and ".join(f"{key} == {value!r}" for key, value in winner.items())
    print_rows(alternate(lambda build, _: {name: tune(build, "--where", where)["time_ms"]}, builds, rounds))


def compare_kernels(builds, _, given):
    print_heading("Built-ins in float, with the other's winner: median ms", given.other)
    for listed in ktune("kernels", build=builds[0])["kernels"]:
        compare_built_in(listed["name"], builds, given.rounds)


# Each part's function, the programs that it runs, and the files that it needs in FOLDER.
PARTS = {
    "lookup": (compare_lookups, [lookup.PROGRAM], []),
    "spaces": (compare_spaces, ["ktune", spaces.PROGRAM], ["t1/*.json", "templates/tiling.json"]),
    "kernels": (compare_kernels, ["ktune"], []),
    "search": (compare_search, ["ktune"], ["recorded/*.json", "recorded/*/*.json.gz"]),
}


def count(text):
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be 1 or more")
    return int(text)


def main():
    parser = argparse.ArgumentParser(prog="./dev bench compare", description=__doc__)
    parser.add_argument("other", metavar="COMMIT", help="a commit, or a build folder")
    parser.add_argument("data", metavar="FOLDER", type=Path, nargs="?")
    parser.add_argument("--only", nargs="+", choices=PARTS, help="default: all, or lookup without FOLDER")
    parser.add_argument("--rounds", type=count, default=6, help="of each timing, but for the search")
    parser.add_argument(
        "--measurements", type=count, default=100_000, help="in the larger database of lookups"
    )
    parser.add_argument("--seeds", type=count, default=2, help="of each search")
    parser.add_argument("--evaluations", type=count, default=search.CHECKPOINTS[-1], help="of each search")
    parser.add_argument("--recordings", type=count, help="search only the first so many")
    given = parser.parse_args()
    given.only = given.only or (list(PARTS) if given.data else ["lookup"])
    for part in given.only:
        for pattern in PARTS[part][2]:
            if not given.data or not any(given.data.glob(pattern)):
                parser.error(f"the part `{part}` needs {given.data or 'FOLDER'}/{pattern}")
    start = time.perf_counter()
    targets = sorted({target for part in given.only for target in PARTS[part][1]})
    builds = other_build(given.other, targets), BUILD
    for part in given.only:
        in_memory = part == "search"  # as in each benchmark alone
        with scratch(in_memory) as others, scratch(in_memory) as ours:
            PARTS[part][0](builds, (Path(others), Path(ours)), given)
    print(f"\nDone in {time.perf_counter() - start:.0f} s.")


if __name__ == "__main__":
    main()
