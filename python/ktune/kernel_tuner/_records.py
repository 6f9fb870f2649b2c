"""The list of results that `tune_kernel` returns, with its metrics, its budget, and what it prints."""

from __future__ import annotations

import math
import statistics
import time
from collections.abc import Mapping, Sequence
from datetime import datetime, timezone
from typing import Any

from ktune import _messages
from ktune.kernel_tuner._cache import Cache, key_of
from ktune.kernel_tuner._expressions import as_function
from ktune.kernel_tuner._space import Row, config_of
from ktune.kernel_tuner.strategies import Search
from ktune.kernel_tuner.util import (
    ErrorConfig,
    Record,
    UnsupportedError,
    get_best_config,
    get_config_string,
    has_failed,
)

_HIGHER_IS_BETTER = {
    "fitness",
    "GFLOP/s",
    "TFLOP/s",
    "GB/s",
    "TB/s",
    "GFLOPS/W",
    "TFLOPS/W",
    "GFLOP/J",
    "TFLOP/J",
}
_MOST_LEVEL = 300
_DURATIONS = ("compile_time", "verification_time", "benchmark_time", "strategy_time", "framework_time")


def read_objective(
    objective: Any, higher_is_better: Any, objectives: Mapping[str, bool] | None
) -> tuple[str, bool]:
    if objectives:
        objective, higher_is_better = list(objectives), list(objectives.values())
    if isinstance(objective, list | tuple):
        if len(objective) != 1:
            raise UnsupportedError(f"objective: ktune optimises one objective, and not {objective}")
        objective = objective[0]
    if isinstance(higher_is_better, list | tuple):
        higher_is_better = higher_is_better[0]
    return objective or "time", objective in _HIGHER_IS_BETTER if higher_is_better is None else bool(
        higher_is_better
    )


class Records:
    def __init__(
        self,
        parameters: Mapping[str, list[Any]],
        metrics: Mapping[str, Any] | None,
        objective: tuple[str, bool],
        search: Search,
        cache: Cache,
        *,
        quiet: bool,
        verbose: bool,
    ) -> None:
        self.parameters, self.metrics, self.search, self.cache = (
            parameters,
            dict(metrics or {}),
            search,
            cache,
        )
        self.objective, self.higher_is_better = objective
        self.quiet, self.verbose = quiet, verbose
        self.by_row: dict[Row, Record] = {}
        self.started = self._last_result_at = time.perf_counter()
        self.simulated_seconds: float | None = None
        self._compiled_metrics: dict[str, Any] = {}

    @property
    def evaluations_left(self) -> int:
        return self.search.evaluations - len(self.by_row)

    @property
    def seconds_left(self) -> float:
        spent = (
            time.perf_counter() - self.started if self.simulated_seconds is None else self.simulated_seconds
        )
        return self.search.seconds - spent

    @property
    def is_over(self) -> bool:
        """At least one configuration is tried."""
        return self.evaluations_left <= 0 or (self.seconds_left <= 0 and bool(self.by_row))

    def _add_metrics(self, record: Record) -> Record:
        """Each may use those before it."""
        for name, metric in self.metrics.items():
            if name not in self._compiled_metrics:
                self._compiled_metrics[name] = as_function(metric, list(record), f"metrics[{name!r}]")
            record[name] = self._compiled_metrics[name](record)
        if self.objective not in record:
            raise ValueError(f"objective: a result has no {self.objective!r}; it has {', '.join(record)}")
        return record

    def timed(self, row: Row, times: Sequence[float], observed: Mapping[str, Any]) -> Record:
        """Compilations overlap, so "compile_time" is all the waiting since the result before."""
        waited_ms = 1000 * (time.perf_counter() - self._last_result_at)
        record = config_of(self.parameters, row) | {
            "time": statistics.fmean(times),
            "times": list(times),
            **observed,
        }
        record |= {
            "compile_time": max(waited_ms - sum(times), 0),
            "verification_time": 0,
            "benchmark_time": sum(times),
        }
        return self._add_metrics(record)

    def failed(self, row: Row, error: ErrorConfig, message: str) -> Record:
        waited_ms = 1000 * (time.perf_counter() - self._last_result_at)
        record = config_of(self.parameters, row) | dict.fromkeys(("time", self.objective, "__error__"), error)
        return record | {
            "error_message": message,
            "compile_time": waited_ms,
            "verification_time": 0,
            "benchmark_time": 0,
        }

    def cached(self, row: Row) -> Record:
        record = self.cache.records[key_of(self.parameters, row)] | config_of(self.parameters, row)
        return record if has_failed(record) else self._add_metrics(record)

    def rating(self, record: Record) -> float:
        """For the search: above 0, and lower is better. Figures well above 0 keep their ratios."""
        level = math.asinh(float(record[self.objective]) * 1e6) * (-1 if self.higher_is_better else 1)
        return math.exp(_MOST_LEVEL if math.isnan(level) else min(max(level, -_MOST_LEVEL), _MOST_LEVEL))

    def add(self, row: Row, record: Record, *, is_new: bool = True) -> None:
        if is_new:
            record["timestamp"] = str(datetime.now(timezone.utc))
            self.cache.add(key_of(self.parameters, row), dict(record))
        if self.simulated_seconds is not None:
            self.simulated_seconds += sum(record.get(name, 0) for name in _DURATIONS) / 1000
        self.by_row[row] = record | {"strategy_time": 0.0, "framework_time": 0.0}
        self._last_result_at = time.perf_counter()
        if not self.quiet:
            reason = record.get("error_message", "")
            print(
                self._line(record)
                + (f": {reason if self.verbose else reason.partition(chr(10))[0]}" if reason else "")
            )

    def _line(self, record: Record) -> str:
        return get_config_string(
            record, [*self.parameters, "time", self.objective, *self.metrics], {"time": "ms"}
        )

    def finish(self, environment: dict[str, Any]) -> tuple[list[Record], dict[str, Any]]:
        in_order = sorted(self.by_row) if self.search.strategy == "exhaustive" else self.by_row
        results = [self.by_row[row] for row in in_order]
        if correct := [record for record in results if not has_failed(record)]:
            environment["best_config"] = get_best_config(correct, self.objective, self.higher_is_better)
            if not self.quiet:
                print(f"best performing configuration:\n{self._line(environment['best_config'])}")
        elif results:
            reason = results[0].get("error_message", results[0].get("time"))
            _messages.warn(f"no configuration works; the first: {reason}")
        totals = {f"total_{name}": sum(record.get(name, 0) for record in results) for name in _DURATIONS}
        elapsed_ms = 1000 * (time.perf_counter() - self.started)
        totals["overhead_time"] = max(elapsed_ms - sum(totals.values()), 0)
        if self.simulated_seconds is not None:
            totals["total_simulated_time"] = 1000 * self.simulated_seconds
        return results, environment | totals
