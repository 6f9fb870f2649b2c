"""A kernel that can be called and tuned."""

from __future__ import annotations

import difflib
import inspect
import os
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from ktune import _host_data, _messages, _native, _sweep, autotune, plan, solver
from ktune._arrays import READERS, Reader
from ktune._binding import Binding, expect
from ktune._calls import Call, name_layouts
from ktune._elements import scalar_reader, size_reader
from ktune._handles import Handle, Template, Value, to_json, value_text
from ktune._native import repeat
from ktune._queues import Queue, find_place, is_per_thread, native_stream
from ktune.autotune import Autotune
from ktune.errors import ArgumentError, CompileError, NoConfigurationError, NotTunedError
from ktune.plan import Plan
from ktune.results import Result, Trial, read_trial
from ktune.solver import Count, Explanation

_ANY_DEVICE = "profile:h100"  # for reading a template without starting a driver
_MOST_BINDINGS = 4096
_MOST_BUILDS = 8  # of guesses that do not compile, or do not fit


class _Known:
    """The bindings so far. New results replace it whole, so that a call on another thread adds no old one."""

    def __init__(self) -> None:
        self.bindings: dict[Hashable, Binding] = {}
        self.latest: Binding | None = None
        self.to_repeat: Any = None  # as the extension's `repeat` takes it
        self.by_alignment: dict[int, Kernel] = {}  # for arrays that are less aligned than a winner needs


def _choose_stream(stream: Any, queue: Any) -> Any:
    if stream is not None and queue is not None:
        raise ArgumentError("give stream or queue, and not both")
    return None if stream is None and queue is None else native_stream(queue if stream is None else stream)


def _check_where(where: str | None) -> str | None:
    if not isinstance(where, str | None):
        raise ArgumentError(f'where must be a string such as "BLOCK == 64", and is {where!r}')
    return where


def _check_goal(objective: str | None, require: str | None) -> tuple[str | None, str | None]:
    for name, given, example in (("objective", objective, "energy"), ("require", require, "error < 1e-3")):
        if not isinstance(given, str | None):
            raise ArgumentError(f'{name} must be a string such as "{example}", and is {given!r}')
    return objective, require


def _refuse_misspelt_options(unknown: Iterable[str]) -> None:
    options = [name for name in inspect.signature(Kernel.tune).parameters if name not in ("self", "keywords")]
    for name in unknown:
        if close := ["reference"] if name == "answer" else difflib.get_close_matches(name, options, 1, 0.7):
            raise ArgumentError(f"tune has no option {name!r}; did you mean {close[0]!r}?")


def _find_template(template: str | os.PathLike[str] | Mapping[str, Any]) -> tuple[str, str | None]:
    if isinstance(template, Mapping):
        return os.path.abspath("<dict>"), to_json(template)
    name = os.fspath(template)
    if "{" in name and ";" in name:
        raise ArgumentError('that is a kernel\'s source; give a template, whose stage may have it as "code"')
    is_plain = isinstance(template, str) and not {"/", "."} & set(name)
    return name if is_plain else os.path.abspath(name), None


class Kernel:
    """A template that can be launched with its best known configuration, and tuned.

    Args:
        template: A built-in's name, the path of a template, or a template as a dict. Paths in a dict are
            relative to the working folder, and a stage may have "code" in place of "source".
        settings: Values for the template's settings, such as {"type": "double"}.
        device: A name such as "cuda:0", "opencl:1" or "profile:h100", or PyOpenCL's device. Without it, each
            call runs where its arrays are, and no driver is started before the first.
        where: A condition that every configuration must meet, such as "LAYOUT == 'soa'".
        objective: What the configuration that is launched has the least of: "time", "energy", "error", a
            metric of the template, or an expression of those such as "-gflops".
        require: A condition on the same names, such as "error < 1e-3". Only a measured configuration can
            meet it, so a call raises NotTunedError before a sweep.
        tag: Keeps results apart from those with another tag, as for another kind of input.
        cold_cache: Tunes for, and looks up, launches that find the device's cache cold.
        database: Where results are kept; else KTUNE_DB, else the user's own.
        autotune: Tunes each problem size when a call first meets it. Give an `Autotune` for another budget,
            or for buckets of sizes.

    Any thread may use it. Keep it alive for as long as a CUDA graph that has captured its launch.
    """

    last_result: Result | None = None
    """Of the latest `tune`, even if that was interrupted or failed."""

    def __init__(
        self,
        template: str | os.PathLike[str] | Mapping[str, Any],
        settings: Mapping[str, Value] | None = None,
        *,
        device: Any = None,
        where: str | None = None,
        objective: str | None = None,
        require: str | None = None,
        tag: str | None = None,
        cold_cache: bool = False,
        database: str | os.PathLike[str] | None = None,
        autotune: bool | Autotune = False,
    ) -> None:
        name, json = _find_template(template)
        listed = tuple(f"{key}={value_text(value)}" for key, value in (settings or {}).items())
        if database is not None:
            database = os.fspath(database) if database == ":memory:" else os.path.abspath(database)
        self._open(
            Template(
                name,
                json,
                listed,
                _check_where(where),
                tag,
                cold_cache,
                database,
                *_check_goal(objective, require),
            ),
            device,
            Autotune() if autotune is True else autotune or None,
        )

    def _open(self, template: Template, device: Any, tuning: Autotune | None) -> None:
        self._template, self._autotune = template, tuning
        self._handles: dict[str | int | None, Handle] = {}
        self._known = _Known()
        self._is_pinned = device is not None
        if self._is_pinned:
            self._about = self._handles[None] = Handle(
                self._template, device.int_ptr if hasattr(device, "int_ptr") else str(device)
            )
        else:
            self._about = Handle(replace(self._template, database=":memory:"), _ANY_DEVICE)
        self._readers: list[Reader | None] = [
            None if one.is_buffer else (size_reader if one.is_size else scalar_reader)(one)
            for one in self._about.arguments
        ]
        self._positions = {one.name: index for index, one in enumerate(self._about.arguments)}
        if self._autotune:
            autotune.check(self._autotune, self._about, template.database)

    def __getstate__(self) -> tuple[Template, str | None, Autotune | None]:
        return self._template, self.device if self._is_pinned else None, self._autotune

    def __setstate__(self, state: tuple[Template, str | None, Autotune | None]) -> None:
        self._open(*state)

    @property
    def name(self) -> str:
        """The template's, under which results are stored."""
        return self._about.name

    @property
    def argument_names(self) -> tuple[str, ...]:
        """The buffers and run-time scalars that a call takes, in order."""
        return tuple(self._positions)

    @property
    def size_names(self) -> tuple[str, ...]:
        """The template's problem sizes."""
        return tuple(size.name for size in self._about.sizes)

    @property
    def device(self) -> str:
        """Where it runs unless its arrays are on a device, such as "cuda:0"."""
        return self._handle(None).device

    def __repr__(self) -> str:
        return f"<ktune.Kernel {self.name}({', '.join(self.argument_names)})>"

    # ---- Arguments ----

    def _handle(self, device: str | int | None) -> Handle:
        """There is one for each device, however that is named."""
        if device not in self._handles:
            fresh = Handle(self._template, device)
            self._handles.setdefault(device, self._handles.setdefault(fresh.device, fresh))
        return self._handles[device]

    def _sort_keywords(self, arguments: Sequence[Any], keywords: dict[str, Any]) -> list[Any]:
        """Moves arguments to their positions, and leaves the sizes."""
        result = list(arguments)
        for name in [name for name in keywords if name in self._positions]:
            position = self._positions[name]
            if position >= len(arguments):
                result += [None] * (position + 1 - len(result))
                result[position] = keywords[name] if name in self.size_names else keywords.pop(name)
            elif name not in self.size_names:
                raise ArgumentError(f"argument {name!r} is given twice")
        return result

    def _read(self, arguments: Sequence[Any]) -> tuple[list[Any], list[Hashable]]:
        values: list[Any] = []
        layouts = []
        if len(arguments) > len(self._readers):
            raise ArgumentError(
                f"{self.name} takes the arguments {', '.join(self._positions)}, and got {len(arguments)}"
            )
        try:
            for reader, argument in zip(self._readers, arguments):  # noqa: B905 (a keyword makes it slower)
                value, layout = (reader or READERS[type(argument)])(argument)
                values.append(value)
                layouts.append(layout)
        except ArgumentError as error:
            raise ArgumentError(
                f"argument {self.argument_names[len(values)]!r}: {error}"
            ) from error.__cause__
        return values, layouts

    def _check(
        self, values: list[Any], layouts: list[Hashable], stream: Any, sizes: Mapping[str, Any]
    ) -> Call:
        named = name_layouts(self._about.arguments, layouts)
        for one, size in zip(self._about.arguments, layouts, strict=False):
            if one.is_size and not one.is_buffer and size is not None:
                sizes = {one.name: size, **sizes}
        place = find_place(named, stream)
        handle = self._handle(place.device)
        if self._is_pinned and handle.device != self.device:
            raise ArgumentError(
                f"{place.decided_by} is on {handle.device}, but the kernel is for {self.device}"
            )
        return Call.check(self._handle(None) if self._is_pinned else handle, place, values, named, sizes)

    # ---- Launching ----

    def __call__(self, *arguments: Any, stream: Any = None, queue: Any = None, **keywords: Any) -> None:
        """Launches the best known configuration for the arrays' device and shapes.

        Arrays on a device are used in place, and those on the host are transferred there and back. The
        call only enqueues, but waits if an array is on the host or on another stream, or is on a GPU and
        comes from JAX or through DLPack.

        Args:
            arguments: The template's buffers and run-time scalars, by position or by name.
            stream, queue: Two names for the CUDA or HIP stream or PyOpenCL queue; else the first output's.
            keywords: Also the sizes that the arrays' shapes do not tell.

        Raises:
            ArgumentError: A dtype, shape, stride or device is wrong, or an output is read-only.
        """
        try:
            if not keywords and stream is None and queue is None and repeat(self._known.to_repeat, arguments):
                return
        except ArgumentError:
            pass  # nothing was enqueued, and there may be another plan for these addresses
        self._launch(arguments, _choose_stream(stream, queue), keywords)

    def _launch(self, arguments: Sequence[Any], stream: Any, keywords: dict[str, Any]) -> None:
        known, is_plain = self._known, stream is None and not keywords
        listed = self._sort_keywords(arguments, keywords) if keywords else arguments
        values, layouts = self._read(listed)
        key = (stream, *layouts, *keywords.items())
        try:
            binding = known.bindings[key]
        except (KeyError, TypeError):
            binding = None
        if binding is None:
            binding = self._bind(self._check(values, layouts, stream, keywords), stream is not None)
            if len(known.bindings) >= _MOST_BINDINGS:
                known.bindings.clear()
            if binding.is_lasting:
                known.bindings[key] = binding
        try:
            binding.launch(listed, values)
        except ArgumentError:
            other = self._less_aligned(binding, values)
            if other:
                with suppress(NoConfigurationError):
                    other._launch(listed, stream, keywords)
                    return
            raise
        # Calls that alternate between shapes would only pay for this.
        if is_plain and binding is known.latest and binding.is_repeatable:
            expected = tuple(map(expect, self._about.arguments, arguments, self._readers, layouts))
            known.to_repeat = (binding.queue.capsule, binding.plan, expected, binding)
        known.latest = binding

    def _less_aligned(self, binding: Binding, values: Sequence[Any]) -> Kernel | None:
        """The kernel with only the plans that these addresses allow, unless the binding's is among them."""
        addresses = [one[0] + one[1] for one in values if isinstance(one, tuple) and one[0] and not one[2]]
        alignment = min((address & -address for address in addresses), default=0)
        if not 0 < alignment < int(_native.plan_value(binding.plan, "alignment_bytes")):
            return None
        known, (template, device, tuning) = self._known, self.__getstate__()
        if alignment not in known.by_alignment:
            where = f"({template.where or True}) and alignment_bytes <= {alignment}"
            other = Kernel.__new__(Kernel)
            other._open(replace(template, where=where), device, tuning)
            known.by_alignment[alignment] = other
        return known.by_alignment[alignment]

    def _bind(self, call: Call, has_own_stream: bool) -> Binding:
        call.check_writable()
        queue, is_lasting = call.queue, not is_per_thread(call.place.stream)
        is_capturing = _native.is_capturing(queue.capsule)
        call.handle.prepare_to_load(is_capturing)
        if not self._autotune:
            chosen = self._best(call)
        else:
            call.check_shapes_early()
            chosen, is_tuned = autotune.find_plan(self._autotune, call, may_tune=not is_capturing)
            is_lasting &= is_tuned
        chosen = self._prepare(call, queue, chosen)
        return Binding(call, chosen, is_lasting=is_lasting, has_own_stream=has_own_stream)

    def _best(self, call: Call) -> Plan:
        try:
            return plan.best(call.handle, call.sizes)
        except NotTunedError:
            raise
        except NoConfigurationError:
            question = self._template, call.handle.device, call.handle.name_sizes(call.sizes)
            if solver.count(*question):
                raise
        why = solver.explain(*question, {})
        raise NoConfigurationError(f"no configuration of {self.name} is valid for these arguments:\n{why}")

    def _prepare(self, call: Call, queue: Queue, chosen: Plan) -> Plan:
        """Compiles it, or else the next candidate that compiles and fits."""
        failures: list[CompileError] = []
        with suppress(NoConfigurationError):
            while len(failures) < _MOST_BUILDS:
                chosen = plan.after(chosen) if failures else chosen
                _native.check_shapes(chosen._capsule, call.shapes)
                try:
                    _native.prepare(queue.capsule, chosen._capsule)
                    return chosen
                except CompileError as error:
                    failures.append(error)
                finally:
                    _messages.pass_on(_native.take_messages())
        raise failures[0]

    def plan(self, *arguments: Any, **keywords: Any) -> Plan:
        """The best known configuration for these sizes or arrays. It compiles and measures nothing."""
        call = self._check(*self._read(self._sort_keywords(arguments, keywords)), None, keywords)
        found = (
            autotune.find_plan(self._autotune, call, may_tune=False)[0]
            if self._autotune
            else self._best(call)
        )
        _messages.pass_on(_native.take_messages())
        return found

    def refresh(self) -> None:
        """Reads the database again, for what other processes and other `Kernel` objects have tuned."""
        for handle in set(self._handles.values()):
            handle.refresh()
        self._known = _Known()

    # ---- Tuning ----

    def tune(
        self,
        *arguments: Any,
        reference: Any = None,
        rtol: float | None = None,
        atol: float | None = None,
        verify: Callable[..., Any] | None = None,
        verify_name: str | None = None,
        max_evals: int | None = None,
        seconds: float | None = None,
        strategy: str | None = None,
        where: str | None = None,
        objective: str | None = None,
        require: str | None = None,
        seed: int = 0,
        retry: bool = False,
        jobs: int | None = None,
        timeout: float | None = None,
        compile_timeout: float | None = None,
        analysis_seconds: float | None = None,
        audit: bool = True,
        sanitize: bool = False,
        progress: bool | None = None,
        on_trial: Callable[[Trial], object] | None = None,
        stream: Any = None,
        queue: Any = None,
        **keywords: Any,
    ) -> Result:
        """Measures configurations on copies of these arguments, and stores the winner for later calls.

        Kernels run in other processes, so one that crashes or hangs costs one trial. Other threads go on
        meanwhile. After Ctrl-C, what was measured is stored and in `last_result`, and a new call resumes.

        Args:
            arguments, keywords, stream, queue: As for a call. With sizes alone, the template makes the data.
            reference: The expected outputs, in place of the template's: an array, a tuple or dict of them, or
                a function that takes the arguments and returns those.
            rtol, atol: An element is right if |actual - expected| <= atol + rtol * |expected|.
            verify: In place of that comparison, a function that takes the outputs as NumPy arrays. It returns
                False, or raises AssertionError, if they are wrong.
            verify_name: Stored results of a `verify` are reused only under the same name.
            max_evals, seconds: The budget. Stored results count as evaluations.
            strategy: "auto", "random" or "exhaustive".
            where: A further condition on the configurations to try.
            objective, require: In place of the kernel's objective, and besides its requirement, for this
                sweep. Later calls still launch the winner for the kernel's own.
            seed: Of the search.
            retry: Tries stored failures again.
            jobs: How many compilations run at once; else one for each core.
            timeout, compile_timeout: The seconds that one run, and one compilation, may take.
            analysis_seconds: How long to analyse compiled CUDA code before measuring; 0 for not at all.
            audit: Whether the fastest configurations must also pass repeated and varied runs.
            sanitize: Whether the winner must also pass compute-sanitizer or Oclgrind.
            progress: Whether to show a bar; else only in a terminal or a notebook.
            on_trial: Called with each new trial.

        Raises:
            NoConfigurationError: No configuration is valid, or none is correct and meets the requirement.
        """
        listed = self._sort_keywords(arguments, keywords)
        _refuse_misspelt_options(keywords.keys() - self.size_names)
        _check_goal(objective, require)
        stream = _choose_stream(stream, queue)
        call = self._check(*self._read(listed), stream, keywords)
        if call.layouts:
            call.check_shapes_early()
            _native.take_messages()  # about a plan that is not used
        if (call.place.device or stream is not None) and _native.is_capturing(call.queue.capsule):
            raise ArgumentError("a kernel cannot be tuned while its stream is being captured into a graph")
        inputs = _host_data.read_inputs(call)
        expected = {} if reference is None else _host_data.read_expected(call, listed, reference, inputs)
        try:
            error, self.last_result = _sweep.run(
                call.handle,
                call.sizes,
                progress=progress,
                inputs=_sweep.as_data(inputs),
                expected=_sweep.as_data(expected),
                rtol=rtol,
                atol=atol,
                verify=verify and _host_data.wrap_verifier(call, verify),
                verify_name=verify_name,
                on_trial=on_trial and partial(_tell_trial, on_trial),
                max_evals=max_evals or 0,
                seconds=seconds or 0,
                strategy=strategy,
                seed=seed,
                retry=retry,
                conditions=(where,) if _check_where(where) else (),
                objective=objective,
                require=require,
                jobs=jobs or 0,
                timeout=timeout or 0,
                compile_timeout=compile_timeout or 0,
                analysis_seconds=analysis_seconds or 0,
                skip_analysis=analysis_seconds == 0,
                skip_audit=not audit,
                sanitize=sanitize,
            )
        finally:
            self._known = _Known()
        if error:
            raise error
        assert self.last_result
        return self.last_result

    # ---- The solver ----

    def _question(
        self, where: str | None, sizes: Mapping[str, Any]
    ) -> tuple[Template, str | None, Mapping[str, int]]:
        self._about.order_sizes(sizes)
        conditions = " and ".join(f"({one})" for one in (self._template.where, _check_where(where)) if one)
        return replace(self._template, where=conditions), self.device if self._is_pinned else None, sizes

    def count(self, *, where: str | None = None, **sizes: int) -> Count:
        """How many configurations are valid on the device at these sizes."""
        return solver.count(*self._question(where, sizes))

    def sample(
        self, number: int | None = None, /, *, seed: int = 0, where: str | None = None, **sizes: int
    ) -> list[dict[str, Value]]:
        """That many different valid configurations, at random; without a number, all of them."""
        return solver.sample(*self._question(where, sizes), number, seed)

    def explain(
        self, values: Mapping[str, Value] | None = None, /, *, where: str | None = None, **sizes: int
    ) -> Explanation:
        """Which constraints rule out these values of parameters; without any, what is ruled out and why."""
        return solver.explain(*self._question(where, sizes), values or {})


def _tell_trial(on_trial: Callable[[Trial], object], fields: Any) -> None:
    on_trial(read_trial(fields))
