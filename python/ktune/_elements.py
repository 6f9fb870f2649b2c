"""The template's types against Python's: scalars as bytes, and arrays as shapes of elements."""

import numbers
import struct
from collections.abc import Hashable
from typing import Any

import numpy
from numpy.typing import NDArray

from ktune._arrays import Layout, Reader
from ktune._handles import Argument
from ktune.errors import ArgumentError

Shape = tuple[tuple[int, ...], tuple[int, ...]]  # extents and strides, in elements

_COMPLEX = {"complex64": "float32", "complex128": "float64"}
_STRUCT_CODES = {
    "bool": "?", "float16": "e", "float32": "f", "float64": "d",
    "int8": "b", "int16": "h", "int32": "i", "int64": "q",
    "uint8": "B", "uint16": "H", "uint32": "I", "uint64": "Q",
}  # fmt: skip
BITS_OF = {"bfloat16": "uint16", "float8_e4m3fn": "uint8", "float8_e5m2": "uint8"}  # which NumPy lacks


def type_name(argument: Argument) -> str:
    if argument.scalar_type == "struct":
        return f"a struct of {argument.element_bytes} bytes"
    return argument.scalar_type + (f" in vectors of {argument.lanes}" if argument.lanes > 1 else "")


def storage_dtype(name: str, item_bytes: int) -> numpy.dtype[Any]:
    """NumPy's type of that name, or one that holds its bits."""
    if name in _STRUCT_CODES or name in _COMPLEX:
        return numpy.dtype(name)
    return numpy.dtype(BITS_OF.get(name, f"V{item_bytes}"))


# ---- The reals that NumPy lacks ----


def _fp8_values(fraction_bits: int, last_finite: int) -> NDArray[numpy.float32]:
    """By code."""
    exponent, fraction = numpy.divmod(numpy.arange(128), 2**fraction_bits)
    bias = 2 ** (6 - fraction_bits) - 1
    values = (fraction / 2**fraction_bits + (exponent > 0)) * 2.0 ** (numpy.maximum(exponent, 1) - bias)
    values[last_finite + 1 :] = numpy.where(fraction[last_finite + 1 :], numpy.nan, numpy.inf)
    return numpy.concatenate([values, -values]).astype(numpy.float32)


_FP8_VALUES = {"float8_e4m3fn": _fp8_values(3, 0x7E), "float8_e5m2": _fp8_values(2, 0x7B)}


def _round_to_fp8(table: NDArray[numpy.float32], values: NDArray[numpy.float64]) -> NDArray[numpy.uint8]:
    finite = table[:128][numpy.isfinite(table[:128])]
    ties, sizes = (finite[:-1] + finite[1:]) / 2, numpy.abs(values)
    down, up = numpy.searchsorted(ties, sizes, "left"), numpy.searchsorted(ties, sizes, "right")
    codes = numpy.where(down % 2, up, down)
    codes = numpy.where(sizes == table[finite.size], finite.size, codes)  # an infinity, if it has one
    codes = numpy.where(numpy.isnan(values), 0x7F, codes)
    return numpy.asarray(codes | numpy.signbit(values) * 0x80, numpy.uint8)


def round_to_bits(name: str, values: Any) -> NDArray[Any]:
    """The bits of the nearest numbers of that type, with ties to even. fp8 saturates, as on a GPU."""
    if name in _FP8_VALUES:
        return _round_to_fp8(_FP8_VALUES[name], numpy.asarray(values, numpy.float64))
    floats = numpy.asarray(values, numpy.float32)
    bits = floats.view(numpy.uint32).astype(numpy.uint64)
    rounded = (bits + numpy.uint64(0x7FFF) + (bits >> numpy.uint64(16) & numpy.uint64(1))) >> numpy.uint64(16)
    return numpy.where(numpy.isnan(floats), 0x7FC0, rounded).astype(numpy.uint16)


def widen_bits(name: str, bits: NDArray[Any]) -> NDArray[numpy.float32]:
    bits = bits.view(BITS_OF[name])
    if name in _FP8_VALUES:
        return numpy.asarray(_FP8_VALUES[name][bits])
    return numpy.asarray(bits.astype(numpy.uint32) << numpy.uint32(16)).view(numpy.float32)


# ---- Scalars ----


def _read_struct(value: Any) -> tuple[bytes | None, Hashable]:
    """Its size depends on the device, so the first call checks that."""
    if value is None:
        return None, None
    try:
        data = bytes(memoryview(value))
    except TypeError:
        raise ArgumentError(
            f"it is a {type(value).__name__}, but must be a NumPy record or a ctypes struct"
        ) from None
    return data, len(data)


def scalar_reader(argument: Argument) -> Reader:
    """A number is rounded to a real type, but an integer type takes only integers that it can hold."""
    if argument.scalar_type == "struct":
        return _read_struct
    name = argument.scalar_type
    kind = numbers.Real if "float" in name else numbers.Integral
    pack: Any = struct.Struct("=" + _STRUCT_CODES[name]).pack if name in _STRUCT_CODES else None
    pack = pack or (lambda value: round_to_bits(name, value).tobytes())
    accepted: set[type] = set()

    def read_number(value: Any) -> tuple[bytes | None, Hashable]:
        if type(value) not in accepted:
            if value is None:
                return None, None
            is_narrow = isinstance(value, numpy.generic) and value.dtype.name in BITS_OF
            if not (isinstance(value, kind | numpy.bool_) or (is_narrow and kind is numbers.Real)):
                raise ArgumentError(f"it is a {type(value).__name__}, but must be a number of type {name}")
            accepted.add(type(value))
        try:
            return pack(value), 0
        except (struct.error, OverflowError):
            raise ArgumentError(f"{value!r} does not fit in {name}") from None

    def read_vector(value: Any) -> tuple[bytes | None, Hashable]:
        if value is None:
            return None, None
        if isinstance(value, numbers.Complex) and not isinstance(value, numbers.Real):
            value = (value.real, value.imag)
        elif getattr(getattr(value, "dtype", None), "names", None):  # as PyOpenCL has them
            value = value.item()[: argument.lanes]
        if not hasattr(value, "__len__") or len(value) != argument.lanes:
            raise ArgumentError(f"it must be a sequence of {argument.lanes} numbers of type {name}")
        lanes = b"".join(read_number("" if lane is None else lane)[0] or b"" for lane in value)
        return lanes + bytes(len(lanes) // 3 if argument.lanes == 3 else 0), 0

    return read_number if argument.lanes == 1 else read_vector


def size_reader(argument: Argument) -> Reader:
    """For a scalar that is also a problem size. Its layout is its value, since the plan depends on that."""
    read = scalar_reader(argument)
    return lambda value: (read(value)[0], value)


# ---- Arrays ----


def _holds_whole_elements(argument: Argument, layout: Layout) -> bool:
    name = layout.dtype_name
    if layout.item_bytes != argument.element_bytes:
        return False
    if argument.scalar_type == "struct":
        return name == "struct" or name.startswith("|V")
    if name == "struct":  # a vector, as PyOpenCL has them
        return {str(field[0].base) for field in layout.dtype.fields.values()} == {argument.scalar_type}
    return (
        _COMPLEX.get(name, name) == argument.scalar_type or name == f"{argument.scalar_type}x{argument.lanes}"
    )


def shape_in_elements(argument: Argument, layout: Layout) -> Shape:
    """The lanes of a vector type may also be an array's last axis."""
    extents, strides = layout.shape, layout.byte_strides
    if argument.lanes > 1 and layout.dtype_name == argument.scalar_type:
        lanes = argument.element_bytes // layout.item_bytes
        if extents[-1:] != (lanes,) or strides[-1] != layout.item_bytes:
            raise ArgumentError(
                f"argument {argument.name!r} has the shape {extents}, but needs a contiguous last axis "
                f"of {lanes} for {type_name(argument)}"
            )
        extents, strides = extents[:-1], strides[:-1]
    elif not _holds_whole_elements(argument, layout):
        given = (
            f"a struct of {layout.item_bytes} bytes" if layout.dtype_name == "struct" else layout.dtype_name
        )
        raise ArgumentError(
            f"argument {argument.name!r} has the dtype {given}, but needs {type_name(argument)}"
        )
    if len(extents) > 8:
        raise ArgumentError(f"argument {argument.name!r} has {len(extents)} axes, and the limit is 8")
    if any(
        stride % argument.element_bytes and extent > 1
        for extent, stride in zip(extents, strides, strict=True)
    ):
        raise ArgumentError(
            f"argument {argument.name!r} has the strides {strides} in bytes, which split its elements"
        )
    return extents, tuple(stride // argument.element_bytes for stride in strides)
