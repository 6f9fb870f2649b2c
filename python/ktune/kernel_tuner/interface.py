"""`tune_kernel` and `run_kernel`, with Kernel Tuner's arguments and results."""

from __future__ import annotations

import logging
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from ktune import _messages
from ktune._handles import Handle
from ktune.kernel_tuner._arguments import on_host
from ktune.kernel_tuner._cache import Cache, key_of
from ktune.kernel_tuner._measure import USUAL_ITERATIONS, Measuring, run_once
from ktune.kernel_tuner._problem import Problem
from ktune.kernel_tuner._records import Records, read_objective
from ktune.kernel_tuner._replay import replay, share_of_cached
from ktune.kernel_tuner._source import open_device
from ktune.kernel_tuner._space import (
    Restriction,
    Row,
    config_of,
    each_row,
    read_parameters,
    read_restrictions,
)
from ktune.kernel_tuner.accuracy import select_all
from ktune.kernel_tuner.observers import read_observers
from ktune.kernel_tuner.strategies import read_search
from ktune.kernel_tuner.util import Record, get_config_string

_USUAL_MAX_THREADS = 1024


def _open(
    problem: Problem,
    rules: list[Restriction],
    lang: str | None,
    device: int,
    platform: int,
    quiet: bool,
    log: int | None,
) -> Handle:
    if log:
        logging.basicConfig(level=log)
    any_row = next(each_row(problem.parameters, rules), (0,) * len(problem.parameters))
    backend = problem.source.backend(lang, config_of(problem.parameters, any_row))
    problem.check_backend(backend)
    opened = open_device(backend, device, platform)
    if not quiet:
        print(f"Using: {opened.properties['name']}")
    return opened


def _simulated_rows(problem: Problem, rules: list[Restriction], cache: Cache) -> list[Row]:
    """A cache lacks the blocks that were too large for its device."""
    if not cache.records:
        raise ValueError(
            f"simulation_mode needs a cache file with results, and {cache.path or 'none is given'} has none"
        )
    max_threads = max(_USUAL_MAX_THREADS, *map(problem.threads, cache.records.values()))
    rows = list(each_row(problem.parameters, [problem.fits_block(max_threads), *rules]))
    for row in rows:
        if key_of(problem.parameters, row) not in cache.records:
            missing = get_config_string(config_of(problem.parameters, row))
            raise ValueError(f"simulation_mode needs every configuration, and {cache.path} lacks {missing}")
    return rows


def _first_row(
    parameters: Mapping[str, list[Any]], rows: list[Row], values: Sequence[Any] | None
) -> Row | None:
    found = values is not None and [
        row for row in rows if list(config_of(parameters, row).values()) == list(values)
    ]
    if values is not None and not found:
        raise ValueError(f"strategy_options: x0={values!r} is not a configuration of the search space")
    return found[0] if found else None


def tune_kernel(
    kernel_name: str,
    kernel_source: Any,
    problem_size: Any,
    arguments: Sequence[Any],
    tune_params: Mapping[str, Iterable[Any]],
    grid_div_x: Any = None,
    grid_div_y: Any = None,
    grid_div_z: Any = None,
    restrictions: Any = None,
    answer: Sequence[Any] | None = None,
    atol: float = 1e-6,
    verify: Callable[..., Any] | None = None,
    verbose: bool = False,
    lang: str | None = None,
    device: int = 0,
    platform: int = 0,
    smem_args: Mapping[str, Any] | None = None,
    cmem_args: Mapping[str, Any] | None = None,
    texmem_args: Mapping[str, Any] | None = None,
    compiler: str | None = None,
    compiler_options: Sequence[str] | None = None,
    defines: Mapping[str, Any] | None = None,
    log: int | None = None,
    iterations: int | None = None,
    block_size_names: Sequence[str] | None = None,
    quiet: bool = False,
    strategy: Any = None,
    strategy_options: Mapping[str, Any] | None = None,
    cache: str | os.PathLike[str] | None = None,
    metrics: Mapping[str, Any] | None = None,
    simulation_mode: bool | None = False,
    parallel: int | bool | None = None,
    observers: Sequence[Any] | None = None,
    objective: Any = None,
    objective_higher_is_better: Any = None,
    objectives: Mapping[str, bool] | None = None,
    seed: int | None = None,
) -> tuple[list[Record], dict[str, Any]]:
    """Tunes a kernel as Kernel Tuner's function of this name does, and returns its results and environment.

    A configuration that does not compile, crashes, hangs or gives wrong outputs has an `ErrorConfig` in
    place of its "time", and the reason under "error_message". Nothing is stored but the `cache`.

    Without `iterations`, a configuration is timed 7 times, or fewer if it is long and clearly loses.

    Raises:
        UnsupportedError: An option cannot be honoured. The message names it.
    """
    parameters = read_parameters(tune_params)
    problem = Problem(
        kernel_name,
        kernel_source,
        problem_size,
        parameters,
        (grid_div_x, grid_div_y, grid_div_z),
        block_size_names=block_size_names,
        defines=defines,
        compiler_options=compiler_options,
        smem_args=smem_args,
        cmem_args=cmem_args,
        texmem_args=texmem_args,
    )
    goal = read_objective(objective, objective_higher_is_better, objectives)
    watching = [] if simulation_mode else read_observers(observers)
    if iterations is not None and not (hasattr(iterations, "__index__") and iterations >= 1):
        raise ValueError(f"iterations must be at least 1, and is {iterations!r}")
    if parallel:
        _messages.warn("parallel: ktune compiles on all cores, but measures on one device")
    rules = read_restrictions(restrictions, parameters)
    stored = Cache(cache, goal[0])
    header = {
        "kernel_name": kernel_name,
        "problem_size": "callable" if callable(problem_size) else problem_size,
        "tune_params_keys": list(parameters),
        "tune_params": parameters,
        "objective": goal[0],
    }
    environment: dict[str, Any] = {
        "iterations": iterations or USUAL_ITERATIONS,
        "compiler_options": compiler_options,
    }
    if simulation_mode:
        stored.adopt(header)
        rows = _simulated_rows(problem, rules, stored)
        environment |= {"device_name": stored.header.get("device_name"), "simulation": True}
        if not quiet:
            print(f"Simulating: {environment['device_name']}")
    else:
        opened = _open(problem, rules, lang, device, platform, quiet, log)
        stored.adopt({"device_name": opened.properties["name"]} | header)
        rows = list(each_row(parameters, [problem.fits_block(int(opened.properties["max_threads"])), *rules]))
        environment |= {
            "device_name": opened.properties["name"],
            "device_properties": opened.properties,
            "driver_version": opened.properties["driver"],
        }
    if not rows:
        raise ValueError("no configuration meets the restrictions and the device's limit on threads")
    search = read_search(strategy, strategy_options, seed, len(rows))
    first = _first_row(parameters, rows, search.first)
    records = Records(parameters, metrics, goal, search, stored, quiet=quiet, verbose=verbose)
    records.simulated_seconds = 0 if simulation_mode else None
    known = {row for row in rows if key_of(parameters, row) in stored.records} if stored.records else set()
    reused = [row for row in rows if row in known]
    if seed is None and len(known) < len(rows):
        reused = share_of_cached(records, reused, len(rows))
    replay(records, reused, first if first in reused else None)
    if len(known) < len(rows) and not records.is_over:
        values, expected = (
            on_host(opened, arguments, "arguments"),
            None if answer is None else on_host(opened, answer, "answer"),
        )
        measuring = Measuring(problem, opened, records, values, expected, atol, verify, iterations, watching)
        measuring.run([row for row in rows if row not in known], first)
    return records.finish(environment)


def run_kernel(
    kernel_name: str,
    kernel_source: Any,
    problem_size: Any,
    arguments: Sequence[Any],
    params: Mapping[str, Any],
    grid_div_x: Any = None,
    grid_div_y: Any = None,
    grid_div_z: Any = None,
    lang: str | None = None,
    device: int = 0,
    platform: int = 0,
    smem_args: Mapping[str, Any] | None = None,
    cmem_args: Mapping[str, Any] | None = None,
    texmem_args: Mapping[str, Any] | None = None,
    compiler: str | None = None,
    compiler_options: Sequence[str] | None = None,
    defines: Mapping[str, Any] | None = None,
    block_size_names: Sequence[str] | None = None,
    quiet: bool = False,
    log: int | None = None,
) -> list[Any]:
    """Runs one configuration once, on copies of the arguments, and returns those copies as NumPy arrays.

    The kernel runs in another process, so a crash, or a write beyond an array, is an exception.
    """
    parameters = read_parameters({name: [value] for name, value in params.items()})
    problem = Problem(
        kernel_name,
        kernel_source,
        problem_size,
        parameters,
        (grid_div_x, grid_div_y, grid_div_z),
        block_size_names=block_size_names,
        defines=defines,
        compiler_options=compiler_options,
        smem_args=smem_args,
        cmem_args=cmem_args,
        texmem_args=texmem_args,
    )
    opened = _open(problem, [], lang, device, platform, quiet, log)
    return run_once(problem, opened, select_all(on_host(opened, arguments, "arguments"), params))
