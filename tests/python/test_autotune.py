"""Tuning at the first call."""

import json
import signal
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import ktune
import numpy
import pytest
from ktune import _sweep

from .conftest import start
from .kernels import floats, scale, twice


@pytest.fixture
def sweeps(monkeypatch):
    """The sizes of each sweep that has run."""
    sizes_seen, run = [], _sweep.run

    def note(handle, sizes, **options):
        sizes_seen.append(sizes)
        return run(handle, sizes, **options)

    monkeypatch.setattr(_sweep, "run", note)
    monkeypatch.setenv("KTUNE_DEVICE", "cuda:0")
    return sizes_seen


def call(kernel, n):
    y = floats(n)
    kernel(y, floats(n))
    assert (y == 2 * floats(n)).all()
    return kernel.plan(n=n)


def test_a_size_is_tuned_once_within_the_budget_and_stored(sweeps):
    kernel = ktune.Kernel(twice(), autotune=ktune.Autotune(max_evals=3))
    assert call(kernel, 100) == call(kernel, 100) and kernel.plan(n=100).origin == "exact"
    assert call(ktune.Kernel(twice(), autotune=True), 100) == kernel.plan(n=100) and sweeps == [(100,)]
    assert len(kernel.tune(n=100, max_evals=3).reused) == 3


@pytest.mark.parametrize(
    ("buckets", "tuned"),
    [
        ("pow2", [128, 256, 1024]),
        ([128, 300], [128, 300]),
        ({"n": lambda n: 500}, [500]),
    ],
)
def test_sizes_in_a_bucket_share_its_sweep(sweeps, buckets, tuned):
    kernel = ktune.Kernel(twice(), autotune=ktune.Autotune(buckets=buckets))
    for n in (65, 128, 100, 129, 256, 1000):
        call(kernel, n)
    assert [n for (n,) in sweeps] == tuned


def test_a_size_gets_its_buckets_winner_although_another_is_nearer(sweeps):
    template = twice(constraints={"odd_sizes_lack_1": "V != 1 or n % 2 == 0"})
    template["arguments"]["microseconds"]["value"] = "200 + 100 * abs(V - (3 if n <= 128 else 1))"
    kernel = ktune.Kernel(template, autotune=ktune.Autotune(buckets="pow2"))
    assert [call(kernel, n)["V"] for n in (128, 130, 131)] == [3, 1, 3]


def test_a_template_without_fills_is_tuned_on_the_calls_data():
    template = scale(
        settings={}, parameters={"BLOCK": [32], "OFFSET": [0, 1]}, verify={"y": {"expect": "7 * i + 1"}}
    )
    y, x = floats(64), numpy.arange(64, dtype=numpy.float32)
    ktune.Kernel(template, autotune=True)(y, x, 7)
    assert (y == 7 * x + 1).all()


@pytest.mark.parametrize("placeholder", [0, numpy.nan])
def test_a_warm_up_on_placeholders_does_not_let_a_wrong_configuration_pass(placeholder, monkeypatch):
    template = scale(parameters={"BLOCK": [32], "WRONG": [0, 1]})
    template["stages"][0]["code"] = template["stages"][0]["code"].replace(
        "a * x[i]", "a * x[i] * (1 + WRONG)"
    )
    run, statuses = _sweep.run, {}

    def note(*arguments, **options):
        error, result = run(*arguments, **options)
        statuses.update({trial.config["WRONG"]: trial.status for trial in result.trials})
        return error, result

    monkeypatch.setattr(_sweep, "run", note)
    ktune.Kernel(template, autotune=True)(floats(64), numpy.full(64, placeholder, numpy.float32), 2)
    assert statuses == {0: "ok", 1: "wrong"}


def test_a_size_whose_bucket_is_invalid_is_tuned_itself(sweeps):
    kernel = ktune.Kernel(
        twice(constraints={"thirds": "n % 3 == 0"}), autotune=ktune.Autotune(buckets="pow2")
    )
    assert call(kernel, 300).origin == "exact" and len(sweeps) == 1


def test_buckets_need_a_fill_for_what_may_be_indices():
    template = scale()
    template["arguments"]["x"]["type"] = "int32"
    with pytest.raises(ktune.ArgumentError, match="argument 'x' needs a \"fill\""):
        ktune.Kernel(template, autotune=ktune.Autotune(buckets="pow2"))


def test_of_several_threads_one_tunes(sweeps):
    shared, together = ktune.Kernel(twice(), autotune=True), threading.Barrier(4)

    def meet(number):
        kernel = shared if number % 2 else ktune.Kernel(twice(), autotune=True)
        together.wait()
        return call(kernel, 64).config

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(meet, range(4))) == [{"V": 2}] * 4
    assert sweeps == [(64,)]


RANK = """
import json, os, sys, ktune
from ktune import _sweep
from python.kernels import floats, twice
run, sweeps = _sweep.run, []
def note(*arguments, **options):
    sweeps.append(None)
    return run(*arguments, **options, on_trial=lambda trial: {on_trial})
_sweep.run = note
kernel = ktune.Kernel(twice(), device="cuda:0", autotune=True)
print("ready", flush=True)
sys.stdin.read()
kernel(floats(64), floats(64))
print(json.dumps([len(sweeps), kernel.plan().config]))
"""


def run_ranks(count, on_trial="None"):
    ranks = [start(RANK.format(on_trial=on_trial), stdin=subprocess.PIPE) for _ in range(count)]
    assert [rank.stdout.readline() for rank in ranks] == ["ready\n"] * count
    for rank in ranks:
        rank.stdin.close()
    answers = []
    for rank in ranks:
        with rank:
            answers.append(json.loads(rank.stdout.read() or "null") or rank.wait())
    return answers


def test_of_several_processes_one_tunes_even_after_one_that_died_tuning():
    assert run_ranks(1, on_trial="os.kill(os.getpid(), 9)") == [-signal.SIGKILL]
    answers = run_ranks(3)
    assert sorted(count for count, _ in answers) == [0, 0, 1]
    assert [config for _, config in answers] == [{"V": 2}] * 3


def test_wrong_arguments_and_settings_are_refused_before_any_sweep(sweeps):
    with pytest.raises(ktune.ArgumentError, match="argument 'x' has the shape"):
        ktune.Kernel(twice(), autotune=True)(floats(64), floats(65))
    with pytest.raises(ktune.ArgumentError, match="buckets must be"):
        ktune.Autotune(buckets="pow3")
    with pytest.raises(ktune.ArgumentError, match="no size or argument 'm'"):
        ktune.Kernel(twice(), autotune=ktune.Autotune(buckets={"m": "pow2"}))
    with pytest.raises(ktune.ArgumentError, match="database"):
        ktune.Kernel(twice(), autotune=True, database=":memory:")
    assert not sweeps


@pytest.mark.filterwarnings("error")
def test_an_empty_file_serves_as_a_new_database(folder):
    (folder / "new.db").touch()
    assert call(ktune.Kernel(twice(), device="cuda:0", database="new.db", autotune=True), 64)["V"] == 2
