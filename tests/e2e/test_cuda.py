"""The command on the test-only CUDA driver (tests/backend/fake/README.md). No GPU takes part."""

import json
import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("KTUNE_BUILD", ROOT / "build")).resolve()
FAKE = BUILD / "tests/backend/fake"
FAULTS = ROOT / "tests/gpu/faults.json"


class Machine:
    """A host with one fake GPU. Keyword arguments in lower case are FAKE_CUDA_ variables."""

    def __init__(self, folder):
        self.folder = folder
        self.violations = folder / "violations"
        self.environment = {
            **os.environ,
            "LD_LIBRARY_PATH": str(FAKE),
            "KTUNE_NVRTC": str(FAKE / "libfake_nvrtc.so"),
            "KTUNE_NVCC": "absent",
            "KTUNE_DB": str(folder / "ktune.db"),
            "KTUNE_CACHE": str(folder / "cache"),
            "KTUNE_DEVICE": "cuda:0",
            "OCL_ICD_VENDORS": str(folder),
            "FAKE_CUDA_LOG": str(self.violations),
            "FAKE_CUDA_STATE": str(folder / "state"),
        }

    def run(self, *arguments, status=0, **variables):
        named = {k if k.isupper() else f"FAKE_CUDA_{k.upper()}": str(v) for k, v in variables.items()}
        result = subprocess.run(
            [BUILD / "ktune", *map(str, arguments)],
            env=self.environment | named,
            capture_output=True,
            text=True,
            timeout=120,
            check=False,
        )
        assert not self.violations.exists(), self.violations.read_text()
        assert result.returncode == status, result.stderr
        return result

    def ask(self, *arguments, **variables):
        return json.loads(self.run(*arguments, "--json", **variables).stdout)

    def tune(self, template, *arguments, **variables):
        return self.ask("tune", template, "--strategy", "exhaustive", *arguments, **variables)

    def fail_to_tune(self, template, **variables):
        return self.run("tune", template, "--strategy", "exhaustive", status=1, **variables).stderr

    def launches(self):
        return int.from_bytes((self.folder / "state").read_bytes()[:8], "little")

    def reboot(self):
        (self.folder / "state").unlink()

    def template(self, microseconds, modes=None):
        """Variant V takes microseconds[V], and has the fault modes[V] of faults.cu."""
        template = json.loads(FAULTS.read_text())
        template["problem"] = {"n": 1000}
        template["parameters"] = {"BLOCK": [64], "V": list(range(len(microseconds)))}
        template["arguments"]["mode"]["value"] = f"{modes}[V]" if modes else 0
        template["arguments"]["microseconds"]["value"] = f"{microseconds}[V]"
        template["stages"][0]["source"] = "twice.cu"
        (self.folder / "twice.cu").write_text(FAULTS.with_suffix(".cu").read_text())
        path = self.folder / "twice.json"
        path.write_text(json.dumps(template))
        return path


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path)


def statuses(sweep, parameter="V"):
    return [
        trial["status"] for trial in sorted(sweep["trials"], key=lambda trial: trial["config"][parameter])
    ]


def test_the_gpu_is_listed_and_is_the_default(machine):
    del machine.environment["KTUNE_DEVICE"], machine.environment["OCL_ICD_VENDORS"]
    listing = machine.run("devices").stdout
    assert "cuda:0" in listing and "Fake GPU" in listing
    machine.tune(machine.template([10]))
    assert machine.launches() > 0


@pytest.mark.parametrize(
    ("code", "reason"),
    [(100, "sees no GPU"), (34, "stub"), (803, "does not match"), (999, "(999)")],
)
def test_devices_says_why_the_driver_is_unusable(machine, code, reason):
    assert reason in machine.run("devices", fail=f"cuInit={code}").stdout


def test_devices_says_that_the_driver_cannot_be_loaded(machine):
    (machine.folder / "libcuda.so.1").write_text("not a library")
    assert "no NVIDIA driver" in machine.run("devices", LD_LIBRARY_PATH=machine.folder).stdout


def test_a_missing_compiler_is_explained_and_blames_no_configuration(machine):
    absent = machine.folder / "absent.so"
    assert "no CUDA compiler" in machine.run("devices", KTUNE_NVRTC=absent).stdout
    template = machine.template([10, 20])
    result = machine.run("tune", template, status=1, KTUNE_NVRTC=absent)
    assert "no CUDA compiler" in result.stderr
    assert machine.ask("db", "list")["measurements"] == 0


def test_a_sweep_finds_the_fastest_and_a_second_launches_nothing(machine):
    template = machine.template([40, 30, 10, 20])
    sweep = machine.tune(template)
    assert statuses(sweep) == ["ok"] * 4
    assert sweep["best"]["config"]["V"] == 2
    assert sweep["best"]["time_ms"] == pytest.approx(0.010, rel=0.02)
    launches = machine.launches()
    again = machine.tune(template)
    assert (again["evaluations"], again["reused"], machine.launches()) == (0, 4, launches)


def test_a_lookup_needs_neither_the_compiler_nor_a_context(machine):
    template = machine.template([20, 10])
    machine.tune(template)
    best = machine.ask("best", template, KTUNE_NVRTC="absent.so", fail="cuDevicePrimaryCtxRetain=46")
    assert (best["origin"], best["config"]["V"]) == ("exact", 1)


def test_a_result_from_another_driver_is_stale(machine):
    template = machine.template([20, 10])
    machine.tune(template, version=13010)
    best = machine.ask("best", template)
    assert (best["origin"], best["config"]["V"]) == ("stale", 1)


@pytest.mark.parametrize("compiler", ["test-only", "real"])
def test_each_fault_gets_its_status(machine, request, compiler):
    if compiler == "real":
        del machine.environment["KTUNE_NVRTC"]
        request.getfixturevalue("nvrtc")
    sweep = machine.tune(FAULTS, "--timeout", "1s")
    assert statuses(sweep, "MODE") == ["ok", "compile", "crash", "timeout", "wrong", "wrong", "wrong", "ok"]
    assert sweep["best"]["config"]["MODE"] in (0, 7)


def test_a_sticky_fault_costs_only_its_own_configuration(machine):
    sweep = machine.tune(machine.template([30, 1, 20, 1, 1, 10], modes=[0, 2, 0, 2, 2, 0]))
    assert statuses(sweep) == ["ok", "crash", "ok", "crash", "crash", "ok"]
    assert sweep["best"]["config"]["V"] == 5


def test_a_device_that_breaks_is_blamed_and_no_configuration_is(machine):
    template = machine.template([80, 70, 60, 50, 40, 30, 20, 10])
    machine.tune(template, "--max-evals", 2)
    assert "device" in machine.fail_to_tune(template, break_after=machine.launches() + 3)
    machine.reboot()
    sweep = machine.tune(template)
    assert statuses(sweep) == ["ok"] * 6
    assert sweep["best"]["config"]["V"] == 7


@pytest.mark.parametrize(
    ("failure", "name"),
    [
        ("cuDevicePrimaryCtxRetain=46", "CUDA_ERROR_DEVICE_UNAVAILABLE"),
        ("cuMemAlloc_v2=2", "CUDA_ERROR_OUT_OF_MEMORY"),
        ("cuModuleLoadDataEx=2", "CUDA_ERROR_OUT_OF_MEMORY"),
        ("cuLaunchKernel=2", "CUDA_ERROR_OUT_OF_MEMORY"),
    ],
)
def test_a_busy_device_ends_the_sweep_and_stores_nothing(machine, failure, name):
    template = machine.template([20, 10])
    assert name in machine.fail_to_tune(template, fail=failure)
    assert statuses(machine.tune(template)) == ["ok", "ok"]


@pytest.mark.parametrize("reading", ["0", "-1", "nan"])
def test_a_timer_that_is_sometimes_wrong_does_not_pick_the_winner(machine, reading):
    sweep = machine.tune(machine.template([30, 20, 10, 40]), timer=reading, timer_every=3)
    assert sweep["best"]["config"]["V"] == 2
    assert sorted(trial["time_ms"] for trial in sweep["trials"]) == pytest.approx(
        [0.01, 0.02, 0.03, 0.04], rel=0.02
    )


@pytest.mark.parametrize("reading", ["0", "-1", "nan"])
def test_a_timer_that_is_always_wrong_gives_no_winner(machine, reading):
    template = machine.template([20, 10, 30, 40, 50, 60])
    assert "timer" in machine.fail_to_tune(template, timer=reading)
    assert machine.ask("best", template)["origin"] == "model"


def test_launch_overhead_is_not_part_of_the_time(machine):
    best = machine.tune(machine.template([6, 4, 6, 6]), overhead_us=10)["best"]
    assert best["config"]["V"] == 1
    assert best["time_ms"] == pytest.approx(0.004, rel=0.05)


@pytest.mark.parametrize("drift", [-0.2, 0.25])
@pytest.mark.parametrize("fastest", [0, 5])
def test_the_true_best_wins_while_the_clock_drifts(machine, drift, fastest):
    template = machine.template([100 if variant == fastest else 105 for variant in range(6)])
    machine.tune(template, KTUNE_DB=machine.folder / "rehearsal.db")
    launches = machine.launches()
    machine.reboot()
    sweep = machine.tune(template, drift=drift, drift_launches=launches)
    assert sweep["best"]["config"]["V"] == fastest


def test_the_true_best_wins_through_noise(machine):
    sweep = machine.tune(machine.template([110, 110, 100, 110, 110]), noise=0.2)
    assert sweep["best"]["config"]["V"] == 2


def run_gpu_script(machine, **variables):
    out = machine.folder / "results"
    variables |= {"KTUNE_BUILD": str(BUILD), "OUT": str(out), "SWEEP_SECONDS": "1", "KERNELS": "dot gemm"}
    result = subprocess.run(
        [ROOT / "tests/gpu/run"], env=machine.environment | variables, timeout=200, check=False
    )
    return result.returncode, (out / "results.txt").read_text().splitlines()


def test_the_gpu_script_records_the_backend_suite_and_every_fault(machine):
    """The fake device does not compute the built-ins, so their results mean nothing here."""
    _, lines = run_gpu_script(machine)
    assert "ok      the backend suite" in lines and "ok      the tuning suite" in lines
    assert sum(line.startswith("ok      fault ") for line in lines) == 8
    assert sum(line.startswith("ok  ") and line.endswith("configuration is right") for line in lines) == 4
    assert any("gemm: a sweep" in line for line in lines)


def test_the_gpu_script_fails_on_a_device_that_launches_nothing(machine):
    # The suite is meant to fail here, and a failed assertion jumps past its test's clean-up.
    no_leak_check = os.environ.get("ASAN_OPTIONS", "") + ":detect_leaks=0"
    status, lines = run_gpu_script(machine, FAKE_CUDA_FAIL="cuLaunchKernel=999", ASAN_OPTIONS=no_leak_check)
    assert status == 1
    assert "FAILED  the backend suite" in lines
    assert "FAILED  gemm: a sweep of 1s" in lines
