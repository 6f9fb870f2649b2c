"""Searches among the results of a cache file, with no device."""

import random
import statistics
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy

from ktune import _sweep
from ktune.errors import Cancelled, NoConfigurationError
from ktune.kernel_tuner._cache import key_of, to_json
from ktune.kernel_tuner._measure import log_quietly
from ktune.kernel_tuner._records import Records
from ktune.kernel_tuner._source import open_template
from ktune.kernel_tuner._space import Row
from ktune.kernel_tuner.util import has_failed

_LONGEST = 1e19  # from 1e20 on, a recorded time marks a failure


def _numbers(values: Sequence[Any]) -> list[Any]:
    """The search learns from numbers themselves. Other values are only told apart."""
    are_numbers = all(type(value) in (int, float) and abs(value) < 2**53 for value in values)
    return (
        list(values)
        if are_numbers and len(set(values)) == len(values)
        else [f"v{i}" for i in range(len(values))]
    )


def _search(records: Records, rows: Sequence[Row], first: Row | None) -> None:
    """ktune replays a recording of its own, in which a configuration's time is its rating."""
    columns = {f"p{i}": _numbers(values) for i, values in enumerate(records.parameters.values())}
    ratings = {row: records.rating(one) for row in rows if not has_failed(one := records.cached(row))}
    typical = statistics.median_low(ratings.values() or [1])
    recorded = {}
    for row in rows:
        config = {name: values[index] for (name, values), index in zip(columns.items(), row, strict=True)}
        time = min(ratings[row] / typical, _LONGEST) if row in ratings else "RuntimeFailedConfig"
        recorded[key_of(columns, row)] = config | {"time": time}
    parameters = {
        name: {"values": values} | ({"default": values[first[i]]} if first else {})
        for i, (name, values) in enumerate(columns.items())
    }

    def on_trial(fields: Any) -> bool:
        row = tuple(values.index(fields[0][name]) for name, values in columns.items())
        records.add(row, records.cached(row), is_new=False)
        return records.is_over

    candidates = numpy.array(rows, numpy.uint32)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "recording.json")
        path.write_text(
            to_json({"device_name": "cache", "tune_params_keys": list(columns), "cache": recorded})
        )
        handle = open_template({"name": "cache", "parameters": parameters}, f"replay:{path}")
        error, _ = _sweep.run(
            handle,
            (),
            progress=False,
            pass_on=log_quietly,
            on_trial=on_trial,
            strategy="auto",
            seed=records.search.seed,
            max_evals=records.evaluations_left,
            candidates=candidates.ctypes.data,
            candidate_count=len(rows),
            remote="",
        )
    if (
        error
        and not isinstance(error, NoConfigurationError)
        and not (records.is_over and isinstance(error, Cancelled))
    ):
        raise error


def replay(records: Records, rows: Sequence[Row], first: Row | None) -> None:
    """Takes as many of these cached rows as the budget allows."""
    search = records.search
    takes_all = len(rows) <= records.evaluations_left and records.simulated_seconds is None
    if rows and search.strategy == "auto" and records.parameters and not takes_all:
        _search(records, rows, first)
        return
    for row in random.Random(search.seed).sample(rows, len(rows)) if search.strategy == "random" else rows:
        if records.is_over:
            break
        records.add(row, records.cached(row), is_new=False)


def share_of_cached(records: Records, cached: list[Row], space_size: int) -> list[Row]:
    """A new search meets cached rows only by chance. A guided one is given the best of them."""
    search = records.search
    if search.strategy == "exhaustive" or search.evaluations >= space_size or not cached:
        return cached
    if search.strategy == "random":
        drawn = random.Random(search.seed).sample(range(space_size), search.evaluations)
        return [cached[index] for index in drawn if index < len(cached)]
    correct = [row for row in cached if not has_failed(records.cached(row))]
    count = max(
        search.evaluations * len(cached) // space_size, search.evaluations - space_size + len(cached), 1
    )
    return sorted(correct, key=lambda row: records.rating(records.cached(row)))[:count]
