"""Reads the pages of the manual: their files, and their transcripts of commands."""

import re

from conftest import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]

# A fenced block after "`NAME`:" is a file. An indented "$ " starts a command, and its output follows.
STEP = re.compile(
    r"`(?P<name>[\w.]+)`:\n\n```\w+\n(?P<content>(?s:.*?))^```"
    r"|^    \$ (?P<command>.*)\n(?P<output>(?:    (?!\$ ).*\n)*)",
    re.MULTILINE,
)


def page(name):
    return (ROOT / "docs" / name).read_text()


def steps(name):
    return list(STEP.finditer(page(name)))


def assert_shown(step, printed, varying=None):
    """`printed` is what the page shows, where "..." stands for any lines and `varying` matches any words."""
    pattern = ""
    for line in [line[4:] for line in step["output"].splitlines()] or ["..."]:
        parts = re.split(varying, line) if varying else [line]
        pattern += r"(?:.*\n)*" if line == "..." else ".+".join(map(re.escape, parts)) + r"\n"
    assert re.fullmatch(pattern, printed), f"{step[0]}is now\n{printed}"
