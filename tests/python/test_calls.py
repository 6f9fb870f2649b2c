"""Calling a kernel: sizes from shapes, arrays of several libraries, and what is refused."""

import copy
import ctypes
import json
import pickle
import re
from concurrent.futures import ThreadPoolExecutor

import ktune
import numpy
import pyopencl
import pyopencl.array
import pyopencl.cltypes
import pytest
import torch

from .kernels import SCALE, floats, scale


class OnlyDLPack:
    """Hides all of a real producer but the protocol."""

    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


def test_gemm_takes_its_sizes_and_pitches_from_views_and_leaves_their_gaps_alone():
    a, b, c = floats(40, 50)[:, :24], floats(24, 70, seed=1)[:, 3:36], floats(40, 45, seed=2)
    before = c.copy()
    gemm = ktune.Kernel("gemm")
    gemm(a, b, c[:, 5:38], beta=0.5, alpha=2)
    sizes = {"m": 40, "n": 33, "k": 24, "lda": 50, "ldb": 70, "ldc": 45, "batch": 1}
    assert gemm.plan(a, b, c[:, 5:38]).sizes.items() > sizes.items()
    numpy.testing.assert_allclose(c[:, 5:38], 2 * a @ b + 0.5 * before[:, 5:38], atol=1e-4)
    assert (c[:, :5] == before[:, :5]).all() and (c[:, 38:] == before[:, 38:]).all()


def test_gemm_takes_a_batch_with_a_transposed_operand_that_it_shares():
    a, b, c = floats(3, 10, 7), floats(9, 7, seed=1), numpy.zeros((3, 10, 9), numpy.float32)
    gemm = ktune.Kernel("gemm", {"transpose_b": True})
    gemm(a, numpy.broadcast_to(b, (3, 9, 7)), c, 1, 0)
    numpy.testing.assert_allclose(c, a @ b.T, atol=1e-5)
    with pytest.raises(ktune.ArgumentError, match=r"'b' has the shape \(9, 7\), but needs \(batch, n, k\)"):
        gemm(a, b, c, 1, 0)


@pytest.mark.parametrize(
    ("name", "options", "shapes", "sizes"),
    [
        (
            "conv2d",
            {"settings": {"filter_width": 3, "filter_height": 5}},
            [(14, 22), (5, 3), (10, 20)],
            [20, 10],
        ),
        ("dot", {}, [(77,), (77,), ()], [77]),
        ("gemv", {}, [(5, 9), (9,), (5,)], [5, 9, 9]),
        ("nbody", {"where": "LAYOUT == 'aos'"}, [(21, 4), (21, 3)], [21]),
        ("reduce", {}, [(77,), (1,)], [77]),
        ("rmsnorm", {}, [(5, 9), (9,), (5, 9)], [5, 9, 9, 9]),
        ("scan", {}, [(77,), (77,)], [77]),
        ("softmax", {}, [(5, 9), (5, 9)], [5, 9, 9, 9]),
        ("transpose", {}, [(3, 8), (8, 3)], [3, 8]),
    ],
)
def test_every_built_in_tells_its_sizes(name, options, shapes, sizes):
    plan = ktune.Kernel(name, **options).plan(*(numpy.zeros(shape, numpy.float32) for shape in shapes))
    assert list(plan.sizes.values()) == sizes


def read_only(array):
    array.flags.writeable = False
    return array


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"b": floats(6, 8).astype(float)}, "argument 'b' has the dtype float64, but needs float32"),
        ({"b": floats(6, 8).astype(">f4")}, "argument 'b' has the dtype >f4"),
        ({"b": floats(7, 8)}, "argument 'b' has the shape (7, 8), but needs (k, n) = (6, 8)"),
        ({"b": floats(48)}, "argument 'b' has the shape (48,), but needs (k, n)"),
        ({"b": floats(8, 6).T}, "argument 'b' has the strides (1, 6) in elements, but needs (ldb, 1)"),
        ({"a": floats(4, 12)[:, ::2]}, "argument 'a' has the strides (12, 2)"),
        ({"a": floats(4, 6)[::-1]}, "argument 'a' needs lda to be -6"),
        ({"a": floats(0, 6), "c": floats(0, 8)}, "argument 'a' is empty, but the size m has a \"min\" of 1"),
        ({"c": read_only(floats(4, 8))}, "argument 'c' is read-only"),
        (
            {"c": torch.zeros(20).as_strided((4, 8), (2, 1))},
            "argument 'c' has the strides (2, 1) in elements, so its",
        ),
        ({"c": None}, "argument 'c' is missing"),
        ({"c": [[0.0] * 8] * 4}, "argument 'c': it is a list, but must be an array"),
        ({"c": torch.zeros(4, 8, device="meta")}, "argument 'c': it is on the device meta"),
        ({"alpha": floats(1)}, "argument 'alpha': it is a ndarray, but must be a number"),
        ({"alpha": 1e60}, "argument 'alpha': 1e+60 does not fit in float32"),
        ({"beta": None}, "beta"),
        ({"m": 5}, "argument 'a' has the shape (4, 6), but needs (m, k) = (5, 6)"),
        ({"rows": 5}, "gemm has no size or argument 'rows'"),
    ],
)
def test_a_wrong_argument_is_named(changes, message):
    arguments = {"a": floats(4, 6), "b": floats(6, 8), "c": floats(4, 8), "alpha": 1, "beta": 0} | changes
    with pytest.raises(ktune.ArgumentError, match=re.escape(message)):
        ktune.Kernel("gemm")(**arguments)


def test_thousands_of_sizes_each_get_their_own_launch():
    kernel, x = ktune.Kernel(scale(), where="BLOCK == 16"), floats(1500)
    for n in [*range(1, 1500), 1, 1499]:
        y = numpy.zeros(n + 1, numpy.float32)
        kernel(y[:n], x[:n], 2)
        assert (y[:n] == 2 * x[:n]).all() and y[n] == 0


PAIR = {
    "problem": {"n": 4, "step": 1},
    "parameters": {"BLOCK": [1]},
    "arguments": {
        name: {"type": numpy.float32, "shape": ["n"], "strides": ["step"], "access": "out"} for name in "uv"
    }
    | {"step": {"type": "int32", "value": "step", "runtime": True}},
    "stages": [
        {
            "code": """__kernel void pair(__global float *u, __global float *v, int step) {
                           u[step * get_global_id(0)] = 1; v[step * get_global_id(0)] = 2; }""",
            "entry": "pair",
            "arguments": ["u", "v", "step"],
            "block": 1,
            "grid": "n",
        }
    ],
}


def test_interleaved_outputs_on_the_host_do_not_overwrite_each_other():
    kernel = ktune.Kernel(PAIR)
    for library in [numpy] * 3 + [torch]:
        table = library.zeros((5, 3), dtype=library.float32)
        kernel(table[1:, 0], table[1:, 1], 3)
        assert table.tolist() == [[0, 0, 0]] + [[1, 2, 0]] * 4


def test_a_scalar_that_is_a_size_must_agree_with_the_arrays_in_every_call():
    kernel, u, v = ktune.Kernel(PAIR), floats(4), floats(4)
    for _ in range(3):
        kernel(u, v, 1)
    with pytest.raises(ktune.ArgumentError, match=r"argument 'u' has the strides \(1,\)"):
        kernel(u, v, 2)


def test_autograd_learns_of_every_write_to_a_tensor():
    kernel, x, y = ktune.Kernel(scale()), torch.ones(8), torch.ones(8)
    for _ in range(4):
        loss = (torch.ones(8, requires_grad=True) * y).sum()
        kernel(y, x, 5)
        with pytest.raises(RuntimeError, match="modified by an inplace operation"):
            loss.backward()
    assert x._version == 0
    with torch.inference_mode():
        kernel(y := torch.ones(8), x, 5)
    assert (y == 5).all()


def test_an_output_in_a_read_only_opencl_buffer_is_refused_in_every_call(queue):
    kernel, x, y = ktune.Kernel(scale()), *(pyopencl.array.to_device(queue, floats(8)) for _ in range(2))
    locked = pyopencl.Buffer(queue.context, pyopencl.mem_flags.READ_ONLY, 32)
    for _ in range(3):
        kernel(y, x, 2)
    with pytest.raises(ktune.ArgumentError, match="argument 'y' is read-only"):
        kernel(pyopencl.array.Array(queue, 8, numpy.float32, data=locked), x, 2)


def test_a_kernel_can_be_copied_and_pickled():
    kernel = ktune.Kernel(scale(), {"OFFSET": 1}, device="opencl:0", where="BLOCK == 64")
    for twin in (copy.deepcopy(kernel), pickle.loads(pickle.dumps(kernel))):
        twin(y := floats(8), floats(8), 0)
        assert (y == 1).all() and twin.plan(n=8).config == {"BLOCK": 64}


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: ktune.Kernel(SCALE), 'a kernel.s source; .* "code"'),
        (lambda: ktune.Kernel(scale()).count(where={"BLOCK": 16}), "where must be a string"),
        (lambda: ktune.Kernel(scale()).tune(max_eval=3), "did you mean 'max_evals'"),
        (lambda: ktune.Kernel(scale()).tune(answer=[]), "did you mean 'reference'"),
        (lambda: ktune.Kernel(scale()).tune(n=8, reference=lambda y, x: x), "is given, here none: missing"),
        (lambda: ktune.Kernel(scale()).plan(BLOCK=16), "To fix a parameter"),
    ],
)
def test_a_common_mistake_is_told_its_remedy(mistake, message):
    with pytest.raises(ktune.ArgumentError, match=message):
        mistake()


def test_arrays_that_break_a_constraint_are_told_which():
    overlapping = torch.zeros(20).as_strided((4, 6), (2, 1))
    with pytest.raises(ktune.NoConfigurationError, match="(?s)rows_do_not_overlap.*lda"):
        ktune.Kernel("gemm")(overlapping, floats(6, 8), floats(4, 8), 1, 0)


def test_a_size_that_no_shape_tells_must_be_given():
    template = scale(problem={"rows": 4, "columns": 4}, derived={"n": "rows * columns"})
    kernel, x, y = ktune.Kernel(template), floats(16), floats(16)
    with pytest.raises(ktune.ArgumentError, match="argument 'y' needs n to be 16, which does not tell rows"):
        kernel(y, x, 3)
    kernel(y, x, 3, rows=2)
    assert kernel.plan(y, x, rows=2).sizes == {"rows": 2, "columns": 8} and (y == 3 * x).all()


@pytest.mark.parametrize(
    "wrap", [numpy.asarray, OnlyDLPack, torch.from_numpy, lambda array: OnlyDLPack(torch.from_numpy(array))]
)
@pytest.mark.parametrize("misalignment", [0, 1])
def test_host_arrays_of_any_producer_get_the_results(wrap, misalignment):
    room = numpy.full(1000, 7, numpy.float32)
    first = -room.ctypes.data % 512 // 4 + misalignment
    x = floats(500)
    ktune.Kernel(scale())(wrap(room[first : first + 500]), wrap(x), 3)
    assert (room[first : first + 500] == 3 * x).all() and (room == 7).sum() == 500


def test_a_tensor_that_needs_gradients_is_an_input_like_any():
    x, y = torch.rand(100, requires_grad=True), torch.empty(100)
    ktune.Kernel(scale())(y, x, 2)
    assert torch.equal(y, 2 * x)


def test_pyopencl_arrays_are_used_in_place_on_their_queue_without_waiting(queue):
    x, whole = pyopencl.array.to_device(queue, floats(256)), pyopencl.array.zeros(queue, 512, numpy.float32)
    kernel, beside = ktune.Kernel(scale()), pyopencl.CommandQueue(queue.context)
    queue.finish()
    gate = pyopencl.UserEvent(queue.context)
    pyopencl.enqueue_marker(queue, wait_for=[gate])
    try:
        kernel(whole[256:], x, 2)
        assert not whole.get(beside).any()
    finally:
        gate.set_status(pyopencl.command_execution_status.COMPLETE)
    assert (whole.get() == numpy.append(numpy.zeros(256), 2 * floats(256))).all()
    kernel(whole[:256].with_queue(None), x.with_queue(None), 3, queue=beside)
    assert (whole.get(beside)[:256] == 3 * floats(256)).all()


def test_arrays_in_different_places_are_refused(queue):
    kernel, y = ktune.Kernel(scale()), pyopencl.array.zeros(queue, 64, numpy.float32)
    other = pyopencl.CommandQueue(pyopencl.Context([queue.device]))
    for x, message in [
        (floats(64), "argument 'x' is on the host, but 'y' is on an OpenCL device"),
        (pyopencl.array.zeros(other, 64, numpy.float32), "argument 'x' is in another OpenCL context"),
        (pyopencl.array.zeros(queue, 65, numpy.float32)[1:], "argument 'x': .*MISALIGNED"),
    ]:
        with pytest.raises(ktune.ArgumentError, match=message):
            kernel(y, x, 1)
    with pytest.raises(
        ktune.ArgumentError, match="argument 'y' is on opencl:0, but the kernel is for profile"
    ):
        ktune.Kernel(scale(), device="profile:h100")(y, y, 1)


def test_a_repeated_call_notices_every_change(queue):
    kernel = ktune.Kernel(scale())
    x, y, other = (pyopencl.array.to_device(queue, floats(512)) for _ in range(3))

    def repeat():
        for _ in range(3):
            kernel(y[:256], x[:256], 1.0)

    for output, first, count, a in [
        (other, 0, 256, 5.0),
        (other, 256, 256, 6.0),
        (y, 0, 128, 7.0),
        (y, 0, 256, 8),
    ]:
        repeat()
        expected = output.get()
        expected[first : first + count] = a * floats(512)[:count]
        kernel(output[first : first + count], x[:count], a)
        assert (output.get() == expected).all()
    for arguments in [
        (y[:256].view(numpy.int32), x[:256], 1.0),
        (y[::2], x[:256], 1.0),
        (y[:256], x[:256], 1e60),
    ]:
        repeat()
        with pytest.raises(ktune.ArgumentError):
            kernel(*arguments)


def test_threads_share_a_kernel_and_its_workspace():
    dot = ktune.Kernel("dot", where="PARTIALS == 'scratch'")

    def multiply(factor):
        x, result = numpy.full(200_000, factor, numpy.float32), numpy.zeros((), numpy.float32)
        dot(x, numpy.ones_like(x), result)
        return result / x.size

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(multiply, range(40))) == list(range(40))


def test_vectors_structs_and_integers_are_passed_as_the_kernel_declares_them():
    code = """
    typedef struct { float by; int plus; } Step;
    __kernel void k(__global float2 *z, __global const Step *s, Step step, float3 v, uchar c, long big) {
        int i = get_global_id(0);
        z[i] = z[i] * s[i].by * step.by + (float2)(v.z + step.plus, c + (big >> 40));
    }"""
    arguments = {
        "z": {"type": "float2", "shape": ["n"], "access": "inout"},
        "s": {"type": "Step", "count": "n", "access": "in"},
        "step": {"type": "Step", "value": 0, "runtime": True},
        "v": {"type": "float3", "value": [0, 0, 0], "runtime": True},
        "c": {"type": "uint8", "value": 0, "runtime": True},
        "big": {"type": "int64", "value": 0, "runtime": True},
    }
    stage = {"code": code, "entry": "k", "arguments": list(arguments), "block": 1, "grid": "n"}
    structs = {"Step": {"by": "float", "plus": "int32"}}
    kernel = ktune.Kernel(
        {"problem": {"n": 1}, "parameters": {}, "structs": structs, "arguments": arguments, "stages": [stage]}
    )
    steps = numpy.array([(2, 10)] * 4, [("by", "f4"), ("plus", "i4")])
    for dtype in (numpy.float32, numpy.complex64, pyopencl.cltypes.float2):
        z = numpy.ones((4, 2), numpy.float32)
        kernel(z if dtype is numpy.float32 else z.view(dtype)[:, 0], steps, steps[0], (1, 2, 3), 200, 3 << 40)
        assert z.tolist() == [[17, 207]] * 4
    good = {"z": z, "s": steps, "step": steps[0], "v": (1, 2, 3), "c": 1, "big": 1}
    for name, wrong in [
        ("z", floats(8)),
        ("s", numpy.zeros(4)),
        ("step", ctypes.c_int(1)),
        ("v", (1, 2)),
        ("c", 256),
        ("big", 1.5),
    ]:
        with pytest.raises(ktune.ArgumentError, match=f"argument '{name}'"):
            kernel(**good | {name: wrong})


def test_a_template_may_be_a_file_or_name_files_that_are_found_after_a_change_of_folder(folder, monkeypatch):
    (folder / "scale.cl").write_text(SCALE)
    template = scale()
    template["stages"][0] |= {"code": '#include "scale.cl"\n__kernel void unused() {}'}
    (folder / "t.json").write_text(json.dumps({"ktune": 1, "name": "t"} | template))
    kernels = [ktune.Kernel(template, {"OFFSET": 5}), ktune.Kernel("t.json", {"OFFSET": 5})]
    monkeypatch.chdir("/")
    for kernel in kernels:
        y = floats(8)
        kernel(y, numpy.ones(8, numpy.float32), 2)
        assert (y == 7).all() and kernel.count() == 3


@pytest.mark.parametrize(
    ("template", "message"),
    [
        ("gem", "did you mean 'gemm'"),
        (scale(derived={"t": "BLOK"}), "^<dict>: derived.t, column 1: .*did you mean 'BLOCK'"),
        (scale(derived={"t": len}), "cannot hold <built-in function len>"),
    ],
)
def test_a_wrong_template_is_refused_at_once(template, message):
    with pytest.raises(ktune.TemplateError, match=message):
        ktune.Kernel(template)


def test_a_guess_that_does_not_compile_gives_way_to_the_next():
    template = scale()
    template["stages"][0]["code"] = "#if BLOCK != 16\n#error not this one\n#endif" + SCALE
    y = floats(64)
    assert ktune.Kernel(template).plan(n=64)["BLOCK"] != 16
    ktune.Kernel(template)(y, floats(64), 0)
    assert not y.any()
    with pytest.raises(ktune.CompileError, match="not this one"):
        ktune.Kernel(template, where="BLOCK != 16")(y, floats(64), 0)


def test_the_default_device_is_one_that_has_the_templates_language(monkeypatch):
    monkeypatch.delenv("KTUNE_DEVICE")
    assert ktune.Kernel("dot").device == "cuda:0" and ktune.Kernel(scale()).device == "opencl:0"
