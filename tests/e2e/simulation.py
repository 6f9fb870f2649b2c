"""The test-only CUDA driver (tests/backend/fake/README.md) as a quick device with known times and faults."""

COMPILE, CRASH, HANG, ZEROS = 1, 2, 3, 4

# The driver imitates this kernel by its name and arguments.
SOURCE = """#include "factor.h"
#if MODE == 1
#error "this variant does not compile"
#endif
extern "C" __global__ void twice(float *y, const float *x, int n, int mode, float microseconds) {}
"""


def environment(build):
    fake = build / "tests/backend/fake"
    return {
        "LD_LIBRARY_PATH": str(fake),
        "KTUNE_NVRTC": str(fake / "libfake_nvrtc.so"),
        "KTUNE_NVCC": "absent",
        "KTUNE_DEVICE": "cuda:0",
    }


def write_sources(folder):
    (folder / "twice.cu").write_text(SOURCE)
    (folder / "factor.h").write_text("#define FACTOR 2\n")


def variants(count, microseconds="200 + 100 * V", modes=None):
    """A template in which variant V takes that long, and has the fault modes[V]."""
    mode = f"{modes}[V]" if modes else 0
    return {
        "ktune": 1,
        "name": "twice",
        "problem": {"n": 64},
        "parameters": {"V": {"values": f"range({count})", "default": 0}},
        "arguments": {
            "y": {"type": "float", "count": "n", "access": "out"},
            "x": {"type": "float", "count": "n", "access": "in", "fill": "random"},
            "length": {"type": "int32", "value": "n"},
            "mode": {"type": "int32", "value": mode},
            "microseconds": {"type": "float", "value": microseconds},
        },
        "stages": [
            {
                "source": "twice.cu",
                "entry": "twice",
                "arguments": ["y", "x", "length", "mode", "microseconds"],
                "defines": {"MODE": mode},
                "block": [64],
                "grid": ["ceil_div(n, 64)"],
            }
        ],
        "verify": {"y": {"expect": "2 * x[i]"}},
    }
