"""ktune finds the fastest launch of a CUDA, HIP, OpenCL or Vulkan kernel, for each device and problem size.

gemm = ktune.Kernel("gemm")
gemm.tune(a, b, c, 1, 0, max_evals=50)    # measures configurations, and stores the winner
gemm(a, b, c, 1, 0)                       # launches it, in this process and in any later one
"""

from importlib import import_module
from typing import TYPE_CHECKING

from ktune._native import version as __version__
from ktune.errors import (
    ArgumentError,
    CompileError,
    DatabaseError,
    DeviceError,
    Error,
    NoConfigurationError,
    NotTunedError,
    TemplateError,
    TuningWarning,
)

if TYPE_CHECKING:
    from ktune.autotune import Autotune
    from ktune.kernel import Kernel
    from ktune.plan import Plan, Stage
    from ktune.results import Result, Trial
    from ktune.solver import Count, Explanation

__all__ = [
    "ArgumentError",
    "Autotune",
    "CompileError",
    "Count",
    "DatabaseError",
    "DeviceError",
    "Error",
    "Explanation",
    "Kernel",
    "NoConfigurationError",
    "NotTunedError",
    "Plan",
    "Result",
    "Stage",
    "TemplateError",
    "Trial",
    "TuningWarning",
    "__version__",
]

# These are imported on first use, so that the `ktune` command does not wait for NumPy.
_MODULES = {
    "Autotune": "autotune",
    "Count": "solver",
    "Explanation": "solver",
    "Kernel": "kernel",
    "Plan": "plan",
    "Result": "results",
    "Stage": "plan",
    "Trial": "results",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name == "kernel_tuner":
            return import_module("ktune.kernel_tuner")
        if name not in _MODULES:
            raise AttributeError(f"module 'ktune' has no attribute {name!r}")
        globals()[name] = found = getattr(import_module(f"ktune.{_MODULES[name]}"), name)
        return found

    def __dir__() -> list[str]:
        return __all__
