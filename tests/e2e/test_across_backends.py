"""What was measured under one backend is a prior under another, and never a measurement."""

import statistics

import pytest
import recorded
from recorded import add, best, sql
from test_search import SEEDS, VALUES, landscape, mirrored, record

CARD = "AMD Radeon PRO W7800"
SAME_CARD = f"backend = 'vulkan', version = 'glsl', model = '{CARD} (RADV NAVI31)'"
WRONG, NO_COMPILE = "ValidationFailed", "CompilationFailedConfig"


def move(ktune, difference, into=None):
    """Changes the key of the series in moved.db, and merges it into another database."""
    sql(ktune.folder / "moved.db", f"UPDATE series SET {difference}")
    ktune.run("db", "sync", "moved.db", "--pull-only", "--db", into or ktune.db)
    (ktune.folder / "moved.db").unlink()


def add_as(ktune, difference, times, *flags):
    add(ktune, times, "--db", "moved.db", *flags, device=CARD)
    move(ktune, difference)


def choice(ktune, *flags):
    found = best(ktune, *flags, device=CARD)
    return found["origin"], found["config"]["A"]


@pytest.mark.parametrize("difference", [SAME_CARD, "backend = 'opencl'"])
def test_another_backends_winner_is_similar_and_has_no_time(ktune, difference):
    add_as(ktune, difference, {1: 2.0, 2: 1.0})
    ktune.run("db", "export", "--format", "snapshot", "-o", "snap.db")
    for database in (ktune.db, "snap.db"):
        found = best(ktune, "--db", database, device=CARD)
        assert (found["origin"], found["config"]["A"]) == ("similar", 2) and "time_ms" not in found
    why = ktune.run("best", "k.json", "--device", f"replay:{CARD}.json", "--why").stdout
    assert "backend: '" in why and "version" not in why


def test_it_meets_no_requirement(ktune):
    add_as(ktune, SAME_CARD, {1: 2.0, 2: 1.0})
    lookup = ("best", "k.json", "--device", f"replay:{CARD}.json", "--require", "time_ms < 5")
    assert "no stored result" in ktune.run(*lookup, status=None).stderr


def test_the_same_gpu_under_another_backend_outweighs_several_other_gpus(ktune):
    for number in range(5):
        add_as(ktune, f"model = 'Other {number}'", {1: 1.0, 2: 2.0})
    assert choice(ktune) == ("similar", 1)
    add_as(ktune, SAME_CARD, {1: 1.5, 2: 1.0})
    assert choice(ktune) == ("similar", 2)
    add(ktune, {3: 9.0}, "--problem", "n=4096", device=CARD)
    assert choice(ktune) == ("nearest", 3)


def test_neither_backends_results_are_stale(ktune):
    add_as(ktune, "backend = 'opencl', version = 'other'", {1: 2.0, 2: 1.0})
    add(ktune, {1: 1.0}, device=CARD)
    ktune.run("db", "prune", "--stale")
    assert len(ktune.json("db", "list")["winners"]) == 2


@pytest.mark.parametrize("failure", [WRONG, NO_COMPILE])
def test_a_failure_under_another_backend_rules_nothing_out_even_in_the_same_version(ktune, failure):
    add_as(ktune, "backend = 'hip'", {1: failure, 2: 1.0})
    recorded.write(ktune, {1: 1.0, 2: 2.0}, CARD)
    sweep = ktune.json("tune", "k.json", "--device", f"replay:{CARD}.json", "--where", "A < 3 and B == 'x'")
    assert sweep["best"]["config"]["A"] == 1
    assert choice(ktune) == ("exact", 1)
    assert choice(ktune, "--problem", "n=9", "--where", "A == 1 and B == 'x'") == ("nearest", 1)


def test_the_same_gpu_under_another_backend_leads_and_shortens_a_search(ktune):
    def under_vulkan(x, y, z, mode):
        return (time := landscape(x, y, z, mode)) and 1.4 * time * (1 + 0.03 * z)

    template = ktune.write("template.json", {"ktune": 1, "name": "landscape", "parameters": VALUES})
    here = record(ktune, CARD, landscape)
    for times, difference in ((mirrored, "model = 'Other'"), (under_vulkan, SAME_CARD)):
        ktune.run("db", "import", record(ktune, "past", times), "--template", template, "--db", "moved.db")
        move(ktune, difference, "past.db")

    def trials(seed, has_past):
        database = ktune.folder / f"{seed}{has_past}.db"
        if has_past:
            database.write_bytes((ktune.folder / "past.db").read_bytes())
        flags = ("--device", f"replay:{here}", "--seed", seed, "--db", database, "--max-evals", 15)
        return [trial.get("time_ms") or 99 for trial in ktune.json("tune", template, *flags)["trials"]]

    assert all(trials(seed, True)[0] == 1 for seed in SEEDS)
    assert statistics.mean(min(trials(seed, False)) for seed in SEEDS) > 1.1
