"""Kernel.tune, its results, and the solver."""

import html
import os
import pty
import re
import signal
import sys
import threading
from types import SimpleNamespace

import ktune
import numpy
import pyopencl.array
import pytest
import torch

from .conftest import DATA, start
from .kernels import floats, scale, twice

pytestmark = pytest.mark.filterwarnings("error")


def with_offsets():
    """Only OFFSET=0 meets the template's own verification."""
    return ktune.Kernel(scale(settings={}, parameters={"BLOCK": [32], "OFFSET": [0, 1, 0.001]}))


def passing(result):
    return {trial.config["OFFSET"] for trial in result.trials if trial.status == "ok"}


@pytest.mark.parametrize("place", ["numpy", "torch", "pyopencl"])
def test_it_tunes_on_the_callers_data_and_leaves_that_alone(place, queue):
    convert = {
        "numpy": numpy.copy,
        "torch": torch.tensor,
        "pyopencl": lambda one: pyopencl.array.to_device(queue, one),
    }[place]
    x, y, kernel = convert(floats(300)), convert(floats(300, seed=1)), with_offsets()
    result = kernel.tune(y, x, 3, reference=convert(3 * floats(300) + 1))
    assert passing(result) == {1} and result.sizes == {"n": 300}
    read = (lambda one: one.get()) if place == "pyopencl" else numpy.asarray
    assert (read(x) == floats(300)).all() and (read(y) == floats(300, seed=1)).all()
    kernel(y, x, 0)
    assert (read(y) == 1).all()


@pytest.mark.parametrize(
    ("options", "offsets"),
    [
        ({}, {0}),
        ({"atol": 0.01}, {0, 0.001}),
        ({"reference": lambda y, x, a: x.astype(float) * a + 1}, {1}),
        ({"reference": {"y": 3 * floats(300) + 1}, "rtol": 0, "atol": 1e-5}, {1}),
        ({"verify": lambda y: y.shape == (300,) and y.mean() > 3 * floats(300).mean() + 0.5}, {1}),
        ({"verify": lambda y: numpy.testing.assert_allclose(y, 3 * floats(300), atol=0.01)}, {0, 0.001}),
    ],
)
def test_each_way_to_verify_decides_what_passes(options, offsets):
    assert passing(with_offsets().tune(floats(300), floats(300), 3, **options)) == offsets


def test_results_under_other_tolerances_are_not_reused():
    kernel = with_offsets()
    assert len(kernel.tune(atol=0.01).trials) == len(kernel.tune().trials) == 3
    assert not kernel.tune(atol=0.01).trials


def test_a_reference_fits_an_output_with_a_pitch():
    a, x, y = floats(20, 40)[:, :30], floats(30), floats(20)
    assert ktune.Kernel("gemv").tune(a, x, y, 1, 2, reference=a @ x + 2 * y, max_evals=1).best.status == "ok"
    template = scale()
    template["arguments"]["y"] |= {"strides": [2], "access": "inout"}
    template["stages"][0]["code"] = template["stages"][0]["code"].replace("y[i]", "y[2 * i]")
    assert (
        ktune.Kernel(template).tune(floats(60)[::2], x, 3, reference=3 * x, max_evals=1).best.status == "ok"
    )


@pytest.mark.parametrize("make", [numpy.array, torch.tensor])
def test_a_reference_that_works_in_place_gets_copies(make):
    def in_place(y, x, a):
        x *= a
        return x

    x = make(floats(300))
    assert with_offsets().tune(make(floats(300)), x, 3, reference=in_place).best.config["OFFSET"] == 0
    assert x.tolist() == floats(300).tolist()


def test_a_verifier_that_returns_a_number_is_refused():
    with pytest.raises(ktune.ArgumentError, match="verify must return True or False"):
        with_offsets().tune(n=8, verify=lambda y: abs(y).max())


@pytest.mark.parametrize(
    ("reference", "message"),
    [
        (floats(299), r"the reference for 'y' has the shape \(299,\), but needs \(300,\)"),
        (floats(300) * 1j, "the reference for 'y' has the dtype complex64"),
        ({"x": floats(300)}, "the reference has 'x', but the outputs are y"),
        (lambda y, x, a: None, "must give an array for each output"),
        ([floats(300), None, None], "must give an array for each output"),
    ],
)
def test_a_wrong_reference_is_refused_before_the_sweep(reference, message, folder):
    with pytest.raises(ValueError, match=message):
        with_offsets().tune(floats(300), floats(300), 3, reference=reference)
    assert not (folder / "store").exists()


def test_crashes_and_hangs_cost_a_trial_each_while_other_threads_run():
    kernel, ticks, done = ktune.Kernel(DATA / "faults.json"), [], threading.Event()

    def tick():
        while not done.wait(0.001):
            ticks.append(None)

    thread = threading.Thread(target=tick)
    thread.start()
    try:
        result = kernel.tune(n=1024, where="MODE < 5", timeout=1, strategy="exhaustive")
    finally:
        done.set()
        thread.join()
    statuses = {trial.config["MODE"]: trial.status for trial in result.trials}
    assert statuses == dict(enumerate(["ok", "compile", "crash", "timeout", "wrong"]))
    assert len(ticks) > 2 * result.seconds / 0.04  # more often than the callbacks let go of the lock


def test_a_sweep_without_a_winner_says_why():
    with pytest.raises(ktune.NoConfigurationError, match=r"OFFSET=1: wrong: y\[0\] is") as caught:
        with_offsets().tune(where="OFFSET == 1")
    assert [trial.status for trial in caught.value.result.trials] == ["wrong"]
    with pytest.raises(ktune.NoConfigurationError, match="cannot hold together:\n  where: BLOCK > 32"):
        with_offsets().tune(where="BLOCK > 32")


def test_ctrl_c_keeps_what_was_measured_and_the_same_call_resumes():
    kernel, seen = ktune.Kernel(twice(), device="cuda:0"), []

    def interrupt_after_two(trial):
        seen.append(trial.config)
        if len(seen) == 2:
            os.kill(os.getpid(), signal.SIGINT)

    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            kernel.tune(on_trial=interrupt_after_two)
    finally:
        signal.signal(signal.SIGINT, earlier)
    assert [trial.config for trial in kernel.last_result.trials] == seen and kernel.last_result.partial
    resumed = kernel.tune()
    assert [trial.config for trial in resumed.reused] == seen and len(resumed.trials) == 2
    assert resumed.best.config == {"V": 2} and resumed.speedup == pytest.approx(2, rel=0.01)


def test_ctrl_c_ends_a_sweep_whose_kernel_hangs():
    code = f"""
import ktune, signal
kernel = ktune.Kernel({str(DATA / "faults.json")!r})
signal.signal(signal.SIGINT, signal.default_int_handler)
try:
    kernel.tune(n=64, where="MODE in (0, 3)", timeout=600, jobs=1, strategy="exhaustive",
                on_trial=lambda trial: print(trial.status, flush=True))
except KeyboardInterrupt:
    print(len(kernel.last_result.trials))
"""
    with start(code) as process:
        assert process.stdout.readline() == "ok\n"
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=60)[0] == "1\n"


def test_an_exception_in_a_verifier_is_the_calls_and_stores_no_verdict():
    kernel = ktune.Kernel(twice(), device="cuda:0")
    with pytest.raises(ZeroDivisionError):
        kernel.tune(verify=lambda y: 1 / 0)
    assert not kernel.last_result.trials


def test_results_go_to_pandas_and_to_a_notebook(folder):
    kernel = with_offsets()
    kernel.tune(where="OFFSET == 0")
    with pytest.raises(ktune.NoConfigurationError):
        kernel.tune(where="OFFSET == 1")
    result = kernel.tune()
    table = result.to_pandas().set_index("OFFSET")
    assert table[["status", "reused"]].T.to_dict("list") == {
        0: ["ok", True],
        1: ["wrong", True],
        0.001: ["wrong", False],
    }
    assert table.time_ms[0] > 0 and numpy.isnan(table.time_ms[1]) and "y[0] is" in table.message[1]
    result.report(folder / "report.html")
    assert "OFFSET" in (folder / "report.html").read_text()
    assert "<script" in html.unescape(re.search('<iframe .* srcdoc="([^"]*)">', result._repr_html_())[1])


def test_a_terminal_gets_a_bar_that_is_cleared_and_a_pipe_gets_nothing(monkeypatch, capfd):
    kernel = ktune.Kernel(twice(), device="cuda:0")
    kernel.tune(n=128)
    assert capfd.readouterr() == ("", "")
    ours, theirs = pty.openpty()
    with open(theirs, "w") as terminal:
        monkeypatch.setenv("TERM", "xterm")
        monkeypatch.setattr(sys, "stderr", terminal)
        kernel.tune()
        print("end", file=terminal, flush=True)
        shown = b""
        while b"end" not in shown:
            shown += os.read(ours, 1 << 16)
    os.close(ours)
    assert re.search(rb"\rtuning twice \[#+\] 4/4, best 20\d us, \d+ s\x1b\[K\r\x1b\[Kend", shown)


def test_a_notebook_gets_one_bar_that_is_updated(monkeypatch):
    first, later = [], []

    def display(data, raw, display_id):
        first.append(data)
        return SimpleNamespace(update=lambda data, raw: later.append(data))

    monkeypatch.setitem(
        sys.modules, "IPython", SimpleNamespace(get_ipython=lambda: SimpleNamespace(kernel=1))
    )
    monkeypatch.setitem(sys.modules, "IPython.display", SimpleNamespace(display=display))
    ktune.Kernel(twice(), device="cuda:0").tune()
    assert len(first) == 1 and re.search('<progress value="1.000".* 4/4', later[-1]["text/html"])


def test_the_sweeps_warnings_point_at_the_caller():
    with pytest.warns(ktune.TuningWarning, match="default configuration") as caught:
        ktune.Kernel(twice(verify={}), device="cuda:0").tune()
    assert caught[0].filename == __file__


def test_the_solver_counts_samples_explains_and_plans():
    parameters = {"BLOCK": [16, 32, 2048], "FORM": ["a b", "c"], "PAD": [False, True]}
    kernel = ktune.Kernel(
        scale(parameters=parameters, constraints={"small": "BLOCK <= n"}, derived={"twice": "2 * BLOCK"}),
        device="profile:h100",
    )
    assert (kernel.count(), kernel.count(n=16), kernel.count(n=8), kernel.count(where="PAD")) == (8, 4, 0, 4)
    assert (kernel.count().kind, kernel.count().combinations) == ("exact", 12)
    assert len(kernel.sample()) == 8 and kernel.sample(3, n=8) == []
    assert kernel.sample(3, seed=1) == kernel.sample(3, seed=1) != kernel.sample(3, seed=2)
    assert "device.max_" in str(kernel.explain({"BLOCK": 2048, "PAD": True}, n=4096))
    assert "small" in str(kernel.explain(n=8).details)
    plan = kernel.plan(n=100)
    assert plan.origin == "model" and plan.config in kernel.sample() and type(plan["PAD"]) is bool
    assert plan["twice"] == 2 * plan.stages[0].block[0] and plan.buffer_bytes("x") == 400
    with pytest.raises(ktune.ArgumentError, match="BLOK"):
        kernel.explain({"BLOK": 1})
