"""Runs the `ktune` command, for what the libraries do not hold: the solver's questions and the report."""

import os
import subprocess
from collections.abc import Mapping

from ktune import _messages
from ktune.__main__ import COMMAND
from ktune._handles import Template
from ktune.errors import ArgumentError, Error

_INVALID = 2  # the exit status for a wrong command line or input


def run(command: str, template: Template, device: str | None, sizes: Mapping[str, int], *flags: str) -> str:
    """Its output. A negative answer, such as an empty space, is no failure."""
    words = [COMMAND, command, *flags, *(f"--set={setting}" for setting in template.settings)]
    words += [f"--device={device}"] if device else []
    words += [f"--where={template.where}"] if template.where else []
    words += ["--problem=" + ",".join(f"{name}={size}" for name, size in sizes.items())] if sizes else []
    done = subprocess.run(
        [*words, "--", template.name if template.json is None else "-"],
        input=template.json or "",
        cwd=None if template.json is None else os.path.dirname(template.name),
        capture_output=True,
        encoding="utf-8",
        errors="backslashreplace",
        check=False,
    )
    message = done.stderr.strip().removeprefix("ktune: ")
    if done.returncode and not done.stdout:
        raise (ArgumentError if done.returncode == _INVALID else Error)(
            message or f"ktune {command} was killed"
        )
    if message:
        _messages.logger.info("%s", message)
    return done.stdout
