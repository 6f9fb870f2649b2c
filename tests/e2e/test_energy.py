"""The energy meter, on the test-only NVML (tests/backend/fake/README.md). No GPU takes part."""

import csv

import pytest
import simulation
from conftest import BUILD, DATA

SWEEP = ("tune", "t.json", "--strategy", "exhaustive", "--jobs", 1)
ENERGY = ("--objective", "energy")


@pytest.fixture
def metered(gpu):
    """V=0 takes 100 us at 400 W, and the others 200, 210 and 600 us at a third of that."""
    gpu.env["FAKE_CUDA_STATE"] = str(gpu.folder / "state")
    gpu.write("t.json", simulation.variants(4, "[100, 200, 210, 600][V]"))
    return gpu


def test_the_winner_for_energy_is_not_the_fastest_and_both_are_kept(metered):
    assert metered.json(*SWEEP)["best"]["metrics"] == {}
    result = metered.json(*SWEEP, *ENERGY)
    energies = {trial["config"]["V"]: trial["metrics"]["energy_j"] for trial in result["trials"]}
    assert energies == pytest.approx({0: 0.04, 1: 0.08 / 3, 2: 0.028, 3: 0.08}, rel=1e-3)
    assert result["best"]["config"] == {"V": 1}
    assert metered.json("best", "t.json", *ENERGY)["config"] == {"V": 1}
    assert metered.json("best", "t.json")["config"] == {"V": 0}

    rows = csv.DictReader(metered.run("db", "export", "--format", "csv").stdout.splitlines())
    assert sorted(row["V"] for row in rows if row["energy_j"]) == ["0", "1", "1", "1", "2", "2", "2", "3"]
    again = metered.run(*SWEEP, *ENERGY).stdout
    assert "energy_j: 0.02667" in again
    assert metered.json(*SWEEP, *ENERGY)["trials"] == []


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("unsupported", "cuda:0 has no energy meter: NVML counts no energy on this GPU"),
        ("no_driver", "cuda:0 has no energy meter: NVML does not start: Driver Not Loaded"),
        ("stuck", "the device's energy counter does not rise"),
    ],
)
def test_a_meter_that_fails_ends_the_sweep_and_blames_no_configuration(metered, fault, message):
    assert message in metered.run(*SWEEP, *ENERGY, env={"FAKE_NVML_FAULT": fault}, status=1).stderr
    assert metered.json("db", "list")["measurements"] == 0


def test_without_nvml_only_energy_is_refused(metered):
    (metered.folder / "libcuda.so.1").symlink_to(BUILD / "tests/backend/fake/libcuda.so.1")
    metered.write("libnvidia-ml.so.1", "")  # which hides any that the machine has
    metered.env["LD_LIBRARY_PATH"] = str(metered.folder)
    assert "NVML, a part of NVIDIA's driver, is missing" in metered.run(*SWEEP, *ENERGY, status=1).stderr
    assert metered.json(*SWEEP)["best"]["config"] == {"V": 0}


def test_energy_is_refused_on_another_backend_and_with_a_cold_cache(metered):
    done = metered.run(
        "tune", DATA / "saxpy.json", "--device", "opencl:0", "--require", "energy < 1", status=1
    )
    assert "opencl:0 has no energy meter" in done.stderr
    assert "not with a cold cache" in metered.run(*SWEEP, *ENERGY, "--cold-cache", status=2).stderr
