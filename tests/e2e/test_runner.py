"""tools/run_tests.py, on a small project with real meson, cmocka and pytest tests."""

import os
import shutil
import subprocess
import sys

import pytest
from conftest import ROOT

MESON_BUILD = """project('sample', 'c')
test('cases', executable('cases', 'cases.c', dependencies: dependency('cmocka')))
test('script', find_program('sh'), args: ['-c', 'exit ${SCRIPT_STATUS:-0}'])
"""
CASES = """#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

static void passes(void **state) {}
static void varies(void **state)
{
    if (getenv("SKIP_CASE"))
        skip();
    assert_null(getenv("FAIL_CASE"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(passes), {"varies at width 4", varies}};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
"""
PYTHON_TESTS = """import os, pytest

if "SKIP_FILE" in os.environ:
    pytest.skip(allow_module_level=True)

def test_varies():
    if "SKIP_TEST" in os.environ:
        pytest.skip("no tool")
    if "XFAIL_TEST" in os.environ:
        pytest.xfail("known fault")
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    for name in ("tools", "tests/e2e", "tests/python"):
        (folder / name).mkdir(parents=True)
    shutil.copy(ROOT / "tools/run_tests.py", folder / "tools")
    (folder / "meson.build").write_text(MESON_BUILD)
    (folder / "cases.c").write_text(CASES)
    (folder / "tests/e2e/test_sample.py").write_text(PYTHON_TESTS)
    (folder / "tests/python/test_other.py").write_text("def test_passes(): pass\n")
    subprocess.run("meson setup build && ninja -C build", shell=True, cwd=folder, check=True)
    return folder


def run_tests(project, *arguments, **variables):
    """Returns the exit status, the last line, and the tests that are named as skipped."""
    command = [sys.executable, project / "tools/run_tests.py", project / "build", *arguments]
    done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True, check=False)
    lines, prefix = done.stdout.splitlines(), "FAILED because it was skipped: "
    return (
        done.returncode,
        lines[-1],
        [line.removeprefix(prefix) for line in lines if line.startswith(prefix)],
    )


def test_a_run_without_skips_passes(project):
    assert run_tests(project) == (0, "5 passed, 0 failed", [])


def test_each_kind_of_skip_fails_the_run_and_is_named(project):
    status, summary, skipped = run_tests(project, SKIP_TEST="1", SKIP_CASE="1", SCRIPT_STATUS="77")
    assert (status, summary) == (1, "2 passed, 3 failed")
    assert sorted(skipped) == [
        "cases: varies at width 4",
        "script",
        "tests.e2e.test_sample.test_varies (no tool)",
    ]


def test_failures_are_counted_by_case(project):
    assert run_tests(project, FAIL_CASE="1", SCRIPT_STATUS="1") == (1, "3 passed, 2 failed", [])


@pytest.mark.parametrize(
    ("variable", "name"),
    [
        ("SKIP_FILE", "tests.e2e.test_sample (collection skipped)"),
        ("XFAIL_TEST", "tests.e2e.test_sample.test_varies (known fault)"),
    ],
)
def test_a_skipped_file_and_an_expected_failure_fail_a_selection_too(project, variable, name):
    assert run_tests(project, "-k", "test", **{variable: "1"}) == (1, "1 passed, 1 failed", [name])


def test_a_selection_that_matches_nothing_fails(project):
    assert run_tests(project, "-k", "misspelt") == (1, "0 passed, 1 failed", [])
