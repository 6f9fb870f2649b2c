"""What holds for every kind of remote."""

import contextlib
import random
import resource
import shutil
import subprocess

import crash_stress
import pytest
import stored_facts
from conftest import BUILD
from postgres import Postgres
from recorded import preload
from remotes import KINDS, Node, ServerRemote, make_remote, replay_sweep
from stored_facts import contents, fact, final_round, identifier, imported, measurement, snapshot_id, winners

EVERY_KIND = [
    measurement(1, 0.1 + 0.2, message="'); DROP TABLE ktune_fact; -- é", registers=2**62),
    measurement(2, None, status=1, message="line\none", study=2),
    measurement(3, 0.2, host="bad"),
    final_round(4, ["V=1"]),
    fact("completion", 5, study=1, measurements=2),
    fact("calibration", 6, rates="bandwidth=1.0", **stored_facts.DEVICE),
    fact("tombstone", 7, target=identifier(99)),
]


@pytest.fixture(params=KINDS)
def remote(request, tmp_path):
    return make_remote(request, request.param, tmp_path / "remote")


def test_every_kind_of_fact_arrives_unchanged_and_is_not_sent_back(ktune, remote):
    a, b = Node(ktune, "a", EVERY_KIND), Node(ktune, "b")
    assert a.sync(remote) == (0, 7)
    assert b.sync(remote) == (7, 0)
    assert len(contents(b.db)) == 7 and contents(b.db) == contents(ktune.folder / "a-seed.db")
    assert winners(ktune, b.db) == winners(ktune, a.db) != []
    before = a.db.read_bytes()
    assert a.sync(remote) == b.sync(remote) == (0, 0)
    assert a.db.read_bytes() == before
    assert not list(ktune.folder.glob("*.db-*"))


def test_a_sync_can_go_one_way(ktune, remote):
    a, b = Node(ktune, "a", [measurement(1)]), Node(ktune, "b", [measurement(2)])
    ktune.run("db", "sync", remote.address, "--pull-only", status=2)
    a.sync(remote)
    assert b.sync(remote, "--push-only") == (0, 1)
    a.add([measurement(3)])
    assert a.sync(remote, "--pull-only") == (1, 0)
    assert b.sync(remote) == (1, 0)


def test_a_deleted_fact_stays_deleted(ktune, remote):
    facts = [measurement(1, 0.1, host="bad"), measurement(2, 0.2), measurement(3, 0.3)]
    a, b, late = (
        Node(ktune, "a", facts),
        Node(ktune, "b"),
        Node(ktune, "late", [measurement(4, 0.01, host="bad")]),
    )
    a.sync(remote), b.sync(remote)
    b.add(
        [
            fact("tombstone", 5, target_host="bad", since=0, until=2000),
            fact("tombstone", 6, target=identifier(2)),
        ]
    )
    b.sync(remote), late.sync(remote, "--push-only")
    for node in (a, b, late, Node(ktune, "new")):
        node.sync(remote)
        assert stored_facts.query(node.db, "SELECT config FROM measurement") == [("V=3",)]
        assert [w["config"] for w in winners(ktune, node.db)] == [{"V": 3}]


def test_a_copy_of_a_database_is_a_node_of_its_own(ktune, remote):
    a, copy = Node(ktune, "a", [measurement(1)]), Node(ktune, "copy")
    a.sync(remote)
    shutil.copy(a.db, copy.db)
    a.add([measurement(2)]), copy.add([measurement(3)])
    assert [node.sync(remote) for node in (a, copy, a)] == [(0, 1), (1, 1), (1, 0)]


def test_a_remote_restored_from_a_backup_gets_again_what_it_lost(ktune, remote):
    a, b, c = (Node(ktune, name, [measurement(i)]) for i, name in enumerate("abc"))
    a.sync(remote)
    remote.back_up()
    b.sync(remote), a.sync(remote)
    remote.restore()
    c.sync(remote)  # its fact takes the place of b's, which only node a can restore
    assert a.sync(remote) == (1, 1)
    assert Node(ktune, "new").sync(remote) == (3, 0)
    remote.delete()
    assert a.sync(remote) == (0, 3)
    assert b.sync(remote) == (1, 0)


def test_malformed_facts_are_skipped_and_the_rest_arrive(ktune, remote):
    bad = [
        measurement(2, -1.0),
        measurement(3, status=77),
        measurement(4, "fast"),
        measurement(5, id=b"short"),
        final_round(6, ["V=1"], generation=2**63 - 1),
        fact("tombstone", 7),
        fact("tombstone", 8, target_host="a", since=2, until=1),
    ]
    a, b = Node(ktune, "a"), Node(ktune, "b")
    a.sync(remote)
    stored_facts.insert(remote.address if remote.kind == "file" else a.db, [*bad, measurement(1)])
    a.sync(remote, "--push-only")
    done = ktune.run("db", "sync", remote.address, "--db", b.db)
    assert "7 malformed facts are skipped" in done.stderr
    assert stored_facts.query(b.db, "SELECT config FROM measurement") == [("V=1",)]
    assert b.sync(remote) == (0, 0)


def test_more_than_a_batch_arrives_whole(ktune, remote):
    a, b = Node(ktune, "a"), Node(ktune, "b")
    a.sync(remote)
    stored_facts.insert(
        a.db, [measurement(i, None, status=1, message=str(i % 7) * 180_000) for i in range(100)]
    )
    assert a.sync(remote) == (0, 100)
    assert b.sync(remote) == (100, 0)


def random_facts(chance):
    def stamp():
        return {"host": chance.choice("abc"), "date": chance.randrange(100)}

    def config():
        return f"V={chance.randrange(6)}"

    def status():
        return chance.choices(range(6), weights=[30, 1, 1, 1, 2, 1])[0]

    def study():
        return {"study": chance.randint(1, 4), **stamp()}

    facts = [
        measurement(i, chance.choice([1.0, 2.0, 3.1]), config=config(), status=status(), **study())
        for i in range(60)
    ]
    facts += [final_round(100 + i, [config(), config()], chance.randint(1, 2), **study()) for i in range(6)]
    facts += [final_round(150 + i, [config()], chance.choice([-1, -2]), **study()) for i in range(8)]
    facts += [
        fact("calibration", 180 + i, rates=f"bandwidth={i}.5", **stored_facts.DEVICE, **stamp())
        for i in range(3)
    ]
    facts += [fact("completion", 200 + i, measurements=chance.randrange(20), **study()) for i in range(8)]
    facts += [fact("tombstone", 300 + i, target=chance.choice(facts)[1]["id"], **stamp()) for i in range(5)]
    facts += [fact("tombstone", 400, target_host="c", since=20, until=60)]
    chance.shuffle(facts)
    return facts


PRUNINGS = [["--config", "V=1"], ["--status", "wrong"], ["--host", "b", "--problem", "n=2"]]


def tombstones_of(node):
    columns = ("id", "host", "date", "ktune_version", "target", "target_host", "since", "until")
    rows = stored_facts.query(node.db, f"SELECT {', '.join(columns)} FROM tombstone")
    return [("tombstone", dict(zip(columns, row, strict=True))) for row in rows]


@pytest.mark.parametrize("seed", range(2))
def test_any_order_and_repetition_of_syncs_gives_the_same_winners(ktune, request, seed):
    chance = random.Random(seed)
    facts = random_facts(chance)
    remotes = [make_remote(request, kind, ktune.folder / kind) for kind in KINDS]
    nodes = [Node(ktune, name) for name in "abcd"]
    for start in range(0, len(facts), 10):
        node = chance.choice(nodes)
        node.add(facts[start : start + 12])
        if start % 30 == 20:
            ktune.run("db", "prune", "--db", node.db, "--all", *chance.choice(PRUNINGS))
        for _ in range(3):
            chance.choice(nodes).sync(chance.choice(remotes), *chance.choice([[], ["--push-only"]]))
    # Neighbours share one remote, so the ends of this chain get each other's facts only indirectly.
    links = [(node, remote) for i, remote in enumerate(remotes) for node in nodes[i : i + 2]]
    for node, remote in links + links[::-1]:
        node.sync(remote)
    at_once = Node(ktune, "at_once")
    at_once.add(tombstones_of(nodes[0]))
    at_once.add(facts)
    expected = winners(ktune, at_once.db), snapshot_id(ktune, at_once.db)
    assert len(expected[0]) == 4
    for node in nodes:
        assert contents(node.db) == contents(at_once.db)
        assert (winners(ktune, node.db), snapshot_id(ktune, node.db)) == expected
        ktune.run("db", "check", "--db", node.db)


def test_hosts_that_imported_the_same_file_get_the_same_snapshot(ktune):
    remote = make_remote(None, "directory", ktune.folder / "remote")
    a = Node(ktune, "a", [imported(1, date=5), fact("completion", 2, date=5, study=1, measurements=1)])
    b = Node(ktune, "b", [imported(1, host="b", date=9)])
    for more in ([], [measurement(3, date=4)]):
        a.add(more)
        for node in (a, b, a):
            node.sync(remote)
        assert snapshot_id(ktune, a.db) == snapshot_id(ktune, b.db)


def test_an_import_that_arrives_after_its_hosts_tombstone_deletes_the_other_copies_too(ktune, remote):
    pruner = Node(ktune, "pruner", [fact("tombstone", 9, target_host="bad", since=0, until=2000)])
    bad, good = (Node(ktune, host, [imported(1, host=host), measurement(2)]) for host in ("bad", "good"))
    pruner.sync(remote), bad.sync(remote, "--push-only")
    for node in (pruner, good, pruner):
        node.sync(remote)
    for node in (pruner, good):
        assert stored_facts.query(node.db, "SELECT config FROM measurement") == [("V=2",)]


def test_merged_sweeps_are_partial_only_if_one_was_cut_short(ktune):
    node = Node(ktune, "a")
    for i, host in enumerate("ab"):
        node.add([measurement(i, host=host), fact("completion", 10 + i, host=host, study=1, measurements=1)])
    assert not winners(ktune, node.db)[0]["partial"]
    node.add([measurement(2, host="b", date=1001)])
    assert winners(ktune, node.db)[0]["partial"]


def bulky_measurements():
    noise = random.Random(0)
    return [measurement(i, message=noise.randbytes(4000).hex()) for i in range(1, 100)]


def run_with_quota(ktune, room, *arguments):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    command = ktune.command(*arguments)
    return subprocess.run(
        command, env=ktune.env, preexec_fn=limit, capture_output=True, text=True, check=False
    )


@pytest.mark.parametrize("kind", ["file", "directory"])
def test_an_exceeded_quota_is_named_and_loses_nothing(ktune, request, kind):
    remote = make_remote(request, kind, ktune.folder / "remote")
    a, b = Node(ktune, "a", [measurement(0)]), Node(ktune, "b")
    a.sync(remote), b.sync(remote)
    a.add(bulky_measurements())
    for node, place in ((a, remote.address), (b, b.db)):
        before = contents(node.db)
        done = run_with_quota(ktune, 250_000, "db", "sync", remote.address, "--db", node.db)
        assert done.returncode == 1 and str(place) in done.stderr and "File too large" in done.stderr
        assert contents(node.db) == before
        assert not list(ktune.folder.rglob("*.tmp"))
        assert sum(node.sync(remote)) == 99


class SmallDisk:
    """A folder of 2 MB, for the processes that run in `environment`; see tests/network/small_disk.c."""

    CAPACITY = 2_000_000

    def __init__(self, parent):
        self.folder = parent.resolve() / "disk"
        self.folder.mkdir()
        # A copy, because the PostgreSQL server may run as a user who cannot read the build.
        self.environment = preload(shutil.copy(BUILD / "tests/network/libsmall_disk.so", parent))
        self.environment.update(SMALL_DISK=str(self.folder), SMALL_DISK_BYTES=str(self.CAPACITY))

    def fill(self, but):
        used = sum(path.stat().st_size for path in self.folder.rglob("*") if path.is_file())
        (self.folder / "filler").write_bytes(bytes(self.CAPACITY - used - but))

    def make_room(self):
        (self.folder / "filler").unlink()


@pytest.fixture(params=KINDS)
def remote_on_small_disk(request, ktune):
    """Returns an empty remote of each kind, and its disk."""
    with contextlib.ExitStack() as stack:
        if request.param == "postgres":
            server = Postgres(in_memory=False)  # /dev/shm may forbid loading a library
            disk = SmallDisk(server.folder)
            server.as_owner["env"].update(disk.environment)
            remote = ServerRemote(stack.enter_context(server))
        else:
            disk = SmallDisk(ktune.folder)
            ktune.env.update(disk.environment)
            remote = make_remote(request, request.param, disk.folder / "remote")
        yield remote, disk


def test_a_sync_goes_on_once_a_full_disk_has_room(ktune, remote_on_small_disk):
    remote, disk = remote_on_small_disk
    a = Node(ktune, "a", [measurement(0)])
    a.sync(remote)
    if remote.kind == "postgres":
        remote.move_to(disk.folder)
    a.add(bulky_measurements())
    disk.fill(but=12 * 8192)  # whole pages: PostgreSQL words a short write differently
    errors = ktune.run("db", "sync", remote.address, "--db", a.db, status=1).stderr
    assert remote.address in errors and ("disk is full" in errors or "No space left" in errors)
    assert Node(ktune, "b").sync(remote) == (1, 0)
    disk.make_room()
    assert a.sync(remote) == (0, 99)


def test_a_sweep_reuses_what_another_node_has_pushed(ktune, remote):
    sweep = replay_sweep(ktune)
    first = ktune.json(*sweep, "--db", "a.db", "--remote", remote.address)
    second = ktune.json(*sweep, "--db", "b.db", env={"KTUNE_REMOTE": remote.address})
    assert (first["reused"], second["reused"]) == (0, 3)


def test_a_sweep_carries_on_without_its_remote_and_the_next_catches_up(ktune):
    mount_point = ktune.write("mount", "not a folder")
    sweep = [*replay_sweep(ktune), "--remote", mount_point / "ktune"]
    assert ktune.run(*sweep).stderr.count("the remote is unavailable") == 1
    mount_point.unlink()
    assert "remote" not in ktune.run(*sweep).stderr
    ktune.run("db", "sync", mount_point / "ktune", "--db", "b.db")
    assert len(stored_facts.query(ktune.folder / "b.db", "SELECT id FROM measurement")) == 3


def test_an_import_is_shared_too(ktune):
    replay_sweep(ktune)
    ktune.run("db", "import", "card.json", "--template", "space.json", "--remote", "shared/")
    assert ktune.json("db", "sync", "shared", "--db", "b.db")["pulled"] == 4


def test_a_path_that_is_not_a_remote_is_refused_and_left_alone(ktune):
    notes = ktune.write("notes.txt", "some words\n" * 100)
    assert "notes.txt" in ktune.run("db", "sync", notes, status=1).stderr
    assert notes.read_text() == "some words\n" * 100
    assert "local database itself" in ktune.run("db", "sync", ktune.db, status=2).stderr
    assert "KTUNE_REMOTE" in ktune.run("db", "sync", status=2).stderr
    ktune.run("db", "sync", "shared/", "--pull-only", "--push-only", status=2)


@pytest.mark.parametrize("shared", ["database", "directory", "server"])
def test_killed_writers_and_a_crashing_server_lose_and_duplicate_nothing(ktune, request, shared):
    remote = make_remote(request, "postgres" if shared == "server" else "directory", ktune.folder / "remote")
    server = request.getfixturevalue("postgres") if shared == "server" else None
    crash_stress.run(ktune, remote.address, 4, 4, one_database=shared == "database", server=server)
