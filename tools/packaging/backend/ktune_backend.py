"""meson-python, but with a wheel tagged for the oldest Python that it serves, whichever built it."""

import subprocess
import sys
from pathlib import Path
from typing import Any

import mesonpy
from mesonpy import build_sdist, get_requires_for_build_sdist, get_requires_for_build_wheel

__all__ = ["build_sdist", "build_wheel", "get_requires_for_build_sdist", "get_requires_for_build_wheel"]

OLDEST = "cp310"  # as Py_LIMITED_API in python/ktune/meson.build


def build_wheel(wheel_directory: str, config_settings: Any = None, metadata_directory: Any = None) -> str:
    built = Path(wheel_directory, mesonpy.build_wheel(wheel_directory, config_settings, metadata_directory))
    command = [sys.executable, "-m", "wheel", "tags", "--remove", f"--python-tag={OLDEST}", str(built)]
    return subprocess.check_output(command, text=True).strip()
