"""The configurations that meet a script's restrictions. Python lists them, so any callable is honoured."""

import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy

from ktune.kernel_tuner._expressions import Config, compile_text
from ktune.kernel_tuner.util import UnsupportedError

Row = tuple[int, ...]  # an index into each parameter's values

_SETS_THE_DEVICE = (
    "nvml_pwr_limit",
    "nvml_gr_clock",
    "nvml_mem_clock",
    "tegra_gr_clock",
    "cuda_sm_percentage",
)


class Restriction(NamedTuple):
    holds: Callable[[Config], Any]
    reads: set[str]


def _plain(value: Any) -> Any:
    if isinstance(value, numpy.floating):
        return float(str(value))  # 0.1, and not the nearest float32's digits
    return value.item() if isinstance(value, numpy.generic) else value


def read_parameters(tune_params: Mapping[str, Iterable[Any]]) -> dict[str, list[Any]]:
    parameters = {}
    for name, values in tune_params.items():
        if name in _SETS_THE_DEVICE:
            raise UnsupportedError(
                f"tune_params: {name} sets the device's clocks or share, which ktune does not do"
            )
        if isinstance(values, str) or not isinstance(values, Iterable):
            raise TypeError(f"tune_params: {name} must be a list of values, and is {values!r}")
        parameters[name] = list({repr(value): value for value in map(_plain, values)}.values())
        if not parameters[name]:
            raise ValueError(f"tune_params: {name} has no values")
    return parameters


def _read_callable(function: Any, parameters: Mapping[str, list[Any]]) -> Restriction:
    names = list(parameters)
    if hasattr(function, "preProcess"):  # one of python-constraint's
        return Restriction(lambda config: function(names, parameters, dict(config)), set(names))
    taken = inspect.signature(function).parameters
    required = [
        name for name, one in taken.items() if one.default is one.empty and one.kind != one.VAR_KEYWORD
    ]
    if required and all(name in parameters for name in required):
        optional = [name for name in taken if name in parameters and name not in required]
        return Restriction(
            lambda config: function(
                *(config[name] for name in required), **{name: config[name] for name in optional}
            ),
            {*required, *optional},
        )
    if len(required) == 1 and taken[required[0]].kind != inspect.Parameter.VAR_POSITIONAL:
        return Restriction(lambda config: function(dict(config)), set(names))
    if not required:
        return Restriction(lambda config: function(**config), set(names))
    return Restriction(lambda config: function(*(config[name] for name in names)), set(names))


def read_restrictions(restrictions: Any, parameters: Mapping[str, list[Any]]) -> list[Restriction]:
    """A function takes the configuration as a dict, the parameters that it names, or all in order."""
    if restrictions is None:
        return []
    result = []
    for one in [restrictions] if isinstance(restrictions, str) or callable(restrictions) else restrictions:
        if isinstance(one, str):
            result.append(Restriction(*compile_text(one, parameters, "restrictions")))
        elif callable(one):
            result.append(_read_callable(one, parameters))
        else:
            raise UnsupportedError(f"restrictions: {one!r} is neither a string nor a function")
    return result


def _all_hold(checks: Sequence[Restriction], config: Config) -> bool:
    """As in a template, a configuration for which one divides by zero is invalid."""
    try:
        for check in checks:
            if not check.holds(config):
                return False
    except ZeroDivisionError:
        return False
    return True


def each_row(parameters: Mapping[str, list[Any]], restrictions: Sequence[Restriction]) -> Iterator[Row]:
    """In the order of the values. Each restriction is tested as soon as all that it reads is chosen."""
    names = list(parameters)
    due: list[list[Restriction]] = [[] for _ in range(len(names) + 1)]
    for one in restrictions:
        due[max((names.index(name) + 1 for name in one.reads), default=0)].append(one)
    config: dict[str, Any] = {}

    def extend(row: Row) -> Iterator[Row]:
        name, checks = names[len(row)], due[len(row) + 1]
        for index, value in enumerate(parameters[name]):
            config[name] = value
            if checks and not _all_hold(checks, config):
                continue
            if len(row) + 1 == len(names):
                yield (*row, index)
            else:
                yield from extend((*row, index))

    if _all_hold(due[0], config):
        yield from extend(()) if names else [()]


def config_of(parameters: Mapping[str, list[Any]], row: Row) -> dict[str, Any]:
    return {name: values[index] for (name, values), index in zip(parameters.items(), row, strict=True)}
