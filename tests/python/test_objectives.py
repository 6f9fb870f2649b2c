"""Objectives and requirements, on the test-only CUDA driver and its NVML."""

import json
import pickle

import ktune
import pytest

from .conftest import start
from .kernels import floats, twice

# V takes 200 + 100 * abs(V - 2) us.
TEMPLATE = twice(metrics={"memory": "n * V", "calls": "1000 / time_ms"})


@pytest.fixture(autouse=True)
def fake_gpu(monkeypatch):
    monkeypatch.setenv("KTUNE_DEVICE", "cuda:0")


def test_a_sweep_and_a_kernel_each_have_a_goal():
    kernel = ktune.Kernel(TEMPLATE)
    result = kernel.tune(n=64, objective="memory", require="calls > 3000", strategy="exhaustive", jobs=1)
    assert (result.objective, result.require, result.best.config) == ("memory", "calls > 3000", {"V": 1})
    assert result.best.metrics["calls"] == pytest.approx(1000 / result.best.time_ms)
    assert sorted(trial.metrics["memory"] for trial in result.trials) == [0, 64, 128, 192]
    assert "winner for memory with calls > 3000: V=1" in repr(result)
    assert '"objective": "memory", "require": "calls > 3000"' in result.to_html()
    assert kernel.plan(n=64).config == {"V": 2}
    frugal = pickle.loads(pickle.dumps(ktune.Kernel(TEMPLATE, objective="memory")))
    assert frugal.plan(n=64).config == {"V": 0}
    with pytest.raises(ktune.NoConfigurationError, match=r"meets memory < 0$"):
        frugal.tune(n=64, require="memory < 0")


def test_a_requirement_needs_a_sweep_which_autotuning_runs_at_the_bucket():
    x, y = floats(48), floats(48)
    with pytest.raises(ktune.NotTunedError, match="known to meet"):
        ktune.Kernel(TEMPLATE, require="memory < 100")(y, x)
    kernel = ktune.Kernel(TEMPLATE, require="memory < 100", autotune=ktune.Autotune(buckets="pow2"))
    kernel(y, x)
    assert (y == 2 * x).all()
    assert (kernel.plan(n=64).origin, kernel.plan(n=48).config) == ("exact", {"V": 1})


def test_a_wrong_goal_is_named():
    with pytest.raises(ktune.TemplateError, match="the objective, column 1: unknown name 'memry'"):
        ktune.Kernel(TEMPLATE, objective="memry")
    with pytest.raises(ktune.ArgumentError, match="require must be a string"):
        ktune.Kernel(TEMPLATE).tune(n=64, require=1e-3)


SCRIPT = """
import json, numpy
from ktune.kernel_tuner import tune_kernel
from ktune.kernel_tuner.observers.nvml import NVMLObserver

source = 'extern "C" __global__ void twice(float *y, const float *x, int n, int mode, float microseconds) {}'
x = numpy.ones(64, numpy.float32)
results, environment = tune_kernel(
    "twice", source, 64, [x.copy(), x, numpy.int32(64), numpy.int32(0), numpy.float32(100)],
    {"block_size_x": [64]}, observers=[NVMLObserver(["nvml_energy", "nvml_power"])],
    metrics={"per_joule": lambda p: 1 / p["nvml_energy"]}, objective="nvml_energy", quiet=True,
)
print(json.dumps(environment["best_config"]))
"""


def test_kernel_tuners_nvml_observer_reads_the_meter(folder, monkeypatch):
    monkeypatch.setenv("FAKE_CUDA_STATE", str(folder / "state"))
    best = json.loads(start(SCRIPT).communicate(timeout=60)[0])
    figures = [best["nvml_energy"], best["nvml_power"], best["per_joule"]]
    assert figures == pytest.approx([0.04, 400, 25], rel=1e-3)
