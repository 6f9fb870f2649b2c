"""Kernel Tuner's results: the marks of failed configurations, and two functions that scripts use on them."""

from collections.abc import Iterable, Mapping
from typing import Any

from ktune.errors import Error

Record = dict[str, Any]


class UnsupportedError(Error, NotImplementedError):
    """A feature of Kernel Tuner's that ktune cannot honour."""


class ErrorConfig(str):
    """Stands in a result in place of a time. It is its class's name, and sorts after every number."""

    def __new__(cls, *ignored: object) -> "ErrorConfig":
        return super().__new__(cls, cls.__name__)

    def __lt__(self, other: object) -> bool:
        return isinstance(other, str) and super().__lt__(other)

    def __gt__(self, other: object) -> bool:
        return not isinstance(other, str) or super().__gt__(other)


class InvalidConfig(ErrorConfig):
    """The device's limits rule it out."""


class CompilationFailedConfig(ErrorConfig):
    """It does not compile."""


class RuntimeFailedConfig(ErrorConfig):
    """It cannot be launched, crashes, hangs, or gives wrong outputs."""


def has_failed(result: Mapping[str, Any]) -> bool:
    """Whether it has an error in place of a time."""
    return "__error__" in result or isinstance(result.get("time"), str)


def get_best_config(
    results: Iterable[Record], objective: str, objective_higher_is_better: bool = False
) -> Record:
    """The best result that has not failed, or the first if all have."""
    sign = -1 if objective_higher_is_better else 1
    return min(results, key=lambda result: float("inf") if has_failed(result) else sign * result[objective])


def get_config_string(
    params: Mapping[str, Any], keys: Iterable[str] | None = None, units: Mapping[str, str] | None = None
) -> str:
    """As "block_size_x=128, time=0.023ms"."""
    wanted = params.keys() if keys is None else set(keys)
    parts = []
    for name, value in params.items():
        if name in wanted:
            unit = "" if isinstance(value, str) else (units or {}).get(name, "")
            parts.append(f"{name}={value:.3f}{unit}" if isinstance(value, float) else f"{name}={value}{unit}")
    return ", ".join(parts)
