"""A call's data as a sweep takes it: inputs and expected outputs in the host's memory."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from types import SimpleNamespace
from typing import Any

import numpy
from numpy.typing import NDArray

from ktune import _arrays, _native
from ktune._arrays import HOST, Buffer, Layout
from ktune._calls import Call
from ktune._elements import round_to_bfloat16, storage_dtype, widen_bfloat16
from ktune._handles import Argument, Handle
from ktune._queues import find_place, queue_for
from ktune.errors import ArgumentError

Bytes = NDArray[numpy.uint8]


def _span(handle: Handle, buffer: Buffer, layout: Layout, stream: Any) -> Bytes:
    """From an array's first item to its last: a view of the host's memory, or a copy of a device's."""
    if layout.memory == HOST and layout.span_bytes:
        interface = {"version": 3, "data": (buffer[0], True), "shape": (layout.span_bytes,), "typestr": "|u1"}
        return numpy.asarray(SimpleNamespace(__array_interface__=interface, owner=buffer))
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


def _has_only_bits(layout: Layout) -> bool:
    return layout.dtype_name == "bfloat16" and not isinstance(layout.dtype, numpy.dtype)


def to_numpy(handle: Handle, array: Any) -> NDArray[Any]:
    """Any library's array, or a number. bfloat16 becomes float32, unless it is NumPy's already."""
    if isinstance(array, numpy.ndarray) or not _arrays.is_array(array):
        return numpy.asarray(array)
    buffer, layout = _arrays.read(array)
    if any(stride < 0 for stride in layout.byte_strides):
        raise ArgumentError("an array with negative strides cannot be read from its device")
    view = _view(_span(handle, buffer, layout, find_place({"reference": layout}, None).stream), layout)
    return widen_bfloat16(view) if _has_only_bits(layout) else view


def read_inputs(call: Call) -> dict[str, Bytes]:
    inputs = {}
    for queue in call.other_queues:
        _native.wait(queue.capsule)
    for argument in call.handle.arguments:
        if argument.name not in call.values or not argument.is_read:
            continue
        value = call.values[argument.name]
        if not argument.is_buffer:
            inputs[argument.name] = numpy.frombuffer(value[: argument.element_bytes], numpy.uint8)
        elif call.layouts[argument.name].span_bytes:
            inputs[argument.name] = _span(call.handle, value, call.layouts[argument.name], call.place.stream)
    return inputs


def _name_outputs(call: Call, reference: Any) -> Mapping[str, Any]:
    names = [one.name for one in call.handle.arguments if one.is_written]
    given = [name for name in names if name in call.layouts] or names
    if not isinstance(reference, Mapping):
        listed = reference if isinstance(reference, tuple | list) and len(given) > 1 else [reference]
        if isinstance(reference, tuple) and len(reference) == 1:
            listed = reference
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
            if values.dtype.kind in "Vc"
            else storage_dtype(argument.scalar_type, argument.element_bytes)
        )
        name = argument.scalar_type if argument.scalar_type == "bfloat16" else dtype
        layout = Layout(HOST, None, None, name, dtype.itemsize, values.shape, None, False, True)
    span = numpy.zeros(layout.span_bytes, numpy.uint8) if before is None else before.copy()
    target = _view(span, layout)
    if values.shape != layout.shape and not (values.size == 1 == math.prod(layout.shape)):
        raise ArgumentError(
            f"the reference for {argument.name!r} has the shape {values.shape}, but needs {layout.shape}"
        )
    if _has_only_bits(layout):
        values = round_to_bfloat16(values)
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
    return span


def _read_only(item: Any) -> Any:
    if not isinstance(item, numpy.ndarray):
        return item
    view = item.view()
    view.flags.writeable = False
    return view


def read_expected(
    call: Call, arguments: Sequence[Any], reference: Any, inputs: Mapping[str, Bytes]
) -> dict[str, Bytes]:
    if callable(reference):
        reference = reference(*map(_read_only, arguments))
    by_name = {argument.name: argument for argument in call.handle.arguments}
    return {
        name: _expected_bytes(call, by_name[name], to_numpy(call.handle, values), inputs.get(name))
        for name, values in _name_outputs(call, reference).items()
    }


def wrap_verifier(call: Call, verify: Callable[..., Any]) -> Callable[..., bytes | None]:
    """As the extension calls it."""

    def shown(argument: Argument, data: bytearray) -> NDArray[Any]:
        layout = call.layouts.get(argument.name)
        if layout is None or layout.span_bytes != len(data):
            flat = numpy.frombuffer(data, storage_dtype(argument.scalar_type, argument.element_bytes))
            return widen_bfloat16(flat) if argument.scalar_type == "bfloat16" else flat
        return widen_bfloat16(_view(data, layout)) if _has_only_bits(layout) else _view(data, layout)

    def ask(config: object, outputs: list[bytearray | None]) -> bytes | None:
        pairs = zip(call.handle.arguments, outputs, strict=True)
        try:
            answer = verify(*(shown(argument, data) for argument, data in pairs if data is not None))
        except AssertionError as error:
            return " ".join(str(error).split()).encode(errors="backslashreplace")
        return None if answer is None or answer else b""

    return ask
