"""Database maintenance: db list, db prune and db check, and files that no command may touch."""

import shutil
import sqlite3

import pytest
import simulation
from conftest import BUILD
from recorded import add, best, contents, sql

FAILED = "RuntimeFailedConfig"


@pytest.fixture
def mixed(ktune):
    """The bad host has measured the winner, A=9."""
    add(ktune, {1: 3.0, 2: 2.0, 3: FAILED})
    add(ktune, {9: 0.5, 8: FAILED}, host="bad")
    return ktune


@pytest.fixture
def gpu(ktune):
    ktune.env.update(simulation.environment(BUILD))
    simulation.write_sources(ktune.folder)
    ktune.write("t.json", simulation.variants(4, "200 + 10 * V"))
    return ktune


def tune(ktune, host, *flags):
    return ktune.json("tune", "t.json", "--strategy", "exhaustive", *flags, env={"KTUNE_HOST": host})


def count(ktune, *flags):
    return ktune.json("db", "list", *flags)["measurements"]


def fact_id(ktune, *flags):
    return ktune.json("db", "list", "--facts", *flags)["id"]


def test_the_list_shows_what_each_host_has_done(mixed):
    hosts = mixed.json("db", "list")["hosts"]
    figures = [(host["host"], host["measurements"], host["failures"], host["winners"]) for host in hosts]
    assert figures == [("bad", 2, 1, 1), ("good", 3, 1, 0)]
    assert "A=9,B='x'  from bad" in mixed.run("db", "list").stdout
    fact = mixed.json("db", "list", "--facts", "--config", "A=9")
    assert (fact["host"], fact["kernel"], fact["status"], fact["time_ms"]) == ("bad", "k", "ok", 0.5)


def test_each_filter_chooses_its_measurements(mixed):
    add(mixed, {1: 1.0}, "--problem", "n=16", "--tag", "dense", device="Other", host="old")
    sql(mixed.db, "UPDATE measurement SET date = 86400000 * 366 + 5000 WHERE host = 'old'")
    expected = {
        "--host bad": 2,
        "--host bad,old": 3,
        "--host *d --host none": 6,
        "--kernel k": 6,
        "--kernel other": 0,
        "--kernel k@z": 0,
        "--device-name O*": 1,
        "--tag dense": 1,
        "--problem n=16": 1,
        "--problem n=2**4": 1,
        "--problem n=1": 0,
        "--config B=x,A=1": 2,
        "--status crash --host good": 1,
        "--until 90d": 1,
        "--since 1h": 5,
        "--until 1971-01-01": 0,
        "--since 1971-01-02 --until 1971-01-02": 1,
        "--since 1971-01-02T00:00:06Z --until 1971-01-03": 0,
    }
    assert {flags: count(mixed, *flags.split()) for flags in expected} == expected


def test_settings_are_chosen_as_they_were_typed_for_the_sweep(mixed):
    sql(mixed.db, "UPDATE series SET settings = 'any=True,identity=-1e+30,operator=''max(a, b)'''")
    expected = {
        "operator=max(a, b)": 5,
        "operator='max(a, b)',any=true": 5,
        "identity=-1e30,operator=max(a, b)": 5,
        "operator=max(a, c)": 0,
        "operator=MAX(a, b)": 0,
        "identity=1e30": 0,
        "any=false": 0,
    }
    assert {typed: count(mixed, "--set", typed) for typed in expected} == expected


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ((), "say what to prune"),
        (("--host", ""), "--host is empty"),
        (("--host", "*"), "add --all"),
        (("--kernel", "k"), "add --all"),
        (("--kernel", "k@"), "NAME@VERSION"),
        (("--until", "2025"), "takes a date"),
        (("--until", "2025-02-30"), "takes a date"),
        (("--since", "1d", "--until", "2d"), "is after"),
        (("--id", "12ab"), "32 hexadecimal digits"),
        (("--status", "crsh"), "did you mean 'crash'"),
        (("--host", "bad", "--db", "typo.db"), "no database"),
    ],
)
def test_a_prune_that_looks_like_a_mistake_is_refused(mixed, flags, message):
    before = mixed.db.read_bytes()
    assert message in mixed.run("db", "prune", *flags, status=2).stderr
    assert mixed.db.read_bytes() == before and not (mixed.folder / "typo.db").exists()


def test_a_dry_run_reports_what_the_real_run_does(mixed):
    before = contents(mixed.folder)
    predicted = mixed.json("db", "prune", "--host", "bad", "--dry-run")
    assert contents(mixed.folder) == before
    assert mixed.json("db", "prune", "--host", "bad") == {**predicted, "dry_run": False}
    (change,) = predicted["changes"]
    assert (predicted["measurements"], change["before"]["A"], change["after"]["A"]) == (2, 9, 2)
    assert (best(mixed)["config"]["A"], best(mixed)["partial"]) == (2, False)
    assert mixed.json("db", "prune", "--all")["remaining"] == 0
    assert mixed.json("db", "check")["ok"]


def test_a_dry_run_that_would_delete_everything_warns_that_it_needs_all(mixed):
    assert "needs --all" in mixed.run("db", "prune", "--host", "*", "--dry-run").stderr
    assert "needs --all" not in mixed.run("db", "prune", "--all", "--dry-run").stderr


def test_one_fact_is_pruned_by_its_id(mixed):
    assert mixed.json("db", "prune", "--id", fact_id(mixed, "--config", "A=9"))["measurements"] == 1
    assert best(mixed)["config"]["A"] == 2


def test_pruning_a_host_deletes_its_late_arrivals_but_not_its_new_results(gpu):
    tune(gpu, "good", "--problem", "n=64")
    tune(gpu, "bad", "--problem", "n=128", "--db", "bad.db", "--remote", "shared/")
    tune(gpu, "bad", "--problem", "n=256", "--db", "bad.db")
    gpu.run("db", "sync", "shared/")
    assert gpu.json("db", "prune", "--host", "bad", "--until", "2999-01-01")["measurements"] == 4
    gpu.run("db", "sync", "shared/", "--db", "bad.db")
    for database in (gpu.db, "bad.db", "new.db"):
        gpu.run("db", "sync", "shared/", "--db", database)
        assert [host["host"] for host in gpu.json("db", "list", "--db", database)["hosts"]] == ["good"]
    tune(gpu, "bad", "--problem", "n=128")
    assert count(gpu, "--host", "bad") == 4


def test_a_round_and_a_completion_stop_counting_when_their_results_are_pruned(gpu):
    tune(gpu, "bad", "--where", "V == 0")
    assert tune(gpu, "good")["finalists"] > 1
    shutil.copy(gpu.db, gpu.folder / "late.db")
    # This copy has not seen the round or the completion when it prunes, and so cannot name them.
    sql(gpu.db, "DELETE FROM round; DELETE FROM completion")
    gpu.run("db", "prune", "--host", "bad")
    gpu.run("db", "sync", "late.db")
    for database in (gpu.db, "late.db"):
        answer = gpu.json("best", "t.json", "--db", database)
        assert (answer["config"], answer["partial"]) == ({"V": 1}, True)
    assert tune(gpu, "good")["evaluations"] == 1
    assert gpu.json("best", "t.json")["config"] == {"V": 0}


def test_a_completion_stays_invalid_when_a_pruned_study_grows_back(ktune):
    add(ktune, {1: 3.0, 2: 2.0, 3: 1.0})
    ktune.run("db", "prune", "--config", "A=3")
    add(ktune, {4: 1.5}, "--db", "other.db", host="cut")
    sql(ktune.folder / "other.db", "DELETE FROM completion")
    ktune.run("db", "sync", "other.db")
    assert best(ktune)["partial"]


def test_stale_results_are_those_that_a_later_version_has_superseded(gpu):
    tune(gpu, "good", "--tag", "kept")
    tune(gpu, "good")
    assert count(gpu, "--stale") == 0
    gpu.write("factor.h", "#define FACTOR 2 /* edited */\n")
    tune(gpu, "good")
    assert gpu.json("db", "prune", "--stale")["measurements"] == 4
    assert [gpu.json("best", "t.json", "--tag", tag)["origin"] for tag in ("", "kept")] == ["exact", "stale"]


def test_a_pruned_import_is_imported_again_only_with_retry(mixed):
    results = {9: 0.5, 8: FAILED}
    add(mixed, results, "--db", "other.db", host="third")
    mixed.run("db", "prune", "--host", "bad")
    mixed.run("db", "sync", "other.db")
    assert count(mixed) == count(mixed, "--db", "other.db") == 3
    outcomes = [add(mixed, results, *flags) for flags in ((), ("--retry",), ("--retry",), ())]
    assert [(outcome["added"], outcome["pruned"]) for outcome in outcomes] == [(0, 2), (2, 0), (0, 0), (0, 0)]
    mixed.run("db", "sync", "other.db")
    assert best(mixed, "--db", "other.db")["config"]["A"] == 9


def test_pruning_an_import_deletes_every_hosts_copy(mixed):
    add(mixed, {1: 3.0}, "--db", "other.db", host="bad")
    mixed.run("db", "prune", "--host", "bad")
    for database in (mixed.db, "other.db", mixed.db):
        mixed.run("db", "sync", "shared/", "--db", database)
    assert count(mixed) == count(mixed, "--db", "other.db") == 2


STAMP = "INSERT INTO {} (id, host, date, ktune_version, {}) VALUES (randomblob(16), 'h', 1, '0', {})"
BREAK_INDEX = """PRAGMA writable_schema = ON;
UPDATE sqlite_master SET sql = replace(sql, 'time_ms / work', 'date') WHERE name = 'measurement_by_speed'"""
DAMAGE = {
    "a lost ranking": ("DELETE FROM ranking", "ranking", True),
    "a ranking without facts": ("DELETE FROM measurement", "ranking", True),
    "a garbled ranking": ("UPDATE ranking SET packed = x'ff01'", "ranking", True),
    "a changed pair": ("UPDATE pair SET pair = 'A=7' WHERE pair = 'A=9'", "ranking", True),
    "a wrong index": (BREAK_INDEX, "index", True),
    "a deleted fact": (
        STAMP.format("tombstone", "target_host, since, until", "'bad', 0, 1e15"),
        "withdrawn",
        True,
    ),
    "a lost study": ("UPDATE completion SET study = 77", "reference", False),
    "a lost trigger": ("DROP TRIGGER measurement_withdrawn", "schema", False),
    "an unknown status": ("UPDATE measurement SET status = 9 WHERE status = 3", "fact", False),
    "a time in words": ("UPDATE measurement SET time_ms = 'fast' WHERE time_ms = 3", "fact", False),
    "a garbled round": (STAMP.format("round", "study, generation, members", "1, 1, 'junk'"), "fact", False),
    "an aimless tombstone": (STAMP.format("tombstone", "since", "0"), "fact", False),
}


@pytest.mark.parametrize("name", DAMAGE)
def test_a_check_names_damage_and_repairs_only_when_asked(mixed, name):
    script, kind, repairable = DAMAGE[name]
    sql(mixed.db, script)
    before = contents(mixed.folder)
    problems = mixed.json("db", "check", status=1)["problems"]
    assert (problems[0]["kind"], problems[0]["repairable"]) == (kind, repairable)
    assert contents(mixed.folder) == before
    assert mixed.json("db", "check", "--repair", status=0 if repairable else 1)["ok"] == repairable
    assert count(mixed) == {"a deleted fact": 3, "a ranking without facts": 0}.get(name, 5)


def test_a_malformed_fact_is_pruned_by_the_id_that_the_check_names(mixed):
    sql(mixed.db, "UPDATE measurement SET config = 'junk', study = 77 WHERE time_ms = 3")
    problems = mixed.json("db", "check", status=1)["problems"]
    (message,) = (problem["message"] for problem in problems if problem["kind"] == "fact")
    mixed.run("db", "prune", "--id", message.split()[1])
    assert mixed.json("db", "check", "--repair")["ok"]


def test_a_damaged_page_is_reported_and_left_as_it_is(mixed):
    damaged = bytearray(mixed.db.read_bytes())
    page = damaged.rindex(b"A=9,B='x'") // 4096 * 4096
    damaged[page : page + 64] = b"\xff" * 64
    mixed.db.write_bytes(damaged)
    assert mixed.json("db", "check", "--repair", status=1)["problems"][0]["kind"] == "file"
    assert mixed.db.read_bytes() == damaged


def make_newer(ktune, path):
    add(ktune, {1: 1.0}, "--db", path)
    sql(path, "PRAGMA user_version = 99")


def make_newer_in_wal_mode(ktune, path):
    make_newer(ktune, path)
    sql(path, "PRAGMA journal_mode = WAL")


def make_foreign(_, path):
    sql(path, "CREATE TABLE mail (body)")


def make_foreign_in_mid_commit(_, path):
    """With a journal that any reader with write access would roll back."""
    connection = sqlite3.connect(path.with_name("live"))
    connection.executescript("CREATE TABLE mail (body); PRAGMA cache_size = 1")
    connection.executemany("INSERT INTO mail VALUES (zeroblob(?))", [(9000,)] * 20)
    for suffix in ("", "-journal"):
        shutil.copy(path.with_name("live" + suffix), str(path) + suffix)
    connection.close()


@pytest.mark.parametrize(
    "make", [make_newer, make_newer_in_wal_mode, make_foreign, make_foreign_in_mid_commit]
)
def test_every_command_leaves_a_newer_or_foreign_file_untouched(gpu, make):
    add(gpu, {1: 1.0})
    path = gpu.folder / "theirs" / "file.db"
    path.parent.mkdir()
    make(gpu, path)
    before = contents(path.parent)
    complaint = "upgrade ktune" if "newer" in make.__name__ else "not a ktune database"
    refusing = [
        "tune t.json --db",
        "calibrate --db",
        "db list --db",
        "db check --repair --db",
        "db prune --all --db",
        "db import GPU.json --template k.json --db",
        "db export --db",
        "report t.json -o out.html --db",
        "db export --format snapshot -o out.db --db",
        "db sync folder/ --db",
        "db sync",
        "db sync --pull-only",
    ]
    for command in refusing:
        assert complaint in gpu.run(*command.split(), path, status=1).stderr, command
    for command in ("best t.json --db", "plan t.json --db", "db import GPU.json --template k.json --remote"):
        assert complaint in gpu.run(*command.split(), path).stderr, command
    for command in ("db export", "db export --format snapshot", "report t.json"):
        assert "not overwritten" in gpu.run(*command.split(), "-o", path, status=2).stderr, command
    assert contents(path.parent) == before
