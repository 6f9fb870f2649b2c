"""The arguments of one call, checked against the template."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from ktune import _native
from ktune._arrays import Layout
from ktune._elements import Shape, shape_in_elements, type_name
from ktune._handles import Argument, Handle
from ktune._queues import Place, Queue, queue_for
from ktune.errors import ArgumentError, NoConfigurationError


def name_layouts(arguments: Sequence[Argument], layouts: Sequence[Any]) -> dict[str, Layout]:
    """Of the buffers that are given, from what their readers gave. Outputs come first."""
    pairs = sorted(zip(arguments, layouts, strict=False), key=lambda pair: not pair[0].is_written)
    return {argument.name: Layout(*layout) for argument, layout in pairs if argument.is_buffer and layout}


@dataclass
class Call:
    handle: Handle
    place: Place
    values: dict[str, Any]  # as the extension takes them, by name
    layouts: dict[str, Layout]
    shapes: tuple[Shape | None, ...]
    sizes: tuple[int, ...]

    @classmethod
    def check(
        cls,
        handle: Handle,
        place: Place,
        values: Sequence[Any],
        layouts: dict[str, Layout],
        sizes: Mapping[str, Any],
    ) -> Call:
        """Checks all that does not depend on the plan, and works out the sizes."""
        named = {
            one.name: value for one, value in zip(handle.arguments, values, strict=False) if value is not None
        }
        for one in handle.arguments:
            is_struct = one.scalar_type == "struct" and not one.is_buffer and one.name in named
            if is_struct and len(named[one.name]) != one.element_bytes:
                raise ArgumentError(
                    f"argument {one.name!r} has {len(named[one.name])} bytes, but needs {type_name(one)}"
                )
        shapes = tuple(
            shape_in_elements(one, layouts[one.name]) if one.name in layouts else None
            for one in handle.arguments
        )
        inferred = _native.infer_sizes(handle.capsule, shapes, handle.order_sizes(sizes))
        return cls(handle, place, named, layouts, shapes, inferred)

    def check_writable(self) -> None:
        for one in self.handle.arguments:
            if one.is_written and one.name in self.layouts and not self.layouts[one.name].is_writable:
                raise ArgumentError(f"argument {one.name!r} is read-only, but the kernel writes it")

    def check_shapes_early(self) -> None:
        """Before a sweep, against any plan. If there is none, the sweep says why."""
        with suppress(NoConfigurationError):
            _native.check_shapes(_native.best(self.handle.capsule, self.sizes), self.shapes)

    @property
    def queue(self) -> Queue:
        return queue_for(self.handle, self.place.stream)

    @property
    def other_queues(self) -> tuple[Queue, ...]:
        return tuple(queue_for(self.handle, stream) for stream in self.place.others)
