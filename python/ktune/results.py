"""What a sweep has measured."""

from __future__ import annotations

import html
import math
import os
from collections import Counter
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import Any

from ktune import _command
from ktune._handles import Handle, Template, Value
from ktune.errors import Error

_ENDS = [None, "exhausted", "evaluations", "time", "converged", "cut short", "final"]
_READINGS = ("energy_j", "error")


def format_time(time_ms: float) -> str:
    if time_ms < 1:
        return f"{time_ms * 1000:.4g} us"
    return f"{time_ms:.4g} ms" if time_ms < 1000 else f"{time_ms / 1000:.4g} s"


@dataclass(frozen=True)
class Trial:
    """One configuration, and how it did."""

    config: dict[str, Value]
    status: str
    """One of "ok", "compile", "resources", "crash", "timeout" and "wrong"."""
    message: str
    """Why it failed, such as the compiler's log."""
    time_ms: float | None
    """The median time of one launch; None for a failure."""
    interval_ms: tuple[float, float] | None
    """The median's 95% confidence interval."""
    samples: int
    metrics: dict[str, float] = field(repr=False)
    """Those that are known, such as "registers", "energy_j", "error" and the template's own."""

    def __str__(self) -> str:
        outcome = f"{self.status}: {self.message}" if self.time_ms is None else format_time(self.time_ms)
        outcome += "".join(f", {name} {self.metrics[name]:.3g}" for name in _READINGS if name in self.metrics)
        return ", ".join(f"{name}={value!r}" for name, value in self.config.items()) + f": {outcome}"


def read_trial(fields: Any) -> Trial:
    """From the extension's tuple."""
    config, status, message, time_ms, interval, samples, metrics, _ = fields
    timed = (time_ms, interval) if status == "ok" else (None, None)
    known = {name: figure for name, figure in metrics.items() if not math.isnan(figure) and name != "time_ms"}
    return Trial(config, status, message, *timed, samples, known)


@dataclass(frozen=True, repr=False)
class Result:
    """One sweep: a kernel on a device at one problem size. A notebook shows it as the HTML report."""

    kernel: str
    device: str
    sizes: dict[str, int]
    winner: Trial | None
    """The best for the objective and the requirement, new or stored. None only if the sweep has raised."""
    default: Trial | None
    """The default configuration, if it is correct."""
    speedup: float | None
    """In time, of the winner over that."""
    trials: list[Trial]
    """The new ones, in order."""
    reused: list[Trial]
    """Stored results on the same data, which were not measured again."""
    valid: int
    """How many configurations there are to choose from."""
    ended: str
    """Why: "exhausted", "evaluations", "time", "converged" or "cut short"."""
    partial: bool
    """Whether the winner is only the best so far."""
    seconds: float
    time_spent: dict[str, float]
    """Of those seconds: "compile", "verify", "time", "search" and "waiting"."""
    _template: Template

    @property
    def objective(self) -> str:
        """What the winner has the least of."""
        return self._template.objective or "time"

    @property
    def require(self) -> str | None:
        """The condition that it meets."""
        return self._template.require

    @property
    def best(self) -> Trial:
        """The winner, which a sweep that has returned always has."""
        if self.winner is None:
            raise Error("no configuration is known to be correct, and to meet any requirement")
        return self.winner

    def to_pandas(self) -> Any:
        """A DataFrame with a row for each reused and each new trial, and a column for each parameter."""
        rows = []
        for is_reused, trials in ((True, self.reused), (False, self.trials)):
            for trial in trials:
                low, high = trial.interval_ms or (math.nan, math.nan)
                own = {
                    "status": trial.status,
                    "time_ms": trial.time_ms or math.nan,
                    "low_ms": low,
                    "high_ms": high,
                    "samples": trial.samples,
                    **trial.metrics,
                    "reused": is_reused,
                    "message": trial.message,
                }
                # A parameter keeps its name.
                rows.append(trial.config | {name + "_" * (name in trial.config): own[name] for name in own})
        return import_module("pandas").DataFrame(rows)

    def report(self, path: str | os.PathLike[str]) -> None:
        """Writes the HTML page of the kernel's stored results, this sweep first."""
        Path(path).write_text(self.to_html(), encoding="utf-8")

    def to_html(self) -> str:
        """That page's text."""
        template = self._template
        flags = [f"--db={template.database}"] if template.database else []
        flags += [f"--tag={template.tag}"] if template.tag else []
        flags += [f"--objective={template.objective}"] if template.objective else []
        flags += [f"--require={template.require}"] if template.require else []
        flags += ["--cold-cache"] if template.cold_cache else []
        return _command.run("report", template, self.device, self.sizes, *flags)

    def _repr_html_(self) -> str:
        """In a frame, so that the page's styles and scripts leave the notebook alone."""
        summary = f"<pre>{html.escape(repr(self))}</pre>"
        try:
            page = html.escape(self.to_html())
        except Error as error:
            return f"{summary}<p>There is no report: {html.escape(str(error))}</p>"
        frame = 'sandbox="allow-scripts allow-downloads" style="width: 100%; height: 720px; border: 0"'
        return f'{summary}<iframe title="ktune report" {frame} srcdoc="{page}"></iframe>'

    def __repr__(self) -> str:
        sizes = ", ".join(f"{name}={size}" for name, size in self.sizes.items())
        failures = Counter(trial.status for trial in self.trials if trial.status != "ok")
        gain = (
            f" ({self.speedup:.2f} times as fast as the default)" if self.speedup and self.speedup > 1 else ""
        )
        goal = f" for {self.objective}" * (self.objective != "time") + f" with {self.require}" * bool(
            self.require
        )
        return (
            f"{self.kernel} on {self.device}{' at ' if sizes else ''}{sizes}\n"
            f"  {'best so far' if self.partial else 'winner'}{goal}: {self.winner or 'none'}{gain}\n"
            f"  {len(self.trials)} of {self.valid} configurations measured and {len(self.reused)} reused, "
            f"in {self.seconds:.1f} s"
            + "".join(f"; {count} x {status}" for status, count in failures.items())
        )


def read_result(handle: Handle, template: Template, fields: dict[str, Any]) -> Result:
    """From the extension's dict. `template` has the sweep's objective and requirement."""
    return Result(
        kernel=handle.name,
        device=handle.device,
        sizes=handle.name_sizes(fields["sizes"]),
        winner=fields["best"] and read_trial(fields["best"]),
        default=fields["default"] and read_trial(fields["default"]),
        speedup=fields["speedup"] or None,
        trials=[read_trial(trial) for trial in fields["trials"]],
        reused=[read_trial(trial) for trial in fields["reused"]],
        valid=int(fields["valid"]),
        ended=str(_ENDS[fields["ended"]]),
        partial=fields["partial"],
        seconds=fields["seconds"],
        time_spent=fields["time_spent"],
        _template=template,
    )
