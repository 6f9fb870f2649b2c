"""A script's kernel source, its language and device, and the text that the compiler gets."""

import ctypes
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from ktune._handles import Handle, Template, to_json
from ktune.errors import DeviceError
from ktune.kernel_tuner._expressions import Config
from ktune.kernel_tuner.util import UnsupportedError

_BACKENDS = dict.fromkeys(["cuda", "cupy", "nvcuda", "pycuda"], "cuda") | {"hip": "hip", "opencl": "opencl"}
_TEXTURE_REFERENCE = r"\btexture\s*<([^;<>]*)>\s*({})\s*;"

# CUDA 12 has dropped texture references. One becomes a texture object in constant memory.
_TEXTURE_PRELUDE = """template <class T> struct ktune_texture { cudaTextureObject_t object; };
template <class T> __device__ T tex1Dfetch(ktune_texture<T> t, int x) { return tex1Dfetch<T>(t.object, x); }
template <class T> __device__ T tex1D(ktune_texture<T> t, float x) { return tex1D<T>(t.object, x); }
template <class T> __device__ T tex2D(ktune_texture<T> t, float x, float y)
{ return tex2D<T>(t.object, x, y); }
template <class T> __device__ T tex3D(ktune_texture<T> t, float x, float y, float z)
{ return tex3D<T>(t.object, x, y, z); }
"""


class Source:
    """A string, a file's name or a function that generates the code; or a list that starts with one."""

    def __init__(self, given: Any) -> None:
        first, *others = given if isinstance(given, list | tuple) else [given]
        if any(callable(other) for other in others):
            raise UnsupportedError("kernel_source: only the first item of a list may be a function")
        self.generator = first if callable(first) else None
        self.label, self._text = "kernel_source", ""
        self.folders = [os.path.dirname(os.path.abspath(other)) for other in others]
        if isinstance(first, os.PathLike) or (isinstance(first, str) and not re.search(r"[\n;{]", first)):
            self.label, self._text = os.path.basename(first), Path(first).read_text(errors="replace")
            self.folders.insert(0, os.path.dirname(os.path.abspath(first)))
        elif isinstance(first, str):
            self._text = first
        elif not self.generator:
            raise TypeError(f"kernel_source must be code, a file's name or a function, and is {first!r}")

    def text(self, config: Config) -> str:
        return str(self.generator(dict(config))) if self.generator else self._text

    def backend(self, lang: str | None, any_config: Config) -> str:
        if lang is None:
            text = self.text(any_config)
            lang = (
                "HIP"
                if re.search(r"include\s*[<\"]hip/", text) and "cuda_runtime.h" not in text
                else "CUDA"
                if "__global__" in text
                else "OpenCL"
                if re.search(r"__kernel|\bkernel\s+void", text)
                else "C"
            )
        if lang.lower() not in _BACKENDS:
            raise UnsupportedError(f"lang: ktune tunes CUDA, HIP and OpenCL kernels, and not {lang}")
        return _BACKENDS[lang.lower()]


def _first_device_of(platform: int) -> int:
    """ktune numbers the devices of all OpenCL platforms in a row."""
    all_types = ctypes.c_uint64(0xFFFFFFFF)
    opencl, platforms, count, total = (
        ctypes.CDLL("libOpenCL.so.1"),
        (ctypes.c_void_p * 64)(),
        ctypes.c_uint(),
        0,
    )
    opencl.clGetPlatformIDs(len(platforms), platforms, ctypes.byref(count))
    if not 0 <= platform < count.value:
        raise DeviceError(f"platform: there is no OpenCL platform {platform}; there are {count.value}")
    for earlier in platforms[:platform]:
        if opencl.clGetDeviceIDs(ctypes.c_void_p(earlier), all_types, 0, None, ctypes.byref(count)) == 0:
            total += count.value
    return total


def open_template(template: Mapping[str, Any], device: str) -> Handle:
    """Its includes are found in the working folder. Nothing is stored for it."""
    return Handle(Template(os.path.abspath("<script>"), to_json(template), database=":memory:"), device)


def open_device(backend: str, device: int, platform: int) -> Handle:
    """With a template that has nothing to run."""
    empty = {"name": "device", "parameters": {}}
    if backend == "opencl" and platform:
        open_template(
            empty, "opencl:0"
        )  # so that ktune starts the drivers, and keeps Python's signal handlers
        device += _first_device_of(platform)
    return open_template(empty, f"{backend}:{device}")


def texture_reads_floats(text: str, name: str) -> bool:
    found = re.search(_TEXTURE_REFERENCE.format(re.escape(name)), text)
    if not found:
        raise ValueError(f"texmem_args: the source declares no texture<...> {name}")
    return "cudaReadModeNormalizedFloat" in found[1]


def _declare_texture(reference: re.Match[str]) -> str:
    texel = reference[1].split(",")[0].strip()
    if "cudaReadModeNormalizedFloat" in reference[1]:
        texel = "float" + (texel[-1] if texel[-1] in "24" else "")
    return f"__constant__ ktune_texture<{texel}> {reference[2]};"


def compose(
    texts: list[str], selector: str, label: str, macros: Mapping[str, str], textures: Iterable[str]
) -> list[str]:
    """The lines of all the variants of a source, of which the macro `selector` picks one.

    `macros` are plain #define lines, as in Kernel Tuner: a source may define one again.
    """
    lines = [f"#define {name} {value}" for name, value in macros.items()]
    # nvcc expands no macro in this pragma, and a factor of 0 leaves the loop to the compiler.
    factors = [name for name in macros if "loop_unroll_factor" in name]
    if factors:
        lines += [
            "#define ktune_pragma(words) _Pragma(#words)",
            "#define ktune_unroll(factor) ktune_pragma(unroll factor)",
        ]
    for name in factors:
        lines += [
            f"#if {name}",
            f"#define ktune_unroll_{name} ktune_unroll({name})",
            "#else",
            f"#define ktune_unroll_{name}",
            "#endif",
        ]
    textures = list(textures)
    if textures:
        lines = _TEXTURE_PRELUDE.splitlines() + lines
    for number, text in enumerate(texts):
        for name in factors:
            text = re.sub(
                rf"#[ \t]*pragma[ \t]+unroll[ \t]*(\([ \t]*{name}[ \t]*\)|{name})(?=[ \t\r]*(/[/*]|\n|\Z))",
                f"ktune_unroll_{name}",
                text,
            )
        for name in textures:
            text = re.sub(_TEXTURE_REFERENCE.format(re.escape(name)), _declare_texture, text)
        body = [f'#line 1 "{label}"', *text.removeprefix("\ufeff").replace("\r\n", "\n").split("\n")]
        lines += [f"#if {selector} == {number}", *body, "#endif"] if len(texts) > 1 else body
    return lines
