"""Where an array of any library is, and how it is laid out. Nothing here copies or converts one.

A reader gives the buffer as the extension takes it, and the fields of its Layout. Readers are on the path of
every call, so they make plain tuples, and leave all checks to the first call with each layout.
"""

import math
import sys
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

import numpy

from ktune import _native
from ktune.errors import ArgumentError, DeviceError

HOST, CUDA, HIP, OPENCL = "host", "cuda", "hip", "opencl"
WITH_STREAMS = (CUDA, HIP)  # whose memory has addresses, and whose streams are numbers
LEGACY_STREAM = 1  # how the protocols spell CUDA's default stream, which is otherwise 0
_CL_MEM_READ_ONLY = 4

Buffer = tuple[int, int, bool, object]  # address or cl_mem, offset, whether on the host, what keeps it alive
Reader = Callable[[Any], tuple[Any, Hashable]]


class Layout(NamedTuple):
    memory: str
    device: Any  # CUDA's or HIP's ordinal; PyOpenCL's queue, or its context for an array without one
    stream: int | None  # in which such data is ready; None for any
    dtype: Any  # NumPy's, PyTorch's, or a name
    item_bytes: int
    shape: tuple[int, ...]
    strides: tuple[int, ...] | None  # None is dense and row-major
    strides_in_bytes: bool  # else in items
    is_writable: bool
    is_lent: bool = False  # once the call returns, its owner may reuse the memory in a stream of its own

    @property
    def dtype_name(self) -> str:
        if isinstance(self.dtype, numpy.dtype) and self.dtype.names:
            return "struct"
        return str(self.dtype).removeprefix("torch.")

    @property
    def byte_strides(self) -> tuple[int, ...]:
        if self.strides is not None:
            return tuple(
                stride * (1 if self.strides_in_bytes else self.item_bytes) for stride in self.strides
            )
        strides = [self.item_bytes]
        for extent in reversed(self.shape):
            strides.insert(0, strides[0] * extent)
        return tuple(strides[1:])

    @property
    def span_bytes(self) -> int:
        """From the first item to the end of the last, if no stride is negative."""
        last = sum(
            (extent - 1) * stride for extent, stride in zip(self.shape, self.byte_strides, strict=True)
        )
        return 0 if 0 in self.shape else last + self.item_bytes

    @property
    def has_gaps(self) -> bool:
        return self.span_bytes > math.prod(self.shape) * self.item_bytes


def _read_nothing(array: None) -> tuple[None, None]:
    return None, None


def _read_numpy(array: Any) -> tuple[Buffer, Hashable]:
    layout = (
        HOST,
        None,
        None,
        array.dtype,
        array.itemsize,
        array.shape,
        array.strides,
        True,
        array.flags.writeable,
    )
    return (array.ctypes.data, 0, True, array), layout


def read_pyopencl(array: Any) -> tuple[Buffer, Hashable]:
    data, dtype = array.base_data, array.dtype
    layout = (
        OPENCL,
        array.queue or array.context,
        None,
        dtype,
        dtype.itemsize,
        array.shape,
        array.strides,
        True,
        not getattr(data, "flags", 0) & _CL_MEM_READ_ONLY,
    )
    try:
        return (0 if data is None else data.int_ptr, array.offset, False, array), layout
    except AttributeError:
        raise ArgumentError("it is in shared virtual memory, and must be in an OpenCL buffer") from None


def read_torch(tensor: Any) -> tuple[Buffer, Hashable]:
    """Its DLPack export refuses tensors that need gradients, and does not tell the current stream."""
    device, torch = tensor.device, sys.modules["torch"]
    on_host = device.type == "cpu"
    if not on_host and device.type != "cuda":
        raise ArgumentError(f"it is on the device {device}, where ktune cannot run")
    if tensor.layout is not torch.strided or tensor.is_conj() or tensor.is_neg():
        raise ArgumentError("it is sparse, or a lazily conjugated or negated view")
    place: tuple[Any, ...] = (HOST, None, None)
    if not on_host:  # its build for ROCm keeps CUDA's names
        stream = torch.cuda.current_stream(device).cuda_stream
        place = (HIP if torch.version.hip else CUDA, device.index, stream)
    layout = (*place, tensor.dtype, tensor.element_size(), tuple(tensor.shape), tensor.stride(), False, True)
    return (tensor.data_ptr(), 0, on_host, tensor), layout


def mark_written(tensor: Any) -> None:
    """As an operation in place does, so that autograd refuses to use what the tensor held before."""
    if tensor.is_inference():
        return
    graph = sys.modules["torch"].autograd.graph
    if hasattr(graph, "increment_version"):
        graph.increment_version(tensor)
    else:  # before PyTorch 2.1
        tensor.detach().as_strided((0,), (1,)).zero_()


def _is_from_jax(array: Any) -> bool:
    return type(array).__module__.startswith("jax")


def _device_of(address: int) -> tuple[str, int]:
    """Libraries that are built for ROCm give CUDA's interface too."""
    try:
        return CUDA, _native.cuda_device_of(address)
    except (ArgumentError, DeviceError) as by_cuda:
        try:
            return HIP, _native.hip_device_of(address)
        except DeviceError:  # there is no such runtime, so CUDA's reason is the one that matters
            raise by_cuda from None


def _read_cuda_interface(array: Any, interface: dict[str, Any]) -> tuple[Buffer, Hashable]:
    if interface.get("mask") is not None:
        raise ArgumentError("it has a mask")
    address, is_read_only = interface["data"]
    code, own = interface["typestr"], getattr(array, "dtype", None)
    is_nameless = code[1:2] == "V" or code[1:] == "f1"  # in the protocol, but the array may have a name
    dtype = (
        own
        if is_nameless and isinstance(own, numpy.dtype)
        else numpy.dtype("V1" if code[1:] == "f1" else code)
    )
    memory, device = _device_of(address) if address else (CUDA, None)
    stream, strides = interface.get("stream"), interface.get("strides")
    layout = (
        memory,
        device,
        0 if stream == LEGACY_STREAM else stream,
        dtype,
        dtype.itemsize,
        tuple(interface["shape"]),
        None if strides is None else tuple(strides),
        True,
        not is_read_only,
        _is_from_jax(array),
    )
    return (address or 0, 0, False, array), layout


_DLPACK_MEMORY = {1: HOST, 2: CUDA, 10: HIP, 3: HOST, 11: HOST, 13: CUDA}  # the last three: pinned, managed
_DLPACK_TYPES = {0: "int", 1: "uint", 2: "float", 4: "bfloat", 5: "complex"}
_DLPACK_NAMES = {6: "bool", 10: "float8_e4m3fn", 12: "float8_e5m2"}  # whose code tells the width


def _read_dlpack(array: Any) -> tuple[Buffer, Hashable]:
    """On a GPU, the producer makes the data ready for the default stream."""
    kind = int(array.__dlpack_device__()[0])
    if kind not in _DLPACK_MEMORY:
        raise ArgumentError(f"it is on a device of DLPack's type {kind}, where ktune cannot run")
    memory = _DLPACK_MEMORY[kind]
    try:
        try:
            capsule = array.__dlpack__(max_version=(1, 0), copy=False)
        except TypeError:  # the way that the standard gives to tell an older producer
            capsule = array.__dlpack__()
        address, offset, (_, index), (code, bits, lanes), shape, strides, is_writable = _native.read_dlpack(
            capsule
        )
    except BufferError as error:
        raise ArgumentError(f"it cannot be shared through DLPack: {error}") from error
    name = _DLPACK_NAMES.get(code) or f"{_DLPACK_TYPES.get(code, f'code{code}_')}{bits}"
    # JAX's arrays are immutable, which its capsules do not say.
    is_writable = is_writable and not _is_from_jax(array)
    place = (HOST, None, None) if memory == HOST else (memory, index, 0)
    layout = (
        *place,
        name + (f"x{lanes}" if lanes > 1 else ""),
        bits * lanes // 8,
        shape,
        strides,
        False,
        is_writable,
        memory != HOST,
    )
    return (address + offset, 0, memory == HOST, capsule), layout


def _read_by_protocol(array: Any) -> tuple[Buffer, Hashable]:
    """CUDA's own interface comes first, since it names the producer's stream."""
    interface = getattr(array, "__cuda_array_interface__", None)
    if interface is not None:
        return _read_cuda_interface(array, interface)
    if hasattr(array, "__dlpack_device__"):
        return _read_dlpack(array)
    raise ArgumentError(
        f"it is a {type(array).__name__}, but must be an array: NumPy's, PyOpenCL's, "
        "or one that has __dlpack__ or __cuda_array_interface__"
    )


class _ReadersByType(dict[type, Reader]):
    def __missing__(self, kind: type) -> Reader:
        bases = {(base.__module__, base.__name__) for base in kind.__mro__}
        self[kind] = _read_by_protocol
        for base, reader in _BY_BASE_CLASS.items():
            if base in bases:
                self[kind] = reader
        return self[kind]


# By name, so that none of these libraries is imported.
_BY_BASE_CLASS: dict[tuple[str, str], Reader] = {
    ("builtins", "NoneType"): _read_nothing,
    ("numpy", "ndarray"): _read_numpy,
    ("pyopencl.array", "Array"): read_pyopencl,
    ("torch", "Tensor"): read_torch,
}
READERS = _ReadersByType()


def read(array: object) -> tuple[Buffer, Layout]:
    buffer, layout = READERS[type(array)](array)
    assert isinstance(layout, tuple)
    return buffer, Layout(*layout)


def is_array(item: object) -> bool:
    if item is None or isinstance(item, numpy.generic):
        return False
    has_protocol = hasattr(item, "__dlpack_device__") or hasattr(item, "__cuda_array_interface__")
    return READERS[type(item)] is not _read_by_protocol or has_protocol
