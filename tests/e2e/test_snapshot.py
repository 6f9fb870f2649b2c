"""Snapshots, and databases on a network file system."""

import os
import random
import shutil
import stat
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import recorded
import simulation
from conftest import BUILD
from recorded import add, best, contents, network, sql

FAILED = "RuntimeFailedConfig"
EXT4 = 0xEF53
ADVICE = "Keep the database on a local disk"


def export(ktune, *flags, to="snap.db"):
    return ktune.json("db", "export", "--format", "snapshot", "-o", to, *flags)["snapshot"]


def answer(ktune, database, *flags, **options):
    return {**best(ktune, "--db", database, "--why", *flags, **options), "snapshot": None}


def look_up(ktune, env):
    command = [BUILD / "tests/library/look_up", "t.json", "64"]
    options = {"env": {**ktune.env, **env}, "cwd": ktune.folder, "capture_output": True, "text": True}
    return subprocess.run(command, check=True, timeout=300, **options).stdout.split()


@pytest.fixture
def gpu(ktune):
    ktune.env.update(simulation.environment(BUILD))
    simulation.write_sources(ktune.folder)
    ktune.write("t.json", simulation.variants(3))
    return ktune


def test_a_snapshot_answers_as_its_database_does(ktune):
    draw = random.Random(0)
    for device, n in (("GPU", 8), ("GPU", 64), ("Other", 8)):
        times = {(a, b): draw.uniform(1, 2) if a % 7 else FAILED for a in range(40) for b in "xy"}
        add(ktune, times, "--problem", f"n={n}", device=device)
    add(ktune, {(a, b): FAILED for a in range(39) for b in "xy"}, "--problem", "n=16")
    recorded.write(ktune, {1: 1.0}, device="Untuned")
    sql(ktune.db, "DELETE FROM completion WHERE study = 2")
    ktune.run("db", "check", "--repair")
    export(ktune)
    questions = [
        ("GPU", f"n={n}", where) for n in (8, 16, 64, 500) for where in ("True", "A > 36 and B == 'y'")
    ]
    questions += [("Untuned", "n=8", "A % 5 == 0")]
    origins = set()
    for device, sizes, where in questions:
        flags = ("--problem", sizes, "--where", where)
        expected = answer(ktune, ktune.db, *flags, device=device)
        assert answer(ktune, "snap.db", *flags, device=device) == expected
        origins.add((expected["origin"], expected["partial"]))
    assert origins >= {("exact", False), ("exact", True), ("nearest", True), ("similar", False)}
    only_failures = ("best", "k.json", "--device", "replay:GPU.json", "--where", "A == 7 or A == 14")
    assert "known to fail" in ktune.run(*only_failures, "--db", "snap.db", status=1).stderr
    assert ktune.json("db", "list", "--db", "snap.db")["winners"] == ktune.json("db", "list")["winners"]
    assert (ktune.folder / "snap.db").stat().st_size < ktune.db.stat().st_size / 4


def test_a_shallow_snapshot_keeps_the_winner_for_each_value(ktune):
    add(ktune, {(a, b): 1 + a + 100 * (b == "y") for a in range(40) for b in "xy"})
    assert export(ktune, "--depth", "all") != export(ktune, "--depth", 8)
    assert best(ktune, "--db", "snap.db", "--where", "B == 'y'")["time_ms"] == 101
    assert best(ktune, "--db", "snap.db", "--where", "B == 'y' and A > 0")["origin"] == "model"


def test_a_snapshot_has_the_newest_calibration(gpu):
    device = "backend, model, architecture, compute_units, driver"
    row = f"INSERT INTO calibration (id, host, ktune_version, {device}, date, rates)"
    row += f" SELECT randomblob(16), 'h', '0', {device},"
    gpu.run("tune", "t.json", "--max-evals", 1)
    before = export(gpu)
    sql(gpu.db, f"{row} 2, 'launch_us=900' FROM series; {row} 1, 'launch_us=1' FROM series")
    assert export(gpu) != before
    plan = gpu.json("plan", "t.json", "--db", "snap.db")
    assert plan["calibrated"] and plan == gpu.json("plan", "t.json")


def test_the_id_depends_on_the_contents_and_not_on_their_order(ktune):
    add(ktune, {1: 2.0, 2: 1.0}, "--problem", "n=8")
    add(ktune, {3: 2.0}, "--problem", "n=16", "--db", "other.db")
    add(ktune, {4: 2.0}, "--problem", "n=8", "--db", "other.db")
    alone = export(ktune)
    ktune.run("db", "sync", "other.db")
    merged = export(ktune)
    assert alone != merged == export(ktune, "--db", "other.db", to="theirs.db")
    shown = [ktune.json("db", command, "--db", "snap.db")["snapshot"] for command in ("list", "check")]
    assert shown == [merged, merged] and best(ktune, "--db", "snap.db")["snapshot"] == merged
    assert best(ktune)["snapshot"] is None


@pytest.mark.parametrize("kind", [EXT4, 0x0BD00BD0], ids=["local", "Lustre"])
def test_an_application_reads_a_snapshot_with_no_lock_and_no_write(gpu, kind):
    gpu.run("tune", "t.json")
    folder = gpu.folder / "what?#%41"
    env = network(folder, type=kind)
    snapshot = export(gpu, to=folder / "snap.db")
    shutil.copy(gpu.db, folder / "full.db")
    (folder / "snap.db").chmod(0o444)
    folder.chmod(0o555)
    before = contents(folder)
    assert look_up(gpu, {**env, "KTUNE_DB": str(folder / "snap.db")}) == ["exact", "64", "snapshot", snapshot]
    assert gpu.run("best", "t.json", "--db", folder / "snap.db", env=env).stderr == ""
    assert contents(folder) == before
    if kind == EXT4:
        assert "a lock" in gpu.run("db", "list", "--db", folder / "full.db", env=env, status=-6).stderr
    folder.chmod(0o755)


def test_readers_see_the_old_snapshot_or_the_new_one(ktune):
    add(ktune, {1: 1.0})
    add(ktune, {2: 1.0}, "--db", "other.db")
    winners = {export(ktune, "--db", "other.db"): 2, export(ktune): 1}
    with open(ktune.folder / "snap.db", "rb") as held, ThreadPoolExecutor(2) as pool:
        old = (ktune.folder / "snap.db").read_bytes()
        reads = [pool.submit(best, ktune, "--db", "snap.db") for _ in range(12)]
        for database in ["other.db", ktune.db] * 2 + ["other.db"]:
            export(ktune, "--db", database)
        assert held.read() == old
        assert all(read.result()["config"]["A"] == winners[read.result()["snapshot"]] for read in reads)


def test_a_reader_on_nfs_retries_when_the_snapshot_is_replaced(ktune):
    add(ktune, {1: 1.0})
    env = network(ktune.folder / "nfs", stale=2)
    export(ktune, to="nfs/snap.db")
    assert best(ktune, "--db", "nfs/snap.db", env=env)["origin"] == "exact"
    assert best(ktune, "--db", "nfs/snap.db", env={**env, "FAKE_NETWORK_STALE": "999"})["origin"] == "model"


def test_commands_that_need_the_facts_refuse_a_snapshot(gpu):
    add(gpu, {1: 1.0})
    export(gpu)
    before = contents(gpu.folder)
    commands = ["tune t.json", "calibrate", "db import GPU.json --template k.json", "db prune --all"]
    for command in [*commands, "db sync folder/", "db list --facts", "db list --host good", "db export"]:
        assert "is a snapshot" in gpu.run(*command.split(), "--db", "snap.db", status=1).stderr, command
    assert "is a snapshot" in gpu.run("db", "sync", "snap.db", status=1).stderr
    assert "not overwritten" in gpu.run("db", "export", "--format", "snapshot", "-o", gpu.db, status=2).stderr
    assert "needs -o" in gpu.run("db", "export", "--format", "snapshot", status=2).stderr
    assert contents(gpu.folder) == before


@pytest.mark.parametrize("script", ["UPDATE series SET tag = 'x'", "UPDATE list SET lines = x'00'"])
def test_a_check_finds_an_altered_snapshot(ktune, script):
    add(ktune, {1: 1.0})
    export(ktune)
    sql(ktune.folder / "snap.db", script)
    assert ktune.json("db", "check", "--db", "snap.db", status=1)["problems"][0]["kind"] == "snapshot"


@pytest.mark.parametrize(("kind", "name"), [(0x6969, "NFS"), (0xFF534D42, "SMB"), (0x47504653, "GPFS")])
def test_writing_to_a_database_on_a_network_file_system_is_refused_with_advice(ktune, kind, name):
    add(ktune, {1: 1.0})
    env = network(ktune.folder / "nfs", type=kind)
    (ktune.folder / "dangling.db").symlink_to("nfs/not/yet.db")
    (ktune.folder / "link").symlink_to(ktune.folder / "nfs")
    for path in ("nfs/a.db", "nfs/new/folder/a.db", "link/a.db", "dangling.db"):
        done = ktune.run("db", "import", "GPU.json", "--template", "k.json", "--db", path, env=env, status=2)
        assert f"({name})" in done.stderr and ADVICE in done.stderr
    assert not list((ktune.folder / "nfs").iterdir())


def test_a_database_on_a_network_file_system_is_read_without_locks_and_refused_as_a_remote(gpu):
    env = network(gpu.folder / "nfs")
    gpu.run("tune", "t.json", "--db", "nfs/full.db")
    before = contents(gpu.folder / "nfs")
    assert look_up(gpu, {**env, "KTUNE_DB": "nfs/full.db"}) == ["exact", "64"]
    assert ADVICE in gpu.run("best", "t.json", "--db", "nfs/full.db", env=env).stderr
    for command in ("db sync", "db sync --pull-only", "tune t.json --remote"):
        assert ADVICE in gpu.run(*command.split(), "nfs/full.db", env=env, status=2).stderr
    assert contents(gpu.folder / "nfs") == before
    gpu.run("db", "sync", "nfs/folder/", env=env)


def test_the_deepest_listed_folder_overrides_statfs(ktune):
    env = network(ktune.folder / "nfs")
    for folder in ("plain/inner", "plain2"):
        (ktune.folder / folder).mkdir(parents=True)
    listed = {"KTUNE_NETWORK_PATHS": "/none:plain", "KTUNE_LOCAL_PATHS": "plain/inner"}
    statuses = [
        ktune.run("db", "sync", "remote/", "--db", f"{folder}/a.db", env=listed, status=None).returncode
        for folder in ("plain", "plain/inner", "plain2")
    ]
    assert statuses == [2, 0, 0]
    trusting = {**env, "KTUNE_LOCAL_PATHS": "nfs"}
    assert "a lock" in ktune.run("db", "sync", "remote/", "--db", "nfs/a.db", env=trusting, status=-6).stderr


class Cluster:
    """Nodes that share a home folder, each with a temporary folder of its own."""

    def __init__(self, ktune):
        self.ktune = ktune
        self.home = ktune.folder / "home"
        self.shared = self.home / ".local/share/ktune/shared"
        del ktune.env["KTUNE_DB"]
        ktune.env["HOME"] = str(self.home)

    def node(self, name, **settings):
        scratch = self.ktune.folder / name
        scratch.mkdir(exist_ok=True, mode=0o755)
        return {**network(self.home, **settings), "TMPDIR": str(scratch), "KTUNE_HOST": name}

    def published(self):
        listing = self.ktune.json("db", "list", "--db", self.shared / "snapshot.db")
        return sorted(winner["problem"]["n"] for winner in listing["winners"])


@pytest.fixture
def cluster(gpu):
    return Cluster(gpu)


def test_what_one_node_tunes_in_a_shared_home_every_node_looks_up(gpu, cluster):
    assert gpu.json("db", "list", env=cluster.node("a"))["measurements"] == 0
    assert look_up(gpu, cluster.node("b"))[0] == "model" and not list(cluster.home.iterdir())
    assert gpu.json("tune", "t.json", env=cluster.node("a"))["evaluations"] == 3
    shutil.rmtree(gpu.folder / "a")
    before = contents(cluster.home / ".local")
    assert look_up(gpu, cluster.node("b"))[:3] == ["exact", "64", "snapshot"]
    assert gpu.json("best", "t.json", env=cluster.node("b"))["origin"] == "exact"
    assert not list((gpu.folder / "b").iterdir())
    assert gpu.json("tune", "t.json", env=cluster.node("a"))["evaluations"] == 0
    assert gpu.json("db", "check", env=cluster.node("b"))["ok"]
    assert contents(cluster.home / ".local") == before
    gpu.run("db", "prune", "--host", "a", "--all", env=cluster.node("b"))
    assert look_up(gpu, cluster.node("c"))[0] == "model"
    assert gpu.json("db", "list", env=cluster.node("a"))["measurements"] == 0


def test_the_file_server_shares_its_earlier_results(gpu, cluster):
    server = cluster.node("server") | {"LD_PRELOAD": ""}
    add(gpu, {1: 1.0}, "--problem", "n=1", env=server)
    assert best(gpu, "--problem", "n=1", env=cluster.node("a"))["origin"] == "exact"
    add(gpu, {1: 1.0}, "--problem", "n=2", env=cluster.node("a"))
    add(gpu, {1: 1.0}, "--problem", "n=3", env=server)
    assert cluster.published() == [1, 2, 3]


def test_a_named_remote_is_used_besides_the_shared_home(gpu, cluster):
    add(gpu, {1: 1.0}, "--problem", "n=1", "--db", "elsewhere.db", "--remote", "fleet/")
    add(gpu, {1: 1.0}, "--problem", "n=2", "--remote", "fleet/", env=cluster.node("a"))
    gpu.run("db", "sync", "fleet/", "--db", "elsewhere.db")
    assert (
        cluster.published() == [1, 2] and gpu.json("db", "list", "--db", "elsewhere.db")["measurements"] == 2
    )


@pytest.mark.parametrize("killed", [False, True], ids=["late", "killed"])
def test_nodes_that_publish_at_once_lose_no_results(gpu, cluster, killed):
    recorded.write(gpu, {1: 1.0})
    gate = gpu.folder / "gate"
    importing = ("db", "import", "GPU.json", "--template", "k.json")
    with gpu.start(*importing, "--problem", "n=1", env=cluster.node("slow", gate=gate)) as slow:
        try:
            while not Path(f"{gate}.reached").exists():
                assert slow.poll() is None
                time.sleep(0.005)
            gpu.run(*importing, "--problem", "n=2", env=cluster.node("fast"))
            if killed:
                slow.kill()
        finally:
            gate.touch()
    assert cluster.published() == [1, 2]


def test_a_lost_or_damaged_snapshot_is_published_again(gpu, cluster):
    add(gpu, {1: 1.0}, env=cluster.node("a"))
    (cluster.shared / "snapshot.db").write_bytes(b"junk" * 100)
    assert best(gpu, env=cluster.node("b"))["origin"] == "model"
    gpu.run("db", "list", env=cluster.node("b"))
    assert cluster.published() == [8]


def test_a_local_folder_that_is_not_private_is_skipped(gpu, cluster):
    env = cluster.node("a")
    names = [gpu.folder / "a" / f"ktune-{os.geteuid()}.{i}" for i in range(4)]
    decoy = gpu.folder / "decoy"
    decoy.mkdir(mode=0o700)
    names[0].symlink_to(decoy)
    names[1].mkdir()
    names[1].chmod(0o777)
    names[2].mkdir(mode=0o700)
    if os.geteuid() == 0:
        os.chown(names[2], 12345, 12345)
    else:
        names[2].chmod(0o750)
    add(gpu, {1: 1.0}, env=env)
    assert [len(list(folder.iterdir())) for folder in names] == [0, 0, 0, 1]
    assert stat.S_IMODE(names[3].stat().st_mode) == 0o700
