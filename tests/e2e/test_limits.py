"""Past a limit of docs/limits.md, ktune refuses, with little work and little memory."""

import gzip
import os
import resource
import subprocess
import threading

import pytest

# Wide enough for the sanitizers on a slow machine. Unchecked, these inputs take minutes or gigabytes.
CPU_SECONDS = 15
MEGABYTES = 600
LONG = "'" + "a" * 4000 + "'"


def refusal(ktune, *arguments):
    def limit():
        resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))

    command = ktune.command(*arguments)
    with subprocess.Popen(
        command, env=ktune.env, cwd=ktune.folder, stderr=subprocess.PIPE, preexec_fn=limit
    ) as process:
        watchdog = threading.Timer(120, process.kill)
        watchdog.start()
        message = process.stderr.read().decode(errors="replace")
        _, status, usage = os.wait4(process.pid, 0)
        watchdog.cancel()
    assert os.waitstatus_to_exitcode(status) == 2, message
    # A child's peak starts from its parent's size.
    assert usage.ru_maxrss < resource.getrusage(resource.RUSAGE_SELF).ru_maxrss + MEGABYTES * 1024
    return message


def write_template(ktune, **keys):
    ktune.write("t.json", {"ktune": 1, "name": "k", "problem": {"m": 1}, "parameters": {"A": [1, 2]}, **keys})


VALUES = {
    "a huge range": ("range(10**12)", "1,048,576 items"),
    "a huge repetition": ("[1] * 10**12", "1,048,576 items"),
    "a tower of powers": ("[9**9**9]", "64-bit"),
    "100,000 brackets": ("[" * 100_000, "65536 bytes"),
    "30,000 closed brackets": ("[" * 30_000 + "]" * 30_000, "64 levels"),
    "60,000 signs": ("-" * 60_000 + "1", "64 levels"),
    "nested loops": ("[1 for a in range(10**6) for b in range(10**6) if 0]", "4,000,000 steps"),
    "nine loops": ("[1 " + "for a in [1] " * 9 + "]", "8 nested"),
    "a long literal": ("['" + "a" * 5000 + "']", "4096 bytes"),
    "a long value": (["a" * 5000], "4096 bytes"),
    "a joined string": (f"[{LONG} + {LONG}]", "4,096 bytes"),
    "many long strings": (f"[{LONG} for i in range(10**6)]", "too much work"),
    "searches in long strings": (f"[i for i in range(10**9) if 'ab' in {LONG}]", "too much work"),
    "comparisons of long lists": (
        "[1 for x in [list(range(10**5))] for i in range(10**6) if x != range(10**5)]",
        "too much work",
    ),
    "lists of lists": (
        "[x == x for x in " + "[[0] + [x] * 999 for x in " * 3 + "[[0] * 999]]]]]",
        "too much work",
    ),
    "remainders of huge reals": ("[sum(1e300 % 1e-300 for i in range(10**9))]", "too much work"),
}


@pytest.mark.parametrize("name", VALUES)
def test_a_list_of_values_past_a_limit_is_refused_with_its_place(ktune, name):
    values, reason = VALUES[name]
    write_template(ktune, parameters={"A": values})
    message = refusal(ktune, "space", "t.json")
    assert reason in message and "t.json:" in message and "parameters.A" in message


@pytest.mark.parametrize("command", ["space", "check"])
@pytest.mark.parametrize("item", ["x", "x * m", "x * A", "x * A * B"])
def test_many_constraints_past_the_limit_of_steps_cost_no_more_than_one(ktune, command, item):
    costly = {f"c{i}": f"sum({item} for x in range(10**7 + {i})) > A" for i in range(1023)}
    write_template(ktune, parameters={"A": [1, 2], "B": [1, 2]}, constraints={"guard": "A > B"} | costly)
    assert "constraints.c0: too much work" in refusal(ktune, command, "t.json")


def doubling(count):
    return {"d0": "A + A"} | {f"d{i}": f"d{i - 1} + d{i - 1}" for i in range(1, count)}


TEMPLATES = {
    "doubling derived values": ({"derived": doubling(100)}, "derived.d15"),
    "many uses of a large one": (
        {"derived": doubling(15), "constraints": {f"c{i}": f"d14 > {i}" for i in range(1000)}},
        "2,000,000 operations",
    ),
    "many long expressions": (
        {"constraints": {f"c{i}": "A in [" + "1," * 30_000 + "]" for i in range(20)}},
        "512 KiB",
    ),
    "an endless sum for each value": (
        {"parameters": {"A": "range(1000)"}, "constraints": {"c": "sum(range(10**12 + A)) > 0"}},
        "constraints.c: too much work",
    ),
    "many long lists": ({"parameters": {f"A{i}": "range(600000)" for i in range(48)}}, "1,048,576 values"),
    "a long name": ({"parameters": {"A" * 300: [1]}}, "255 bytes"),
    "a long description": ({"description": "x" * 70_000}, "65536 bytes"),
}


@pytest.mark.parametrize("name", TEMPLATES)
def test_a_template_past_a_limit_is_refused(ktune, name):
    keys, reason = TEMPLATES[name]
    write_template(ktune, **keys)
    assert reason in refusal(ktune, "space", "t.json")


def test_a_list_at_the_limit_is_taken(ktune):
    write_template(ktune, parameters={"A": "[2 * i for i in range(2**20)]"})
    assert ktune.json("space", "t.json")["valid"] == 2**20


@pytest.mark.parametrize(
    ("piece", "count", "reason"), [("[", 100_000, "64 levels"), ("1,", 2_000_000, "limit of 1,000,000")]
)
def test_json_too_deep_or_too_wide_is_refused(ktune, piece, count, reason):
    ktune.write("t.json", "[" + piece * count + "1]")
    assert reason in refusal(ktune, "space", "t.json")


@pytest.mark.parametrize(
    ("start", "piece"),
    [(b"{", b'"": 1,'), (b'{"results": [', b" "), (b'{"cache": {', b'"": {"A": 1, "time": 1},')],
)
def test_a_gzip_bomb_is_refused_and_stores_nothing(ktune, start, piece):
    write_template(ktune)
    (ktune.folder / "bomb.gz").write_bytes(gzip.compress(start) + gzip.compress(piece * 2**17) * 3000)
    assert "300-fold" in refusal(ktune, "db", "import", "bomb.gz", "--template", "t.json")
    assert ktune.json("db", "list")["measurements"] == 0


INCLUDES = {
    "doubling": {f"{i}.h": f'#include "{i + 1}.h"\n' * 2 for i in range(40)},
    "deep": {f"{i}.h": f'#include "{i + 1}.h"\n' for i in range(70)},
    "absent": {"0.h": '#include "absent.h"\n' * 100_000},
    "itself under many paths": {
        "0.h": "".join(f'#include "{"./" * i}0.h"\n' for i in range(999)) + " " * 4_000_000
    },
}


@pytest.mark.parametrize("name", INCLUDES)
def test_an_include_bomb_is_refused(ktune, name):
    for path, content in {**INCLUDES[name], "k.cl": '#include "0.h"\n'}.items():
        ktune.write(path, content)
    write_template(ktune, stages=[{"source": "k.cl", "entry": "k", "block": 1, "grid": 1}])
    assert "includes exceed" in refusal(ktune, "space", "t.json", "--device", "profile:mi250x")


READERS = [
    "space {}",
    "space t.json --problem @{}",
    "space t.json --device profile:{}",
    "space t.json --device replay:{}",
    "db import {} --template t.json",
    "tune --misses {}",
]


@pytest.mark.parametrize("command", READERS)
def test_a_device_and_a_huge_file_are_refused_unread(ktune, command):
    write_template(ktune)
    with open(ktune.folder / "huge.json", "wb") as huge:
        huge.truncate(2**32)
    assert "/dev/zero is " in refusal(ktune, *command.format("/dev/zero").split())
    assert "huge.json" in refusal(ktune, *command.format("huge.json").split())


@pytest.mark.parametrize("command", [READERS[0], READERS[3]])
def test_a_pipe_without_a_writer_is_not_waited_for(ktune, command):
    write_template(ktune)
    os.mkfifo(ktune.folder / "pipe.json")
    assert "pipe.json is " in refusal(ktune, *command.format("pipe.json").split())


def test_a_pipe_with_a_slow_writer_is_read(ktune):
    write_template(ktune)
    script = '"$0" space <(sleep 0.7; cat t.json)'
    command = ["bash", "-c", script, *ktune.command()]
    assert b"2 of 2" in subprocess.check_output(command, env=ktune.env, cwd=ktune.folder)


def test_a_huge_range_of_sizes_is_refused(ktune):
    write_template(ktune)
    assert "limit of 100000" in refusal(ktune, "tune", "t.json", "--problem", "m=1..2**31-1:+1")
