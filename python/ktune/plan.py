"""A configuration at one problem size."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from ktune import _native
from ktune._handles import Handle, Value
from ktune.errors import TemplateError


class Stage(NamedTuple):
    """One launch. The grid counts blocks, also on OpenCL."""

    grid: tuple[int, int, int]
    block: tuple[int, int, int]
    dynamic_shared_bytes: int


@dataclass(frozen=True)
class Plan:
    """The best known configuration for a device and a problem size.

    `plan["name"]` is the value of a parameter, a setting, a size or a derived value.
    """

    config: dict[str, Value]
    origin: str
    """How reliable it is: "exact", "nearest", "stale", "similar" or "model"."""
    partial: bool
    """Whether it comes from an unfinished sweep."""
    time_ms: float | None
    """As measured, if the origin is "exact"."""
    sizes: dict[str, int]
    stages: tuple[Stage, ...]
    workspace_bytes: int
    _capsule: _native.PlanCapsule = field(repr=False, compare=False)
    _handle: Handle = field(repr=False, compare=False)  # decides when the library's is closed

    def __getitem__(self, name: str) -> Value:
        try:
            return _native.plan_value(self._capsule, name)
        except TemplateError as error:
            raise KeyError(str(error)) from None

    def buffer_bytes(self, name: str) -> int:
        """How large that buffer argument must be."""
        return _native.buffer_bytes(self._capsule, name)


def describe(handle: Handle, sizes: tuple[int, ...], capsule: _native.PlanCapsule) -> Plan:
    config, origin, partial, time_ms, workspace_bytes, stages = _native.describe_plan(capsule)
    return Plan(
        config,
        origin,
        partial,
        time_ms or None,
        handle.name_sizes(sizes),
        tuple(Stage(*stage) for stage in stages),
        workspace_bytes,
        capsule,
        handle,
    )


def best(handle: Handle, sizes: tuple[int, ...]) -> Plan:
    return describe(handle, sizes, _native.best(handle.capsule, sizes))


def after(plan: Plan) -> Plan:
    """The next candidate."""
    return describe(plan._handle, tuple(plan.sizes.values()), _native.next_plan(plan._capsule))
