"""Which device a call is for, and which stream or command queue."""

from __future__ import annotations

import threading
import weakref
from collections.abc import Hashable, Mapping
from typing import Any, NamedTuple

from ktune import _native
from ktune._arrays import HOST, LEGACY_STREAM, OPENCL, WITH_STREAMS, Layout
from ktune._handles import Handle
from ktune.errors import ArgumentError


def is_per_thread(stream: Any) -> bool:
    """Whether it is CU_STREAM_PER_THREAD, which is another stream on each thread."""
    return isinstance(stream, int) and stream == 2


def native_stream(stream: Any) -> Any:
    """PyOpenCL's queue as it is, and any library's CUDA or HIP stream as a number."""
    if hasattr(stream, "int_ptr") and hasattr(stream, "context"):
        return stream
    if hasattr(stream, "__cuda_stream__"):
        number = stream.__cuda_stream__()[1]
    else:  # PyTorch, CuPy, Numba and PyCUDA
        number = next(
            (getattr(stream, name) for name in ("cuda_stream", "ptr", "handle") if hasattr(stream, name)),
            stream,
        )
    number = getattr(number, "value", number) or 0  # ctypes
    if not hasattr(number, "__int__") or isinstance(number, float):
        raise ArgumentError(
            f"the stream is a {type(stream).__name__}, but must be a CUDA stream or PyOpenCL's queue"
        )
    return 0 if int(number) == LEGACY_STREAM else int(number)


class Place(NamedTuple):
    """Where a call runs."""

    device: str | int | None  # as a Handle takes it
    stream: Any  # a number for CUDA and HIP, PyOpenCL's queue, or None for the device's default
    others: tuple[Any, ...]  # streams in which some of the data is still being made
    decided_by: str  # for messages


def _describe(layout: Layout) -> str:
    if layout.memory == OPENCL:
        return "an OpenCL device"
    return "the host" if layout.memory == HOST else f"{layout.memory}:{layout.device}"


def _find_on_opencl(layouts: Mapping[str, Layout], stream: Any, decided_by: str) -> Place:
    queues = list(dict.fromkeys(one.device for one in layouts.values() if hasattr(one.device, "context")))
    if isinstance(stream, int) or (stream is None and not queues):
        raise ArgumentError(f"{decided_by} is on an OpenCL device, so it needs one of PyOpenCL's queues")
    queue = queues[0] if stream is None else stream
    for name, layout in layouts.items():
        if getattr(layout.device, "context", layout.device) != queue.context:
            raise ArgumentError(f"argument {name!r} is in another OpenCL context than the queue")
    return Place(queue.device.int_ptr, queue, tuple(queues[1:]) if stream is None else (), decided_by)


def find_place(layouts: Mapping[str, Layout], stream: Any) -> Place:
    """A caller who names a stream also orders the work before it. Otherwise it is that of the first array.

    Put outputs first, so that what follows them in their stream sees the result.
    """
    layouts = {name: one for name, one in layouts.items() if 0 not in one.shape}
    first, leader = next(iter(layouts.items()), ("", None))
    for name, layout in layouts.items():
        if leader and _describe(layout) != _describe(leader):
            raise ArgumentError(
                f"argument {name!r} is on {_describe(layout)}, but {first!r} is on {_describe(leader)}"
            )
    decided_by = f"argument {first!r}"
    if leader and leader.memory == OPENCL:
        return _find_on_opencl(layouts, stream, decided_by)
    is_opencl_queue = stream is not None and not isinstance(stream, int)
    if leader and leader.memory in WITH_STREAMS:
        if is_opencl_queue:
            raise ArgumentError(f"{decided_by} is on {_describe(leader)}, but the queue is OpenCL's")
        streams = list(dict.fromkeys(one.stream for one in layouts.values() if one.stream is not None)) or [0]
        streams = streams if stream is None else [stream]
        return Place(_describe(leader), streams[0], tuple(streams[1:]), decided_by)
    return Place(stream.device.int_ptr if is_opencl_queue else None, stream, (), "the queue")


class Queue:
    """All kernels share the one for a stream, and so its workspace."""

    def __init__(self, handle: Handle, stream: Any) -> None:
        if isinstance(stream, int) and handle.properties.get("backend") not in WITH_STREAMS:
            raise ArgumentError(f"the stream is CUDA's, but the kernel is on {handle.device}")
        self.capsule = _native.open_queue(handle.capsule, getattr(stream, "int_ptr", stream) or 0)
        self.stream = stream  # keeps PyOpenCL's alive


# A captured graph may use a CUDA or HIP queue's workspace at any later time.
_kept: dict[Hashable, Queue] = {}
_while_used: weakref.WeakValueDictionary[Hashable, Queue] = weakref.WeakValueDictionary()
_lock = threading.Lock()


def queue_for(handle: Handle, stream: Any) -> Queue:
    is_pyopencl = hasattr(stream, "int_ptr")
    known = _while_used if is_pyopencl else _kept
    thread = threading.get_ident() if is_per_thread(stream) else None
    key = (handle.device, stream.int_ptr if is_pyopencl else stream, thread)
    if (queue := known.get(key)) is None:
        fresh = Queue(handle, stream)
        with _lock:
            queue = known.setdefault(key, fresh)
    return queue
