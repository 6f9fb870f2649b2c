"""What a person sees: the progress bar, colour, help, suggestions, the man page and completion."""

import contextlib
import fcntl
import os
import re
import shlex
import struct
import subprocess
import termios

import pytest
import simulation
from conftest import BUILD
from simulation import ZEROS, variants

BAR = re.compile(r"([^\r\n]*)\r\r\033\[J")  # drawn, and then erased
TUNE = ("tune", "t.json", "--strategy", "exhaustive", "--jobs", "1")


@pytest.fixture
def gpu(ktune):
    ktune.env.update(simulation.environment(BUILD))
    simulation.write_sources(ktune.folder)
    ktune.write("t.json", variants(3, modes=[0, ZEROS, 0]))
    return ktune


def resize(screen, columns):
    fcntl.ioctl(screen, termios.TIOCSWINSZ, struct.pack("HHHH", 24, columns, 0, 0))


def on_terminal(ktune, *arguments, columns=80, watch=lambda screen, shown, process: None, **variables):
    """All that the command writes to a terminal."""
    screen, terminal = os.openpty()
    resize(screen, columns)
    env = ktune.env | {"TERM": "xterm", "NO_COLOR": ""} | variables
    shown = b""
    with subprocess.Popen(
        ktune.command(*arguments), env=env, cwd=ktune.folder, stdout=terminal, stderr=terminal
    ) as process:
        os.close(terminal)
        with contextlib.suppress(OSError), open(screen, "rb", buffering=0) as reader:
            while chunk := reader.read(4096):
                shown += chunk
                watch(screen, shown, process)
    return shown.decode().replace("\r\n", "\n")


def test_the_bar_has_the_best_and_the_time_left_and_leaves_no_trace(gpu):
    shown = on_terminal(gpu, *TUNE)
    assert any(
        re.fullmatch(r"\[[#-]{24}\] 1/3  best \S+ ms  up to \d+ s left  at n=64", bar)
        for bar in BAR.findall(shown)
    )
    compiler, *lines = BAR.sub("", shown).splitlines()
    assert compiler == "ktune: compiled with nvrtc 13.0"
    assert lines[:2] == ["twice on Fake GPU at n=64", "  winner: V=0"]
    assert len(lines) == 6 and lines[-1].startswith("  1 x wrong: V=1")
    assert not re.search(r"[\r\033]|/3", "".join(lines))


def test_several_devices_share_one_bar(ktune):
    timed = {"invalidity": "correct", "measurements": [{"name": "time", "value": 1.0, "unit": "ms"}]}
    for name in "ab":
        ktune.write(name, {"results": [{"configuration": {"A": a}, **timed} for a in range(3000)]})
    ktune.write("t.json", {"ktune": 1, "name": "k", "parameters": {"A": "range(3000)"}})
    shown = on_terminal(ktune, *TUNE, "--device", "replay:a", "--device", "replay:b")
    bars = BAR.findall(shown)
    assert bars and all(re.search(r"/3,000|/6,000.*  on 2 devices", bar) for bar in bars)
    assert len(BAR.sub("", shown).splitlines()) == 8


def test_a_warning_gets_a_line_of_its_own_and_the_bar_returns(gpu):
    gpu.write("t.json", variants(3) | {"verify": {}})
    shown = on_terminal(gpu, *TUNE, NO_COLOR="1")
    warnings = re.findall(r"^ktune: warning: .*\n", BAR.sub("", shown), re.MULTILINE)
    assert warnings and shown.count("warning:") == len(warnings)
    assert "/3" in shown.split(warnings[-1])[1]


def test_the_bar_follows_the_width_of_the_window(gpu):
    gpu.write("t.json", variants(9000, microseconds=200))
    stopped = []

    def narrow(screen, shown, process):
        if re.search(rb"left\r", shown):
            resize(screen, 20)
        if re.search(rb"\[J\d[^\r]{18}\r", shown) and not stopped:
            stopped.append(process.terminate())

    shown = BAR.findall(on_terminal(gpu, *TUNE, columns=60, watch=narrow))
    assert max(map(len, shown)) == 59 and any(bar.startswith("[") and bar.endswith("left") for bar in shown)
    assert len(shown[-1]) == 19 and "/9,000  best" in shown[-1]


def test_without_a_capable_terminal_there_are_only_plain_lines(gpu):
    gpu.write("t.json", variants(3) | {"verify": {}})
    piped = gpu.run(*TUNE, env={"TERM": "xterm"})
    for shown in (piped.stdout + piped.stderr, on_terminal(gpu, *TUNE, "--tag", "x", TERM="dumb")):
        assert "warning" in shown and "winner" in shown and not re.search("[\r\033]", shown)


def test_an_error_is_coloured_unless_that_is_turned_off(ktune):
    plain = "ktune: unknown command 'tnue'; did you mean 'tune'?\n"
    assert on_terminal(ktune, "tnue") == plain.replace("ktune:", "\033[1;31mktune:\033[0m")
    assert on_terminal(ktune, "tnue", NO_COLOR="1") == on_terminal(ktune, "tnue", TERM="dumb") == plain


def test_control_characters_in_a_users_text_are_shown_and_not_obeyed(ktune):
    name, spelled = "k\033[2J\x9b\r\x07ü", r"k\u001b[2J\u009b\u000d\u0007ü"
    ktune.write("t.json", {"ktune": 1, "name": name, "parameters": {"A": [1]}})
    assert on_terminal(ktune, "space", "t.json").startswith(spelled + ": 1 of 1")
    assert ktune.run("space", f"{name}.json", status=2).stderr.startswith(f"ktune: cannot read {spelled}")
    assert ktune.json("space", "t.json")["kernel"] == name


def commands(ktune):
    return re.findall(r"^  (\w+(?: \w+)?)  ", ktune.run("--help").stdout, re.MULTILINE)


def flags(help_text):
    return re.findall(r"^  (--\S+)", help_text, re.MULTILINE)


def complete(ktune, *lines):
    """What bash offers at the end of each line."""
    script = 'source "$0"; for COMP_LINE; do COMP_POINT=${#COMP_LINE}; _ktune; '
    script += '(IFS="|"; echo "${COMPREPLY[*]}"); done'
    command = ["bash", "-c", script, BUILD / "ktune.bash", *(f"ktune {line}" for line in lines)]
    done = subprocess.run(command, cwd=ktune.folder, capture_output=True, text=True, check=True)
    assert not done.stderr
    return [set(line.split("|")) - {""} for line in done.stdout.splitlines()]


def test_every_command_has_help_a_sound_example_a_section_in_the_man_page_and_completion(ktune):
    command = ["groff", "-man", "-ww", "-Tascii", "-P-cbou", "-rLL=500n", BUILD / "ktune.1"]
    page = subprocess.run(command, capture_output=True, text=True, check=True)
    assert not page.stderr
    names = commands(ktune)
    assert {"tune", "db list"} <= set(names)
    for name, offered in zip(names, complete(ktune, *(f"{name} --" for name in names)), strict=True):
        *lines, example = ktune.run(*name.split(), "--help").stdout.splitlines()
        own = flags("\n".join(lines))
        assert max(map(len, lines)) < 80 and offered == set(own)
        assert example.startswith(f"example: ktune {name}")
        # With --help, the example's flags are checked and nothing is run.
        ktune.run(*shlex.split(example.split(">")[0])[2:], "--help")
        assert example.replace("example", "Example", 1) in page.stdout
        assert all(re.search(rf"^ +{flag}\b", page.stdout, re.MULTILINE) for flag in own)


def test_completion_offers_commands_templates_devices_choices_and_files(ktune):
    for name in ("gemv.json", "my runs.json"):
        ktune.write(name, "")
    expected = {
        "tu": {"tune"},
        "help cal": {"calibrate"},
        "db li": {"list"},
        "tune gem": {"gemm", "gemv", "gemv.json"},
        "tune dot --max-e": {"--max-evals"},
        "tune dot --max-evals ": set(),
        "tune dot --engine ": {"auto", "native", "z3"},
        "tune dot --strategy=ex": {"exhaustive"},
        "plan dot --device profile:h10": {"h100"},
        "tune dot --device=replay:my": {"my runs.json"},
        "db import my\\ r": {"my runs.json"},
        "db export --format hea": {"header"},
        "db export -o gemv": {"gemv.json"},
        "devices ": set(),
    }
    assert dict(zip(expected, complete(ktune, *expected), strict=True)) == expected


@pytest.mark.parametrize(
    ("arguments", "meant"),
    [
        ("import", "db import"),
        ("bd list", "db list"),
        ("--versoin", "--version"),
        ("version", "--version"),
        ("space gem", "gemm"),
        ("space t.json -where", "--where"),
        ("space t.json --device cdua:0", "cuda"),
        ("space t.json --device H100", "profile:h100"),
        ("space t.json --device profile:h10", "h100"),
        ("space t.json --set TYP=float", "TYPE"),
        ("space t.json --set TYPE=dubble", "double"),
        ("space t.json --problem row=1", "rows"),
        ("explain t.json --value FORM=aos --value BLOK=1", "BLOCK"),
        ("explain t.json --value FORM=sao", "soa"),
    ],
)
def test_a_slip_gets_a_suggestion(ktune, arguments, meant):
    names = {"problem": {"rows": 1}, "settings": {"TYPE": ["float", "double"]}}
    ktune.write(
        "t.json", {"ktune": 1, "name": "k", "parameters": {"BLOCK": [1], "FORM": ["soa", "aos"]}} | names
    )
    assert f"did you mean '{meant}'?" in ktune.run(*arguments.split(), status=2).stderr


def test_a_group_alone_lists_its_own_commands(ktune):
    listing = ktune.run("db", status=2).stderr
    assert "db import" in listing and "calibrate" not in listing
    assert ktune.run("help", "db").stdout == ktune.run("db", "-h").stdout == listing


def test_the_version_is_the_builds(ktune):
    version = re.search(r"PACKAGE_VERSION \"?([\d.]+)", (BUILD / "ktune-config-version.cmake").read_text())[1]
    assert ktune.run("--version").stdout == ktune.run("-V").stdout == f"ktune {version}\n"


def test_a_flag_is_not_taken_for_the_value_of_another(ktune):
    assert ktune.run("tune", "--misses", "-h").stdout.startswith("usage:")
    assert "unknown flag '-x'" in ktune.run("tune", "--misses", "-x", status=2).stderr
    assert "--db needs a value" in ktune.run("db", "export", "--db", "-o", "x", status=2).stderr


def test_a_device_number_past_the_last_is_bad_usage(gpu):
    for command in (["space", "t.json"], ["calibrate"]):
        assert "cuda:55" in gpu.run(*command, "--device", "cuda:55", status=2).stderr
