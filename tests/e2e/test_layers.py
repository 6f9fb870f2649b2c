"""Includes point one way: down the folders of docs/architecture.md, and never in a circle."""

import re
from collections import defaultdict
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]

# From the lowest tier to the highest. Folders of one tier do not include each other.
TIERS = {
    "": [["base"], ["device", "solver"], ["kernels", "db"], ["planner"], ["tuner"], ["cli", "python"]],
    "db": [["store"], ["ranking"], ["snapshot"], ["postgres", "upkeep"], ["sync"]],
    "planner": [["instance"], ["model"], ["analysis", "lookup"], ["api"]],
    "tuner": [
        ["measure"],
        ["search"],
        ["sweep"],
        ["api"],
        ["client"],
        ["calibrate", "check", "init", "interop", "plan", "precompile", "queue"],
        ["report"],
    ],
}
# They tune through ktune_tune.h, as any program does.
CLIENTS = ("cli/", "tuner/queue/")
BEHIND_THE_API = ("tuner/measure/", "tuner/search/", "tuner/sweep/", "tuner/api/")


def read_includes(root):
    """Every (file, header that it includes) within the product's folders."""
    folders = [folder for tier in TIERS[""] for folder in tier]
    return [
        (str(path.relative_to(root)), header)
        for folder in folders
        for path in sorted((root / folder).rglob("*.[ch]"))
        for header in re.findall(r'^#include "([^"]+)"', path.read_text(), re.MULTILINE)
        if header.split("/")[0] in folders
    ]


def points_upward(file, header):
    ours, theirs = file.split("/"), header.split("/")
    parent = ""
    if ours[0] == theirs[0]:
        parent, ours, theirs = ours[0], ours[1:], theirs[1:]
    if parent not in TIERS or ours[0] == theirs[0]:
        return False
    level = {folder: index for index, tier in enumerate(TIERS[parent]) for folder in tier}
    return level[theirs[0]] >= level[ours[0]]


def find_cycle(includes):
    """A source file and its header count as one."""
    graph = defaultdict(set)
    for file, header in includes:
        if file[:-2] != header[:-2]:
            graph[file[:-2]].add(header[:-2])
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        return error.args[1]
    return None


@pytest.fixture(scope="module")
def includes():
    found = read_includes(ROOT)
    assert ("cli/main.c", "cli/commands.h") in found
    return found


def test_no_include_points_upward(includes):
    assert [pair for pair in includes if points_upward(*pair)] == []


def test_no_files_include_each_other(includes):
    assert find_cycle(includes) is None


def test_the_command_and_the_queue_tune_through_the_public_header(includes):
    assert [
        (file, header)
        for file, header in includes
        if file.startswith(CLIENTS) and header.startswith(BEHIND_THE_API)
    ] == []


def test_the_extension_includes_only_the_public_headers(includes):
    assert {header for file, header in includes if file.startswith("python/")} == {"python/native/native.h"}


def test_the_checks_notice_what_they_forbid():
    assert points_upward("db/store/store.c", "db/ranking/ranking.h")
    assert points_upward("device/device.c", "solver/value.h")
    assert not points_upward("tuner/sweep/sweep.c", "tuner/search/search.h")
    assert find_cycle([("base/a.c", "base/b.h"), ("base/b.c", "base/a.h")])
