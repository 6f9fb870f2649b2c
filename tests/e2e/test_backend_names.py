"""Only a backend's folder and the tables name a backend or a language. Other code reads a row."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
FOLDERS = ["base", "cli", "db", "device", "include", "kernels", "planner", "solver", "tuner"]
BACKENDS = sorted(path.parent.name for path in ROOT.glob("device/*/backend.c"))
TABLES = ["device/tables.c", "device/profile/profile.c", "kernels/source/language_table.c"]
EXTENSIONS = re.findall(r'"(\.\w+)"', (ROOT / TABLES[-1]).read_text())

# Names that are no choice between backends, and the one file in which each may stand.
ALLOWED = {
    # The public functions that take a backend's own handle.
    "include/ktune.h": [
        "ktune_cuda_device_of",
        "ktune_device_from_cuda",
        "ktune_device_from_opencl",
        "ktune_device_from_hip",
        "ktune_hip_device_of",
        "ktune_device_from_vulkan",
        *["ktune_vulkan_buffer", "ktune_vulkan_queue"] * 2,
    ],
    "planner/api/handles.c": [
        "ktune_cuda_device_of",
        "ktune_device_from_cuda",
        "ktune_device_from_opencl",
        "backend_cuda",
        "backend_cuda",
        "backend_opencl",
        "ktune_device_from_hip",
        "ktune_hip_device_of",
        "backend_hip",
        "backend_hip",
        "ktune_device_from_vulkan",
        "backend_vulkan",
    ],
    # The declarations of the rows.
    "device/backend.h": [
        "backend_cuda",
        "backend_hip",
        "backend_opencl",
        "backend_vulkan",
        "sanitizer_cuda",
        "sanitizer_opencl",
    ],
    # The values of GlobalSizeType in the T1 format.
    "kernels/t1/stage.c": ['"OpenCL"', '"CUDA"', '"Vulkan"'],
}

TOKEN = re.compile(r"""/\*.*?\*/|//[^\n]*|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\w+""", re.S)


def backend_names_in(code):
    """Identifiers that contain a backend's name, and strings that code could compare with one.

    Comments and sentences in messages may name a backend. So may such words as `membership`.
    """
    names = "|".join([*BACKENDS, "nvrtc"])
    extensions = "|".join(map(re.escape, EXTENSIONS))
    pattern = re.compile(rf'\w*({names})\w*|"(({names}):?|{extensions}|device/({names})/.*)"', re.I)
    return [token for token in TOKEN.findall(code) if pattern.fullmatch(re.sub("[sc]hip", "", token))]


def test_no_other_code_names_a_backend_or_a_language():
    found = {}
    for path in (path for folder in FOLDERS for path in (ROOT / folder).rglob("*.[ch]")):
        name = path.relative_to(ROOT).as_posix()
        if name in TABLES or any(name.startswith(f"device/{backend}/") for backend in BACKENDS):
            continue
        if names := sorted(backend_names_in(path.read_text())):
            found[name] = names
    assert found == {name: sorted(names) for name, names in ALLOWED.items()}


@pytest.mark.parametrize(
    "code",
    [
        "if (language == LANGUAGE_CUDA)",
        "if (device->backend == &backend_opencl)",
        'if (!strcmp(backend->name, "cuda"))',
        'name_starts_with(name, "opencl:")',
        'name_ends_with(path, ".cu")',
        '#include "device/cuda/driver.h"',
    ],
)
def test_a_branch_on_a_backend_is_found(code):
    assert len(backend_names_in(f'/* CUDA */ puts("a CUDA device"); {code}')) == 1
