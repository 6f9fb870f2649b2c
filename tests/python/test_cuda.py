"""Device arrays, streams and graphs, on the test-only driver, which aborts at any breach of its rules."""

import gc

import ktune
import numpy
import pytest

from .cuda import Array, DLPackArray, Stream
from .kernels import floats, twice


@pytest.mark.parametrize("wrap", [lambda array: array, DLPackArray])
def test_device_arrays_are_used_in_place_on_the_default_stream_without_a_current_context(wrap):
    x, y, kernel = Array(floats(100)), Array(floats(100, seed=1)), ktune.Kernel(twice())
    assert kernel.tune(wrap(y), wrap(x), reference=wrap(Array(2 * floats(100)))).device == "cuda:0"
    assert (y.get() == floats(100, seed=1)).all()
    for _ in range(4):
        kernel(wrap(y), wrap(x))
    assert (y.get() == 2 * floats(100)).all() and kernel.plan(wrap(y), wrap(x)).config == {"V": 2}


def test_a_call_outlasts_its_use_of_memory_that_is_only_lent(monkeypatch):
    x, y, kernel, awaited = Array(floats(64)), Array(floats(64)), ktune.Kernel(twice()), []
    monkeypatch.setattr(ktune._native, "wait", awaited.append)
    for _ in range(3):
        kernel(y, DLPackArray(x))
    assert len(awaited) == 3


def test_host_arrays_are_transferred_and_what_the_kernel_skips_comes_back():
    template, y = twice(), numpy.ones(100, numpy.float32)
    template["arguments"]["mode"]["value"] = 5  # it writes only the first half
    ktune.Kernel(template, device="cuda:0")(y, floats(100))
    assert (y[:50] == 2 * floats(50)).all() and (y[50:] == 1).all()


def test_an_array_that_is_too_little_aligned_for_the_winner_gets_the_best_plan_that_takes_it():
    template = twice()
    for name in "xy":
        template["arguments"][name]["align"] = "16 if V == 2 else 4"
    kernel, x, y = ktune.Kernel(template), Array(floats(65)), Array(floats(64))
    aligned = Array(floats(64))
    assert kernel.tune(y, aligned).best.config == {"V": 2}
    shifted = Array(floats(64), data=(x.address.value + 4, False))
    for source, expected in [(aligned, floats(64))] * 3 + [
        (shifted, floats(65)[1:]),
        (aligned, floats(64)),
    ] * 2:
        kernel(y, source)
        assert (y.get() == 2 * expected).all()


def test_a_wrong_device_array_is_named():
    kernel, x, y = ktune.Kernel(twice()), Array(floats(64)), Array(floats(65))
    address, host = y.address.value, floats(64)
    for changes, message in [
        ({"data": (address, True)}, "argument 'y' is read-only"),
        ({"data": (address + 4, False)}, "needs y at a multiple of 16 bytes"),
        (
            {"data": (host.ctypes.data, False)},
            "argument 'y': the address .* is not in the memory of a CUDA device",
        ),
        ({"strides": (8,)}, r"argument 'y' has the strides \(2,\) in elements, but needs to be contiguous"),
        ({"typestr": "<i4"}, "argument 'y' has the dtype int32"),
        ({"mask": x}, "argument 'y': it has a mask"),
    ]:
        with pytest.raises(ktune.ArgumentError, match=message):
            kernel(Array(floats(64), **changes), x)
    with pytest.raises(ktune.ArgumentError, match="argument 'x' is on the host, but 'y' is on cuda:0"):
        kernel(x, host)


def test_it_launches_on_the_outputs_stream_or_the_given_one_and_waits_only_if_others_take_part(monkeypatch):
    template = twice()
    template["arguments"] = {"x": template["arguments"].pop("x")} | template["arguments"]
    first, second, kernel = Stream(), Stream(), ktune.Kernel(template)
    opened, launched, awaited = {}, [], []
    open_queue, launch = ktune._native.open_queue, ktune._native.launch

    def note_opening(handle, stream):
        capsule = open_queue(handle, stream)
        opened[capsule] = {first.handle.value: first, second.handle.value: second}[stream]
        return capsule

    monkeypatch.setattr(ktune._native, "open_queue", note_opening)
    monkeypatch.setattr(ktune._native, "launch", lambda *all: (launched.append(opened[all[0]]), launch(*all)))
    monkeypatch.setattr(ktune._native, "wait", lambda queue: awaited.append(opened[queue]))
    y, x = Array(floats(64), first), Array(floats(64), second)
    kernel(x, y)
    kernel(x, y, stream=second)
    kernel(Array(floats(64), first), y)
    assert launched == [first, second, first] and awaited == [second, first]


def test_a_kernel_that_is_collected_does_not_break_a_capture():
    stream, kernel, other = Stream(), ktune.Kernel(twice()), ktune.Kernel(twice())
    x, y = Array(floats(64), stream), Array(numpy.zeros(64, numpy.float32), stream)
    other(Array(floats(64), stream), x)
    with stream.capture() as replay:
        del other
        gc.collect()
        kernel(y, x)
    assert ktune._handles._to_close
    replay()
    assert (y.get() == 2 * floats(64)).all()
    kernel(*(Array(floats(32), stream) for _ in range(2)))
    assert not ktune._handles._to_close


def test_a_capture_takes_the_launch_but_never_a_sweep(folder):
    stream, kernel = Stream(), ktune.Kernel(twice(), autotune=True)
    x, y = Array(floats(5000), stream), Array(numpy.zeros(5000, numpy.float32), stream)
    with stream.capture() as replay:
        for _ in range(3):
            kernel(y, x)
        with pytest.raises(ktune.ArgumentError, match="captured"):
            kernel.tune(y, x)
        with pytest.raises(ktune.ArgumentError, match="argument 'y': it is on the host"):
            ktune.Kernel(twice(), device="cuda:0")(floats(64), floats(64), stream=stream)
    assert not y.get().any() and not (folder / "store").exists()
    kernel(*(Array(floats(50_000), stream) for _ in range(2)))  # which needs a larger workspace
    replay()
    assert (y.get() == 2 * floats(5000)).all()
    kernel(y, x)
    assert kernel.plan(y, x).origin == "exact"
