"""Measures a script's configurations on the device, and runs one for its outputs."""

from __future__ import annotations

import inspect
import math
import random
import statistics
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy

from ktune import _messages, _progress, _sweep
from ktune._handles import Handle
from ktune.errors import Cancelled, CompileError, DeviceError, Error, NoConfigurationError, TemplateError
from ktune.kernel_tuner._arguments import Arguments
from ktune.kernel_tuner._problem import Batch, Problem
from ktune.kernel_tuner._records import Records
from ktune.kernel_tuner._space import Row, config_of
from ktune.kernel_tuner.accuracy import AccuracyObserver, Tunable, select_all
from ktune.kernel_tuner.observers import NVMLObserver, RegisterObserver
from ktune.kernel_tuner.util import (
    CompilationFailedConfig,
    ErrorConfig,
    InvalidConfig,
    Record,
    RuntimeFailedConfig,
    has_failed,
)
from ktune.results import Trial, read_trial

USUAL_ITERATIONS = 7
_LOSER_SECONDS = 0.02
# Kernel Tuner has no time limits. These end only what must be a hang.
_LIMITS: dict[str, Any] = {"timeout": 300, "timeout_factor": 1000, "compile_timeout": 600}
# Every compilation reads all of a batch's generated code, and every batch starts its workers anew.
_BATCH_ROWS_AND_BYTES = {
    "exhaustive": (8192, 256 << 10),
    "random": (8192, 256 << 10),
    "auto": (1 << 18, 2 << 20),
}


def log_quietly(messages: Iterable[tuple[int, str]]) -> None:
    """The engine's warnings speak of a template, which the script has never seen."""
    _messages.pass_on((max(level, _messages.INFO), text) for level, text in messages)


def _sweep_batch(
    problem: Problem, handle: Handle, batch: Batch, arguments: Arguments, **options: Any
) -> tuple[BaseException | None, list[Trial]]:
    candidates = numpy.array(batch.candidates, numpy.uint32)
    error, result = _sweep.run(
        handle,
        (),
        progress=False,
        pass_on=log_quietly,
        remote="",
        inputs=_sweep.as_data(arguments.inputs),
        expected=_sweep.as_data(arguments.expected),
        candidates=candidates.ctypes.data,
        candidate_count=len(batch.rows),
        **_LIMITS,
        **options,
    )
    if isinstance(error, Error):
        error.args = (problem.in_script_words(str(error)),)
    return error, result.trials if result else []


def run_once(problem: Problem, device: Handle, values: Sequence[Any]) -> list[Any]:
    """In a worker process too, so that a crash is only an exception. Gives every argument afterwards."""
    (batch,) = problem.batches([(0,) * len(problem.parameters)])
    arguments = problem.arguments(values, [True] * len(values), batch)
    outputs: list[Any] = []

    def keep(config: object, returned: list[bytearray | None]) -> bool:
        outputs.append(arguments.shown(returned))
        return True

    error, trials = _sweep_batch(
        problem, problem.open(batch, arguments, device), batch, arguments, verify=keep, jobs=1
    )
    if outputs and isinstance(error, Cancelled):
        return [value if output is None else output for value, output in zip(values, outputs[0], strict=True)]
    if trials:
        kind = CompileError if trials[0].status in ("compile", "resources") else DeviceError
        raise kind(f"{problem.name}: {problem.in_script_words(trials[0].message)}")
    if isinstance(error, NoConfigurationError):
        raise NoConfigurationError(f"{problem.name}: the device's limits rule out this block or grid")
    assert error
    raise error


@dataclass
class Measuring:
    problem: Problem
    device: Handle
    records: Records
    values: Sequence[Any]
    answer: Sequence[Any] | None
    atol: float
    verify: Callable[..., Any] | None
    iterations: int | None
    observers: Sequence[Any]
    observed: dict[Row, dict[str, Any]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.row_of = self.problem.row_finder()
        self.accuracies = [one for one in self.observers if isinstance(one, AccuracyObserver)]
        self.meters = [one for one in self.observers if isinstance(one, NVMLObserver)]
        if self.answer is not None and len(self.answer) != len(self.values):
            raise TypeError(
                f"answer has {len(self.answer)} items, but there are {len(self.values)} arguments"
            )
        if self.accuracies and self.answer is None:
            raise ValueError("observers: an AccuracyObserver needs an answer")

    def _verifier(self, arguments: Arguments, answer: Sequence[Any] | None) -> Callable[..., bytes | None]:
        taken = inspect.signature(self.verify).parameters if self.verify else {}
        takes_atol = "atol" in taken or any(one.kind == one.VAR_KEYWORD for one in taken.values())

        def ask(config: Any, returned: list[bytearray | None]) -> bytes | None:
            outputs = arguments.shown(returned)
            if self.accuracies:
                self.observed[self.row_of(config)] = {
                    one.key: one.measure(answer, outputs) for one in self.accuracies
                }
            passes = not self.verify or self.verify(
                answer, outputs, **{"atol": self.atol} if takes_atol else {}
            )
            return None if passes else b"the verify function refused its outputs"

        return ask

    def _record(self, fields: Any) -> tuple[Row, Record]:
        trial = read_trial(fields)
        row = self.row_of(trial.config)
        if trial.status != "ok":
            return row, self._failure(row, trial)
        observed = dict(self.observed.get(row, {}))
        if any(isinstance(one, RegisterObserver) for one in self.observers):
            observed["num_regs"] = int(trial.metrics.get("registers", 0))
        for meter in self.meters:
            observed |= meter.observe(trial.metrics["energy_j"], statistics.fmean(fields[-1]))
        return row, self.records.timed(row, fields[-1], observed)

    def _failure(self, row: Row, trial: Trial) -> Record:
        error = CompilationFailedConfig() if trial.status == "compile" else RuntimeFailedConfig()
        return self.records.failed(
            row, error, f"{trial.status}: {self.problem.in_script_words(trial.message)}"
        )

    def _on_trial(self, fields: Any) -> None:
        self.records.add(*self._record(fields))

    def _sweep(self, batch: Batch, evaluations: int) -> None:
        records, search = self.records, self.records.search
        config = config_of(self.problem.parameters, batch.rows[0])
        values, answer = select_all(self.values, config), self.answer and select_all(self.answer, config)
        is_on_host = bool(self.verify or self.accuracies)
        returned = [one is not None for one in answer] if answer else [is_on_host] * len(values)
        arguments = self.problem.arguments(values, returned, batch)
        for position, expected in enumerate(answer or []):
            if expected is not None and not is_on_host:
                arguments.add_answer(position, expected, self.atol)
        is_by_time = records.objective == "time" and not records.higher_is_better
        is_guided = search.strategy == "auto" and not is_by_time
        error, trials = _sweep_batch(
            self.problem,
            self.problem.open(batch, arguments, self.device),
            batch,
            arguments,
            strategy=search.strategy,
            seed=search.seed,
            max_evals=evaluations,
            samples=self.iterations or USUAL_ITERATIONS,
            loser_seconds=_LOSER_SECONDS if is_by_time and not self.iterations else 0,
            seconds=max(records.seconds_left, 1e-3) if math.isfinite(records.seconds_left) else 0,
            verify=self._verifier(arguments, answer) if is_on_host else None,
            guide=(lambda fields: records.rating(self._record(fields)[1])) if is_guided else None,
            skip_audit=not (answer or self.verify) or bool(self.accuracies),
            require="energy_j > 0" if self.meters else None,  # so that every trial is metered
            on_trial=self._on_trial,
            ends_at=lambda state: state.event
            == _progress.FINAL_ROUND,  # a script picks from the trials' times
        )
        for trial in trials:  # the audit may have come after the trial
            row = self.row_of(trial.config)
            if trial.status != "ok" and row in records.by_row and not has_failed(records.by_row[row]):
                records.add(row, self._failure(row, trial))
        self._account_for_the_rest(batch, error, len(trials) < evaluations)

    def _account_for_the_rest(self, batch: Batch, error: BaseException | None, ran_out: bool) -> None:
        """An error in all of a batch's configurations is the source's, unless others have worked."""
        records = self.records
        mark: ErrorConfig
        untried = [row for row in batch.rows if row not in records.by_row]
        if isinstance(error, TemplateError) and not all(map(has_failed, records.by_row.values())):
            mark, message = CompilationFailedConfig(), f"compile: {error}"
        elif error and not isinstance(error, NoConfigurationError) and not isinstance(error, Cancelled):
            raise error
        elif ran_out and records.search.strategy == "exhaustive":
            mark, message = (
                InvalidConfig(),
                "the device's or the kernel's limits rule out its block, grid or shared memory",
            )
        else:
            return
        for row in untried:
            if not records.is_over:
                records.add(row, records.failed(row, mark, message))

    def run(self, rows: list[Row], first: Row | None) -> None:
        """Configurations that take other arrays are swept apart, each group with a share of the budget."""
        records, search = self.records, self.records.search
        if search.strategy != "exhaustive":
            rows = random.Random(search.seed).sample(rows, len(rows))
            rows.sort(key=lambda row: row != first)
        selectors = {
            one.param_key for one in [*self.values, *(self.answer or [])] if isinstance(one, Tunable)
        }
        axes = [axis for axis, name in enumerate(self.problem.parameters) if name in selectors]
        groups: dict[Row, list[Row]] = {}
        for row in rows:
            groups.setdefault(tuple(row[axis] for axis in axes), []).append(row)
        rows_left = len(rows)
        for group in groups.values():
            goal = len(records.by_row) + math.ceil(records.evaluations_left * len(group) / rows_left)
            rows_left -= len(group)
            batches = self.problem.batches(group, *_BATCH_ROWS_AND_BYTES[search.strategy])
            while not records.is_over and len(records.by_row) < goal and (batch := next(batches, None)):
                self._sweep(batch, min(goal - len(records.by_row), len(batch.rows)))
