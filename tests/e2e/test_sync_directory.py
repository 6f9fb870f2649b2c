"""The directory remote: damaged files, newer ones, and compaction."""

import os
import struct
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import stored_facts
from remotes import Node, PathRemote
from stored_facts import measurement


@pytest.fixture
def remote(tmp_path):
    return PathRemote("directory", tmp_path / "remote")


def fact_files(remote):
    return set(Path(remote.address).glob("*.facts"))


def push_one_by_one(node, remote, numbers):
    for number in numbers:
        stored_facts.insert(node.db, [measurement(number)])
        assert node.sync(remote)[1] == 1


def checksum(content):
    state = 0x6C62272E07BB014262B821756295C58D
    for byte in content:
        state = (state ^ byte) * (2**88 + 0x13B) % 2**128
    return f"{state:032x}"


@pytest.mark.parametrize(
    "damage",
    [lambda data: b"", lambda data: data[:-9], lambda data: data[:40] + bytes([data[40] ^ 1]) + data[41:]],
    ids=["empty", "cut short", "one bit"],
)
def test_a_damaged_file_is_skipped_until_it_is_complete(ktune, remote, damage):
    a, b = Node(ktune, "a", [measurement(1)]), Node(ktune, "b")
    a.sync(remote)
    (first,) = fact_files(remote)
    push_one_by_one(a, remote, [2])
    whole = first.read_bytes()
    first.write_bytes(damage(whole))
    done = ktune.run("db", "sync", remote.address, "--db", b.db, "--json")
    assert f"{first.name} is damaged" in done.stderr
    assert '"pulled": 1, "pushed": 0, "skipped_files": 1' in done.stdout
    first.write_bytes(whole)
    assert b.sync(remote) == (1, 0)


def test_the_facts_of_a_deleted_file_are_pushed_again_and_no_others(ktune, remote):
    a = Node(ktune, "a", [measurement(1)])
    a.sync(remote)
    (first,) = fact_files(remote)
    push_one_by_one(a, remote, [2])
    first.unlink()
    assert a.sync(remote) == (0, 1)
    assert Node(ktune, "b").sync(remote) == (2, 0)


def test_a_newer_format_is_refused_before_anything_is_written(ktune, remote):
    content = b"ktune facts\n" + struct.pack(">III", 2, 0, 0)
    newer = ktune.write(f"remote/{checksum(content)}.facts", "")
    newer.write_bytes(content)
    a = Node(ktune, "a", [measurement(1)])
    assert "upgrade ktune" in ktune.run("db", "sync", remote.address, "--db", a.db, status=1).stderr
    assert fact_files(remote) == {newer}


def test_compaction_keeps_every_fact_and_touches_nothing_else(ktune, remote):
    a, absent = Node(ktune, "a", [measurement(0)]), Node(ktune, "absent", [measurement(100)])
    absent.sync(remote), a.sync(remote)
    names = ("notes.txt", "junk.facts", "0" * 32 + ".facts", "1" * 32 + ".facts.1.tmp")
    others = [ktune.write(f"remote/{name}", "x") for name in names]
    dead_draft = ktune.write(f"remote/{'2' * 32}.facts.1.tmp", "x")
    os.utime(dead_draft, (0, 0))
    push_one_by_one(a, remote, range(1, 70))
    assert len(fact_files(remote)) < 16
    assert all(path.exists() for path in others) and not dead_draft.exists()
    # What it knew has been merged twice over, which is no loss.
    done = ktune.run("db", "sync", remote.address, "--db", absent.db)
    assert "70 facts pulled, 0 pushed" in done.stdout and "compared again" not in done.stderr


def test_a_reader_beside_compactors_sees_all_that_was_published_before_it_began(ktune, remote):
    nodes = [Node(ktune, f"n{i}") for i in range(3)]
    published = []

    def write(i):
        nodes[i].sync(remote)
        for number in range(100 * i, 100 * i + 14):
            push_one_by_one(nodes[i], remote, [number])
            published.append(f"V={number}")

    with ThreadPoolExecutor(3) as pool:
        writers, reader, finished = [pool.submit(write, i) for i in range(3)], Node(ktune, "reader"), False
        while not finished:
            finished, expected = all(writer.done() for writer in writers), set(published)
            reader.db.unlink(missing_ok=True)
            reader.sync(remote)
            assert expected <= {
                config for (config,) in stored_facts.query(reader.db, "SELECT config FROM measurement")
            }
    assert [writer.result() for writer in writers] and len(fact_files(remote)) < len(published) == 42
