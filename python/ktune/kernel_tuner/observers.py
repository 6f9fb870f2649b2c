"""Kernel Tuner's observers. Kernels run in other processes, where a script's own hooks cannot follow."""

import sys
from typing import Any

from ktune.kernel_tuner.accuracy import AccuracyObserver
from ktune.kernel_tuner.util import UnsupportedError

# So that a script gets as far as an error that names its observer.
for _module in ("ncu", "nvml", "observer", "pmt", "powersensor", "register", "tegra"):
    sys.modules[f"{__name__}.{_module}"] = sys.modules[__name__]


class RegisterObserver:
    """Adds "num_regs" to each result: the registers per thread, or 0 where the compiler does not tell."""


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
        if not isinstance(one, AccuracyObserver | RegisterObserver):
            raise UnsupportedError(
                f"observers: ktune cannot run a {type(one).__name__}; "
                "it has only AccuracyObserver and RegisterObserver"
            )
    return observers
