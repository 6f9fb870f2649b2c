"""The manual says what the program does. test_packaging.py follows the tutorial."""

import re
import shlex

import manual
import pytest
from conftest import ROOT

FLAG = r"(?<![\w-])--[a-z][a-z-]*"


def prose(path):
    return re.sub(r"^```.*?^```|^    [^\n]*", "", path.read_text(), flags=re.DOTALL | re.MULTILINE)


def anchors(path):
    headings = re.findall(r"^#+ (.*)", prose(path), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def links(path):
    """The file and the anchor of each relative link."""
    found = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(path))
    return [((path.parent / (name or path.name)).resolve(), anchor) for name, anchor in found]


def test_every_link_and_anchor_resolves():
    broken = [
        (page.name, target.name, anchor)
        for page in manual.PAGES
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert not broken


def test_the_readme_links_to_every_page():
    readme, *others = manual.PAGES
    assert not set(others) - {target for target, _ in links(readme)}


def test_the_reference_has_every_command_and_exactly_their_flags(ktune):
    reference = manual.page("commands.md")
    names = re.findall(r"^  (\w+(?: \w+)?)  ", ktune.run("--help").stdout, re.MULTILINE)
    assert "db list" in names
    assert not [name for name in names if not re.search(rf"^\| \[?`{name}[ `]", reference, re.MULTILINE)]
    helps = "".join(ktune.run(*name.split(), "--help").stdout for name in names)
    flags = {*re.findall(FLAG, helps), "--version", "--manual", "--completion"}
    assert set(re.findall(FLAG, reference)) == flags


@pytest.mark.parametrize(("page", "name"), [("library.md", "ktune.h"), ("tuning-from-c.md", "ktune_tune.h")])
def test_a_librarys_page_has_a_row_for_every_function_type_and_status(page, name):
    header = (ROOT / "include" / name).read_text()
    rows = "\n".join(re.findall(r"^\| ([^|]*)", manual.page(page).split("## Reference")[1], re.MULTILINE))
    functions = re.findall(r"^KTUNE_API [^(]*?(\w+)\(", header, re.MULTILINE)
    types = re.findall(r"^typedef (?:struct |enum |\w+ \(\*)(\w+)", header, re.MULTILINE)
    statuses = re.findall(
        r"(KTUNE_\w+) =", "".join(re.findall(r"enum ktune_status \{.*?\}", header, re.DOTALL))
    )
    assert set(re.findall(r"`((?:ktune|KTUNE)\w*)`", rows)) == {*functions, *types, *statuses}


def test_the_architecture_names_every_folder_of_tests():
    folders = {path.name for path in (ROOT / "tests").iterdir() if path.is_dir() and path.name[0].isalpha()}
    table = manual.page("architecture.md").split("| folder of `tests/`")[1].split("\n\n")[0]
    assert set(re.findall(r"^\| `(\w+)/`", table, re.MULTILINE)) == folders


@pytest.mark.parametrize("name", ["planner.md", "solver.md"])
def test_the_transcripts_that_need_no_device_or_compiler_are_true(ktune, name):
    (ktune.folder / "tests").symlink_to(ROOT / "tests")
    steps = [step for step in manual.steps(name) if not re.search("opencl:|--compile", step["command"])]
    assert steps
    for step in steps:
        manual.assert_shown(step, ktune.run(*shlex.split(step["command"])[1:], status=None).stdout)


@pytest.mark.usefixtures("nvrtc")
def test_the_finding_of_the_interpreter_is_as_shown(ktune):
    (ktune.folder / "tests").symlink_to(ROOT / "tests")
    (step,) = manual.steps("interpreter.md")
    manual.assert_shown(step, ktune.run(*shlex.split(step["command"])[1:], status=1).stdout)


def test_the_summary_of_a_sweep_is_as_shown(ktune):
    (ktune.folder / "tests").symlink_to(ROOT / "tests")
    (step,) = manual.steps("tuning.md")
    done = ktune.run(*shlex.split(step["command"])[1:], "--device", "opencl:0", "--jobs", 1)
    manual.assert_shown(step, done.stdout, varying=r"DEVICE|[\d.]+ us|\d+ samples|[\d.]+ s:|\d+%")
