"""A real PostgreSQL server in a temporary folder. It listens on a socket there, and at first on no port."""

import itertools
import os
import pwd
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path
from urllib.parse import quote

SETTINGS = ["listen_addresses=", "max_connections=120", "shared_buffers=64MB"]
# On the socket, only the role `guarded` needs a password.
ACCESS = "local all guarded scram-sha-256\nlocal all all trust\n"
ACCESS += "hostssl all guarded 127.0.0.1/32 scram-sha-256\nhostnossl all plain 127.0.0.1/32 scram-sha-256\n"


def program(name):
    """Debian keeps the server's programs off PATH."""
    versions = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"), key=lambda p: float(p.parts[-3]))
    found = versions[-1] if versions else shutil.which(name)
    assert found, f"{name} is missing: install PostgreSQL"
    return str(found)


class Postgres:
    """Use it in a `with`. Without `durable` it skips fsync, which only a crash of the machine would show."""

    def __init__(self, durable=False, in_memory=True):
        # Not under pytest's folder, which is closed to other users, and too long for a socket's path.
        # Each database is hundreds of files, which memory makes and deletes much faster.
        has_room = os.access("/dev/shm", os.W_OK) and shutil.disk_usage("/dev/shm").free > 2e9
        in_memory = in_memory and has_room and not durable
        self.folder = Path(tempfile.mkdtemp(prefix="ktune-pg-", dir="/dev/shm" if in_memory else "/tmp"))
        self.settings = [*SETTINGS, f"fsync={durable}"]
        self.numbers = itertools.count()
        self.process, self.port = None, 5432
        self.as_owner = {"cwd": self.folder, "env": {"LC_ALL": "C"}}
        if os.geteuid() == 0:  # the server refuses to run as root
            nobody = pwd.getpwnam("nobody")
            os.chown(self.folder, nobody.pw_uid, nobody.pw_gid)
            self.as_owner.update(user=nobody.pw_uid, group=nobody.pw_gid, extra_groups=[])

    def __enter__(self):
        create = [
            program("initdb"),
            "--no-sync",
            "--auth=trust",
            "--username=admin",
            "--encoding=UTF8",
            "data",
        ]
        subprocess.run(create, stdout=subprocess.DEVNULL, check=True, **self.as_owner)
        (self.folder / "data" / "pg_hba.conf").write_text(ACCESS)
        self.start()
        return self

    def __exit__(self, *failure):
        self.stop()
        shutil.rmtree(self.folder)

    def start(self):
        command = [program("postgres"), "-D", "data", "-k", self.folder, *(f"--{s}" for s in self.settings)]
        with open(self.folder / "log", "a") as log:
            self.process = subprocess.Popen(command, stdout=log, stderr=log, **self.as_owner)
        probe = [program("pg_isready"), "--quiet", "--dbname", self.url("postgres")]
        while subprocess.run(probe, check=False).returncode:
            assert self.process.poll() is None, (self.folder / "log").read_text()
            time.sleep(0.02)

    def stop(self):
        """As in a crash: connections are cut, and the next start recovers from the log."""
        self.process.send_signal(signal.SIGQUIT)
        self.process.wait()

    def listen_with_tls(self):
        """Starts again, on a free port of 127.0.0.1 too. Returns its self-signed certificate."""
        request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=127.0.0.1"
        files = "-keyout data/server.key -out data/server.crt"
        openssl = shutil.which("openssl")
        assert openssl, "openssl is missing"
        command = [openssl, *request.split(), *files.split()]
        subprocess.run(command, capture_output=True, check=True, **self.as_owner)
        self.stop()
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.settings += ["listen_addresses=127.0.0.1", f"port={self.port}", "ssl=on"]
        self.start()
        return self.folder / "data" / "server.crt"

    def url(self, database, user="admin"):
        """`user` may be "name:password"."""
        return f"postgresql://{user}@{quote(str(self.folder), safe='')}:{self.port}/{database}"

    def new_database(self):
        """Returns the URL of an empty database."""
        name = f"test{next(self.numbers)}"
        self.sql(self.url("postgres"), f"CREATE DATABASE {name}")
        return self.url(name)

    def psql(self, url):
        return [program("psql"), "-XqAt", "--set=ON_ERROR_STOP=1", "--dbname", url]

    def sql(self, url, statements):
        """Returns the rows, a line each, with | between the columns."""
        done = subprocess.run(self.psql(url), input=statements, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()
