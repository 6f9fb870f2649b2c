"""Arrays of libraries that are built for ROCm, on the test-only HIP runtime. A process loads one runtime for
good, so each test has its own."""

import pytest

from .conftest import FAKE, start

ARRAYS = """
import ctypes, os, sys, types, numpy, ktune
from python.kernels import floats, twice

hip = ctypes.CDLL(os.environ["KTUNE_HIP"])

def copy(to, source, count, kind):
    assert hip.hipMemcpyAsync(to, source, ctypes.c_size_t(count), kind, None) == 0
    assert hip.hipStreamSynchronize(None) == 0

class Memory:
    def __init__(self, values):
        self.values, self.address = values.copy(), ctypes.c_void_p()
        assert hip.hipMalloc(ctypes.byref(self.address), ctypes.c_size_t(values.nbytes)) == 0
        copy(self.address, self.values.ctypes, values.nbytes, 1)

    def get(self):
        copy(self.values.ctypes, self.address, self.values.nbytes, 2)
        return self.values

class Interface(Memory):
    @property
    def __cuda_array_interface__(self):
        return {"version": 3, "shape": (100,), "typestr": "<f4", "data": (self.address.value, False)}

class DLPack(Memory):
    def __dlpack_device__(self):
        return 10, 0

    def __dlpack__(self, stream=None):
        capsule, pointer = self.values.__dlpack__(), ctypes.pythonapi.PyCapsule_GetPointer
        pointer.restype, pointer.argtypes = ctypes.c_void_p, (ctypes.py_object, ctypes.c_char_p)
        (ctypes.c_uint64 * 2).from_address(pointer(capsule, b"dltensor"))[:] = self.address.value, 10
        return capsule

stream = ctypes.c_void_p()
assert hip.hipStreamCreateWithFlags(ctypes.byref(stream), 1) == 0
space = types.SimpleNamespace
cuda = space(current_stream=lambda _: space(cuda_stream=stream.value))
sys.modules["torch"] = space(version=space(hip="7.0"), strided=None, cuda=cuda)

class Tensor(Memory):
    __module__ = "torch"
    device, layout, dtype, shape = space(type="cuda", index=0), None, "torch.float32", (100,)
    is_conj = is_neg = lambda self: False
    is_inference = lambda self: True
    element_size = lambda self: 4
    stride = lambda self: (1,)
    data_ptr = lambda self: self.address.value

for kind in (Interface, DLPack, Tensor):
    x, y, kernel = kind(floats(100)), kind(floats(100, seed=1)), ktune.Kernel(twice())
    device = kernel.tune(y, x, reference=kind(2 * floats(100))).device
    kernel(y, x)
    print(device, (y.get() == 2 * floats(100)).all())
"""

SCRIPT = """
import numpy
from ktune.kernel_tuner import tune_kernel

code = "__global__ void scale(float *y, float *x, float a, int n) { y[0] = a * x[0] + 0 * block_size_x; }"
x = numpy.arange(256, dtype=numpy.float32)
arguments = [numpy.zeros_like(x), x, numpy.float32(3), numpy.int32(256)]
results, _ = tune_kernel(
    "scale", code, 256, arguments, {"block_size_x": [64, 128]}, lang="HIP", answer=[3 * x, None, None, None],
    quiet=True,
)
print([(one["block_size_x"], one["time"] > 0) for one in results])
"""


@pytest.fixture(autouse=True)
def _runtime(monkeypatch):
    monkeypatch.delenv("LD_LIBRARY_PATH")
    for name in ("KTUNE_HIP", "KTUNE_HIPRTC"):
        monkeypatch.setenv(name, str(FAKE / "libfake_hip7.so"))


def test_device_arrays_are_used_in_place():
    assert start(ARRAYS).communicate()[0].splitlines() == ["hip:0 True"] * 3


def test_a_script_of_kernel_tuners_may_ask_for_hip():
    assert start(SCRIPT).communicate()[0].strip() == "[(64, True), (128, True)]"
