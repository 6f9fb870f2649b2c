"""Passes on what the library logs: warnings to `warnings`, and the rest to the logger "ktune"."""

import logging
import os
import sys
import warnings
from collections.abc import Iterable

from ktune.errors import TuningWarning

WARNING, INFO, DEBUG = 1, 2, 3
logger = logging.getLogger("ktune")


def warn(text: str) -> None:
    """The warning is for the line of the user's code that called ktune."""
    level, frame = 1, sys._getframe()
    while frame.f_back and frame.f_code.co_filename.startswith(os.path.dirname(__file__) + os.sep):
        level, frame = level + 1, frame.f_back
    warnings.warn(text, TuningWarning, stacklevel=level)


def pass_on(messages: Iterable[tuple[int, str]]) -> None:
    for level, text in messages:
        if level == WARNING:
            warn(text)
        else:
            logger.log(logging.INFO if level == INFO else logging.DEBUG, "%s", text)
