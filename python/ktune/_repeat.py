"""What the extension needs to repeat a launch by itself."""

from collections.abc import Hashable
from typing import Any, NamedTuple

from ktune._arrays import READERS, Reader, read_pyopencl
from ktune._handles import Argument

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


def expect(declared: Argument, argument: Any, scalar_reader: Reader | None, layout: Hashable) -> Expected:
    expected = Expected(type(argument), scalar_reader or READERS[type(argument)], layout)
    if scalar_reader and argument is not None and declared.lanes == 1:
        return expected._replace(number=_NUMBER_CODES.get(declared.scalar_type))
    if expected.reader is not read_pyopencl:
        return expected
    names = ("shape", "strides", "dtype", "offset", "queue", *(() if argument.queue else ("context",)))
    attributes = tuple(item for name in names for item in (name, getattr(argument, name)))
    return expected._replace(attributes=attributes, offset=argument.offset)
