"""Sources that only nvcc compiles, and the choice between it and NVRTC."""

import os
import shutil
import subprocess

import pytest
import simulation
from conftest import BUILD
from sources import H100, NO_COMPILER, NO_NVCC, compiled, kernel, refusal, write_template

pytestmark = pytest.mark.usefixtures("nvrtc")

TRAITS = "#include <type_traits>\n"
NEEDS_NVCC = {
    "the C++ library": TRAITS + kernel("sizeof(std::conditional_t<(P > 32), char[96], char>)"),
    "all of CUB": "#include <cub/cub.cuh>\n" + kernel("cub::Log2<P>::VALUE * 16"),
    "names that system headers bring": kernel("sizeof(uint) * 24 * (INFINITY > 0)"),
    "a host function under a macro of its name": (
        "#include <string>\nvoid must(std::string, int) {}\n#define must(s) must((s), __LINE__)\n"
        + kernel(96)
    ),
}


@pytest.mark.parametrize("name", NEEDS_NVCC)
def test_what_nvrtc_cannot_compile_goes_to_nvcc(ktune, name):
    ktune.write("k.cu", NEEDS_NVCC[name])
    write_template(ktune)
    assert compiled(ktune) == (96, "nvcc")


def test_the_choice_is_told_once_with_its_reason_and_can_be_forced(ktune):
    ktune.write("k.cu", NEEDS_NVCC["the C++ library"])
    write_template(ktune)
    told = ktune.run("plan", "k.json", "--compile", *H100).stderr
    assert told.count("compiled with nvcc") == 1 and "since NVRTC stops at k.cu(1)" in told
    write_template(ktune, compiler="nvrtc")
    assert "type_traits" in refusal(ktune)
    ktune.write("k.cu", kernel("P") + "int main() { k<<<1, 32>>>(0); }\n")
    for named, used in (("auto", "nvrtc"), ("nvcc", "nvcc")):
        write_template(ktune, compiler=named)
        assert compiled(ktune) == (64, used)
    write_template(ktune, compiler="nvc")
    assert "did you mean 'nvcc'" in refusal(ktune)


def test_without_nvcc_the_error_says_how_to_get_it(ktune):
    ktune.write("k.cu", "#include <cub/cub.cuh>\n" + kernel("P"))
    for compiler in ("auto", "nvcc"):
        write_template(ktune, {"P": "range(32, 1024)"}, compiler=compiler)
        done = ktune.run("plan", "k.json", "--compile", *H100, env=NO_NVCC, status=None)
        assert done.returncode and "pip install" in done.stderr and "ruled out" not in done.stderr


def test_without_nvrtc_nvcc_compiles_a_built_in(ktune):
    where = ("--problem", "n=4096")
    plan = ktune.json("plan", "dot", "--compile", *H100, *where, env={"KTUNE_NVRTC": "absent"})
    assert plan["compiler"].startswith("nvcc") and plan["stages"][0]["compiled"]


def test_an_nvcc_without_a_host_compiler_is_no_fault_of_the_source(ktune):
    ktune.write("k.cu", kernel("P"))
    write_template(ktune, compiler="nvcc")
    environment = {"KTUNE_NVCC": shutil.which("nvcc"), "PATH": str(ktune.folder)}
    told = ktune.run("plan", "k.json", "--compile", *H100, env=environment, status=1).stderr
    assert "cannot compile even an empty file" in told and "g++" in told


def test_template_entries_static_kernels_and_symbols_are_found(ktune):
    ktune.write(
        "k.cu",
        TRAITS + "namespace n { __constant__ char table[1024];\n"
        "template <class T, int P, int SPARE = 1> static __global__ void k(T *y) {\n"
        "    __shared__ volatile T s[P]; s[threadIdx.x] = table[*y]; __syncthreads(); *y = s[*y]; } }\n",
    )
    write_template(ktune, entry="n::k<char, 2 * P>", symbols={"n::table": "y"})
    assert compiled(ktune) == (128, "nvcc")


def test_an_unroll_count_may_be_a_parameter_as_under_nvrtc(ktune):
    loop = "\n#pragma unroll P // a comment\nwhile (y[1]--)\n#pragma unroll (P / 2)\nwhile (*y--)"
    ktune.write("k.cu", kernel(8).replace("__syncthreads()", loop + " __syncthreads()"))
    write_template(ktune, {"P": [4]}, compiler="nvcc")
    assert compiled(ktune) == (8, "nvcc")


def test_a_kernel_that_launches_kernels_is_linked(ktune):
    ktune.write("k.cu", kernel(8, "child") + kernel("P").replace("__syncthreads()", "child<<<1, 1>>>(y)"))
    write_template(ktune, options=["-rdc=true"], compiler="nvcc")
    assert compiled(ktune) == (64, "nvcc")


def test_options_of_an_nvcc_command_line_work_with_both(ktune):
    ktune.write("k.cu", "#ifndef __CUDA_ARCH_FEAT_SM90_ALL\n#error\n#endif\n" + kernel("SIZE"))
    options = ["-O3", "-gencode", "arch=compute_80,code=sm_80", "-arch=sm_75", "-DSIZE=72", "-std=c++20"]
    write_template(ktune, options=options)
    assert compiled(ktune) == (72, "nvrtc")
    write_template(ktune, options=[*options, "-Xcompiler -fPIC", "--expt-relaxed-constexpr"])
    assert compiled(ktune) == (72, "nvcc")


def test_several_options_in_a_string_and_those_for_ptxas_are_kept(ktune):
    ktune.write("k.cu", kernel("SIZE"))
    write_template(ktune, options=["-O3 -arch=sm_80 -DSIZE=72", "-Xptxas", "-O1"], compiler="nvrtc")
    assert compiled(ktune)[0] == 72


def test_a_source_that_tests_the_toolkits_version_gets_nvcc_where_there_is_one(ktune):
    choice = "#include <cuda.h>\n#if CUDA_VERSION >= 11000\n#define SIZE 80\n#else\n#define SIZE 40\n#endif\n"
    ktune.write("k.cu", choice + kernel("SIZE"))
    write_template(ktune)
    assert compiled(ktune, env=NO_NVCC) == (40, "nvrtc")
    assert compiled(ktune) == (80, "nvcc")  # although the cache has NVRTC's code
    assert compiled(ktune, env=NO_NVCC) == (80, "nvcc")  # from the cache


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (kernel(8) + "__global__ void k(int) {}\n", "choose one with a cast"),
        (kernel("N", head="template <int N>"), "give all its arguments"),
        ("__device__ void k(char *) {}\n", "not a __global__ function"),
    ],
)
def test_an_entry_that_names_no_one_kernel_is_explained(ktune, source, cause):
    ktune.write("k.cu", source)
    write_template(ktune, compiler="nvcc")
    assert cause in refusal(ktune)


@pytest.mark.parametrize("entry", ["(void (*)(char *))k", "static_cast<void (*)(char *)>(k)"])
def test_a_cast_chooses_among_overloads(ktune, entry):
    ktune.write("k.cu", kernel(8) + "__global__ void k(int) {}\n")
    write_template(ktune, entry=entry, compiler="nvcc")
    assert compiled(ktune)[0] == 8


def test_nvcc_leaves_no_files_and_clears_what_a_killed_process_left(ktune):
    scratch = ktune.folder / "a, folder"
    abandoned = ktune.write("a, folder/ktune-compile-abcdef/kernel.cu", "").parent
    os.utime(abandoned, (0, 0))
    ktune.write("k.cu", kernel("P"))
    write_template(ktune, compiler="nvcc")
    assert compiled(ktune, env={"TMPDIR": str(scratch)}) == (64, "nvcc")
    assert not list(scratch.iterdir())


@pytest.fixture
def node(gpu):
    """The test-only driver with the real compilers, and a kernel that needs nvcc."""
    del gpu.env["KTUNE_NVRTC"], gpu.env["KTUNE_NVCC"]
    gpu.write("twice.cu", TRAITS + simulation.SOURCE + "void host() { int before; }\n")
    gpu.write("t.json", simulation.variants(2))
    return gpu


def test_a_sweep_stores_its_compiler_and_measures_again_when_nvcc_reads_other_code(node):
    assert node.json("tune", "t.json")["evaluations"] == 2
    assert node.json("tune", "t.json")["evaluations"] == 0
    assert "nvcc 13" in node.run("db", "export", "--format", "csv").stdout
    node.write("twice.cu", (node.folder / "twice.cu").read_text().replace("before", "after_"))
    assert node.json("tune", "t.json")["evaluations"] == 2


def test_an_application_without_a_compiler_loads_a_stored_binary(node):
    def prepare(cache, **variables):
        command = [BUILD / "tests/library/prepare", "t.json", "64"]
        environment = node.env | {"KTUNE_CACHE": str(node.folder / cache)} | variables
        return subprocess.run(
            command, env=environment, cwd=node.folder, capture_output=True, text=True, check=False
        )

    node.run("tune", "t.json")
    assert prepare("cache").stdout == "exact\n"
    assert prepare("cache", **NO_COMPILER).stdout == "exact\n"
    assert "pip install" in prepare("empty", **NO_NVCC).stdout
    node.write("twice.cu", (node.folder / "twice.cu").read_text().replace("before", "after_"))
    assert prepare("cache", **NO_NVCC).returncode == 1
