"""Kernel Tuner's interface on ktune's engine. A script changes only its import:

from ktune.kernel_tuner import tune_kernel, run_kernel
import ktune.kernel_tuner as kernel_tuner
"""

from ktune.kernel_tuner import accuracy, file_utils, kernelbuilder, observers, strategies, util
from ktune.kernel_tuner.interface import run_kernel, tune_kernel
from ktune.kernel_tuner.util import UnsupportedError

__all__ = [
    "UnsupportedError",
    "accuracy",
    "file_utils",
    "kernelbuilder",
    "observers",
    "run_kernel",
    "strategies",
    "tune_kernel",
    "util",
]
