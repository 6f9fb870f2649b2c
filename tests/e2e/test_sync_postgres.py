"""The PostgreSQL remote: roles, passwords, late commits and lost connections."""

import os
import signal
import subprocess
import time
from contextlib import contextmanager
from urllib.parse import quote

import pytest
import simulation
import stored_facts
from conftest import BUILD
from postgres import Postgres
from remotes import Node, ServerRemote
from stored_facts import measurement

PASSWORD = "sesame@sesame/sesame"


@pytest.fixture
def remote(postgres):
    return ServerRemote(postgres)


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return result


def waiting_backends(remote, count):
    """Waits until so many of ktune's connections wait for a lock, and returns their process ids."""
    sql = "SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'"
    return wait_until(lambda: len(found := remote.sql(sql).split()) >= count and list(map(int, found)))


@contextmanager
def stalled_push(ktune, remote, node, env=None):
    """Holds the push of a node's fact between its insertion and its commit, until the `with` ends."""
    ktune.run("db", "sync", remote.address)
    remote.sql("""CREATE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql AS
        'BEGIN PERFORM pg_advisory_xact_lock(7); RETURN NULL; END';
        CREATE TRIGGER stall AFTER INSERT ON ktune_fact FOR EACH ROW
        WHEN (NEW.serial = 1) EXECUTE FUNCTION stall()""")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(remote.server.psql(remote.address), **pipes) as holder:
        print("SELECT pg_advisory_lock(7);", file=holder.stdin, flush=True)
        holder.stdout.readline()
        yield ktune.start("db", "sync", remote.address, "--db", node.db, env=env)


def test_a_pull_misses_no_row_that_commits_late(ktune, remote):
    slow, quick, reader = (
        Node(ktune, "slow", [measurement(1)]),
        Node(ktune, "quick", [measurement(2)]),
        Node(ktune, "r"),
    )
    with stalled_push(ktune, remote, slow) as first:
        waiting_backends(remote, 1)
        second = ktune.start("db", "sync", remote.address, "--db", quick.db)
        waiting = "SELECT count(*) FROM pg_locks WHERE NOT granted"
        wait_until(lambda: second.poll() is not None or remote.sql(waiting) == "2")
        early = reader.sync(remote)[0]
    first.communicate(), second.communicate()
    assert early + reader.sync(remote)[0] == 2
    assert quick.sync(remote) == slow.sync(remote) == (1, 0)


def test_a_cut_connection_is_named_and_loses_nothing(ktune, remote):
    node = Node(ktune, "a", [measurement(1)])
    with stalled_push(ktune, remote, node) as process:
        remote.sql(f"SELECT pg_terminate_backend({waiting_backends(remote, 1)[0]})")
        errors = process.communicate()[1]
    assert process.returncode == 1 and remote.address in errors and "connection" in errors
    assert node.sync(remote) == (0, 1)


def test_a_frozen_server_times_out_and_its_late_commit_is_not_duplicated(ktune, remote):
    node = Node(ktune, "a", [measurement(1)])
    with stalled_push(ktune, remote, node, env={"KTUNE_REMOTE_TIMEOUT": "1"}) as process:
        errors = process.communicate()[1]
    assert process.returncode == 1 and "has not answered for 1 s" in errors
    node.sync(remote)
    assert remote.sql("SELECT count(*) FROM ktune_fact") == "1"


def test_a_sync_stops_at_an_interrupt(ktune, remote):
    node = Node(ktune, "a", [measurement(1)])
    with stalled_push(ktune, remote, node) as process:
        waiting_backends(remote, 1)
        os.kill(process.pid, signal.SIGINT)
        errors = process.communicate()[1]
    assert process.returncode == 130 and "interrupted" in errors
    node.sync(remote)
    assert Node(ktune, "b").sync(remote) == (1, 0)


def test_many_clients_can_create_the_tables_at_once(ktune, remote):
    clients = [ktune.start("db", "sync", remote.address, "--db", f"{i}.db") for i in range(32)]
    assert [(client.communicate()[1], client.returncode) for client in clients] == [("", 0)] * 32
    assert remote.sql("SELECT * FROM ktune_format") == "sync|1"


def test_the_documented_grants_suffice_to_pull_and_to_push(ktune, remote):
    Node(ktune, "a", [measurement(1)]).sync(remote)
    remote.sql("""CREATE ROLE reader LOGIN; ALTER ROLE reader SET default_transaction_read_only = on;
        CREATE ROLE writer LOGIN; GRANT SELECT ON ktune_format, ktune_fact TO reader, writer;
        GRANT INSERT ON ktune_fact TO writer""")
    reader, writer = (remote.address.replace("admin@", f"{role}@") for role in ("reader", "writer"))
    node = Node(ktune, "b")
    assert ktune.json("db", "sync", reader, "--db", node.db)["pulled"] == 1
    node.add([measurement(2)])
    assert "cannot push" in ktune.run("db", "sync", reader, "--db", node.db, status=1).stderr
    ktune.run("db", "sync", reader, "--db", node.db, "--pull-only")
    assert ktune.json("db", "sync", writer, "--db", node.db)["pushed"] == 1


def test_a_newer_format_is_refused(ktune, remote):
    ktune.run("db", "sync", remote.address)
    remote.sql("UPDATE ktune_format SET version = 2")
    node = Node(ktune, "a", [measurement(1)])
    for flags in ([], ["--pull-only"]):
        assert (
            "upgrade ktune"
            in ktune.run("db", "sync", remote.address, "--db", node.db, *flags, status=1).stderr
        )
    assert remote.sql("SELECT count(*) FROM ktune_fact") == "0"


def test_a_password_is_never_printed_or_stored(ktune, remote):
    remote.sql(f"CREATE ROLE guarded SUPERUSER LOGIN PASSWORD '{PASSWORD}'")
    plain, secret = remote.address.replace("admin@", "guarded@"), quote(PASSWORD, safe="")

    def with_password(password):
        return plain.replace("guarded@", f"guarded:{password}@")

    cases = [
        (0, [with_password(secret)]),
        (0, [f"{plain}?password={secret}&sslmode=prefer"]),
        (0, [f"{plain}?pass%77ord={secret}"]),
        (1, [with_password("sesame")]),
        (1, [f"{with_password(secret)}missing"]),
        (2, [with_password(PASSWORD)]),
        (2, [with_password("sesame/sesame")]),
        (2, [with_password("sesame%zz")]),
        (2, [f"{plain}?password=x&sesame=y"]),
        (2, [f"{plain}&password=sesame"]),
        (2, [with_password(secret).replace("postgresql", "postgrsql")]),
        (2, [f"host={remote.server.folder} password=sesame"]),
        (2, [with_password(secret), with_password(secret)]),
        (2, ["--db", with_password(secret), "shared/"]),
    ]
    for status, arguments in cases:
        for flags in ([], ["--json"]):
            done = ktune.run("db", "sync", *arguments, *flags, status=status)
            assert "sesame" not in done.stdout + done.stderr
    for arguments in (["db", "list"], ["best"], ["db"]):
        assert "sesame" not in ktune.run(*arguments, with_password(secret), status=2).stderr
    assert "sesame" not in ktune.run("db", "list", env={"KTUNE_DB": with_password(secret)}, status=2).stderr
    assert ktune.json("db", "sync", plain, env={"PGPASSWORD": PASSWORD})["remote"] == plain
    assert [path.name for path in ktune.folder.iterdir()] == ["ktune.db"]
    assert b"sesame" not in ktune.db.read_bytes()


def test_a_sync_over_tcp_obeys_the_tls_settings_in_the_url(ktune):
    with Postgres() as server:
        trusted = f"sslmode=verify-full&sslrootcert={server.listen_with_tls()}"
        roles = (f"CREATE ROLE {role} SUPERUSER LOGIN PASSWORD 'sesame';" for role in ("guarded", "plain"))
        server.sql(server.url("postgres"), "".join(roles))

        def sync(node, user, settings, status=0):
            url = f"postgresql://{user}:sesame@127.0.0.1:{server.port}/postgres?{settings}"
            return ktune.run("db", "sync", url, "--db", node.db, status=status).stderr

        a, b = Node(ktune, "a"), Node(ktune, "b")
        sync(a, "plain", "sslmode=disable")
        # More than the sockets' buffers hold, so that sending has to wait.
        stored_facts.insert(a.db, [measurement(i, message="x" * 400_000) for i in range(20)])
        sync(a, "guarded", trusted)
        assert "certificate" in sync(b, "guarded", "sslmode=verify-full", status=1)
        assert "does not match" in sync(b, "guarded", f"{trusted}&host=other&hostaddr=127.0.0.1", status=1)
        assert "no encryption" in sync(b, "guarded", "sslmode=disable", status=1)
        sync(b, "guarded", trusted)
        assert stored_facts.contents(b.db) == stored_facts.contents(a.db) != set()


def test_a_sweep_pushes_as_it_runs_and_survives_a_server_crash(ktune, remote):
    simulation.write_sources(ktune.folder)
    template = ktune.write("twice.json", simulation.variants(10_000, microseconds="20000 + V"))
    remote.server.stop()
    try:
        sweep = ktune.start(
            *("tune", template, "--strategy", "random", "--max-evals", 10_000, "--remote", remote.address),
            env=simulation.environment(BUILD) | {"FAKE_CUDA_SLEEP": "1"},  # so that it outlasts the test
        )
        warning = sweep.stderr.readline()
    finally:
        remote.server.start()
    try:
        assert "the remote is unavailable" in warning
        assert "is available again" in next(line for line in sweep.stderr if "remote" in line)
        count = "SELECT count(*) FROM ktune_fact"
        at_first = remote.sql(count)
        wait_until(lambda: remote.sql(count) != at_first or sweep.poll() is not None)
        assert sweep.poll() is None
    finally:
        sweep.send_signal(signal.SIGINT)
        sweep.communicate()
    other = Node(ktune, "other")
    other.sync(remote)
    assert stored_facts.contents(other.db) == stored_facts.contents(ktune.db)
