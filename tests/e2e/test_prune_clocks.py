"""Pruning among hosts whose clocks disagree, and what is said about the results that it drops."""

import json

import pytest
import recorded
import simulation
from conftest import BUILD
from recorded import add, best, sql
from remotes import KINDS, make_remote
from stored_facts import contents, query

DAY = 86400


def host(name, shift=0):
    clock = recorded.preload(BUILD / "tests/network/libshifted_clock.so")
    return {"KTUNE_HOST": name, "CLOCK_SHIFT_SECONDS": str(shift), **clock}


@pytest.fixture(params=KINDS)
def remote(request, ktune):
    return make_remote(request, request.param, ktune.folder / "remote").address


def tune(gpu, edition, env, *flags):
    gpu.write("t.json", simulation.variants(2))
    gpu.write("factor.h", f"#define FACTOR 2 /* {edition} */\n")
    return gpu.json("tune", "t.json", *flags, env=env)


def hosts(ktune, *flags):
    return {entry["host"]: entry["measurements"] for entry in ktune.json("db", "list", *flags)["hosts"]}


def origin(gpu):
    return gpu.json("best", "t.json")["origin"]


@pytest.mark.parametrize(
    ("first", "second"),
    [(("a", DAY), ("b", 0)), (("a", 0), ("b", -DAY)), (("a", DAY), ("a", 0))],
    ids=["fast then right", "right then slow", "set back"],
)
def test_stale_results_are_the_earlier_ones_whatever_their_dates(gpu, first, second):
    tune(gpu, "old", host(*first))
    tune(gpu, "new", host(*second))
    pruned = gpu.run("db", "prune", "--stale", "--json")
    assert (json.loads(pruned.stdout)["measurements"], pruned.stderr) == (2, "")
    assert origin(gpu) == "exact" and gpu.json("db", "check")["ok"]


def test_any_node_knows_which_results_are_stale(gpu, remote):
    tune(gpu, "old", host("a", DAY), "--db", "a.db", "--remote", remote)
    tune(gpu, "new", host("b"), "--db", "b.db", "--remote", remote)
    gpu.run("db", "sync", remote)
    assert hosts(gpu, "--stale") == {"a": 2}
    gpu.run("db", "prune", "--stale", env=host("c", -DAY))
    assert (hosts(gpu), origin(gpu)) == ({"b": 2}, "exact")


def test_versions_that_were_measured_apart_are_both_kept_until_a_sweep_settles_it(gpu):
    tune(gpu, "old", host("a", DAY), "--db", "a.db")
    tune(gpu, "new", host("b"))
    gpu.run("db", "sync", "a.db")
    assert gpu.run("db", "prune", "--stale").stderr.count("either may be the stale one") == 2
    assert hosts(gpu) == {"a": 2, "b": 2}
    assert tune(gpu, "new", host("b"))["evaluations"] == 0
    assert gpu.run("db", "prune", "--stale").stderr == ""
    assert hosts(gpu) == {"b": 2}


def test_going_back_to_a_version_makes_it_current_again(gpu):
    for edition, name in (("first", "a"), ("second", "b"), ("first", "a"), ("first", "a")):
        tune(gpu, edition, host(name))
    assert hosts(gpu, "--stale") == {"b": 2}
    assert query(gpu.db, "SELECT count(*) FROM round WHERE generation = -3") == [(2,)]


def test_a_version_that_was_measured_again_without_a_record_is_not_stale(gpu):
    """As by a node that still runs release 0.1.0."""
    tune(gpu, "first", host("a"))
    tune(gpu, "second", host("b"))
    tune(gpu, "first", host("a"), "--problem", "n=128", "--db", "a.db")
    gpu.run("db", "sync", "a.db")
    assert hosts(gpu, "--stale") == {}


@pytest.mark.parametrize(("second", "stale"), [(("a", 0), 2), (("a", -DAY), 0), (("b", 0), 0)])
def test_results_of_the_release_are_ordered_only_by_one_hosts_clock(gpu, second, stale):
    tune(gpu, "old", host("a"))
    tune(gpu, "new", host(*second))
    sql(gpu.db, "DELETE FROM round WHERE generation = -3")
    assert gpu.json("db", "prune", "--stale")["measurements"] == stale
    assert origin(gpu) == "exact"


def test_a_version_without_a_winner_supersedes_nothing_and_is_not_stale(ktune):
    add(ktune, {1: 1.0}, env=host("a", DAY))
    sql(ktune.db, "UPDATE series SET version = 'old'")
    add(ktune, {1: "ValidationFailed"}, host="b")
    assert ktune.run("db", "prune", "--stale").stderr == ""
    assert hosts(ktune) == {"a": 1, "b": 1}


@pytest.mark.parametrize("changed", ["driver", "rule"])
def test_the_wrong_results_of_unchanged_code_outlast_its_other_results(ktune, changed):
    add(ktune, {1: "ValidationFailed", 2: 1.0}, "--problem", "n=1000", host="a")
    sql(ktune.db, f"UPDATE series SET {changed} = 'old'")
    add(ktune, {1: 1.0, 2: 2.0}, host="b")
    assert [ktune.json("db", "prune", "--stale")["measurements"] for _ in range(2)] == [1, 0]
    assert best(ktune, "--problem", "n=9")["config"]["A"] == 2
    assert ktune.json("db", "prune", "--stale", "--status", "wrong")["measurements"] == 1


def test_a_snapshot_lists_its_stale_results(gpu):
    tune(gpu, "old", host("a"))
    tune(gpu, "new", host("a"))
    gpu.run("db", "export", "--format", "snapshot", "-o", "snap.db")
    listed = [gpu.json("db", "list", "--stale", "--db", db)["winners"] for db in (gpu.db, "snap.db")]
    assert len(listed[0]) == 1 and listed[0] == listed[1]


@pytest.mark.parametrize(
    ("filters", "pruner", "pruned"),
    [
        ("--host n7", 0, -600),
        ("--host n7", DAY, 0),
        ("", 0, -600),
        ("--since 2d", 0, -DAY),
        ("--until 1d", 2 * DAY, 0),
    ],
)
def test_what_a_host_measures_after_a_prune_is_kept(gpu, filters, pruner, pruned):
    tune(gpu, "same", host("n7"))
    assert gpu.json("db", "prune", "--all", *filters.split(), env=host("admin", pruner))["remaining"] == 0
    assert tune(gpu, "same", host("n7", pruned))["evaluations"] == 2
    answer = gpu.json("best", "t.json")
    assert (answer["origin"], answer["partial"]) == ("exact", False)
    dates = [date for (date,) in query(gpu.db, "SELECT date FROM measurement ORDER BY serial")]
    assert dates[0] < dates[1] and gpu.json("db", "check")["ok"]


def test_so_are_its_imports_and_calibrations(gpu):
    add(gpu, {1: 1.0}, host="n7")
    gpu.run("db", "prune", "--host", "n7", "--all")
    assert add(gpu, {2: 1.0}, env=host("n7", -600))["added"] == 1
    gpu.env["KTUNE_DEVICE"] = "opencl:0"
    gpu.run("calibrate", env=host("n7", -600))
    assert query(gpu.db, "SELECT host FROM calibration") == [("n7",)]


def test_other_nodes_keep_those_results_too(gpu, remote):
    tune(gpu, "same", host("n7", -600), "--db", "n7.db", "--remote", remote)
    gpu.run("db", "sync", remote)
    gpu.run("db", "prune", "--host", "n7", "--all")
    gpu.run("db", "sync", remote)
    again = gpu.run("tune", "t.json", "--db", "n7.db", "--remote", remote, env=host("n7", -600))
    assert "because of a prune" in again.stderr
    assert gpu.json("db", "sync", remote)["pruned"] == 0
    assert hosts(gpu) == {"n7": 2} and contents(gpu.db) == contents(gpu.folder / "n7.db")


def test_each_database_that_drops_a_late_result_names_the_prune(gpu, remote):
    tune(gpu, "same", host("n7"), "--db", "n7.db", "--remote", remote)
    gpu.run("db", "sync", remote)
    gpu.run("db", "prune", "--host", "n7", "--all", env=host("admin"))
    first = len(contents(gpu.folder / "n7.db"))
    tune(gpu, "same", host("n7", -600), "--db", "n7.db", "--problem", "n=128")
    both = len(contents(gpu.folder / "n7.db"))
    gpu.run("db", "sync", remote, "--db", "n7.db", "--push-only")
    for database, count in ((gpu.db, both - first), ("n7.db", both)):
        synced = gpu.run("db", "sync", remote, "--db", database, "--json")
        assert "admin pruned the results of n7 up to 2" in synced.stderr
        assert json.loads(synced.stdout)["pruned"] == count
        assert hosts(gpu, "--db", database) == {}
    assert gpu.run("db", "sync", remote).stderr == ""


def test_a_push_tells_what_a_database_file_refuses(ktune):
    add(ktune, {1: 1.0, 2: 1.0})
    ktune.run("db", "sync", "other.db")
    ktune.run("db", "prune", "--config", "A=1", "--db", "other.db", env=host("admin"))
    ktune.run("db", "sync", "copy.db")
    pushed = ktune.run("db", "sync", "other.db", "--db", "copy.db", "--push-only", "--json")
    assert "other.db: " in pushed.stderr and "admin pruned them at" in pushed.stderr
    assert json.loads(pushed.stdout)["pruned_in_remote"] > 0


def test_a_host_whose_clock_is_ahead_is_pruned_whole_and_named(gpu):
    tune(gpu, "same", host("n7", DAY))
    assert "ahead of this clock" in gpu.run("db", "prune", "--host", "n7", "--all").stderr
    assert hosts(gpu) == {}
    tune(gpu, "same", host("n7"))
    assert hosts(gpu) == {"n7": 2}
