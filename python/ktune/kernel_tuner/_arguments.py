"""A script's arguments, constant memory, textures and answers, as a template's arguments and their data."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy
from numpy.typing import NDArray

from ktune import _arrays
from ktune._elements import BITS_OF, round_to_bits, widen_bits
from ktune._handles import Handle
from ktune._host_data import Bytes, to_numpy
from ktune.kernel_tuner._source import texture_reads_floats
from ktune.kernel_tuner.util import UnsupportedError

_RELATIVE_TOLERANCE = 1e-5  # numpy.allclose's
_TEXTURE_OPTIONS = {"array", "filter_mode", "address_mode", "normalized_coordinates"}


def name_of(position: int) -> str:
    return f"argument_{position}"


def on_host(device: Handle, arguments: Any, what: str) -> list[Any]:
    """Arrays as NumPy's, in one piece. Anything else stays as it is."""
    if not isinstance(arguments, list | tuple):
        raise TypeError(f"{what} must be a list, and is a {type(arguments).__name__}")
    keeps_bits = what == "arguments"
    result = [
        to_numpy(device, one, keeps_bits=keeps_bits) if _arrays.is_array(one) else one for one in arguments
    ]
    return [one.copy() if isinstance(one, numpy.ndarray) and not one.flags.forc else one for one in result]


def _bytes_of(array: Any) -> Bytes:
    return numpy.ravel(array, order="K").view(numpy.uint8)


def _narrow_name(dtype: numpy.dtype[Any]) -> str | None:
    """Of a real that NumPy lacks: that of ml_dtypes, or one from another library."""
    name = dtype.metadata.get("name") if dtype.metadata else dtype.name
    return str(name) if name in BITS_OF else None


def _type_of(dtype: numpy.dtype[Any]) -> tuple[str, int]:
    """The template's type, and how many of it an item is."""
    if not dtype.isnative or dtype.hasobject:
        raise TypeError(f"arguments: a kernel cannot take the dtype {dtype}")
    if dtype.kind == "c":
        return f"float{4 * dtype.itemsize}", 2
    if name := _narrow_name(dtype):
        return name, 1
    return (dtype.name, 1) if dtype.kind in "biuf" else ("uint8", dtype.itemsize)


def _array_like(value: Any, data: bytearray) -> NDArray[Any]:
    array: NDArray[Any] = numpy.ndarray(value.shape, value.dtype, data, strides=value.strides)
    name = _narrow_name(value.dtype)
    return widen_bits(name, array) if name and value.dtype.metadata else array


class Arguments:
    """Parts of a template, with their contents."""

    def __init__(self, values: Sequence[Any], returned: Sequence[bool]) -> None:
        """Those that are `returned` are compared, or shown to a verifier. Others may be written too."""
        self.values = values
        self.declared: dict[str, Any] = {}
        self.structs: dict[str, Any] = {}
        self.symbols: dict[str, str] = {}
        self.verify: dict[str, Any] = {}
        self.inputs: dict[str, Bytes] = {}
        self.expected: dict[str, Bytes] = {}
        for position, (value, is_returned) in enumerate(zip(values, returned, strict=True)):
            if isinstance(value, numpy.ndarray):
                self._add_buffer(name_of(position), value, "inout" if is_returned else "unchecked")
            elif isinstance(value, numpy.generic):
                self._add_scalar(name_of(position), value)
            else:
                raise TypeError(
                    f"arguments[{position}] is a {type(value).__name__}, but must be an array, "
                    "or a NumPy scalar such as numpy.int32"
                )

    def _add_buffer(self, name: str, array: NDArray[Any], access: str) -> None:
        kind, each = _type_of(array.dtype)
        self.declared[name] = {
            "type": kind,
            "count": array.size * each,
            "access": access,
            "reinterpret": True,
        }
        if array.size:
            self.inputs[name] = _bytes_of(array)

    def _add_scalar(self, name: str, value: numpy.generic) -> None:
        kind, each = _type_of(value.dtype)
        if each > 1:
            self.structs[f"{name}_type"] = {"parts": {"type": kind, "count": each}}
        self.declared[name] = {
            "type": f"{name}_type" if each > 1 else kind,
            "value": 0,
            "runtime": True,
            "reinterpret": True,
        }
        self.inputs[name] = _bytes_of(value)

    def add_constants(self, constants: Mapping[str, Any]) -> None:
        for number, (symbol, value) in enumerate(constants.items()):
            self.symbols[symbol] = f"constant_{number}"
            self._add_buffer(self.symbols[symbol], numpy.ascontiguousarray(value), "in")

    def add_textures(self, textures: Mapping[str, Any], source: str) -> None:
        for number, (symbol, given) in enumerate(textures.items()):
            options = dict(given) if isinstance(given, Mapping) else {"array": given}
            if unknown := options.keys() - _TEXTURE_OPTIONS:
                raise UnsupportedError(f"texmem_args: {symbol} has the unknown option {min(unknown)}")
            array = numpy.ascontiguousarray(options.pop("array"))
            if array.ndim > 3:
                raise UnsupportedError(
                    f"texmem_args: {symbol} has {array.ndim} axes, and a texture at most 3"
                )
            self._add_buffer(f"texels_{number}", array, "in")
            if array.ndim > 1 or "tex1Dfetch" not in source:
                options |= dict(zip(("width", "height", "depth"), reversed(array.shape), strict=False))
            if texture_reads_floats(source, symbol):
                options["read_mode"] = "normalized_float"
            self.declared[f"texture_{number}"] = {"texture": f"texels_{number}", **options}
            self.symbols[symbol] = f"handle_{number}"
            self.declared[self.symbols[symbol]] = {
                "type": "pointer",
                "count": 1,
                "value": f"texture_{number}",
            }

    def add_answer(self, position: int, answer: Any, atol: float) -> None:
        """For a comparison on the device, which is as numpy.allclose's."""
        value, name = self.values[position], name_of(position)
        if not isinstance(value, numpy.ndarray):
            return  # a scalar cannot change
        if value.dtype.names:
            raise UnsupportedError(
                f"answer[{position}] holds structs, which only a `verify` function can compare"
            )
        answer, narrow = numpy.asarray(answer), _narrow_name(value.dtype)
        if narrow and (answer.dtype.kind == "f" or _narrow_name(answer.dtype)):
            answer = round_to_bits(narrow, answer).view(value.dtype)
        is_like = numpy.can_cast(value.dtype, answer.dtype) or value.dtype.kind == answer.dtype.kind
        if answer.size != value.size or not is_like or answer.dtype.kind in "OSU":
            raise TypeError(
                f"answer[{position}] is {answer.size} of {answer.dtype}, "
                f"but its argument is {value.size} of {value.dtype}"
            )
        in_order = answer.reshape(value.shape).astype(value.dtype, copy=False)
        if value.dtype.kind in "biu" and not numpy.array_equal(in_order.ravel(), answer.ravel()):
            raise TypeError(f"answer[{position}] has values that its argument's {value.dtype} cannot hold")
        if value.size:
            self.expected[name] = _bytes_of(
                numpy.asarray(in_order, order="C" if value.flags.c_contiguous else "F")
            )
        self.verify[name] = {
            "atol": float(atol),
            "rtol": 0 if value.dtype.kind in "biu" else _RELATIVE_TOLERANCE,
        }

    def shown(self, outputs: Sequence[bytearray | None]) -> list[Any]:
        """What the extension gives a verifier, as arrays like the arguments; None for those not returned."""
        return [
            None if data is None else _array_like(value, data)
            for value, data in zip(self.values, outputs, strict=False)
        ]
