"""A call's data as a sweep takes it: inputs and expected outputs in the host's memory."""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any

import numpy
from numpy.typing import NDArray

from ktune import _arrays, _native
from ktune._arrays import HOST, Buffer, Layout
from ktune._calls import Call
from ktune._elements import BITS_OF, round_to_bits, storage_dtype, widen_bits
from ktune._handles import Argument, Handle
from ktune._queues import find_place, queue_for
from ktune.errors import ArgumentError

Bytes = NDArray[numpy.uint8]

_NPY_CODES = {"float16": "=f2", "bfloat16": "=V2", "float8_e4m3fn": "=V1", "float8_e5m2": "=f1"}
_NPY_HEADER_BYTES = 128
# A template has several spellings of each. The first word that a spelling has decides.
_REALS_BY_WORD = {
    "e4m3": "float8_e4m3fn", "e5m2": "float8_e5m2", "bfloat16": "bfloat16", "half": "float16",
    "float16": "float16", "double": "float64", "float64": "float64", "float": "float32",
}  # fmt: skip


def _on_host(buffer: Buffer, layout: Layout, *, is_read_only: bool = True) -> Bytes:
    interface = {
        "version": 3,
        "data": (buffer[0], is_read_only),
        "shape": (layout.span_bytes,),
        "typestr": "|u1",
    }
    return numpy.asarray(SimpleNamespace(__array_interface__=interface, owner=buffer))


def _span(handle: Handle, buffer: Buffer, layout: Layout, stream: Any) -> Bytes:
    """From an array's first item to its last: a view of the host's memory, or a copy of a device's."""
    if layout.memory == HOST and layout.span_bytes:
        return _on_host(buffer, layout)
    copy = numpy.empty(layout.span_bytes, numpy.uint8)
    if copy.size:
        _native.read(queue_for(handle, stream).capsule, buffer, copy.ctypes.data, copy.size)
    return copy


def _view(span: Any, layout: Layout) -> NDArray[Any]:
    dtype = (
        layout.dtype
        if isinstance(layout.dtype, numpy.dtype)
        else storage_dtype(layout.dtype_name, layout.item_bytes)
    )
    return numpy.ndarray(layout.shape, dtype, span, strides=layout.byte_strides)


@contextmanager
def spare_gaps(values: Sequence[Any], outputs: Mapping[int, Layout]) -> Iterator[list[Any]]:
    """Gives stand-ins for those outputs on the host, and afterwards takes only their elements back."""
    passed = list(values)
    for index, layout in outputs.items():
        copy = _on_host(values[index], layout).copy()
        passed[index] = (copy.ctypes.data, 0, True, copy)
    yield passed
    for index, layout in outputs.items():
        own = _on_host(values[index], layout, is_read_only=False)
        _view(own, layout)[...] = _view(passed[index][3], layout)


def _has_only_bits(layout: Layout) -> bool:
    return layout.dtype_name in BITS_OF and not isinstance(layout.dtype, numpy.dtype)


def _numbers(span: Any, layout: Layout) -> NDArray[Any]:
    view = _view(span, layout)
    return widen_bits(layout.dtype_name, view) if _has_only_bits(layout) else view


def to_numpy(handle: Handle, array: Any, *, keeps_bits: bool = False) -> NDArray[Any]:
    """Any library's array, or a number. bfloat16 and fp8 become float32, unless they are NumPy's already.
    With `keeps_bits` they get a void dtype instead, whose metadata has their "name"."""
    if isinstance(array, numpy.ndarray) or not _arrays.is_array(array):
        return numpy.asarray(array)
    buffer, layout = _arrays.read(array)
    if any(stride < 0 for stride in layout.byte_strides):
        raise ArgumentError("an array with negative strides cannot be read from its device")
    span = _span(handle, buffer, layout, find_place({"reference": layout}, None).stream)
    if keeps_bits and _has_only_bits(layout):
        return _view(span, layout).view(
            numpy.dtype(f"V{layout.item_bytes}", metadata={"name": layout.dtype_name})
        )
    return _numbers(span, layout)


def _needs_label(argument: Argument) -> bool:
    return argument.scalar_type in _NPY_CODES and argument.lanes != 3


def _labelled(argument: Argument, data: Bytes) -> Bytes:
    """If a type follows a parameter, raw data is told by its width. These share one, so they are .npy."""
    if not _needs_label(argument):
        return data
    code = _NPY_CODES[argument.scalar_type]
    fields = {"descr": code, "fortran_order": False, "shape": (data.size // int(code[-1]),)}
    header = b"\x93NUMPY\x01\x00" + (_NPY_HEADER_BYTES - 10).to_bytes(2, "little") + repr(fields).encode()
    return numpy.concatenate([numpy.frombuffer(header.ljust(_NPY_HEADER_BYTES), numpy.uint8), data])


def _unlabelled(argument: Argument, data: Bytes) -> Bytes:
    return data[_NPY_HEADER_BYTES:] if _needs_label(argument) else data


def read_inputs(call: Call) -> dict[str, Bytes]:
    inputs = {}
    for queue in call.other_queues:
        _native.wait(queue.capsule)
    for argument in call.handle.arguments:
        if argument.name not in call.values or not argument.is_read:
            continue
        value = call.values[argument.name]
        if not argument.is_buffer:
            data = numpy.frombuffer(value[: argument.element_bytes], numpy.uint8)
        elif call.layouts[argument.name].span_bytes:
            data = _span(call.handle, value, call.layouts[argument.name], call.place.stream)
        else:
            continue
        inputs[argument.name] = _labelled(argument, data)
    return inputs


def is_placeholder(call: Call, name: str, data: Bytes) -> bool:
    """Whether it is an array of reals as a warm-up has them, on which wrong kernels may well be right."""
    layout = call.layouts.get(name)
    if layout is None or "float" not in layout.dtype_name:
        return False
    values = _numbers(data[data.size - layout.span_bytes :], layout)  # past any label
    return values.size > 1 and bool((values == values.flat[0]).all() or numpy.isnan(values).any())


def _name_outputs(call: Call, reference: Any) -> Mapping[str, Any]:
    names = [one.name for one in call.handle.arguments if one.is_written]
    given = [name for name in names if name in call.layouts] or names
    if not isinstance(reference, Mapping):
        is_several = isinstance(reference, tuple | list) and (
            len(given) > 1 or any(one is None or _arrays.is_array(one) for one in reference)
        )
        listed = (
            reference if is_several or (isinstance(reference, tuple) and len(reference) == 1) else [reference]
        )
        if len(listed) != len(given) or reference is None:
            raise ArgumentError(
                f"the reference must give an array for each output, or a dict of them: {', '.join(given)}"
            )
        reference = dict(zip(given, listed, strict=True))
    for name in reference:
        if name not in names:
            raise ArgumentError(f"the reference has {name!r}, but the outputs are {', '.join(names)}")
    return {name: values for name, values in reference.items() if values is not None}


def _expected_bytes(call: Call, argument: Argument, values: NDArray[Any], before: Bytes | None) -> Bytes:
    """Laid out as the caller's array is. Real values are rounded to the output's type."""
    layout = call.layouts.get(argument.name)
    if layout is None:
        dtype = (
            values.dtype
            if values.dtype.kind in "Vc" and values.dtype.name not in BITS_OF
            else storage_dtype(argument.scalar_type, argument.element_bytes)
        )
        name = argument.scalar_type if argument.scalar_type in BITS_OF else dtype
        layout = Layout(HOST, None, None, name, dtype.itemsize, values.shape, None, False, True)
    span = (
        numpy.zeros(layout.span_bytes, numpy.uint8)
        if before is None
        else _unlabelled(argument, before).copy()
    )
    target = _view(span, layout)
    if values.shape != layout.shape and not (values.size == 1 == math.prod(layout.shape)):
        raise ArgumentError(
            f"the reference for {argument.name!r} has the shape {values.shape}, but needs {layout.shape}"
        )
    if values.dtype.name in BITS_OF:
        values = widen_bits(values.dtype.name, values)
    if layout.dtype_name in BITS_OF and values.dtype.kind in "biuf":
        values, target = round_to_bits(layout.dtype_name, values), target.view(BITS_OF[layout.dtype_name])
    is_exact = values.dtype.kind in "iub" and target.dtype.kind in "iub"
    if not (is_exact or numpy.can_cast(values.dtype, target.dtype, "same_kind")):
        raise ArgumentError(
            f"the reference for {argument.name!r} has the dtype {values.dtype}, but needs {target.dtype}"
        )
    target[...] = values.reshape(layout.shape)
    if is_exact and not numpy.array_equal(target, values.reshape(layout.shape)):
        raise ArgumentError(
            f"the reference for {argument.name!r} has values that do not fit in {target.dtype}"
        )
    return _labelled(argument, span)


def _copy(handle: Handle, item: Any) -> Any:
    """In the array's own library if that can make one."""
    if not _arrays.is_array(item):
        return item
    if _arrays.READERS[type(item)] is _arrays.read_torch:
        return item.detach().clone()
    return (item if hasattr(item, "copy") else to_numpy(handle, item)).copy()


def _ask(call: Call, reference: Callable[..., Any], arguments: Sequence[Any]) -> Any:
    """It gets copies, since it may well work in place."""
    try:
        inspect.signature(reference).bind(*arguments)
    except TypeError as error:
        given = ", ".join(one.name for one in call.handle.arguments[: len(arguments)]) or "none"
        raise ArgumentError(
            f"the reference is called with the arguments that `tune` is given, here {given}: {error}"
        ) from None
    except ValueError:  # it is written in C
        pass
    return reference(*(_copy(call.handle, one) for one in arguments))


def read_expected(
    call: Call, arguments: Sequence[Any], reference: Any, inputs: Mapping[str, Bytes]
) -> dict[str, Bytes]:
    if callable(reference):
        reference = _ask(call, reference, arguments)
    by_name = {argument.name: argument for argument in call.handle.arguments}
    return {
        name: _expected_bytes(call, by_name[name], to_numpy(call.handle, values), inputs.get(name))
        for name, values in _name_outputs(call, reference).items()
    }


def _as_configured(layout: Layout, config: Mapping[str, Any], length: int) -> Layout:
    """Where a type follows a parameter, the configuration names a real that gives the output this length."""
    for value in config.values():
        name = next((name for word, name in _REALS_BY_WORD.items() if word in str(value)), None)
        width = storage_dtype(name, 0).itemsize if name else 0
        if width and layout.span_bytes * width == length * layout.item_bytes:
            strides = tuple(stride // layout.item_bytes for stride in layout.byte_strides)
            return layout._replace(dtype=name, item_bytes=width, strides=strides, strides_in_bytes=False)
    return layout


def wrap_verifier(call: Call, verify: Callable[..., Any]) -> Callable[..., bytes | None]:
    """As the extension calls it."""

    def shown(argument: Argument, data: bytearray, config: Mapping[str, Any]) -> NDArray[Any]:
        layout = call.layouts.get(argument.name)
        if layout and layout.span_bytes != len(data) and "float" in layout.dtype_name:
            layout = _as_configured(layout, config, len(data))
        if layout is None or layout.span_bytes != len(data):
            flat = numpy.frombuffer(data, storage_dtype(argument.scalar_type, argument.element_bytes))
            return widen_bits(argument.scalar_type, flat) if argument.scalar_type in BITS_OF else flat
        return _numbers(data, layout)

    def ask(config: Mapping[str, Any], outputs: list[bytearray | None]) -> bytes | None:
        pairs = zip(call.handle.arguments, outputs, strict=True)
        try:
            answer = verify(*(shown(argument, data, config) for argument, data in pairs if data is not None))
        except AssertionError as error:
            return " ".join(str(error).split()).encode(errors="backslashreplace")
        if answer is not None and numpy.asarray(answer).dtype != bool:
            raise ArgumentError(f"verify must return True or False, and returned {answer!r}")
        return None if answer is None or answer else b""

    return ask
