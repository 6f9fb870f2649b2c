"""Tuning a problem size when a call first meets it."""

from __future__ import annotations

import fcntl
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Literal

from ktune import _host_data, _sweep, plan
from ktune._calls import Call
from ktune._handles import Handle, Size
from ktune.errors import ArgumentError, DatabaseError, NoConfigurationError, NotTunedError
from ktune.plan import Plan

Buckets = Literal["pow2"] | Sequence[int] | Callable[[int], int] | None

_MOST_CANDIDATES = 128  # a lookup has no more measured ones


@dataclass(frozen=True)
class Autotune:
    """How `Kernel(..., autotune=...)` tunes. A sweep ends at the first limit that it reaches."""

    max_evals: int | None = 50
    seconds: float | None = 30
    buckets: Buckets | Mapping[str, Buckets] = None
    """Sizes that are tuned as one. "pow2" rounds up to a power of two, and a list to the next size in it, or
    down to its largest. A function gives the size to tune at. A dict has one of these by the size's name."""
    progress: bool | None = None
    """As for `Kernel.tune`."""

    def __post_init__(self) -> None:
        for rule in self.buckets.values() if isinstance(self.buckets, Mapping) else [self.buckets]:
            is_list = (
                isinstance(rule, Sequence)
                and len(rule) > 0
                and all(hasattr(size, "__index__") for size in rule)
            )
            if not (rule is None or is_list or callable(rule) or (isinstance(rule, str) and rule == "pow2")):
                raise ArgumentError(
                    f'buckets must be "pow2", a list of sizes or a function, and are {rule!r}'
                )

    def bucket_of(self, size: Size, value: int) -> int:
        """The value to tune at."""
        rule: Any = self.buckets.get(size.name) if isinstance(self.buckets, Mapping) else self.buckets
        if rule is None:
            return value
        if callable(rule):
            bucket = rule(value)
        elif isinstance(rule, str):
            bucket = 1 << max(value - 1, 0).bit_length()
        else:
            bucket = min((bound for bound in rule if bound >= value), default=max(rule))
        return min(max(int(bucket), size.min), size.max)


def check(settings: object, about: Handle, database: str | None) -> None:
    if not isinstance(settings, Autotune):
        raise ArgumentError(f"autotune must be True, False or a ktune.Autotune, and is {settings!r}")
    if (database or os.environ.get("KTUNE_DB")) == ":memory:":
        raise ArgumentError("autotuning needs a database in a file")
    if isinstance(settings.buckets, Mapping):
        about.order_sizes(dict.fromkeys(settings.buckets, 1))
    for one in about.arguments if settings.buckets else ():
        if one.is_buffer and one.is_read and not one.has_fill and "float" not in one.scalar_type:
            raise ArgumentError(
                f'a bucket is tuned on generated data, so argument {one.name!r} needs a "fill", such as '
                '"random", or an expression that gives valid indices'
            )


@contextmanager
def _tuning_alone(handle: Handle) -> Iterator[None]:
    """One lock for a whole database, so that no two of these sweeps disturb each other's timings either. The
    system releases it if its holder dies."""
    path = f"{handle.database}.autotune"
    try:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o666)
    except OSError as error:
        raise DatabaseError(f"autotuning cannot lock {path}: {error.strerror}") from None
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        try:
            yield
        finally:
            fcntl.flock(descriptor, fcntl.LOCK_UN)  # a forked child may have the descriptor too
    finally:
        os.close(descriptor)


def _tuned_plan(handle: Handle, sizes: tuple[int, ...]) -> Plan | None:
    try:
        found = plan.best(handle, sizes)
    except NoConfigurationError:
        return None
    return found if found.origin == "exact" and not found.partial else None


def _bucket_sizes(settings: Autotune, call: Call) -> tuple[int, ...]:
    """Sizes that are not part of the key, such as a pitch, follow the others."""
    pairs = list(zip(call.handle.sizes, call.sizes, strict=True))
    buckets = tuple(settings.bucket_of(size, value) if size.is_key else None for size, value in pairs)
    is_own = all(bucket in (None, value) for bucket, value in zip(buckets, call.sizes, strict=True))
    if is_own:
        return call.sizes
    sizes = call.handle.complete_sizes(buckets)
    try:
        plan.best(call.handle, sizes)
    except NotTunedError:
        pass
    except NoConfigurationError:
        return call.sizes
    return sizes


def _tune(settings: Autotune, call: Call, sizes: tuple[int, ...]) -> None:
    """A template that fills its inputs has tolerances to match. Any other needs the caller's data."""
    has_fills = all(one.has_fill for one in call.handle.arguments if one.is_read)
    inputs = _host_data.read_inputs(call) if sizes == call.sizes and not has_fills else {}
    inputs = {name: data for name, data in inputs.items() if not _host_data.is_placeholder(call, name, data)}
    error, _ = _sweep.run(
        call.handle,
        sizes,
        progress=settings.progress,
        inputs=_sweep.as_data(inputs),
        max_evals=settings.max_evals or 0,
        seconds=settings.seconds or 0,
    )
    if error:
        raise error


def _with_config(handle: Handle, sizes: tuple[int, ...], winner: Plan | None) -> Plan:
    """Among the lookup's candidates, so that it is valid at these sizes, and was never wrong."""
    first = candidate = plan.best(handle, sizes)
    try:
        for _ in range(_MOST_CANDIDATES):
            if winner is None or candidate.origin == "model":
                break
            if candidate.config == winner.config:
                return candidate
            candidate = plan.after(candidate)
    except NoConfigurationError:
        pass
    return first


def find_plan(settings: Autotune, call: Call, *, may_tune: bool) -> tuple[Plan, bool]:
    """The plan for a call, and whether it comes from a finished sweep."""
    handle, sizes = call.handle, _bucket_sizes(settings, call)
    if own := _tuned_plan(handle, call.sizes):
        return own, True
    winner = _tuned_plan(handle, sizes)
    if winner is None and may_tune:
        with _tuning_alone(handle):
            handle.refresh()
            if _tuned_plan(handle, sizes) is None:
                _tune(settings, call, sizes)
            winner = _tuned_plan(handle, sizes)
    return _with_config(handle, call.sizes, winner), may_tune or winner is not None
