"""The command line: flags, lists of sizes, exit statuses, and where the database is."""

import pytest

TUNE = ("tune", "space.json", "--device", "replay:gpu.json")


@pytest.fixture(autouse=True)
def recording(ktune):
    sizes = {"m": 1, "n": {"default": "2 * m", "max": 5000}}
    ktune.write("space.json", {"ktune": 1, "name": "k", "problem": sizes, "parameters": {"A": [1]}})
    ktune.write("gpu.json", {"cache": {"1": {"A": 1, "time": 1.5}}})


def sizes_swept(ktune, *problems):
    sweeps = ktune.json(*TUNE, *(f"--problem={problem}" for problem in problems))["sweeps"]
    return [(sweep["problem"]["m"], sweep["problem"]["n"]) for sweep in sweeps]


@pytest.mark.parametrize(
    ("problems", "expected"),
    [
        (["m=2**2..2**7:x4"], [(4, 8), (16, 32), (64, 128)]),
        (["m=1..2:+1, n=100..300:+200"], [(1, 100), (1, 300), (2, 100), (2, 300)]),
        (["m=3", "n=max(5, 7),m=2"], [(3, 6), (2, 7)]),
    ],
)
def test_ranges_and_repeated_flags_give_sizes_in_order(ktune, problems, expected):
    assert sizes_swept(ktune, *problems) == expected


@pytest.mark.parametrize(("name", "encoding"), [("@sizes", "utf-8"), ("sizes", "utf-16")])
def test_a_file_gives_a_size_or_a_range_per_line(ktune, name, encoding):
    (ktune.folder / "sizes").write_bytes(
        "# layers\r\nm=5,n=6\r\n\r\nm = 1..2:x2  # small\r\n".encode(encoding)
    )
    assert sizes_swept(ktune, name) == [(5, 6), (1, 2), (2, 4)]


def test_a_fault_in_a_file_of_sizes_names_its_line(ktune):
    ktune.write("sizes", "m=1\nk=2\n")
    assert "line 2" in ktune.run(*TUNE, "--problem", "@sizes", status=2).stderr


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ("--max-eval 3", "--max-evals"),
        ("--max-evals 0", "whole number from 1"),
        ("--max-evals 2.5", "whole number from 1"),
        ("--max-evals", "needs a value"),
        ("--jobs 1000", "from 1 to 64"),
        ("--time 5parsecs", "duration"),
        ("--timeout=-1s", "duration"),
        ("--timeout nan", "duration"),
        ("--retry=yes", "takes no value"),
        ("--seed 1 --seed 2", "given twice"),
        ("--strategy randon", "random"),
        ("--list", "does not take"),
        ("extra", "unexpected argument"),
        ("--device replay:gpu.json", "given twice"),
        ("--device replay:absent.json", "absent.json"),
        ("--where C>1", "--where"),
        ("--problem m=0", "must be from 1"),
        ("--problem n=4096..8192:x2", "to 5000"),
        ("--problem m=1..8", "needs a step"),
        ("--problem m=8..1:x2", "does not rise"),
        ("--problem m=1..8:x1", "does not rise"),
        ("--problem m=1,m=2", "given twice"),
        ("--problem 512", "name=value"),
        ("--problem m=1..10**9:+1", "limit of 100000"),
    ],
)
def test_bad_usage_is_explained_before_anything_is_written(ktune, arguments, reason):
    done = ktune.run(*TUNE, *arguments.split(), status=2)
    assert reason in done.stderr and done.stdout == ""
    assert not ktune.db.exists()


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ("tune", "needs a TEMPLATE"),
        ("tune space.json", "replay:FILE"),
        ("tune dot --device profile:h100", "only a description"),
        ("db import gpu.json", "--template"),
        ("db lsit", "db list"),
    ],
)
def test_a_command_that_cannot_start_says_what_it_needs(ktune, arguments, reason):
    assert reason in ktune.run(*arguments.split(), status=2).stderr


def test_help_lists_a_commands_own_flags(ktune):
    assert "--max-evals" in ktune.run("tune", "--help").stdout
    assert "--max-evals" not in ktune.run("db", "list", "-h").stdout


def test_listing_an_absent_database_creates_nothing(ktune):
    listing = ktune.json("db", "list")
    assert (listing["measurements"], listing["winners"], ktune.db.exists()) == (0, [], False)


def test_the_database_is_the_flags_else_the_variables_else_in_the_data_folder(ktune):
    ktune.run(*TUNE, "--db", "new/folder/given.db")
    assert (ktune.folder / "new/folder/given.db").exists() and not ktune.db.exists()
    ktune.run(*TUNE)
    assert "1.5 ms  A=1" in ktune.run("db", "list").stdout and ktune.db.exists()
    ktune.run(*TUNE, env={"KTUNE_DB": "", "XDG_DATA_HOME": str(ktune.folder / "data")})
    assert (ktune.folder / "data/ktune/ktune.db").exists()


def test_a_file_that_is_no_database_is_left_alone(ktune):
    ktune.db.write_text("notes\n" * 100)
    assert str(ktune.db) in ktune.run(*TUNE, status=1).stderr
    assert ktune.db.read_text() == "notes\n" * 100
