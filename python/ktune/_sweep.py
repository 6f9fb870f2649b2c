"""Runs one sweep through the extension, with its progress bar and its messages."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from ktune import _messages, _native, _progress
from ktune._handles import Handle
from ktune._host_data import Bytes
from ktune.errors import Error, NoConfigurationError
from ktune.results import Result, read_result


def as_data(contents: Mapping[str, Bytes]) -> tuple[tuple[str, int, int], ...]:
    """For `inputs` and `expected`. The arrays must outlive the sweep."""
    return tuple((name, array.ctypes.data, array.nbytes) for name, array in contents.items())


def _add_causes(error: Error, fields: dict[str, Any], result: Result) -> None:
    causes = [f"{name}: {condition}" if condition else name for name, condition in fields["conflict"]]
    heading = "These constraints cannot hold together:" if causes else "The first failures:"
    causes = causes or [str(trial) for trial in result.reused + result.trials if trial.status != "ok"][:3]
    if causes:
        error.args = ("\n  ".join([f"{error}. {heading}", *causes]),)


def run(
    handle: Handle,
    sizes: tuple[int | None, ...],
    *,
    progress: bool | None,
    pass_on: Callable[[Iterable[tuple[int, str]]], None] = _messages.pass_on,
    ends_at: Callable[[_progress.State], bool] = lambda state: False,
    **options: Any,
) -> tuple[BaseException | None, Result | None]:
    """Gives what was done even if the sweep failed, or was interrupted."""
    bar = _progress.open_bar(f"tuning {handle.name}", progress)

    def on_progress(*fields: Any) -> bool:
        state, messages = _progress.State(*fields[:-1]), fields[-1]
        if messages:
            bar.clear()
            pass_on(messages)
        bar.update(state)
        return ends_at(state)

    level = _messages.DEBUG if _messages.logger.isEnabledFor(logging.DEBUG) else _messages.INFO
    try:
        error, fields, messages = _native.tune(handle.capsule, sizes, on_progress, log_level=level, **options)
    finally:
        bar.clear()
    pass_on(messages + _native.take_messages())
    template = handle.template.with_goal(options.get("objective"), options.get("require"))
    result = read_result(handle, template, fields) if fields else None
    if isinstance(error, Error) and error.result is None:
        error.result = result
    if isinstance(error, NoConfigurationError) and fields and result:
        _add_causes(error, fields, result)
    return error, result
