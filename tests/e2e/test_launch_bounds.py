"""__launch_bounds__ and reqd_work_group_size bound the space."""

import pytest
from sources import H100, NO_COMPILER, write_template

BLOCKS = {"B": [32, 64, 128, 256], "P": [1, 2]}
KERNEL = "__global__ void __launch_bounds__({}) k(char *y) {{}}\n"
# Each source, its entry, and how many of the 8 configurations it allows.
BOUNDS = {
    "a number": (KERNEL.format("96, 2"), "k", 4),
    "a macro": ("#define WARPS 4u\n" + KERNEL.format("WARPS * 32"), "k", 6),
    "a constant": (
        "constexpr int MOST = 1 << 5;\n" + KERNEL.format("MOST"),
        "k",
        2,
    ),
    "a parameter": (KERNEL.format("128 / P"), "k", 5),
    "a parameter with a fallback": ("#ifndef P\n#define P 4\n#endif\n" + KERNEL.format("64 * P"), "k", 5),
    "a template's argument": ("template <int P, int W = 32> " + KERNEL.format("P * W"), "k<2 * P>", 5),
    "a constant beside a template's parameter of the same name": (
        "constexpr int W = 8, MOST = W * 32;\ntemplate <int W> " + KERNEL.format("MOST"),
        "k<1>",
        8,
    ),
    "a constant of another scope": (
        "struct other { static const int MOST = 32; };\nconstexpr int MOST{256};\n" + KERNEL.format("MOST"),
        "k",
        8,
    ),
    "a negative quotient": (KERNEL.format("256 + (0 - P) / 4"), "k", 8),
    "none where it is 0": (KERNEL.format("(P - 1) * 64"), "k", 6),
    "another kernel's": (
        KERNEL.format(32).replace("k(", "other(") + "__global__ void k(char *y) {}\n",
        "k",
        8,
    ),
    "under an #if on a parameter": (
        "#if P == 1\n#define MOST 32\n#else\n#define MOST 256\n#endif\n" + KERNEL.format("MOST"),
        "k",
        8,
    ),
}


def valid(ktune, device=H100):
    return ktune.json("space", "k.json", *device, env=NO_COMPILER)["valid"]


@pytest.mark.parametrize("name", BOUNDS)
def test_launch_bounds_need_no_compiler(ktune, name):
    source, entry, count = BOUNDS[name]
    ktune.write("k.cu", source)
    write_template(ktune, BLOCKS, entry=entry, block="B")
    assert valid(ktune) == count


def test_an_overridden_bound_follows_its_parameter(ktune):
    for own in ("#define P 1\n", "const int P = 1;\n"):
        for compiler in ("auto", "nvcc"):
            ktune.write("k.cu", own + KERNEL.format("64 * P"))
            write_template(
                ktune, BLOCKS | {"P": {"values": [1, 2], "override": True}}, block="B", compiler=compiler
            )
            assert valid(ktune) == 5


def test_a_header_counts_where_it_is_really_included(ktune):
    ktune.write("most.h", "#pragma once\n#undef MOST\n#define MOST 128\n")
    start = '#define MOST 32\n#if 0\n#include "most.h"\n#endif\n#include "most.h"\n'
    ktune.write("k.cu", start + KERNEL.format("MOST"))
    write_template(ktune, BLOCKS, block="B", compiler="nvcc")
    assert valid(ktune) == 6


def test_explain_names_the_bound(ktune):
    ktune.write("k.cu", KERNEL.format(96))
    write_template(ktune, BLOCKS, block=["B", 2])
    told = ktune.run("explain", "k.json", *H100, "--where", "B == 64", status=None).stdout
    assert "source.launch_bounds" in told and "96" in told


def test_a_bound_that_only_the_compiler_knows_holds_in_a_compiled_plan(ktune, nvrtc):
    ktune.write("k.cu", KERNEL.format("sizeof(double) * 8"))
    write_template(ktune, {"B": {"values": [64, 512], "default": 512}}, block="B")
    assert ktune.json("plan", "k.json", "--compile", *H100)["config"] == {"B": 64}
    assert (
        "allows 64" in ktune.run("plan", "k.json", "--compile", *H100, "--where", "B == 512", status=1).stderr
    )


@pytest.mark.parametrize(
    ("name", "head", "count"),
    [
        ("k.cl", "__kernel __attribute__((reqd_work_group_size(64, P, 1)))", 2),
        ("k.cl", "__attribute__((reqd_work_group_size(B, 2, 1))) __kernel", 4),
        ("k.gpu", "KERNEL BLOCK_SHAPE(32, 1, 1)", 1),
    ],
)
def test_a_required_size_leaves_only_that_block(ktune, name, head, count):
    ktune.write(name, head + " void k(__global char *y) { y[0] = 1; }\n")
    write_template(ktune, BLOCKS, source=name, block=["B", "P"])
    assert valid(ktune, ("--device", "opencl:0")) == count
