"""The Python in the manual runs."""

import inspect
import re
import subprocess
import sys

import ktune
import ktune.kernel_tuner
import pytest

from .conftest import BUILD, ROOT


@pytest.mark.parametrize(
    ("page", "printed"),
    [
        ("README.md", "saxpy on opencl:0 at n=1000000"),
        ("docs/python-tutorial.md", "argument 'x' has the dtype float64, but needs float32"),
    ],
)
def test_the_blocks_of_a_page_make_a_program(page, printed):
    code = "\n".join(re.findall(r"^```python\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S))
    done = subprocess.run(
        [sys.executable, "-W", "error::UserWarning", "-c", code], capture_output=True, text=True, check=False
    )
    assert done.returncode == 0 and printed in done.stdout, done.stderr


def test_a_first_tuning_takes_at_most_15_lines():
    blocks = re.findall(r"^```python\n(.*?)^```", (ROOT / "README.md").read_text(), re.M | re.S)
    assert blocks and all(len(block.splitlines()) <= 15 for block in blocks)


def test_every_public_name_has_a_docstring():
    public = [getattr(ktune, name) for name in ktune.__all__ if name != "__version__"]
    public += [member for name, member in inspect.getmembers(ktune.Kernel, callable) if name[0] != "_"]
    public += [ktune.kernel_tuner.tune_kernel, ktune.kernel_tuner.run_kernel]
    assert [one for one in public if not one.__doc__] == []


def test_the_module_runs_the_command():
    ours, theirs = (
        subprocess.check_output([*command, "--version"])
        for command in ([sys.executable, "-m", "ktune"], [BUILD / "ktune"])
    )
    assert ours == theirs and ktune.__version__.encode() in ours
