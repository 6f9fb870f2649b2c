"""Nodes, and the three kinds of remote with what an administrator may do to them."""

import shutil
import subprocess
from pathlib import Path

import stored_facts
from postgres import program

KINDS = ("file", "directory", "postgres")


class PathRemote:
    def __init__(self, kind, path):
        self.kind, self.address, self.backup = kind, str(path), f"{path}.backup"
        self.copy = shutil.copy if kind == "file" else shutil.copytree

    def back_up(self):
        self.copy(self.address, self.backup)

    def delete(self):
        (Path.unlink if self.kind == "file" else shutil.rmtree)(Path(self.address))

    def restore(self):
        self.delete()
        self.copy(self.backup, self.address)


class ServerRemote:
    kind = "postgres"

    def __init__(self, server):
        self.server, self.address, self.dump = server, server.new_database(), None

    def sql(self, statements):
        return self.server.sql(self.address, statements)

    def back_up(self):
        self.dump = subprocess.check_output([program("pg_dump"), self.address], text=True)

    def move_to(self, folder):
        shutil.chown(folder, self.server.folder.stat().st_uid)
        self.sql(f"CREATE TABLESPACE moved LOCATION '{folder}'; ALTER TABLE ktune_fact SET TABLESPACE moved")

    def delete(self):
        self.sql("DROP TABLE ktune_fact, ktune_format")

    def restore(self):
        self.delete()
        self.sql(self.dump)


def make_remote(request, kind, path):
    if kind == "postgres":
        return ServerRemote(request.getfixturevalue("postgres"))
    return PathRemote(kind, f"{path}.db" if kind == "file" else path)


class Node:
    def __init__(self, ktune, name, facts=()):
        self.ktune, self.db, self.seed = ktune, ktune.folder / f"{name}.db", ktune.folder / f"{name}-seed.db"
        if facts:
            self.add(facts)

    def add(self, facts):
        """Through a file that it pulls from, so that they are ranked and tombstones take effect."""
        if not self.seed.exists():
            self.ktune.run("db", "sync", self.seed, "--db", "blank.db")
        stored_facts.insert(self.seed, facts)
        self.ktune.run("db", "sync", self.seed, "--db", self.db, "--pull-only")

    def sync(self, remote, *flags):
        """Returns the numbers of facts pulled and pushed."""
        result = self.ktune.json("db", "sync", remote.address, "--db", self.db, *flags)
        return result["pulled"], result["pushed"]


def replay_sweep(ktune):
    """Writes a template and a recording of three configurations, and returns the command that tunes it."""
    ktune.write("space.json", {"ktune": 1, "name": "recorded", "parameters": {"V": [1, 2, 3]}})
    ktune.write("card.json", {"cache": {str(v): {"V": v, "time": 4.0 - v} for v in (1, 2, 3)}})
    return ["tune", "space.json", "--device", "replay:card.json"]
