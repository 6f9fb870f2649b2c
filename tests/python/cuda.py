"""Arrays and streams on the test-only CUDA driver, made as a library such as CuPy makes them."""

import ctypes
from contextlib import contextmanager

import numpy

from .conftest import DRIVER


def call(name, *arguments):
    assert getattr(DRIVER, name)(*arguments) == 0, name


@contextmanager
def context():
    """Between uses, no context is current, as on a new thread."""
    primary = ctypes.c_void_p()
    call("cuInit", 0)
    call("cuDevicePrimaryCtxRetain", ctypes.byref(primary), 0)
    call("cuCtxPushCurrent_v2", primary)
    try:
        yield
    finally:
        call("cuCtxPopCurrent_v2", ctypes.byref(primary))


class Stream:
    def __init__(self):
        self.handle = ctypes.c_void_p()
        with context():
            call("cuStreamCreate", ctypes.byref(self.handle), 1)

    @contextmanager
    def capture(self):
        """Gives a function that replays the graph."""
        graph, executable = ctypes.c_void_p(), ctypes.c_void_p()

        def replay():
            with context():
                call("cuGraphInstantiateWithFlags", ctypes.byref(executable), graph, ctypes.c_uint64(0))
                call("cuGraphLaunch", executable, self.handle)

        with context():
            call("cuStreamBeginCapture_v2", self.handle, 0)
            try:
                yield replay
            finally:
                call("cuStreamEndCapture", self.handle, ctypes.byref(graph))


class Array:
    def __init__(self, values, stream=None, **changes):
        self.values, self.address = values.copy(), ctypes.c_uint64()
        with context():
            call("cuMemAlloc_v2", ctypes.byref(self.address), ctypes.c_size_t(values.nbytes))
            call(
                "cuMemcpyHtoDAsync_v2", self.address, self.values.ctypes, ctypes.c_size_t(values.nbytes), None
            )
            call("cuStreamSynchronize", None)
        self.__cuda_array_interface__ = {
            "version": 3,
            "shape": values.shape,
            "typestr": values.dtype.str,
            "data": (self.address.value, False),
            "stream": stream.handle.value if stream else 1,
        } | changes

    def get(self):
        result = numpy.empty_like(self.values)
        with context():
            call("cuMemcpyDtoHAsync_v2", result.ctypes, self.address, ctypes.c_size_t(result.nbytes), None)
            call("cuStreamSynchronize", None)
        return result


class DLPackArray:
    """NumPy's capsule, changed to say that it is this array on CUDA."""

    def __init__(self, array):
        self.array = array

    def __dlpack_device__(self):
        return 2, 0

    def __dlpack__(self, stream=None):
        capsule = self.array.values.__dlpack__()
        get_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
            ("PyCapsule_GetPointer", ctypes.pythonapi)
        )
        (ctypes.c_uint64 * 2).from_address(get_pointer(capsule, b"dltensor"))[:] = self.array.address.value, 2
        return capsule
