"""A sweep's progress bar, in a terminal or in a notebook."""

from __future__ import annotations

import html
import os
import sys
import time
from typing import Any, NamedTuple

from ktune.results import format_time

STARTED, RUNNING, FINAL_ROUND, FINISHED = 1, 2, 3, 4


class State(NamedTuple):
    event: int
    done: int
    valid: float
    max_evaluations: int  # these two are 0 for no limit
    seconds: float
    max_seconds: float
    best_ms: float

    @property
    def total(self) -> int:
        return max(int(min(self.valid, self.max_evaluations or self.valid)), self.done)

    @property
    def fraction(self) -> float:
        """Of whichever limit is nearer."""
        by_time = self.seconds / self.max_seconds if self.max_seconds else 0
        return min(max(self.done / max(self.total, 1), by_time), 1)


class Bar:
    """This one draws nothing."""

    period_seconds = 0.1

    def __init__(self, label: str) -> None:
        self.label = label
        self.drawn_at = 0.0
        self.in_final_round = False

    def update(self, state: State) -> None:
        self.in_final_round |= state.event == FINAL_ROUND
        if state.event == RUNNING and time.monotonic() - self.drawn_at < self.period_seconds:
            return
        self.drawn_at = time.monotonic()
        words = f"{state.done}/{state.total}" if state.total else "starting"
        words += f", best {format_time(state.best_ms)}" if state.best_ms else ""
        words += ", final round" if self.in_final_round and state.event != FINISHED else ""
        self.draw(state.fraction, f"{words}, {state.seconds:.0f} s")

    def draw(self, fraction: float, words: str) -> None:
        pass

    def clear(self) -> None:
        """Before anything else is printed, and at the end."""


class TerminalBar(Bar):
    is_drawn = False

    def draw(self, fraction: float, words: str) -> None:
        columns = (os.get_terminal_size(sys.stderr.fileno()).columns or 80) - 1
        width = max(min(columns - len(self.label) - len(words) - 4, 30), 0)
        filled = round(fraction * width)
        line = f"{self.label} [{'#' * filled}{'-' * (width - filled)}] {words}"
        print(f"\r{line[:columns]}\x1b[K", end="", file=sys.stderr, flush=True)
        self.is_drawn = True

    def clear(self) -> None:
        if self.is_drawn:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)
        self.is_drawn = False


class NotebookBar(Bar):
    period_seconds = 0.25
    shown: Any = None

    def draw(self, fraction: float, words: str) -> None:
        bar = f'<progress value="{fraction:.3f}" style="vertical-align: middle"></progress>'
        data = {
            "text/html": f"{html.escape(self.label)} {bar} {words}",
            "text/plain": f"{self.label} {words}",
        }
        if self.shown is None:
            self.shown = sys.modules["IPython.display"].display(data, raw=True, display_id=True)
        else:
            self.shown.update(data, raw=True)


class LineBar(Bar):
    """For a log file."""

    period_seconds = 10

    def draw(self, fraction: float, words: str) -> None:
        print(f"{self.label}: {words}", file=sys.stderr, flush=True)


def open_bar(label: str, wanted: bool | None) -> Bar:
    """None wants one only where somebody is watching."""
    if wanted is False:
        return Bar(label)
    if "IPython.display" in sys.modules and hasattr(sys.modules["IPython"].get_ipython(), "kernel"):
        return NotebookBar(label)
    if sys.stderr and sys.stderr.isatty() and os.environ.get("TERM") != "dumb":
        return TerminalBar(label)
    return LineBar(label) if wanted else Bar(label)
