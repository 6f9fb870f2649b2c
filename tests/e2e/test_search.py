"""The guided search, on recordings made from a formula."""

import itertools
import math
import statistics

import pytest

VALUES = {
    "X": [2**i for i in range(8)],
    "Y": list(range(1, 13)),
    "Z": list(range(1, 9)),
    "MODE": ["a", "b", "c"],
}
SEEDS = range(4)


def landscape(x, y, z, mode):
    """Milliseconds: 1 at X=32, Y=9, Z=3, MODE='b'. None is a failure, as for a third of the space."""
    if x * z > 128 or y < 2:
        return None
    return (
        (1 + 0.3 * abs(math.log2(x) - 5))
        * (1 + abs(math.log2(y / 9)))
        * (1 + 0.1 * abs(z - 3))
        * (1 + (mode != "b"))
    )


def mirrored(x, y, z, mode):
    return 100 / (landscape(x, y, z, mode) or 1)


def record(ktune, name, time_of, keep=lambda index: True):
    results = []
    for index, values in enumerate(itertools.product(*VALUES.values())):
        time = time_of(*values)
        outcome = {
            "invalidity": "correct" if time else "runtime",
            "measurements": [{"name": "time", "value": time}],
        }
        if keep(index):
            results.append({"configuration": dict(zip(VALUES, values, strict=True)), **outcome})
    return ktune.write(f"{name}.json", {"results": results})


@pytest.fixture
def search(ktune):
    template = ktune.write("template.json", {"ktune": 1, "name": "landscape", "parameters": VALUES})
    recording = record(ktune, "here", landscape)

    def run(seed, *flags, history=()):
        database = ktune.folder / f"{seed}-{len(list(ktune.folder.iterdir()))}.db"
        for other in history:
            ktune.run("db", "import", other, "--template", template, "--db", database)
        return ktune.json(
            "tune", template, "--device", f"replay:{recording}", "--seed", seed, "--db", database, *flags
        )

    return run


def mean_best(search, *flags, **options):
    return statistics.mean(search(seed, *flags, **options)["best"]["time_ms"] for seed in SEEDS)


def test_the_default_strategy_beats_random_sampling_with_half_the_evaluations(search):
    guided = mean_best(search, "--max-evals", 40)
    assert guided < 1.1
    assert guided < mean_best(search, "--max-evals", 80, "--strategy", "random")


def test_it_learns_to_stay_away_from_failures(search):
    share = statistics.mean(landscape(*values) is None for values in itertools.product(*VALUES.values()))
    later = [trial for seed in SEEDS for trial in search(seed, "--max-evals", 40)["trials"][15:]]
    assert statistics.mean(trial["status"] != "ok" for trial in later) < share


def test_a_seed_repeats_a_search_and_a_longer_one_extends_it(search):
    def configs(seed, count):
        return [trial["config"] for trial in search(seed, "--max-evals", count)["trials"]]

    assert configs(1, 12) == configs(1, 20)[:12] != configs(2, 12)


@pytest.mark.parametrize("every", [1, 37])
def test_a_like_device_steers_the_search_whether_its_history_is_whole_or_sparse(ktune, search, every):
    def like(x, y, z, mode):
        return (time := landscape(x, y, z, mode)) and 3 * time * (1 + 0.03 * z)

    other = record(ktune, "other", like, keep=lambda index: index % every == 0)
    steered = mean_best(search, "--max-evals", 10, history=[other])
    assert steered < 1.25
    assert steered < mean_best(search, "--max-evals", 10)


def test_a_misleading_history_is_outweighed(ktune, search):
    assert mean_best(search, "--max-evals", 50, history=[record(ktune, "other", mirrored)]) < 1.1


def test_it_stops_by_itself_unless_the_user_set_the_budget(ktune, search):
    sweep = search(0)
    assert (sweep["ended"], sweep["best"]["time_ms"]) == ("converged", 1)
    assert search(0, "--max-evals", sweep["evaluations"] + 5)["evaluations"] == sweep["evaluations"] + 5
    again = ("tune", "template.json", "--device", "replay:here.json")
    assert ktune.json(*again)["evaluations"] == sweep["evaluations"]
    assert ktune.json(*again)["evaluations"] == 0
