"""A plan on a queue, with all that repeats for calls whose arguments have the same layouts."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

from ktune import _host_data, _native
from ktune._arrays import HOST, READERS, Reader, mark_written, read_pyopencl, read_torch
from ktune._calls import Call
from ktune._handles import Argument
from ktune.plan import Plan

_NUMBER_CODES = {"float32": b"f", "float64": b"d", "int32": b"i", "int64": b"q"}


class Expected(NamedTuple):
    """What an argument must be like. The extension calls its reader only if it has no quicker way."""

    kind: type
    reader: Reader
    layout: Hashable
    number: bytes | None = None  # the type of a scalar that the extension can convert
    attributes: tuple[Any, ...] | None = None  # that hold all of an array's layout: names and values in turn
    handle: tuple[str, str] = ("base_data", "int_ptr")  # of such an array
    offset: int = 0
    buffer_attributes: tuple[Any, ...] = ()  # of what the first name in `handle` gives


def _read_written_tensor(tensor: Any) -> tuple[Any, Hashable]:
    mark_written(tensor)
    return read_torch(tensor)


def expect(declared: Argument, argument: Any, scalar_reader: Reader | None, layout: Hashable) -> Expected:
    expected = Expected(type(argument), scalar_reader or READERS[type(argument)], layout)
    if scalar_reader and argument is not None and declared.lanes == 1 and not declared.is_size:
        return expected._replace(number=_NUMBER_CODES.get(declared.scalar_type))
    if expected.reader is read_torch and declared.is_written:
        return expected._replace(reader=_read_written_tensor)
    if expected.reader is not read_pyopencl or argument.base_data is None:
        return expected
    names = ("shape", "strides", "dtype", "offset", "queue", *(() if argument.queue else ("context",)))
    return expected._replace(
        attributes=tuple(item for name in names for item in (name, getattr(argument, name))),
        offset=argument.offset,
        buffer_attributes=("flags", argument.base_data.flags) if declared.is_written else (),
    )


class Binding:
    def __init__(self, call: Call, chosen: Plan, *, is_lasting: bool, has_own_stream: bool) -> None:
        """With `has_own_stream`, the caller has named the stream, and so orders all the work."""
        self.queue, self.plan, self.is_lasting = call.queue, chosen._capsule, is_lasting
        self._others = call.other_queues
        self._waits = bool(self._others) or (
            not has_own_stream and any(layout.is_lent for layout in call.layouts.values())
        )
        self._outputs = {
            index: call.layouts[one.name]
            for index, one in enumerate(call.handle.arguments)
            if one.is_written and one.name in call.layouts
        }
        # The library brings back all from an array's first element to its last.
        self._gapped = {
            index: layout
            for index, layout in self._outputs.items()
            if layout.memory == HOST and layout.has_gaps
        }
        self.is_repeatable = is_lasting and not (self._waits or self._gapped)  # by the extension alone

    def launch(self, arguments: Sequence[Any], values: list[Any]) -> None:
        queue = self.queue.capsule
        waits = self._waits and not _native.is_capturing(queue)
        for other in self._others if waits else ():
            _native.wait(other.capsule)
        for index in self._outputs:
            if READERS[type(arguments[index])] is read_torch:
                mark_written(arguments[index])
        if self._gapped:
            with _host_data.spare_gaps(values, self._gapped) as passed:
                _native.launch(queue, self.plan, *passed)
        else:
            _native.launch(queue, self.plan, *values)
        if waits:
            _native.wait(queue)
