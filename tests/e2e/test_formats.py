"""Stored data outlives the ktune that wrote it, and fleets mix versions.

The files in tests/data/format-1 are what the first release wrote. They must never be made again.
"""

import shutil
import sqlite3
import struct
from contextlib import closing

import pytest
import stored_facts
from conftest import DATA
from remotes import KINDS, Node, make_remote
from stored_facts import contents, identifier, measurement, snapshot_id, winners

STORED = DATA / "format-1"
SNAPSHOT_ID = "6268063bba8b474cbe6fdc1378614170"


@pytest.fixture
def stored(ktune):
    with closing(sqlite3.connect(ktune.db)) as db:
        db.executescript((STORED / "database.sql").read_text())
    return ktune


def verdicts(ktune, database):
    return [(w["problem"], w["config"], w["time_ms"], w["partial"]) for w in winners(ktune, database)]


EXPECTED = [({"n": 1}, {"V": 2}, 1.0, False), ({"n": 2}, {"V": 3}, 1.5, True)]


def test_a_database_of_format_1_keeps_its_meaning(stored):
    assert verdicts(stored, stored.db) == EXPECTED
    stored.run("db", "check")
    assert snapshot_id(stored, stored.db) == SNAPSHOT_ID
    assert stored.json("db", "sync", "copy.db")["pushed"] == len(contents(stored.db)) == 14


def test_a_facts_file_of_format_1_holds_the_same_facts(stored):
    stored.run("db", "sync", STORED, "--pull-only", "--db", "pulled.db")
    assert contents(stored.folder / "pulled.db") == contents(stored.db)
    assert verdicts(stored, "pulled.db") == EXPECTED


def test_a_snapshot_of_format_1_keeps_its_answers_and_its_id(ktune):
    shutil.copy(STORED / "snapshot.db", ktune.db)
    assert verdicts(ktune, ktune.db) == EXPECTED
    assert ktune.json("db", "check")["snapshot"] == SNAPSHOT_ID


@pytest.mark.parametrize("kind", KINDS)
def test_what_a_later_ktune_wrote_is_used_where_it_can_be_and_passed_on_whole(ktune, request, kind):
    record = b"Zh" + identifier(3) + b"ta\0i" + struct.pack(">q", 1000) + b"t0\0" + b"?new\0\xff"
    facts = [
        measurement(1, 2.0, extra=b"tfield\0"),
        measurement(2, 1.0, extra=b"x\0\xff"),
        stored_facts.fact("later_fact", 3, extra=record),
        stored_facts.fact("tombstone", 4, target=identifier(9), extra=b"n"),
    ]
    first, second = (make_remote(request, kind, ktune.folder / name) for name in ("first", "second"))
    later, relay, end = Node(ktune, "later", facts), Node(ktune, "relay"), Node(ktune, "end")
    later.sync(first)
    warning = ktune.run("db", "sync", first.address, "--db", relay.db).stderr
    assert "later ktune" in warning and "malformed" not in warning
    assert relay.sync(second) == (0, 4)
    result = ktune.json("db", "sync", second.address, "--db", end.db)
    assert (result["pulled"], result["later_facts"], result["skipped_facts"]) == (4, 1, 0)
    assert contents(end.db) == contents(later.seed)
    assert winners(ktune, end.db)[0]["config"] == {"V": 2}
    ktune.run("db", "check", "--db", end.db)
