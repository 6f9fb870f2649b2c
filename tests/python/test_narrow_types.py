"""half, bfloat16 and fp8 as arrays and scalars, and kernels whose type follows a parameter."""

import ktune
import numpy
import pytest
import torch
from ktune._elements import round_to_bits, widen_bits
from ktune.kernel_tuner import run_kernel, tune_kernel

from .narrow import E4M3, E5M2, Narrow


def make(name, values):
    if name in (E4M3, E5M2):
        return Narrow(name, round_to_bits(name, values))
    return torch.tensor(values).to(getattr(torch, name))


def read(array):
    return widen_bits(array.name, array.bits) if isinstance(array, Narrow) else array.float().numpy()


def copying(kind, bits, parameters):
    """y = x, or with BUG nearly so; and last = the scalar."""
    code = f"""kernel void copy(global {bits} *y, global {bits} *last, global const {bits} *x, {bits} s,
        int bug)
    {{ int i = get_global_id(0); y[i] = x[bug && i == 1 ? 0 : i]; *last = s; }}"""
    element = {"type": kind, "reinterpret": True}
    arguments = {
        "y": element | {"shape": ["n"], "access": "out"},
        "last": element | {"count": 1, "access": "out"},
        "x": element | {"shape": ["n"], "access": "in"},
        "s": element | {"value": 1, "runtime": True},
        "bug": {"type": "int", "value": "BUG"},
    }
    stage = {"code": code, "entry": "copy", "arguments": list(arguments), "block": [1], "grid": ["n"]}
    return {
        "problem": {"n": 4},
        "parameters": {"BUG": [0, 1], **parameters},
        "arguments": arguments,
        "stages": [stage],
    }


def statuses(result, *names):
    return {tuple(trial.config[name] for name in names): trial.status for trial in result.trials}


def test_every_bfloat16_and_every_tie_rounds_as_in_pytorch():
    codes = numpy.arange(2**16, dtype=numpy.uint32) << 16
    reals = (codes[:, None] + numpy.uint32([0, 0x7FFF, 0x8000, 0x8001])).view(numpy.float32)
    rounded = widen_bits("bfloat16", round_to_bits("bfloat16", reals))
    numpy.testing.assert_array_equal(rounded, torch.from_numpy(reals).bfloat16().float())


def test_e5m2_is_the_upper_byte_of_a_half():
    codes = numpy.arange(256, dtype=numpy.uint16)
    numpy.testing.assert_array_equal(
        widen_bits(E5M2, codes.astype(numpy.uint8)), (codes << 8).view(numpy.float16)
    )


@pytest.mark.parametrize(
    ("name", "last", "least", "largest"), [(E4M3, 0x7E, 2**-9, 448), (E5M2, 0x7B, 2**-16, 57344)]
)
def test_fp8_rounds_ties_to_even_and_saturates(name, last, least, largest):
    codes = numpy.arange(last + 1, dtype=numpy.uint8)
    values = widen_bits(name, codes).astype(numpy.float64)
    assert (values[0], values[1], values[-1]) == (0, least, largest)
    ties, lower = (values[:-1] + values[1:]) / 2, codes[:-1]
    for reals, expected in [
        (values, codes),
        (ties, lower + lower % 2),
        (numpy.nextafter(ties, 0), lower),
        (numpy.nextafter(ties, numpy.inf), lower + 1),
    ]:
        assert (round_to_bits(name, reals) == expected).all()
        assert (round_to_bits(name, -reals) == expected + 128).all()
    extremes = widen_bits(name, round_to_bits(name, [1e9, -numpy.inf, numpy.nan]))
    numpy.testing.assert_array_equal(extremes, [largest, -numpy.inf if name == E5M2 else -largest, numpy.nan])


@pytest.mark.parametrize(
    ("name", "bits"), [("float16", "ushort"), ("bfloat16", "ushort"), (E4M3, "uchar"), (E5M2, "uchar")]
)
def test_narrow_arrays_and_scalars_are_called_and_tuned_with(name, bits):
    values = [0.5, -3.0, 12.0, 0.0]
    x, y, last = make(name, values), make(name, [0.0] * 4), make(name, [0.0])
    kernel = ktune.Kernel(copying(name, bits, {}))
    result = kernel.tune(y, last, x, 1.5001, reference=(numpy.array(values), numpy.array([1.5])))
    assert statuses(result, "BUG") == {(0,): "ok", (1,): "wrong"}
    result = kernel.tune(y, last, x, 2, verify=lambda y, last: [*y, *last] == [*values, 2])
    assert statuses(result, "BUG") == {(0,): "ok", (1,): "wrong"}
    kernel(y, last, x, -0.7501)
    assert [*read(y), *read(last)] == [*values, -0.75]
    with pytest.raises(ktune.ArgumentError, match=f"has the dtype .*, but needs {name}"):
        kernel(y, last, make(E4M3 if name == E5M2 else E5M2, values), 1)


def following():
    template = copying("REAL", "BITS", {"REAL": ["half", "bfloat16", "float"]})
    template["stages"][0]["defines"] = {"BITS": "'uint' if REAL == 'float' else 'ushort'"}
    return template


def test_arrays_of_the_most_precise_type_tune_every_precision():
    x, y, last = numpy.float32([0.1, -3, 12, 0]), numpy.zeros(4, numpy.float32), numpy.zeros(1, numpy.float32)
    expected = {
        (real, bug): "wrong" if bug else "ok" for real in ("half", "bfloat16", "float") for bug in (0, 1)
    }
    kernel = ktune.Kernel(following())
    assert statuses(kernel.tune(y, last, x, 2, reference=(x, numpy.float32([2]))), "REAL", "BUG") == expected
    result = kernel.tune(y, last, x, 2, verify=lambda y, last: numpy.allclose([*y, *last], [*x, 2], 0.01))
    assert statuses(result, "REAL", "BUG") == expected


@pytest.mark.parametrize(("real", "name"), [("half", "float16"), ("bfloat16", "bfloat16")])
def test_a_pinned_precision_takes_its_own_arrays_though_another_has_their_width(real, name):
    x, y, last = make(name, [0.5, -3.0, 12.0, 0.0]), make(name, [0.0] * 4), make(name, [0.0])
    kernel = ktune.Kernel(following(), where=f"REAL == '{real}'")
    result = kernel.tune(y, last, x, 2, reference=(x, numpy.float32([2])))
    assert statuses(result, "BUG") == {(0,): "ok", (1,): "wrong"}
    kernel(y, last, x, 3)
    assert torch.equal(y, x) and last.item() == 3


def test_kernel_tuners_functions_pass_narrow_arrays_as_they_are():
    code = """kernel void k(global ushort *y, global const uchar *x)
    { y[get_global_id(0)] = 0x3c00 + 16 * x[get_global_id(0)]; }"""
    arguments = [make("bfloat16", [0.0] * 3), make(E4M3, [0.5, 3.0, 12.0])]
    assert list(run_kernel("k", code, 3, arguments, {"block_size_x": 1})[0]) == [0.5, 3, 12]
    with pytest.warns(ktune.TuningWarning, match=r"\[1\] is 3, expected 5 \(1 of 3"):
        tune_kernel("k", code, 3, arguments, {"block_size_x": [1]}, answer=[numpy.array([0.5, 5, 12]), None])
