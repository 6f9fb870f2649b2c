"""The package as the build folder holds it, on PoCL and on the test-only CUDA driver."""

import ctypes
import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("KTUNE_BUILD", ROOT / "build")).resolve()
DATA = ROOT / "tests" / "data"
FAKE = BUILD / "tests/backend/fake"

sys.path.insert(0, str(BUILD / "python"))
# The loader then finds it by its name, before any real driver.
DRIVER = ctypes.CDLL(str(FAKE / "libcuda.so.1"))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """Each test works in a folder of its own, which has its database."""
    for name in [name for name in os.environ if name.startswith("KTUNE_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("KTUNE_DB", str(tmp_path / "store" / "ktune.db"))
    monkeypatch.setenv("KTUNE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("KTUNE_DEVICE", "opencl:0")
    monkeypatch.setenv("LD_LIBRARY_PATH", str(FAKE), prepend=":")
    monkeypatch.setenv("PYTHONPATH", f"{BUILD / 'python'}:{ROOT / 'tests'}")
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture(scope="session")
def queue():
    import pyopencl

    return pyopencl.CommandQueue(pyopencl.Context(pyopencl.get_platforms()[0].get_devices()[:1]))


def start(code, **options):
    """Runs Python's code in a process of its own."""
    return subprocess.Popen([sys.executable, "-c", code], text=True, **{"stdout": subprocess.PIPE} | options)
