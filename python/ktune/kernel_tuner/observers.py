"""Kernel Tuner's observers. Kernels run in other processes, where a script's own hooks cannot follow."""

import sys
from collections.abc import Sequence
from typing import Any

from ktune.kernel_tuner.accuracy import AccuracyObserver
from ktune.kernel_tuner.util import UnsupportedError

_NVML_OBSERVABLES = ("nvml_energy", "nvml_power")

# So that a script gets as far as an error that names its observer.
for _module in ("ncu", "nvml", "observer", "pmt", "powersensor", "register", "tegra"):
    sys.modules[f"{__name__}.{_module}"] = sys.modules[__name__]


class RegisterObserver:
    """Adds "num_regs" to each result: the registers per thread, or 0 where the compiler does not tell."""


class NVMLObserver:
    """Adds "nvml_energy", in J for one launch, and "nvml_power", in W, from ktune's own energy meter."""

    def __init__(self, observables: Sequence[str], *ignored: Any, **options: Any) -> None:
        self.observables = list(observables)

    def observe(self, energy_j: float, time_ms: float) -> dict[str, float]:
        """The results that it was asked for."""
        figures = dict(zip(_NVML_OBSERVABLES, (energy_j, 1000 * energy_j / time_ms), strict=True))
        return {name: figures[name] for name in self.observables}


class BenchmarkObserver:
    """Only for a script's imports: `tune_kernel` refuses it."""

    def __init__(self, *ignored: Any, **options: Any) -> None:
        pass


def __getattr__(name: str) -> type:
    if not name.endswith("Observer"):
        raise AttributeError(f"ktune has nothing in place of Kernel Tuner's observers.{name}")
    return type(name, (BenchmarkObserver,), {})


def read_observers(given: Any) -> list[Any]:
    """A function in the list makes its observer."""
    observers = [one() if callable(one) else one for one in given or []]
    for one in observers:
        if not isinstance(one, AccuracyObserver | NVMLObserver | RegisterObserver):
            raise UnsupportedError(
                f"observers: ktune cannot run a {type(one).__name__}; "
                "it has only AccuracyObserver, NVMLObserver and RegisterObserver"
            )
        if isinstance(one, NVMLObserver) and (others := set(one.observables) - set(_NVML_OBSERVABLES)):
            raise UnsupportedError(
                f"observers: ktune's NVMLObserver has only {' and '.join(_NVML_OBSERVABLES)}, "
                f"and not {', '.join(sorted(others))}"
            )
    return observers
