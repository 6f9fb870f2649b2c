"""`ktune init`, on kernels as people write them."""

import json
import shutil

import pytest
from conftest import DATA


@pytest.fixture
def own(ktune):
    shutil.copytree(DATA / "own", ktune.folder, dirs_exist_ok=True)
    return ktune


def init(ktune, source, *flags):
    return json.loads(ktune.run("init", source, "-o", "-", *flags).stdout)


def from_text(ktune, name, source):
    return init(ktune, ktune.write(name, source).name)


def buffers(template):
    arguments = template["arguments"].items()
    return {name: (one["type"], one["count"], one["access"]) for name, one in arguments if "count" in one}


def test_a_tiled_matrix_product_tunes_as_written(own):
    notes = own.run("init", "matmul.cl").stderr
    assert "guessed" in notes and "nothing tells what PAD should be" in notes
    template = json.loads((own.folder / "matmul.json").read_text())
    assert buffers(template) == {
        "A": ("REAL", "M * K", "in"),
        "B": ("REAL", "N * K", "in"),
        "C": ("REAL", "M * N", "out"),
    }
    assert template["settings"] == {"REAL": "float", "PAD": 1}
    assert template["parameters"] == {
        "TS": {"values": [4, 8, 16, 32], "default": 8},
        "FUSED": {"values": [0, 1], "default": 0},
    }
    assert template["stages"][0]["grid"] == ["ceil_div(N, TS)", "ceil_div(M, TS)"]
    template["verify"] = {"C": {"expect": "sum(A[i // N * K + k] * B[k * N + i % N] for k in range(K))"}}
    flags = "--problem", "M=9,N=20,K=13", "--set", "REAL=double", "--max-evals", 1
    assert own.json("tune", own.write("matmul.json", template), *flags)["trials"][0]["status"] == "ok"


def test_structs_and_wide_vectors_have_the_compilers_layout(own):
    template = init(own, "particles.cl")
    assert buffers(template) == {
        "particles": ("Particle", "count", "inout"),
        "in_": ("float3", "count", "in"),
        "energy": ("half", "count", "out"),
        "staged": ("float", "block_size_x", "local"),
    }
    template["arguments"]["step"]["value"].update(shift=3, push=[9, 2])
    moved = {
        "position": "particles.position[i] + step.push[1] * in_[i]",
        "cells": "particles.cells[i] + i % 2 * step.shift",
    }
    template["verify"] = {"particles": {"expect": moved}, "energy": {"expect": "particles.mass[i]"}}
    flags = "--problem", "count=37", "--max-evals", 1
    assert own.json("tune", own.write("t.json", template), *flags)["trials"][0]["status"] == "ok"

    del moved["cells"]
    failed = own.run("tune", own.write("t.json", template), *flags, status=1)
    assert "particles.cells[1] is" in failed.stdout + failed.stderr


@pytest.mark.parametrize("entry", ["scale", "blur"])
def test_cuda_kernels_compile_as_written(own, nvrtc, entry):
    own.run("init", "filters.cu", "--entry", entry)
    template = json.loads((own.folder / "filters.json").read_text())
    template["settings"]["N"] = 3  # a name that the toolkit's headers use
    own.write("filters.json", template)
    only_default = " and ".join(f"{name} == {one['default']}" for name, one in template["parameters"].items())
    flags = "--device", "profile:h100", "--where", only_default, "--compile"
    assert own.json("plan", "filters.json", *flags)["compiled"] == 1


def test_a_cpp_templates_parameters_become_settings_and_parameters(own):
    template = init(own, "filters.cu", "--entry", "scale")
    stage = template["stages"][0]
    assert stage["entry"] == "image::scale<T, BLOCK, NEGATE>"
    assert (stage["block"], stage["grid"]) == (["BLOCK"], ["ceil_div(n, BLOCK)"])
    assert buffers(template) == {"y": ("T", "n", "out"), "x": ("T", "n", "in")}
    assert template["arguments"]["n"] == {"type": "uint64", "value": "n"}
    assert list(template["parameters"]) == ["BLOCK", "NEGATE"]
    assert template["parameters"]["NEGATE"] == {"values": [0, 1], "default": 0}


def test_symbols_shared_memory_and_tested_macros_are_found(own):
    template = init(own, "filters.cu", "--entry", "blur")
    stage = template["stages"][0]
    assert buffers(template) == {
        "out": ("half2", "width * height", "out"),
        "in_": ("Pixel", "width * height", "in"),
        "weights": ("float", "2 * RADIUS + 1", "in"),
    }
    assert template["structs"] == {"Pixel": {"colour": {"type": "float3", "align": 16}, "alpha": "uint8"}}
    assert stage["symbols"] == {"weights": "weights"}
    assert stage["dynamic_shared_bytes"] == "4 * block_size_x * block_size_y"
    assert set(template["parameters"]) == {"block_size_x", "block_size_y", "loop_unroll_factor", "VARIANT"}
    assert template["parameters"]["VARIANT"]["values"] == [0, 2]
    assert template["settings"] == {"RADIUS": 2, "GAIN": 1}


def test_an_accumulator_starts_at_zero(own):
    total = init(own, "filters.cu", "--entry", "count_kernel")["arguments"]["total"]
    assert (total["type"], total["access"], total["fill"]) == ("uint64", "inout", 0)


def test_work_per_thread_widens_the_tile(ktune):
    stage = init(ktune, DATA / "saxpy.cl")["stages"][0]
    assert (stage["block"], stage["grid"]) == (["BLOCK"], ["ceil_div(n, BLOCK * PER_THREAD)"])
    assert (ktune.folder / stage["source"]).samefile(DATA / "saxpy.cl")


def test_undefined_types_and_sizes_are_distinguished_from_parameters(ktune):
    source = """KERNEL void twice(GLOBAL TYPE *y DYNAMIC_SHARED_PARAMETER)
    { int i = block_x * thread_count_x + thread_x; if (i < N) y[i] *= (TYPE)2; }"""
    template = from_text(ktune, "k.gpu", source)
    assert (template["settings"], list(template["problem"])) == ({"TYPE": "float"}, ["N"])
    assert buffers(template) == {"y": ("TYPE", "N", "inout")}
    assert template["stages"][0]["defines"] == {"N": "N"}
    assert "dynamic_shared_bytes" in template["stages"][0]


def test_a_macro_that_changes_the_arguments_is_not_tuned(ktune):
    source = """#if PRECISION == 32\ntypedef float real;\n#elif PRECISION == 64\ntypedef double real;\n#endif
    __global__ void sums(real *y, const real *x, int rows, int cols)
    { int r = blockIdx.x; for (int c = threadIdx.x; c < cols; c += blockDim.x) y[r] = x[r * cols + c]; }"""
    template = from_text(ktune, "k.cu", source)
    assert template["settings"] == {"PRECISION": 32}
    assert buffers(template) == {"y": ("float", "rows", "out"), "x": ("float", "rows * cols", "in")}
    assert template["stages"][0]["grid"] == ["rows"]


def test_headers_elsewhere_are_found_from_wherever_the_template_goes(ktune):
    ktune.write("my headers/real.h", "typedef double real;")
    ktune.write("src/k.cl", '#include "real.h"\nkernel void k(global real *y) { y[get_global_id(0)] = 1; }')
    assert "include path" in ktune.run("init", "src/k.cl", "-o", "-").stderr
    ktune.write("out/keep", "")
    report = ktune.json("init", "src/k.cl", "--include", "my headers", "-o", "out/k.json")
    template = json.loads((ktune.folder / report["file"]).read_text())
    assert buffers(template) == {"y": ("double", "n", "out")}
    assert template["stages"][0]["options"] == ["-I../my headers/"]
    assert template["stages"][0]["source"] == "../src/k.cl"


def test_a_file_is_replaced_only_on_request(own):
    mine = own.write("matmul.json", "mine")
    assert "--overwrite" in own.run("init", "matmul.cl", status=2).stderr
    assert mine.read_text() == "mine"
    own.run("init", "matmul.cl", "--overwrite")
    assert json.loads(mine.read_text())["name"] == "matmul"


@pytest.mark.parametrize("name", ["old.json", "old.JSON"])
def test_a_t1_file_becomes_a_template_with_the_same_space(ktune, name):
    space = {
        "TuningParameters": [{"Name": "A", "Type": "int", "Values": "[1, 2, 3]"}],
        "Conditions": [{"Expression": "A != 2", "Parameters": ["A"]}],
    }
    ktune.run("init", ktune.write(name, {"ConfigurationSpace": space}))
    assert json.loads((ktune.folder / "old.ktune.json").read_text())["ktune"] == 1
    assert ktune.json("space", "old.ktune.json")["valid"] == 2


@pytest.mark.parametrize(
    "arguments, message",
    [
        (["filters.cu"], "name one as the entry: image::scale, blur, count_kernel"),
        (["filters.cu", "--entry", "blurr"], "did you mean 'blur'?"),
        (["real.h"], "must end in .cl, .cu"),
        (["absent.cu"], "cannot read absent.cu"),
        (["none.cu"], "defines no kernel"),
        (["bomb.cu"], "macros expand to more than"),
    ],
)
def test_bad_input_is_named_and_writes_nothing(own, arguments, message):
    own.write("none.cu", "__device__ int helper() { return 1; }")
    own.write("bomb.cu", "".join(f"#define A{i} A{i + 1} A{i + 1}\n" for i in range(40)) + "A0")
    assert message in own.run("init", *arguments, status=2).stderr
    assert not list(own.folder.glob("*.json"))
