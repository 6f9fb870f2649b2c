"""Kernel Tuner's cache files. Ours is whole JSON after each result, so a killed run loses nothing."""

from __future__ import annotations

import gzip
import json
import math
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ktune.kernel_tuner._space import Row
from ktune.kernel_tuner.util import (
    CompilationFailedConfig,
    ErrorConfig,
    InvalidConfig,
    Record,
    RuntimeFailedConfig,
)

_ERRORS: dict[str, type[ErrorConfig]] = {
    kind(): kind for kind in (InvalidConfig, CompilationFailedConfig, RuntimeFailedConfig)
}
_END = b"\n}\n}\n"


def to_json(item: Any) -> str:
    """With NumPy's numbers and arrays as Python's."""
    return json.dumps(item, default=lambda other: other.tolist() if hasattr(other, "tolist") else str(other))


def key_of(parameters: Mapping[str, list[Any]], row: Row) -> str:
    return ",".join(str(values[index]) for values, index in zip(parameters.values(), row, strict=True))


def _parse(path: Path) -> dict[str, Any]:
    """Kernel Tuner leaves the file of an unfinished run without its last two braces."""
    text = (gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()).decode()
    try:
        content = json.loads(text)
    except json.JSONDecodeError as error:
        try:
            content = json.loads(text.rstrip().rstrip(",") + "}}")
        except json.JSONDecodeError:
            raise ValueError(f"cache: {path} is damaged: {error}") from None
    if not isinstance(content, dict) or not isinstance(content.get("cache"), dict):
        raise ValueError(f"cache: {path} is not a cache file of Kernel Tuner's")
    return content


def _restore(record: Record, objective: str) -> Record:
    """Depending on its version, Kernel Tuner puts an error under "__error__" or under the objective."""
    marks = (record.get(name) for name in ("__error__", "time", objective))
    kind = next((_ERRORS.get(mark, RuntimeFailedConfig) for mark in marks if isinstance(mark, str)), None)
    time = record.get("time", 0)
    if kind is None and (time is None or not math.isfinite(time)):
        kind = RuntimeFailedConfig
    return record if kind is None else record | dict.fromkeys(("time", objective, "__error__"), kind())


class Cache:
    """Without a path, it holds nothing."""

    def __init__(self, path: str | os.PathLike[str] | None, objective: str) -> None:
        self.path: Path | None = None
        if path:
            self.path = Path(path if os.fspath(path).endswith((".json", ".json.gz")) else f"{path}.json")
        if self.path and not self.path.exists() and Path(f"{self.path}.gz").exists():
            self.path = Path(f"{self.path}.gz")
        self.header = (
            _parse(self.path) if self.path and self.path.exists() and self.path.stat().st_size else {}
        )
        self.records = {
            key: _restore(record, objective) for key, record in self.header.pop("cache", {}).items()
        }
        self._is_open = False

    def adopt(self, header: Mapping[str, Any]) -> None:
        """Raises if the file is of another problem."""
        ours = json.loads(to_json(header))
        for name in ("device_name", "kernel_name", "problem_size", "tune_params_keys"):
            theirs = self.header.get(name)
            sides = [one if isinstance(one, list) else [one] for one in (theirs, ours.get(name))]
            if theirs is not None and name in ours and sides[0] != sides[1] and ["callable"] not in sides:
                raise ValueError(
                    f"cache: {self.path} has the {name} {theirs!r}, and this run has {ours[name]!r}"
                )
        self.header = ours | self.header

    def add(self, key: str, record: Record) -> None:
        if not self.path:
            return
        self.records[key] = record
        if self._is_open:
            with self.path.open("r+b") as file:
                file.seek(-len(_END), os.SEEK_END)
                file.write(f",\n{to_json(key)}: {to_json(record)}".encode() + _END)
            return
        lines = ",\n".join(f"{to_json(known)}: {to_json(one)}" for known, one in self.records.items())
        whole = f'{to_json(self.header)[:-1]},\n"cache": {{\n{lines}'.encode() + _END
        is_compressed, draft = self.path.suffix == ".gz", Path(f"{self.path}.{os.getpid()}")
        draft.write_bytes(gzip.compress(whole, 1) if is_compressed else whole)
        draft.replace(self.path)
        self._is_open = not is_compressed
