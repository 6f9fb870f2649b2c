"""A configuration that gave a wrong result anywhere is never a guess."""

import json
import shutil
import subprocess

import pytest
import recorded
import stored_facts
from recorded import add, best, sql

WRONG, CRASH = "ValidationFailed", "RuntimeFailedConfig"
# How the series that has the wrong result differs from the one that is looked up.
ELSEWHERE = {
    "tag": "tag = 'other'",
    "timing": "timing = 'cold'",
    "driver": "driver = 'other'",
    "compiler": "compiler = 'other'",
    "data": "data = 'other'",
    "rule": "rule = 'other'",
    "device": "model = 'Other'",
}
READER = r"""
#include "winners.h"
#include <stdio.h>
#include <stdlib.h>
int main(int count, char **arguments)
{
    ktune_winner_key key = {"k", "GPU", NULL, NULL, NULL, 0};
    for (int i = 1; i < count; i++) {
        ktune_winner_size size = {"n", atoll(arguments[i])};
        const ktune_winner *best = ktune_winner_find(&key, &size, 1, NULL);
        printf("%lld\n", best ? ktune_winner_get(best, "A")->integer : -1);
    }
    return 0;
}
"""


def add_elsewhere(ktune, times, n, difference):
    """Imports results, and moves them to a series with another key."""
    add(ktune, times, "--problem", f"n={n}", "--tag", "moved", "--db", "moved.db")
    sql(ktune.folder / "moved.db", f"UPDATE series SET tag = ''; UPDATE series SET {difference}")
    ktune.run("db", "sync", "moved.db", "--pull-only")
    (ktune.folder / "moved.db").unlink()


def export(ktune):
    ktune.run("db", "export", "--format", "snapshot", "--depth", 8, "-o", "snap.db")


def choice(ktune, n, *flags, **options):
    """The origin and A, on which the database and a shallow snapshot of it must agree."""
    export(ktune)
    found = [
        best(ktune, "--problem", f"n={n}", "--db", db, *flags, **options) for db in (ktune.db, "snap.db")
    ]
    assert found[0] == {**found[1], "snapshot": None}
    return found[0]["origin"], found[0]["config"]["A"]


def header_choices(ktune, *sizes):
    ktune.run("db", "export", "-o", "winners.h")
    program = ktune.folder / "reader"
    subprocess.run(
        ["cc", "-Wall", "-Wextra", "-Werror", "-o", program, ktune.write("r.c", READER)], check=True
    )
    return [int(line) for line in subprocess.check_output([program, *map(str, sizes)]).split()]


@pytest.mark.parametrize("difference", ELSEWHERE)
def test_a_winner_that_was_wrong_elsewhere_answers_only_its_own_size(ktune, difference):
    add_elsewhere(ktune, {1: WRONG, 3: 1.0}, 1000, ELSEWHERE[difference])
    add(ktune, {1: 1.0, 2: 2.0})
    assert [choice(ktune, n) for n in (8, 9)] == [("exact", 1), ("nearest", 2)]
    assert header_choices(ktune, 8, 9) == [1, 2]
    assert "not used: A=1,B='x' was wrong on " in best(ktune, "--problem", "n=9", "--why")["why"]


@pytest.mark.parametrize("difference", ["tag", "timing", "compiler"])
def test_a_winner_that_was_also_wrong_at_its_size_on_this_device_is_no_answer(ktune, difference):
    add_elsewhere(ktune, {1: WRONG, 2: 2.0}, 8, ELSEWHERE[difference])
    add(ktune, {1: 1.0, 2: 2.0})
    assert choice(ktune, 8) == ("exact", 2)
    assert header_choices(ktune, 8) == [2]


@pytest.mark.parametrize("difference", ["driver = 'old'", "model = 'Other'", "data = 'other'"])
def test_another_driver_device_or_kind_of_input_leaves_an_exact_answer_alone(ktune, difference):
    add_elsewhere(ktune, {1: WRONG, 2: 2.0}, 8, difference)
    add(ktune, {1: 1.0, 2: 2.0})
    assert [choice(ktune, n) for n in (8, 9)] == [("exact", 1), ("nearest", 2)]


@pytest.mark.parametrize(
    ("difference", "origin"), [("driver", "stale"), ("rule", "stale"), ("device", "similar")]
)
def test_it_is_not_borrowed_even_at_the_size_where_it_passed(ktune, difference, origin):
    add_elsewhere(ktune, {1: 1.0, 2: 2.0}, 8, ELSEWHERE[difference])
    assert choice(ktune, 8) == (origin, 1)
    add_elsewhere(ktune, {1: WRONG}, 1000, ELSEWHERE[difference])
    assert choice(ktune, 8) == (origin, 2)


def test_a_header_takes_the_winner_of_an_earlier_driver_for_a_guess(ktune):
    add_elsewhere(ktune, {1: 1.0, 2: 2.0}, 8, ELSEWHERE["driver"])
    add(ktune, {1: WRONG, 3: 1.0}, "--problem", "n=1000")
    assert header_choices(ktune, 8, 1000) == [2, 3]


def test_the_model_avoids_it_in_a_lookup_and_in_a_plan(ktune):
    recorded.write(ktune, {0: 1.0})
    plan = ("plan", "k.json", "--device", "replay:GPU.json")
    first = ktune.json(*plan)["config"]
    assert best(ktune)["config"] == first
    add(ktune, {(first["A"], first["B"]): WRONG}, "--tag", "other", device="Other")
    answer = best(ktune, "--why")
    assert answer["origin"] == "model" and "was wrong on Other at n=8, with the tag 'other'" in answer["why"]
    assert first != answer["config"] == ktune.json(*plan)["config"]
    assert ktune.json(*plan, "--engine", "native")["config"] != first


def test_a_lookup_goes_below_the_top_eight_for_one_that_was_never_wrong(ktune):
    add(ktune, {a: 1.0 + a for a in range(30)})
    add(ktune, dict.fromkeys(range(20), WRONG), "--problem", "n=1000", "--cold-cache")
    assert [choice(ktune, n) for n in (8, 9)] == [("exact", 0), ("nearest", 20)]
    assert header_choices(ktune, 8, 9) == [0, 20]


def test_no_number_of_failures_hides_a_wrong_result(ktune):
    """It comes last, after more configurations and sizes than are read for other failures."""
    add(ktune, {9: 1.0, 2: 2.0})
    others = [
        stored_facts.measurement(1000 * n + i, None, study=n, status=3, config=f"A=1,B='x',C={i}")
        for n in range(10, 50)
        for i in range(600 if n == 49 else 1)
    ]
    last = stored_facts.measurement(1, None, study=49, status=5, config="A=9,B='x'")
    stored_facts.insert(ktune.db, [*others, last])
    ktune.run("db", "check", "--repair")
    assert choice(ktune, 9) == ("nearest", 2)


def test_if_every_candidate_was_wrong_there_is_no_guess(ktune):
    add(ktune, {1: 1.0, 2: 2.0})
    add(ktune, {1: WRONG, 2: WRONG}, "--problem", "n=1000")
    two = ("--where", "B == 'x' and A in (1, 2)")
    assert choice(ktune, 8, *two) == ("exact", 1)
    question = ("k.json", "--device", "replay:GPU.json", "--problem", "n=9", *two)
    for command in (["best"], ["best", "--db", "snap.db"], ["plan"]):
        refusal = ktune.run(*command, *question, status=1).stderr
        assert "each gave wrong results" in refusal and "was wrong on GPU at n=1000" in refusal
    assert "each gave wrong results" in ktune.run("plan", *question, "--engine", "native", status=1).stderr
    assert header_choices(ktune, 8, 9) == [1, -1]
    assert "gave wrong results elsewhere" in ktune.run("db", "export").stderr


def test_another_kind_of_failure_on_another_device_excludes_nothing(ktune):
    add(ktune, {1: CRASH, 3: 1.0}, device="Other")
    add(ktune, {1: 1.0, 2: 2.0})
    assert choice(ktune, 9) == ("nearest", 1)
    assert header_choices(ktune, 9) == [1]


def test_a_fault_counts_against_its_version_and_not_against_the_fix(ktune):
    add_elsewhere(ktune, {1: 1.0, 2: 2.0}, 8, "version = 'old'")
    add_elsewhere(ktune, {1: WRONG}, 1000, "version = 'old'")
    assert choice(ktune, 8) == ("stale", 2)
    only_it = ("--where", "A == 1 and B == 'x'")
    assert choice(ktune, 8, *only_it) == ("model", 1)
    assert (
        "may give wrong results"
        in ktune.run("best", "k.json", "--device", "replay:GPU.json", *only_it).stderr
    )
    add(ktune, {1: 1.0, 2: 2.0})
    assert choice(ktune, 9) == ("nearest", 1)
    assert header_choices(ktune, 9) == [1]


def test_a_fault_on_another_backend_counts_until_a_later_version_is_measured_there(ktune):
    add(ktune, {1: 1.0, 2: 2.0})
    add_elsewhere(ktune, {1: WRONG, 2: 1.0}, 1000, "backend = 'other', version = 'first'")
    assert [choice(ktune, n) for n in (8, 9)] == [("exact", 1), ("nearest", 2)]
    add_elsewhere(ktune, {1: 1.0}, 1000, "backend = 'other', version = 'second'")
    assert choice(ktune, 9) == ("nearest", 1)


@pytest.mark.parametrize(
    ("difference", "times"),
    [("rule", {1: WRONG, 2: 2.0}), ("data", {1: WRONG, 2: WRONG})],
    ids=["rule", "data"],
)
def test_passing_a_corrected_verification_overturns_a_wrong_result(ktune, difference, times):
    add_elsewhere(ktune, times, 8, ELSEWHERE[difference])
    add(ktune, {1: 1.0, 2: 2.0})
    assert [choice(ktune, n) for n in (8, 9)] == [("exact", 1), ("nearest", 1)]
    assert header_choices(ktune, 8, 9) == [1, 1]


def test_pruning_a_wrong_result_lifts_it(ktune):
    add(ktune, {1: 1.0, 2: 2.0})
    add(ktune, {1: WRONG}, "--cold-cache")
    assert choice(ktune, 9) == ("nearest", 2)
    ktune.run("db", "prune", "--status", "wrong")
    assert choice(ktune, 9) == ("nearest", 1)


def test_a_database_of_the_release_is_read_without_the_index_and_gains_it_when_written(ktune):
    add(ktune, {1: 1.0, 2: 2.0})
    add(ktune, {1: WRONG}, "--problem", "n=1000", "--cold-cache")
    sql(ktune.db, "DROP INDEX wrong_measurement")
    before = ktune.db.read_bytes()
    assert choice(ktune, 9) == ("nearest", 2)
    assert ktune.json("db", "check")["ok"] and ktune.db.read_bytes() == before
    add(ktune, {1: 1.0})
    assert stored_facts.query(ktune.db, "SELECT 1 FROM sqlite_master WHERE name = 'wrong_measurement'")
    assert stored_facts.query(ktune.db, "PRAGMA user_version") == [(1,)]


def test_in_a_snapshot_of_the_release_every_failure_is_suspect(ktune):
    add(ktune, {1: 1.0, 2: 2.0})
    add(ktune, {1: WRONG}, "--problem", "n=1000", "--cold-cache")
    export(ktune)
    shutil.copy(ktune.folder / "snap.db", ktune.folder / "damaged.db")
    sql(ktune.folder / "damaged.db", "DELETE FROM list WHERE position < 0")
    assert not ktune.json("db", "check", "--db", "damaged.db", status=1)["ok"]
    sql(
        ktune.folder / "snap.db",
        "DELETE FROM list WHERE position < 0; ALTER TABLE snapshot DROP wrong_checksum",
    )
    assert ktune.json("db", "check", "--db", "snap.db")["ok"]
    question = (
        "best",
        "k.json",
        "--device",
        "replay:GPU.json",
        "--problem",
        "n=9",
        "--db",
        "snap.db",
        "--json",
    )
    assert json.loads(ktune.run(*question).stdout)["config"]["A"] == 2
    assert "may give wrong results" in ktune.run(*question, "--where", "A == 1 and B == 'x'").stderr
