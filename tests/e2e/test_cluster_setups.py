"""Sites' set-ups: a proxy before PostgreSQL, stricter isolation, and Slurm without variables."""

import os
import shlex
import socket
import ssl
import subprocess
import threading

import pytest
import simulation
import stored_facts
from conftest import BUILD, ROOT
from postgres import Postgres
from remotes import Node, ServerRemote
from stored_facts import measurement

TLS_RECORD = 16384


def message(kind, body):
    return kind + (len(body) + 4).to_bytes(4, "big") + body


def notice(length):
    """A message of that many bytes, which clients ignore."""
    return message(b"N", b"M" + b"x" * (length - 8) + b"\0\0")


def read_message(stream):
    head = stream.read(5)
    return head + stream.read(int.from_bytes(head[1:], "big") - 4) if head else b"X"


def read_until(stream, kinds):
    messages = [read_message(stream)]
    while messages[-1][:1] not in kinds:
        messages.append(read_message(stream))
    return messages


class Proxy(threading.Thread):
    """Serves one client over TLS. Then, as a pooler's next client could, it reads the session's settings."""

    def __init__(self, server, fills_records):
        super().__init__(daemon=True)
        self.server, self.fills_records, self.settings = server, fills_records, None
        self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.tls.load_cert_chain(server.folder / "data/server.crt", server.folder / "data/server.key")
        self.listener = socket.create_server(("127.0.0.1", 0))
        database = server.new_database().rpartition("/")[2]
        self.url = f"postgresql://admin@127.0.0.1:{self.listener.getsockname()[1]}/{database}?sslmode=require"
        self.start()

    def relay(self, client, backend):
        requests, replies = client.makefile("rb"), backend.makefile("rb")
        length = requests.read(4)
        backend.sendall(length + requests.read(int.from_bytes(length, "big") - 4))
        client.sendall(b"".join(read_until(replies, b"ZX")))
        while (request := read_until(requests, b"QSX"))[-1][:1] != b"X":
            backend.sendall(b"".join(request))
            reply = b"".join(read_until(replies, b"ZX"))
            if self.fills_records:
                # Two full records. A message spans them, so libpq has room for only a part of the second.
                reply = notice(12000) + notice(8000) + notice(2 * TLS_RECORD - 20000 - len(reply)) + reply
            client.sendall(reply)
        backend.sendall(message(b"Q", b"SELECT name FROM pg_settings WHERE source = 'session'\0"))
        self.settings = [row[11:].decode() for row in read_until(replies, b"ZX") if row[:1] == b"D"]

    def run(self):
        with self.listener, self.listener.accept()[0] as plain, socket.socket(socket.AF_UNIX) as backend:
            plain.recv(8)  # the request for TLS
            plain.sendall(b"S")
            backend.connect(str(self.server.folder / f".s.PGSQL.{self.server.port}"))
            with self.tls.wrap_socket(plain, server_side=True) as client:
                self.relay(client, backend)


@pytest.fixture(scope="module")
def certified_server():
    with Postgres() as server:
        server.listen_with_tls()
        yield server


def push_through(ktune, proxy):
    node = Node(ktune, "a", [measurement(1)])
    env = {"KTUNE_REMOTE_TIMEOUT": "5", "PGGSSENCMODE": "disable"}
    assert ktune.json("db", "sync", proxy.url, "--db", node.db, env=env)["pushed"] == 1
    proxy.join(30)


def test_a_reply_that_ends_on_a_full_tls_record_is_read(ktune, certified_server):
    push_through(ktune, Proxy(certified_server, fills_records=True))


def test_a_sync_leaves_no_setting_for_a_poolers_next_client(ktune, certified_server):
    proxy = Proxy(certified_server, fills_records=False)
    push_through(ktune, proxy)
    assert proxy.settings == []


def test_statements_are_read_committed_whatever_the_default(gpu, postgres):
    remote = ServerRemote(postgres)
    env = {"KTUNE_REMOTE": remote.address, "PGOPTIONS": "-c default_transaction_isolation=serializable"}
    template = gpu.write("t.json", simulation.variants(2))
    gpu.run("db", "sync", remote.address, env=env)
    gpu.run("queue", "add", template, env=env)
    remote.sql("""CREATE TABLE seen (name text, isolation text);
        CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN
            INSERT INTO seen VALUES (TG_TABLE_NAME, current_setting('transaction_isolation')); RETURN NULL;
        END$$;
        CREATE TRIGGER note AFTER INSERT ON ktune_fact EXECUTE FUNCTION note();
        CREATE TRIGGER note AFTER INSERT OR UPDATE ON ktune_job EXECUTE FUNCTION note()""")
    gpu.run("queue", "add", template, "--problem", "n=128", env=env)
    gpu.run("work", env=env)
    assert remote.sql("SELECT DISTINCT * FROM seen ORDER BY name").splitlines() == [
        "ktune_fact|read committed",
        "ktune_job|read committed",
    ]
    other = Node(gpu, "other")
    gpu.run("db", "sync", remote.address, "--db", other.db, env=env)
    assert stored_facts.contents(other.db) == stored_facts.contents(gpu.db) != set()


def test_the_slurm_script_submits_one_last_run_where_no_variable_is_exported(gpu):
    submitted = gpu.folder / "submitted"
    gpu.write("bin/sbatch", f'#!/bin/sh\necho "$@" >>{submitted}\n').chmod(0o755)
    slurm = {"PATH": f"{gpu.folder / 'bin'}:{BUILD}:{os.environ['PATH']}", "SLURMD_NODENAME": "node"}
    slurm |= {"SLURM_ARRAY_JOB_ID": "7", "SLURM_ARRAY_TASK_MIN": "0", "SLURM_ARRAY_TASK_STEP": "1"}

    def run_array(count, arguments):
        for task in range(count):
            variables = {"ID": task, "MAX": count - 1, "COUNT": count}
            env = gpu.env | slurm | {f"SLURM_ARRAY_TASK_{k}": str(v) for k, v in variables.items()}
            subprocess.run(["bash", *arguments], env=env, cwd=gpu.folder, timeout=120, check=True)

    template, shared = gpu.write("t.json", simulation.variants(4)), gpu.folder / "shared"
    run_array(2, [ROOT / "docs/examples/sweep.sbatch", shared, template, "--strategy", "exhaustive"])
    array, dependency, *last_run = shlex.split(submitted.read_text())
    assert (array, dependency) == ("--array=0", "--dependency=afterany:7")
    run_array(1, last_run)
    assert len(submitted.read_text().splitlines()) == 1
    gpu.run("db", "sync", shared)
    assert gpu.json("best", template)["config"] == {"V": 0}
