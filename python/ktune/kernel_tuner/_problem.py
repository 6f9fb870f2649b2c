"""A script's kernel and launch, and the templates that stand for batches of its configurations.

Whatever a script computes from a configuration, such as the grid, becomes one more parameter of the template.
The sweep is then given the list of rows in which these belong together.
"""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ktune._handles import Handle, Value
from ktune.kernel_tuner._arguments import Arguments, name_of
from ktune.kernel_tuner._expressions import Config, as_function
from ktune.kernel_tuner._source import Source, compose, open_template
from ktune.kernel_tuner._space import Restriction, Row, config_of
from ktune.kernel_tuner.util import UnsupportedError

_AXES = "xyz"
_BLOCK_NAMES = ("block_size_x", "block_size_y", "block_size_z")
_USUAL_BLOCK = (256, 1, 1)
_MOST_PARAMETERS = 48  # of a template
_GRID, _SHARED, _SOURCE = "ktune_grid_{}", "ktune_shared_bytes", "ktune_source"


def _as_value(item: Any) -> Value:
    """What a template can hold, and gives the same macro."""
    if (isinstance(item, int) and abs(item) < 2**53) or (isinstance(item, float) and math.isfinite(item)):
        return item
    return " ".join(str(item).splitlines())


@dataclass
class Batch:
    """Configurations that one template covers."""

    rows: list[Row] = field(default_factory=list)
    columns: dict[str, dict[Any, int]] = field(default_factory=dict)  # each computed parameter's values
    candidates: list[int] = field(default_factory=list)  # the rows with those, one after the other
    texts: dict[str, int] = field(default_factory=dict)


class Problem:
    """The options that `tune_kernel` and `run_kernel` share."""

    def __init__(
        self,
        kernel_name: str,
        kernel_source: Any,
        problem_size: Any,
        parameters: Mapping[str, list[Any]],
        grid_divisors: Sequence[Any],
        *,
        block_size_names: Sequence[str] | None,
        defines: Mapping[str, Any] | None,
        compiler_options: Sequence[str] | None,
        smem_args: Mapping[str, Any] | None = None,
        cmem_args: Mapping[str, Any] | None = None,
        texmem_args: Mapping[str, Any] | None = None,
    ) -> None:
        self.name, self.source, self.parameters = kernel_name, Source(kernel_source), parameters
        if kernel_name in parameters:
            raise UnsupportedError(f"kernel_name: {kernel_name} is a parameter; tune each kernel by itself")
        self.constants, self.textures, self.defines = cmem_args or {}, texmem_args or {}, defines
        if isinstance(compiler_options, str):
            raise TypeError("compiler_options must be a list of strings")
        self.options = list(compiler_options or [])
        if isinstance(block_size_names, str) or len(block_size_names or []) > 3:
            raise ValueError("block_size_names must be a list of up to three names")
        self.block_names = [*(block_size_names or []), *_BLOCK_NAMES[len(block_size_names or []) :]]
        # The template's names clash with nothing in an expression or a source.
        self.own_names = {
            name: f"ktune_{i}_" + re.sub(r"\W", "_", name, flags=re.A) for i, name in enumerate(parameters)
        }
        self.sizes = self._read_sizes(problem_size)
        self.divisors = [self._read_divisor(axis, given) for axis, given in enumerate(grid_divisors)]
        if unknown := set(smem_args or {}) - {"size"}:
            raise UnsupportedError(f"smem_args: only size can be given, and not {min(unknown)}")
        self.shared_bytes = as_function(smem_args["size"], parameters, "smem_args") if smem_args else None

    def check_backend(self, backend: str) -> None:
        given = {"smem_args": self.shared_bytes, "cmem_args": self.constants, "texmem_args": self.textures}
        for name, option in given.items():
            if option and backend == "opencl":
                raise UnsupportedError(f"{name} is for CUDA, and the kernel is OpenCL's")
        if self.textures and backend == "hip":
            raise UnsupportedError("texmem_args is for CUDA, and the kernel is HIP's")

    # ---- The launch of one configuration ----

    def _read_sizes(self, given: Any) -> Callable[[Config], Any]:
        if not isinstance(given, str) and isinstance(given, Iterable):
            axes = [as_function(one, self.parameters, "problem_size") for one in given]
            return lambda config: [axis(config) for axis in axes]
        return as_function(given, self.parameters, "problem_size")

    def _read_divisor(self, axis: int, given: Any) -> list[Callable[[Config], Any]]:
        if given is None:
            return [lambda config: config.get(self.block_names[axis], 1)]
        factors = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
        return [self._read_factor(factor, f"grid_div_{_AXES[axis]}") for factor in factors]

    def _read_factor(self, given: Any, what: str) -> Callable[[Config], Any]:
        """A string's value is cut to a whole number, and a function's is not."""
        factor = as_function(given, self.parameters, what)
        return (lambda config: int(factor(config))) if isinstance(given, str) else factor

    def _grid(self, config: Config) -> list[int]:
        sizes = self.sizes(config)
        sizes = list(sizes) if isinstance(sizes, Iterable) else [sizes]
        if not 1 <= len(sizes) <= 3:
            raise ValueError(f"problem_size must have one to three dimensions, and is {sizes}")
        grid = []
        for size, factors in zip([*sizes, 1, 1], self.divisors, strict=False):
            divisor = math.prod([factor(config) for factor in factors])
            grid.append(math.ceil(int(size) / float(divisor)) if divisor else 0)
        return grid

    def threads(self, config: Config) -> int:
        return math.prod(
            int(config.get(name, usual)) for name, usual in zip(self.block_names, _USUAL_BLOCK, strict=True)
        )

    def fits_block(self, max_threads: int) -> Restriction:
        reads = set(self.block_names).intersection(self.parameters)
        return Restriction(lambda config: self.threads(config) <= max_threads, reads)

    def _substitute(self, text: str, values: Mapping[str, Any]) -> str:
        return re.sub(r"\w+", lambda word: str(values.get(word[0], word[0])), text)

    def _varies(self, define: Any) -> bool:
        return callable(define) or not self.parameters.keys().isdisjoint(re.findall(r"\w+", str(define)))

    def _computed(self, config: Config) -> dict[str, Value]:
        values: dict[str, Value] = {
            _GRID.format(axis): blocks for axis, blocks in zip(_AXES, self._grid(config), strict=True)
        }
        if self.shared_bytes:
            values[_SHARED] = int(self.shared_bytes(config))
        for number, given in enumerate((self.defines or {}).values()):
            if not self._varies(given):
                continue
            text = str(_as_value(given(dict(config)) if callable(given) else given))
            values[f"ktune_define_{number}"] = text if callable(given) else self._substitute(text, config)
        return values

    # ---- Templates ----

    def batches(self, rows: Iterable[Row], most_rows: int = 1, most_bytes: int = 0) -> Iterator[Batch]:
        """`most_bytes` limits the code of each, which counts only where that is generated."""
        batch, text_bytes = Batch(), 0
        for row in rows:
            config = config_of(self.parameters, row)
            text = self.source.text(config)
            is_full = text not in batch.texts and text_bytes + len(text) > most_bytes
            if batch.rows and (is_full or len(batch.rows) == most_rows):
                yield batch
                batch, text_bytes = Batch(), 0
            text_bytes += 0 if text in batch.texts else len(text)
            batch.rows.append(row)
            batch.candidates += row
            for name, value in (
                self._computed(config) | {_SOURCE: batch.texts.setdefault(text, len(batch.texts))}
            ).items():
                column = batch.columns.setdefault(name, {})
                batch.candidates.append(column.setdefault(value, len(column)))
        if batch.rows:
            yield batch

    def _block(self) -> list[Value]:
        return [
            self.own_names.get(name, usual)
            for name, usual in zip(self.block_names, _USUAL_BLOCK, strict=True)
        ]

    def _macros(self, texts: Iterable[str]) -> dict[str, str]:
        """Only those that the code may use, so that configurations which differ in others share code."""
        macros: dict[str, Any] = {f"grid_size_{axis}": _GRID.format(axis) for axis in _AXES}
        macros |= dict(zip(self.block_names, self._block(), strict=True)) | {"kernel_tuner": 1}
        macros |= {name: own for name, own in self.own_names.items() if name.isidentifier()}
        if self.defines is not None:
            macros = {
                name: f"ktune_define_{number}" if self._varies(given) else str(_as_value(given))
                for number, (name, given) in enumerate(self.defines.items())
            }
        values = [value for values in self.parameters.values() for value in values if isinstance(value, str)]
        code = "\n".join([*texts, self.name, *self.options, *values])
        may_use_any = self.defines is not None or re.search(r"#\s*include|##|-include", code)
        return {name: str(value) for name, value in macros.items() if may_use_any or name in code}

    def open(self, batch: Batch, arguments: Arguments, device: Handle, first: int = 0) -> Handle:
        """Row number `first` of the batch is the default configuration."""
        columns = {
            own: [_as_value(value) for value in self.parameters[name]] for name, own in self.own_names.items()
        }
        columns |= {name: list(values) for name, values in batch.columns.items()}
        if len(columns) > _MOST_PARAMETERS:
            raise UnsupportedError(
                f"tune_params: ktune takes up to {_MOST_PARAMETERS - len(batch.columns)} parameters here"
            )
        defaults = batch.candidates[first * len(columns) : (first + 1) * len(columns)]
        code = compose(
            list(batch.texts), _SOURCE, self.source.label, self._macros(batch.texts), self.textures
        )
        stage = {
            "code": {device.properties["backend"]: code},
            "entry": self.name.partition("<")[0]
            + self._substitute("".join(self.name.partition("<")[1:]), self.own_names),
            "arguments": [name_of(position) for position in range(len(arguments.values))],
            "block": self._block(),
            "grid": [_GRID.format(axis) for axis in _AXES],
            "options": [*self.options, *(f"-I{folder}" for folder in dict.fromkeys(self.source.folders))],
            "symbols": arguments.symbols,
        } | ({"dynamic_shared_bytes": _SHARED} if self.shared_bytes else {})
        template = {
            "name": self.name.partition("<")[0],
            "parameters": {
                name: {"values": values, "default": values[index]}
                for (name, values), index in zip(columns.items(), defaults, strict=True)
            },
            "structs": arguments.structs,
            "arguments": arguments.declared,
            "stages": [stage],
            "verify": arguments.verify,
        }
        return open_template(template, device.device)

    def arguments(self, values: Sequence[Any], returned: Sequence[bool], batch: Batch) -> Arguments:
        arguments = Arguments(values, returned)
        arguments.add_constants(self.constants)
        arguments.add_textures(self.textures, next(iter(batch.texts)))
        return arguments

    def row_finder(self) -> Callable[[Mapping[str, Value]], Row]:
        """From the configuration of a template's trial."""
        indices = {
            own: {repr(_as_value(value)): index for index, value in enumerate(self.parameters[name])}
            for name, own in self.own_names.items()
        }
        return lambda config: tuple(by_value[repr(config[own])] for own, by_value in indices.items())

    def in_script_words(self, message: str) -> str:
        message = re.sub(r"\bargument_(\d+)", r"arguments[\1]", re.sub(r"\bktune_\d+_", "", message))
        return re.sub(r"<script>: (stages\[0\]: )?", "", message)
