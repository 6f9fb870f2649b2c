"""fp8 in fills, files, comparisons and `ktune init`. tests/kernels/test_storage.c checks the conversions."""

import re

import pytest
from small_kernels import EXHAUSTIVE, buffer, write


def saved(descriptor, data):
    """What numpy.save writes for an array of ml_dtypes."""
    header = (
        f"{{'descr': '{descriptor}', 'fortran_order': False, 'shape': ({len(data)},), }}".ljust(117) + "\n"
    )
    return b"\x93NUMPY\x01\x00v\x00" + header.encode() + bytes(data)


def write_copy(ktune, kind, expect, n, flip, **fill):
    arguments = {
        "y": buffer("out", kind, reinterpret=True),
        "x": buffer("in", kind, reinterpret=True, **fill),
    }
    write(ktune, f"y[i] = BUG && ({flip}) ? 0x50 : x[i];", expect, kind="uchar", n=n, arguments=arguments)


@pytest.mark.parametrize("kind", ["float8_e4m3", "float8_e5m2"])
def test_fp8_is_filled_and_compared_on_the_device(ktune, kind):
    n = 400_003
    write_copy(ktune, kind, "x[i]", n, "i == 300000 || i == n - 1")
    done = ktune.run("tune", "t.json", *EXHAUSTIVE, "--jobs", 1)
    assert "warning" not in done.stderr and "winner: BUG=0" in done.stdout
    assert re.search(rf"BUG=1: y\[300000\] is .* \(2 of {n} differ\)", done.stdout), done.stdout


@pytest.mark.parametrize(
    ("kind", "descriptor", "codes", "other"),
    [("float8_e4m3", "<V1", [0x38, 0xC4, 0x7E], "<f1"), ("float8_e5m2", "<f1", [0x3C, 0xC2, 0x5F], "<V1")],
)
def test_fp8_files_are_read_as_ml_dtypes_saves_them(ktune, kind, descriptor, codes, other):
    write_copy(ktune, kind, "[1, -3, 448][i]", 3, "i == 1", fill={"file": "x.npy"})
    (ktune.folder / "x.npy").write_bytes(saved(descriptor, codes))
    assert "winner: BUG=0" in ktune.run("tune", "t.json", *EXHAUSTIVE).stdout
    (ktune.folder / "x.npy").write_bytes(saved(other, codes))
    done = ktune.run("tune", "t.json", *EXHAUSTIVE, status=None)
    assert done.returncode and "the array holds float8_" in done.stderr


def test_init_recognises_fp8_of_nvidia_and_of_a_library(ktune, nvrtc):
    source = """#include <cuda_fp8.h>
        namespace lib { struct float_e5m2_t { private: unsigned char bits; }; }
        template <class T> struct Same { using type = T; };
        __global__ void k(__nv_fp8_e4m3 *y, const __nv_fp8_e5m2 *x,
                          decltype(Same<lib::float_e5m2_t>::type()) *z)
        { y[threadIdx.x] = __nv_fp8_e4m3(float(x[threadIdx.x])); z[threadIdx.x] = {}; }"""
    ktune.write("k.cu", source)
    ktune.run("init", "k.cu")
    types = re.findall(r'"type": "(\w+)"', (ktune.folder / "k.json").read_text())
    assert [name.removesuffix("fn") for name in types] == ["float8_e4m3", "float8_e5m2", "float8_e5m2"]
