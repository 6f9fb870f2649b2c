"""Writers that sweep and sync at once, while they are killed at random and the server crashes."""

import random
import signal
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import stored_facts

CONFIGURATIONS = 40
MEASUREMENTS = "SELECT id, tag, config FROM measurement NATURAL JOIN study NATURAL JOIN series"


class Writer:
    """Each sweep has a tag of its own, under which no configuration may appear twice. Every fourth has the
    tag `common`, under which the writers' different times compete."""

    def __init__(self, ktune, number, database, remote):
        self.ktune, self.number, self.database, self.remote = ktune, number, database, remote
        self.random = random.Random(number)
        self.committed, self.finished_tags, self.kills = set(), [], 0
        times = {str(v): {"V": v, "time": self.random.uniform(1, 9)} for v in range(CONFIGURATIONS)}
        self.recording = ktune.write(f"card.{number}.json", {"cache": times})
        self.spans = {"tune": 0.05, "db": 0.02}  # seconds within which a kill comes

    def attempt(self, *arguments):
        """Returns whether the command ran to its end. The delay before the kill adapts to the machine's
        speed, so that about half of the commands are killed, each at a random point."""
        seconds = f"{self.random.uniform(0.001, self.spans[arguments[0]] + 0.001):.4f}"
        command = [
            "timeout",
            "--signal=KILL",
            seconds,
            *self.ktune.command(*arguments, "--db", self.database),
        ]
        done = subprocess.run(
            command, env=self.ktune.env, cwd=self.ktune.folder, capture_output=True, text=True
        )
        killed, errors = done.returncode == -signal.SIGKILL, done.stderr
        self.spans[arguments[0]] *= 2 if killed else 0.5
        self.kills += killed
        if killed:
            return False
        server_was_down = arguments[0] == "db" and "postgresql://" in errors
        assert done.returncode == 0 or server_was_down, errors
        assert "damaged" not in errors, errors
        return True

    def step(self, step):
        tag = "common" if step % 4 == 1 else f"{self.number}-{step}"
        sweep = ["tune", "space.json", "--device", f"replay:{self.recording}", "--strategy", "exhaustive"]
        if self.attempt(*sweep, "--tag", tag, "--remote", self.remote):
            self.finished_tags.append(tag)
        if stored_facts.query(self.database, "PRAGMA user_version") != [
            (0,)
        ]:  # else it died before it had tables
            self.committed |= set(stored_facts.query(self.database, f"{MEASUREMENTS} WHERE tag = '{tag}'"))
        self.attempt("db", "sync", self.remote)

    def run(self, steps):
        """Goes on beyond `steps` until it has been killed, and has finished a sweep."""
        step = 0
        while step < steps or not self.kills or not self.finished_tags:
            self.step(step)
            step += 1


def crash_now_and_then(server, done, pause):
    crashes = 0
    while not crashes or not done.is_set():
        done.wait(pause)
        server.stop()
        server.start()
        crashes += 1
    return crashes


def run(ktune, remote, processes, steps, one_database=False, server=None, crash_pause=0.2):
    """Fails unless every node ends with all that was committed, once, and with the same winners."""
    ktune.write(
        "space.json", {"ktune": 1, "name": "stress", "parameters": {"V": list(range(CONFIGURATIONS))}}
    )
    writers = [
        Writer(ktune, i, ktune.folder / f"node{0 if one_database else i}.db", remote)
        for i in range(processes)
    ]
    done = threading.Event()
    with ThreadPoolExecutor(processes + 1) as pool:
        crashes = server and pool.submit(crash_now_and_then, server, done, crash_pause)
        try:
            list(pool.map(lambda writer: writer.run(steps), writers))
        finally:
            done.set()

    databases = [*{writer.database for writer in writers}, ktune.folder / "newcomer.db"]
    for database in databases * 2:
        ktune.run("db", "sync", remote, "--db", database)
    rows = stored_facts.query(databases[-1], MEASUREMENTS)
    assert set().union(*(writer.committed for writer in writers)) <= set(rows)
    own = [(tag, config) for _, tag, config in rows if tag != "common"]
    assert len(own) == len(set(own))
    finished = {tag for writer in writers for tag in writer.finished_tags} - {"common"}
    assert {(tag, f"V={v}") for tag in finished for v in range(CONFIGURATIONS)} <= set(own)
    facts, winners = stored_facts.contents(databases[-1]), stored_facts.winners(ktune, databases[-1])
    for database in databases[:-1]:
        assert stored_facts.query(database, "PRAGMA integrity_check") == [("ok",)]
        assert stored_facts.contents(database) == facts
        assert stored_facts.winners(ktune, database) == winners
    kills = sum(writer.kills for writer in writers)
    return {"measurements": len(rows), "kills": kills, "crashes": crashes.result() if server else 0}
