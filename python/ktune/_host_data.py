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
from ktune._elements import round_to_bfloat16, storage_dtype, widen_bfloat16
from ktune._handles import Argument, Handle
from ktune._queues import find_place, queue_for
from ktune.errors import ArgumentError

Bytes = NDArray[numpy.uint8]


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


def is_placeholder(call: Call, name: str, data: Bytes) -> bool:
    """Whether it is an array of reals as a warm-up has them, on which wrong kernels may well be right."""
    layout = call.layouts.get(name)
    if layout is None or "float" not in layout.dtype_name:
        return False
    values = _view(data, layout)
    values = widen_bfloat16(values) if _has_only_bits(layout) else values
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
        if answer is not None and numpy.asarray(answer).dtype != bool:
            raise ArgumentError(f"verify must return True or False, and returned {answer!r}")
        return None if answer is None or answer else b""

    return ask
