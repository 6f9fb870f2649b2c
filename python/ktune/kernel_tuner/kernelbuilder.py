"""Calls one configuration of a script's kernel as a function. `ktune.Kernel` does more."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy

from ktune import _arrays, _native
from ktune._queues import find_place, queue_for
from ktune.errors import ArgumentError
from ktune.kernel_tuner._arguments import on_host
from ktune.kernel_tuner._problem import Problem
from ktune.kernel_tuner._source import open_device
from ktune.kernel_tuner._space import read_parameters
from ktune.kernel_tuner.util import UnsupportedError


class PythonKernel:
    """Compiles the kernel once. A call takes the like of `arguments`, and returns the `outputs`.

    Arrays on the device are used in place. Those on the host are copied, and stay as they are.
    """

    def __init__(
        self,
        kernel_name: str,
        kernel_string: Any,
        problem_size: Any,
        arguments: Sequence[Any],
        params: Mapping[str, Any] | None = None,
        inputs: Sequence[bool] | None = None,
        outputs: Sequence[bool] | None = None,
        device: int = 0,
        platform: int = 0,
        block_size_names: Sequence[str] | None = None,
        grid_div_x: Any = None,
        grid_div_y: Any = None,
        grid_div_z: Any = None,
        verbose: bool = True,
        lang: str | None = None,
        results_file: str | None = None,
    ) -> None:
        if results_file:
            raise UnsupportedError("results_file: give params, or let ktune.Kernel look up the winner")
        parameters = read_parameters({name: [value] for name, value in (params or {}).items()})
        problem = Problem(
            kernel_name,
            kernel_string,
            problem_size,
            parameters,
            (grid_div_x, grid_div_y, grid_div_z),
            block_size_names=block_size_names,
            defines=None,
            compiler_options=None,
        )
        opened = open_device(problem.source.backend(lang, params or {}), device, platform)
        self._first = [
            one.copy("K") if isinstance(one, numpy.ndarray) else one
            for one in on_host(opened, arguments, "arguments")
        ]
        (batch,) = problem.batches([(0,) * len(parameters)])
        self._handle = problem.open(
            batch, problem.arguments(self._first, [True] * len(arguments), batch), opened
        )
        self._plan = _native.best(self._handle.capsule, ())
        self.inputs = list(inputs or [True] * len(arguments))
        self.outputs = list(outputs or [True] * len(arguments))
        _native.prepare(queue_for(self._handle, None).capsule, self._plan)

    def __call__(self, *arguments: Any) -> list[Any]:
        """Launches it, and waits."""
        if len(arguments) != len(self._first):
            raise ArgumentError(f"the kernel takes {len(self._first)} arguments, and got {len(arguments)}")
        values: list[Any] = []
        used, layouts = list(arguments), {}
        for position, (given, first) in enumerate(zip(arguments, self._first, strict=True)):
            if not isinstance(first, numpy.ndarray):
                values.append(numpy.asarray(given if self.inputs[position] else first, first.dtype).tobytes())
                continue
            if isinstance(given, numpy.ndarray):
                used[position] = (given if self.inputs[position] else first).copy("K")
            buffer, layout = _arrays.read(used[position])
            if (layout.dtype_name, layout.span_bytes) != (_arrays.read(first)[1].dtype_name, first.nbytes):
                raise ArgumentError(
                    f"argument {position} must be {first.size} contiguous items of {first.dtype}"
                )
            values.append(buffer)
            layouts[f"arguments[{position}]"] = layout
        queue = queue_for(
            self._handle,
            find_place(
                {name: one for name, one in layouts.items() if one.memory != _arrays.HOST}, None
            ).stream,
        )
        _native.prepare(queue.capsule, self._plan)
        _native.launch(queue.capsule, self._plan, *values)
        _native.wait(queue.capsule)
        return [value for value, is_output in zip(used, self.outputs, strict=True) if is_output]
