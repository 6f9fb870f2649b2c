"""What was built against release 0.1.0, written for it or stored by it goes on working.

tests/released/ has the files, which must never be generated again. These tests use only the command, the
public header and libktune.so, so they also pass on a build of that release (commit 82bb847).
"""

import csv
import json
import re
import shlex
import shutil
import sqlite3
import subprocess
from contextlib import closing

import pytest
from conftest import BUILD, ROOT

RELEASED = ROOT / "tests/released"
HEADER = re.sub(r"/\*.*?\*/", "", (RELEASED / "ktune.h").read_text(), flags=re.DOTALL)
SYMBOLS = set((RELEASED / "symbols.txt").read_text().split())
STORED_CPU = "profile:stored/devices.json#1"
SNAPSHOT_ID = "51d47d89600189a86a4bd255a76924bb"


@pytest.fixture
def user(ktune):
    """The command, in a copy of the release's files."""
    shutil.copytree(RELEASED, ktune.folder, dirs_exist_ok=True)
    return ktune


@pytest.fixture
def server(user, postgres):
    """The release's tables, as the remote."""
    url = postgres.new_database()
    postgres.sql(url, (RELEASED / "stored/server.sql").read_text())
    user.env["KTUNE_REMOTE"] = url
    return url


def recorded(name):
    return json.loads((RELEASED / "answers" / f"{name}.json").read_text())


def ask(user, command, **options):
    return user.json(*shlex.split(command), **options)


def assert_includes(actual, expected, place):
    """They are equal, except that an object may have gained fields."""
    if isinstance(expected, dict) and isinstance(actual, dict):
        for key in expected:
            assert key in actual, f"{place} lacks {key}"
            assert_includes(actual[key], expected[key], f"{place}: {key}")
    elif isinstance(expected, list) and isinstance(actual, list):
        assert len(actual) == len(expected), place
        for index, pair in enumerate(zip(actual, expected, strict=True)):
            assert_includes(*pair, f"{place}[{index}]")
    else:
        assert actual == expected, place


# ---- Programs ----


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=300, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def symbols(path, which):
    return {line.split()[-1] for line in run("nm", "--dynamic", which, path).splitlines()}


def sanitizer_flags():
    options = json.loads((BUILD / "meson-info/intro-buildoptions.json").read_text())
    chosen = next(option["value"] for option in options if option["name"] == "b_sanitize")
    return [] if chosen == "none" else [f"-fsanitize={chosen}"]


def test_the_library_keeps_its_name_and_its_symbols():
    assert "[libktune.so.0]" in run("readelf", "--dynamic", BUILD / "libktune.so")
    assert not SYMBOLS - symbols(BUILD / "libktune.so", "--defined-only")


def test_a_program_of_the_release_runs_and_calls_every_function(user):
    program = user.folder / "program"
    libraries = [f"-L{BUILD}", f"-Wl,-rpath,{BUILD}", "-lktune", "-lOpenCL"]
    run("cc", "-std=c99", RELEASED / "program.c", "-o", program, *libraries, *sanitizer_flags())
    assert not SYMBOLS - symbols(program, "--undefined-only")
    printed = run(program, cwd=user.folder, env=user.env).splitlines()
    assert printed == [*recorded("status_names"), SNAPSHOT_ID]


def layout_expressions():
    """Every number that the release's header fixes, but for the members that it reserved."""
    yield from re.findall(r"#define (KTUNE_\w+) \d", HEADER)
    yield from re.findall(r"(KTUNE_\w+) = \d", HEADER)
    yield from (f"sizeof({name})" for name in re.findall(r"typedef enum (\w+)", HEADER))
    for name, body in re.findall(r"typedef struct (\w+) \{(.*?)\}", HEADER, flags=re.DOTALL):
        yield from (f"sizeof({name})", f"_Alignof({name})")
        for member in re.findall(r"(\w+)(?:\[\w+\])?[,;]", body):
            if not member.startswith("reserved"):
                yield from (f"offsetof({name}, {member})", f"sizeof((({name} *)0)->{member})")


def layout(folder, include):
    """The release's prototypes are repeated after the header, where one that differs does not compile."""
    prototypes = re.findall(r"^KTUNE_API (.*?;)", HEADER, flags=re.DOTALL | re.MULTILINE)
    assert len(prototypes) == len(SYMBOLS)
    prints = [f'printf("{each} = %ld\\n", (long){each});' for each in layout_expressions()]
    lines = ["#include <ktune.h>", "#include <stdio.h>", *prototypes, "int main(void) {", *prints, "}"]
    run("cc", "-std=c11", f"-I{include}", "-x", "c", "-", "-o", folder / "layout", input="\n".join(lines))
    return run(folder / "layout").splitlines()


def test_the_header_keeps_its_prototypes_struct_layouts_and_constants(tmp_path):
    then = layout(tmp_path, RELEASED)
    assert {"KTUNE_NOT_TUNED = 16", "offsetof(ktune_stage, index) = 28"} < set(then)
    assert layout(tmp_path, ROOT / "include") == then


# ---- Templates ----


def stored_hashes(user):
    """The version, rule and data hashes in the database, by tag."""
    rows = csv.DictReader(user.run("db", "export", "--format", "csv").stdout.splitlines(keepends=True))
    return {row["tag"]: [row["version"], row["rule"], row["data"]] for row in rows}


def hashes(user, template, devices):
    """An import stores a result under the keys that a sweep would use, and needs no device."""
    config = ask(user, f"space {template} --device profile:h100 --sample 1")
    user.write("one.json", {"device_name": "GPU", "cache": {"only": {**config, "time": 1.0}}})
    for device in devices:
        user.run("db", "import", "one.json", "--template", template, "--device", device, "--tag", device)
    return stored_hashes(user)


@pytest.mark.parametrize("template", recorded("hashes"))
def test_a_template_keeps_its_hashes(user, template):
    by_device = recorded("hashes")[template]
    assert hashes(user, template, by_device) == by_device


@pytest.fixture
def old_scan_winner(user):
    """Copies the built-ins to edited/, and gives scan a new version there."""
    shutil.copy(RELEASED / "stored/ktune.db", user.db)
    shutil.copytree(ROOT / "kernels/library", user.folder / "edited")
    template = (user.folder / "edited/scan.json").read_text()
    # The stored results are of a CPU with AVX-512. With this, they are valid on any CPU.
    user.write("edited/scan.json", template.replace("device.vector_width", "16"))
    with (user.folder / "edited/scan_step.gpu").open("a") as source:
        source.write("#define EDITED 1\n")
    return recorded("lookups")[f"best scan --problem n=100000 --device {STORED_CPU}"]["config"]


def test_old_results_answer_lookups_after_a_built_in_changes(user, old_scan_winner):
    answer = ask(user, f"best edited/scan.json --problem n=100000 --device {STORED_CPU}")
    assert (answer["origin"], answer["config"]) == ("stale", old_scan_winner)


def test_old_results_are_priors_after_a_built_in_changes(user, old_scan_winner):
    """Of 112 configurations, the old winner is among the first that a sweep tries."""
    sweep = ask(user, "tune edited/scan.json --problem n=100000 --device opencl:0 --max-evals 3 --jobs 1")
    assert sweep["reused"] == 0
    assert old_scan_winner in [trial["config"] for trial in sweep["trials"]]


def test_a_winner_that_scan_now_excludes_stays_readable_and_is_not_an_invalid_answer(user):
    """The release allowed 16 lanes for an inclusive scan with a custom operator, on which LLVM can hang."""
    user.run("db", "sync", "stored/wide_scan/", "--pull-only")
    assert [winner["config"]["VECTOR"] for winner in winners(user)] == [16]
    question = f"scan --set type=uint32 --set 'operator=a ^ b' --problem n=100000 --device {STORED_CPU}"
    valid = user.run(*shlex.split(f"space {question} --list --json")).stdout.splitlines()
    assert ask(user, f"best {question}")["config"] in map(json.loads, valid)


# ---- Stored files ----


def facts(user):
    lines = user.run("db", "list", "--facts", "--json").stdout.splitlines()
    return sorted(map(json.loads, lines), key=lambda fact: fact["id"])


def winners(user):
    order = ("kernel", "settings", "tag", "timing", "problem")
    return sorted(ask(user, "db list")["winners"], key=lambda winner: [str(winner[key]) for key in order])


def snapshot_id(user):
    return ask(user, "db export --format snapshot -o exported.db")["snapshot"]


def assert_same_answers(user):
    assert ask(user, "db check")["ok"]
    assert_includes(winners(user), recorded("winners"), "winners")
    for command, answer in recorded("lookups").items():
        assert_includes(ask(user, command), answer, command)


def assert_whole(user):
    assert_includes(facts(user), recorded("facts"), "facts")
    assert_same_answers(user)
    assert snapshot_id(user) == SNAPSHOT_ID


def test_the_database_opens_whole_and_takes_new_results(user):
    shutil.copy(RELEASED / "stored/ktune.db", user.db)
    assert_whole(user)
    again = "db import stored/recording.json --template templates/no_stages.json"
    assert ask(user, again)["added"] == 0
    assert ask(user, f"{again} --tag new")["added"] == 4
    assert ask(user, "db check")["ok"]


def test_the_snapshot_keeps_its_answers_and_its_id(user):
    shutil.copy(RELEASED / "stored/snapshot.db", user.db)
    assert_same_answers(user)
    assert ask(user, "db check")["snapshot"] == SNAPSHOT_ID


def assert_remote_is_whole(user, remote):
    """A new database gets all of it, and the release's own has nothing to exchange with it."""
    for database, pulls in ((user.db, True), ("stored/ktune.db", False)):
        moved = user.json("db", "sync", remote, "--db", database)
        assert (moved["pulled"] > 0) == pulls
        assert [moved[key] for key in ("pushed", "skipped_files", "skipped_facts", "later_facts")] == [0] * 4
    assert_whole(user)


def test_the_fact_files_open_whole(user):
    assert_remote_is_whole(user, "stored/facts/")


def test_the_facts_on_the_server_open_whole(user, server):
    assert_remote_is_whole(user, server)


def test_the_queue_keeps_its_jobs_and_recognises_duplicates(user, server):
    assert_includes(ask(user, "queue list"), recorded("jobs"), "queue list")
    assert ask(user, "queue add templates/twice.json --on h100")["added"] == 0


def test_a_queue_node_runs_the_waiting_jobs_from_the_files_that_they_carry(user, server):
    shutil.rmtree(user.folder / "templates")
    shift, dot = ask(user, "work --device opencl:0 --jobs 1")["jobs"]
    assert [(job["id"], job["outcome"]) for job in (shift, dot)] == [(4, "done"), (5, "done")]
    assert (shift["sweep"]["settings"], shift["sweep"]["problem"]) == ({"OFFSET": 2}, {"n": 13})
    trials = [
        (trial["config"]["BLOCK"], trial["config"]["FAULTY"], trial["status"])
        for trial in shift["sweep"]["trials"]
    ]
    assert sorted(trials) == [(8, 0, "ok"), (8, 1, "wrong")]
    assert (dot["sweep"]["kernel"], dot["sweep"]["evaluations"]) == ("dot", 1)

    user.db.unlink()
    user.run("db", "sync")
    assert [winner["timing"] for winner in winners(user) if winner["tag"] == "queued"] == ["cold"]
    assert stored_hashes(user)["queued"] == recorded("job_hashes")


def test_the_miss_log_can_be_queued(user, server):
    (job,) = ask(user, "queue add --misses stored/misses.log")["jobs"]
    expected = {"kernel": "dot", "settings": {"type": "double"}, "problem": {"n": 777}, "tag": "missed"}
    expected |= {"where": "BLOCK == 64", "on": {"model": "Simulated GPU"}}
    assert_includes(job, expected, "the job")


@pytest.mark.parametrize("form", ["database", "facts", "snapshot"])
def test_the_corner_cases_of_format_1_keep_their_meaning(user, form):
    if form == "database":
        with closing(sqlite3.connect(user.db)) as db:
            db.executescript((RELEASED / "format-1/database.sql").read_text())
    elif form == "facts":
        assert ask(user, "db sync format-1 --pull-only")["pulled"] == 14
    else:
        shutil.copy(RELEASED / "format-1/snapshot.db", user.db)
    found = [(w["problem"], w["config"], w["time_ms"], w["partial"]) for w in winners(user)]
    assert found == [({"n": 1}, {"V": 2}, 1.0, False), ({"n": 2}, {"V": 3}, 1.5, True)]
    checked = ask(user, "db check")
    assert checked["ok"]
    assert (checked["snapshot"] or snapshot_id(user)) == "6268063bba8b474cbe6fdc1378614170"
    if form != "snapshot":
        assert ask(user, "db sync copy.db")["pushed"] == 14


# ---- The command ----


def flags(user, command):
    return re.findall(r"^  (--[a-z-]+)", user.run(*command.split(), "--help").stdout, flags=re.MULTILINE)


def test_every_command_keeps_its_flags(ktune):
    for command, expected in recorded("flags").items():
        assert not set(expected) - set(flags(ktune, command)), command


def fields(answer, prefix=""):
    """The names at every depth, as in `stages.grid`."""
    if isinstance(answer, list):
        return {name for item in answer for name in fields(item, prefix)}
    if not isinstance(answer, dict):
        return set()
    return {name for key, item in answer.items() for name in {prefix + key} | fields(item, f"{prefix}{key}.")}


def test_every_command_keeps_its_json_fields(user, server):
    """They run in order, on one database."""
    for command, expected in recorded("fields").items():
        assert not set(expected) - fields(ask(user, command, status=None)), command
