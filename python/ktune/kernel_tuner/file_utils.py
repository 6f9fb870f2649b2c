"""Writes a script's results, and a description of its machine, in the T4 format."""

import json
import os
import platform
import subprocess
from collections.abc import Iterable, Mapping
from importlib import metadata
from pathlib import Path
from typing import Any

from ktune.__main__ import COMMAND
from ktune.kernel_tuner._cache import to_json
from ktune.kernel_tuner.util import Record, has_failed

_SCHEMA_VERSION = "1.0.0"
_DURATIONS = {
    "compilation": "compile_time",
    "benchmark": "benchmark_time",
    "framework": "framework_time",
    "search_algorithm": "strategy_time",
    "validation": "verification_time",
}
_INVALIDITY = {
    "CompilationFailedConfig": "compile",
    "InvalidConfig": "constraints",
    "wrong": "correctness",
    "timeout": "timeout",
}


def _write(filename: str | os.PathLike[str], content: dict[str, Any]) -> None:
    path = Path(filename if os.fspath(filename).endswith(".json") else f"{filename}.json")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(to_json(content | {"schema_version": _SCHEMA_VERSION}))


def _to_t4(record: Record, tune_params: Mapping[str, Any], objective: str) -> dict[str, Any]:
    failed, others = has_failed(record), {*tune_params, *_DURATIONS.values(), "timestamp", "times"}
    causes = (record.get("error_message", "").partition(":")[0], record.get("__error__", record.get("time")))
    return {
        "timestamp": record.get("timestamp", ""),
        "configuration": {name: record[name] for name in tune_params},
        "times": {name: record.get(key, 0) for name, key in _DURATIONS.items()}
        | {"runtimes": record.get("times", [])},
        "invalidity": next((_INVALIDITY[cause] for cause in causes if cause in _INVALIDITY), "runtime")
        if failed
        else "correct",
        "correctness": int(not failed),
        "measurements": [
            {"name": name, "value": value, "unit": "ms" if name == "time" else ""}
            for name, value in record.items()
            if name not in others and not failed
        ],
        "objectives": [objective],
    }


def store_output_file(
    output_filename: str | os.PathLike[str],
    results: Iterable[Record],
    tune_params: Mapping[str, Any],
    objective: str = "time",
) -> None:
    """The results of `tune_kernel`. `ktune db import` reads the file."""
    converted = [_to_t4(record, tune_params, objective) for record in results]
    _write(output_filename, {"metadata": {"timeunit": "milliseconds"}, "results": converted})


def store_metadata_file(metadata_filename: str | os.PathLike[str]) -> None:
    """The operating system, the devices and the installed packages."""
    devices = json.loads(
        subprocess.run([COMMAND, "devices", "--json"], capture_output=True, check=True).stdout
    )["devices"]
    packages = sorted(f"{one.name}=={one.version}" for one in metadata.distributions())
    description = {
        "operating_system": platform.platform(),
        "hardware": {"hardware_description": [{"machine": platform.machine(), "cores": os.cpu_count()}]},
        "environment": {"device_query": {one["id"]: one for one in devices}, "requirements": packages},
    }
    _write(metadata_filename, {"metadata": description})
