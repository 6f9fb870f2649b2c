"""A template with its settings, and the library's handle for it on one device."""

from __future__ import annotations

import json
import operator
import os
import weakref
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy

from ktune import _messages, _native
from ktune.errors import ArgumentError, TemplateError

Value = bool | int | float | str


def _plain(item: object) -> object:
    """What JSON lacks, and a template may well be written with."""
    if isinstance(item, numpy.generic | numpy.ndarray):
        return item.tolist()
    if isinstance(item, numpy.dtype) or (isinstance(item, type) and issubclass(item, numpy.generic)):
        return numpy.dtype(item).name
    if isinstance(item, os.PathLike):
        return os.fspath(item)
    if isinstance(item, Mapping):
        return dict(item)
    if isinstance(item, Iterable) and not isinstance(item, bytes):
        return list(item)
    raise TemplateError(f"a template cannot hold {item!r}: give numbers, strings, lists and dicts")


def to_json(template: Mapping[str, Any]) -> str:
    """A dict may leave out the format's version, and the name if it has a stage."""
    stages = template.get("stages")
    implied: dict[str, Any] = {"ktune": 1} if "parameters" in template else {}
    if (
        isinstance(stages, list | tuple)
        and stages
        and isinstance(stages[0], Mapping)
        and "entry" in stages[0]
    ):
        implied["name"] = stages[0]["entry"]
    return json.dumps({**implied, **template}, default=_plain, indent=1, ensure_ascii=False)


def value_text(value: object) -> str:
    """As a setting or a parameter is written on the command line."""
    if isinstance(value, bool | numpy.bool_):
        return str(value).lower()
    return str(value)


@dataclass(frozen=True)
class Template:
    """All that a kernel is opened with, but for the device."""

    name: str  # a built-in's, or an absolute path
    json: str | None = None  # in place of that file
    settings: tuple[str, ...] = ()
    where: str | None = None
    tag: str | None = None
    cold_cache: bool = False
    database: str | None = None
    objective: str | None = None
    require: str | None = None

    def with_goal(self, objective: str | None, require: str | None) -> Template:
        """An objective replaces its own, and a requirement adds to its own."""
        both = f"({self.require}) and ({require})" if self.require and require else self.require or require
        return replace(self, objective=objective or self.objective, require=both)


class Size(NamedTuple):
    name: str
    min: int
    max: int
    is_key: bool


class Argument(NamedTuple):
    name: str
    scalar_type: str
    lanes: int
    element_bytes: int
    is_buffer: bool
    is_read: bool
    is_written: bool
    has_fill: bool
    is_size: bool  # a scalar with the name of a problem size


# Closing a handle unloads its modules, which would break any graph capture that is under way.
_to_close: list[object] = []


class Handle:
    """`device` is a name, the address of a cl_device_id, or None for the default."""

    def __init__(self, template: Template, device: str | int | None) -> None:
        try:
            self.capsule = _native.open_kernel(
                name=os.fsencode(template.name),
                json=template.json,
                settings=template.settings,
                device=device if isinstance(device, str) else None,
                cl_device=device if isinstance(device, int) else 0,
                database=None if template.database is None else os.fsencode(template.database),
                where=template.where,
                tag=template.tag,
                cold_cache=template.cold_cache,
                objective=template.objective,
                require=template.require,
            )
        finally:
            messages = _native.take_messages()
        self.template = template
        self._closes_later = False
        self.name, self.device, database, sizes, arguments, self.properties = _native.describe(self.capsule)
        self.database = None if database is None else os.fsdecode(database)
        self.sizes = [Size(*size) for size in sizes]
        names = [size.name for size in self.sizes]
        self.arguments = [Argument._make((*one, one[0] in names)) for one in arguments]
        # That nothing is tuned yet is no cause for a warning.
        is_new = (f"there is no database at {self.database}", f"the database {self.database} is empty")
        _messages.pass_on(one for one in dict.fromkeys(messages) if not one[1].startswith(is_new))

    def prepare_to_load(self, is_capturing: bool) -> None:
        """The garbage collector may run at any time, so a CUDA or HIP handle is closed by a later call."""
        if not is_capturing:
            _to_close.clear()
        if not self._closes_later and self.properties.get("backend") in ("cuda", "hip"):
            self._closes_later = True
            weakref.finalize(self, _to_close.append, self.capsule)

    def refresh(self) -> None:
        if self.database:
            _native.refresh(self.capsule)

    def order_sizes(self, given: Mapping[str, Any]) -> tuple[int | None, ...]:
        """In the template's order, with None for those that are not given."""
        names = [size.name for size in self.sizes]
        for name, value in given.items():
            if name not in names:
                known = ", ".join(dict.fromkeys([*names, *(argument.name for argument in self.arguments)]))
                raise ArgumentError(
                    f"{self.name} has no size or argument {name!r}; it has {known}. "
                    "To fix a parameter, give the Kernel a `where`"
                )
            if not hasattr(value, "__index__") or not 0 <= value < 2**63:
                raise ArgumentError(f"the size {name} must be a whole number from 0 on, and is {value!r}")
        return tuple(operator.index(given[name]) if name in given else None for name in names)

    def complete_sizes(self, sizes: tuple[int | None, ...]) -> tuple[int, ...]:
        """With the template's defaults in place of None."""
        return _native.infer_sizes(self.capsule, (), sizes)

    def name_sizes(self, sizes: Iterable[int]) -> dict[str, int]:
        return {size.name: value for size, value in zip(self.sizes, sizes, strict=True)}
