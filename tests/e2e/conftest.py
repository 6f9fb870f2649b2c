"""Runs the built `ktune` command, each test with a database and a home folder of its own."""

import json
import os
import subprocess
from pathlib import Path

import pytest
import simulation
from postgres import Postgres

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("KTUNE_BUILD", ROOT / "build")).resolve()
DATA = ROOT / "tests" / "data"
ROCM = ROOT / ".hip"  # what ./dev installs of it


class Ktune:
    def __init__(self, folder, pocl_cache):
        self.folder = folder
        self.db = folder / "ktune.db"
        self.env = {k: v for k, v in os.environ.items() if not k.startswith(("KTUNE_", "XDG_"))}
        self.env.update(HOME=str(folder), KTUNE_DB=str(self.db), POCL_CACHE_DIR=str(pocl_cache))

    def command(self, *arguments):
        return [str(BUILD / "ktune"), *map(str, arguments)]

    def run(self, *arguments, status=0, env=None):
        """Runs to the end, and checks the exit status unless `status` is None."""
        done = subprocess.run(
            self.command(*arguments),
            env={**self.env, **(env or {})},
            cwd=self.folder,
            capture_output=True,
            text=True,
            timeout=300,
            check=False,
        )
        assert status is None or done.returncode == status, done.stdout + done.stderr
        return done

    def json(self, *arguments, **options):
        return json.loads(self.run(*arguments, "--json", **options).stdout)

    def start(self, *arguments, env=None):
        return subprocess.Popen(
            self.command(*arguments),
            env={**self.env, **(env or {})},
            cwd=self.folder,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )

    def write(self, name, content):
        """Writes text, or anything else as JSON, into the test's folder."""
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if isinstance(content, str) else json.dumps(content, indent=1))
        return path


def write_broken_reference(ktune):
    """Writes t.json, an OpenCL kernel whose reference has two compile errors."""
    template = json.loads((DATA / "faults.json").read_text())
    reference = template["stages"][0] | {"source": "broken.cl", "block": [64], "grid": ["ceil_div(n, 64)"]}
    ktune.write("t.json", template | {"verify": {"y": {"reference": [reference]}}})
    source = ktune.write("faults.cl", (DATA / "faults.cl").read_text()).read_text()
    ktune.write("broken.cl", '#error "first fault"\n#error "second fault"\n' + source)


@pytest.fixture(scope="session")
def pocl_cache(tmp_path_factory):
    return Path(os.environ.get("POCL_CACHE_DIR") or tmp_path_factory.mktemp("pocl"))


@pytest.fixture
def ktune(tmp_path, pocl_cache):
    return Ktune(tmp_path, pocl_cache)


@pytest.fixture(scope="session")
def nvrtc(tmp_path_factory, pocl_cache):
    """For tests that need the real NVRTC: fails them with the reason if it cannot be loaded."""
    reason = Ktune(tmp_path_factory.mktemp("nvrtc"), pocl_cache).json("devices")["missing"].get("nvrtc")
    if reason:
        pytest.fail(f"{reason}. Run the tests with ./dev test, which installs NVRTC.", pytrace=False)


@pytest.fixture(scope="session")
def postgres():
    """One server for all tests. Each takes a database of its own, and leaves the server running."""
    with Postgres() as server:
        yield server


@pytest.fixture
def gpu(ktune):
    """The command on the test-only CUDA driver, beside the sources of simulation.variants."""
    ktune.env.update(simulation.environment(BUILD))
    simulation.write_sources(ktune.folder)
    return ktune
