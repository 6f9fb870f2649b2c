"""HIP sources through the real hipRTC, and sweeps on the test-only HIP runtime."""

import json
import re

import pytest
from conftest import BUILD, ROCM, ROOT

HIPRTC = {"KTUNE_HIPRTC": str(ROCM / "rocm6/lib/libhiprtc.so.6")}

PROGRAM = """#include <hip/hip_runtime.h>
#include <algorithm>
#include <iostream>
#include <limits>
#include <vector>

typedef uint8_t weight;

template <class T> __global__ void clip(T *y, const T *x, const weight *w, int n)
{
    static_assert(warpSize == 64 && std::is_unsigned<weight>::value, "");
    __shared__ T staged[TILE];
    int i = hipBlockIdx_x * hipBlockDim_x + hipThreadIdx_x;
    staged[threadIdx.x % TILE] = std::numeric_limits<T>::max();
    __syncthreads();
    if (i < n) y[i] = std::min(x[i] * w[i], staged[0]);
}

int main()
{
    int n = 5000;
    float *x, *y;
    weight *w;
    std::vector<float> host(n);
    hipMalloc(&x, n * sizeof(float));
    hipMalloc(&y, n * sizeof(float));
    hipMalloc(&w, n);
    hipLaunchKernelGGL(HIP_KERNEL_NAME(clip<float>), dim3((n + 127) / 128), dim3(128), 0, 0, y, x, w, n);
    std::cout << hipGetErrorString(hipGetLastError());
}
"""

CUDA_SOURCE = """#include <cuda_fp16.h>
#include <cuda_runtime.h>

__global__ void __launch_bounds__(256, 2) k(float *y)
{
    static_assert(warpSize == 32 && sizeof(__ballot_sync(~0u, 1)) == 4, "");
    float sum = __ldg(y) + __ldcg(y + 1) + __half2float(__float2half(y[2]));
    for (int distance = 16; distance; distance /= 2) sum += __shfl_down_sync(0xffffffff, sum, distance);
    __syncwarp();
    if (__all_sync(__activemask(), sum > 0)) __stcs(y + threadIdx.x, sum);
}

void run(float *y, cudaStream_t stream) { k<<<1, 64, 0, stream>>>(y); cudaDeviceSynchronize(); }
"""


def runtime(major):
    library = str(BUILD / f"tests/backend/fake/libfake_hip{major}.so")
    return {"KTUNE_HIP": library, "KTUNE_HIPRTC": library}


def write_template(ktune, **stage):
    usual = {"entry": "k", "arguments": ["y"], "block": [64], "grid": [1]}
    arguments = {"y": {"type": "float", "count": 64, "access": "inout"}}
    return ktune.write(
        "t.json",
        {"ktune": 1, "name": "k", "parameters": {}, "arguments": arguments, "stages": [usual | stage]},
    )


def plan(ktune, template, profile="mi300x"):
    found = ktune.json(
        "plan", template, "--compile", "--max-evals=1", f"--device=profile:{profile}", env=HIPRTC
    )
    assert found["stages"][0]["compiled"]
    return found["stages"][0]


def test_a_whole_program_in_a_cu_file_is_read_as_hip_and_planned_with_the_compilers_figures(ktune):
    ktune.write("main.cu", "#define TILE 100\n" + PROGRAM)
    ktune.run("init", "main.cu", env=HIPRTC)
    template = json.loads((ktune.folder / "main.json").read_text())
    assert template["stages"][0]["source"] == {"hip": "main.cu"} and template["problem"] == {"n": 5000}
    assert [one["type"] for one in template["arguments"].values()][2:] == ["uint8", "int32"]
    template["stages"][0]["source"] = "main.cu"
    stage = plan(ktune, ktune.write("plain.json", template))
    assert 0 < stage["registers"] < 32 and stage["shared_bytes"] % 4 == 0


def test_a_cuda_source_compiles_for_amd_with_its_options_and_warps_of_32(ktune):
    ktune.write("k.cu", CUDA_SOURCE)
    options = ["--use_fast_math -lineinfo", "-Xptxas", "-O3", "-arch=sm_80", "--maxrregcount=64"]
    assert (
        plan(ktune, write_template(ktune, source="k.cu", options=options, compiler="nvcc"))["registers"] > 1
    )


def test_launch_bounds_constrain_the_block_before_anything_is_compiled(ktune):
    ktune.write("k.cu", CUDA_SOURCE)
    for source in ("k.cu", {"hip": "k.cu"}):
        template = write_template(ktune, source=source, block=[512])
        told = ktune.run("explain", template, "--device=profile:mi300x", status=None).stdout
        assert "source.launch_bounds" in told


def test_a_cuda_source_that_needs_more_than_renaming_says_so(ktune):
    code = '__global__ void k(float *y) { asm("ex2.approx.f32 %0, %0;" : "+f"(*y)); }'
    template = write_template(ktune, code=code)
    done = ktune.run("plan", template, "--compile", "--device=profile:mi300x", env=HIPRTC, status=None)
    assert done.returncode and 'give the stage a source under "hip"' in done.stderr
    assert re.search(r"t\.json#code1\.cu:1:\d+: error: invalid output constraint", done.stderr)


def test_a_stage_can_ask_for_waves_of_64_and_include_by_macro(ktune):
    ktune.write("k.h", '__global__ void k(float *y) { static_assert(warpSize == 64, ""); *y = FLT_MAX; }\n')
    ktune.write("k.hip.cpp", "#include <hip/hip_runtime.h>\n#include HEADER\n")
    template = write_template(ktune, source="k.hip.cpp", warp_size=64, options=['-DHEADER="k.h"'])
    stage = plan(ktune, template, "w7800")
    assert stage["resident_blocks"] == 64  # as many as there are slots for waves


def test_a_t1_file_may_be_in_hip(ktune):
    ktune.write("k.cpp", "__global__ void k(float *y) { y[hipThreadIdx_x] = block_size_x; }\n")
    kernel = {
        "Language": "HIP",
        "KernelName": "k",
        "KernelFile": "k.cpp",
        "CompilerOptions": ["-O3", "--offload-arch=gfx906"],
        "LocalSize": {"X": "block_size_x"},
        "GlobalSize": {"X": "3"},
        "Arguments": [
            {"Name": "y", "Type": "float", "MemoryType": "Vector", "AccessType": "WriteOnly", "Size": 64}
            | {"FillType": "Constant", "FillValue": 0}
        ],
    }
    space = {"TuningParameters": [{"Name": "block_size_x", "Type": "int", "Values": "[64]"}]}
    stage = plan(ktune, ktune.write("t1.json", {"ConfigurationSpace": space, "KernelSpecification": kernel}))
    assert stage["grid"] == [3, 1, 1]


def test_a_cpp_file_beside_a_cuda_source_leaves_the_stage_to_cuda(ktune):
    ktune.write("k.cu", "__global__ void k(float *y) { *y = one(); }\n")
    ktune.write("one.cpp", "__device__ float one() { return 1; }\n")
    template = write_template(ktune, source=["one.cpp", "k.cu"])
    assert ktune.json("plan", template, "--compile", "--device=profile:h100")["stages"][0]["compiled"]


def test_a_grid_has_fewer_than_2_to_the_32_threads(ktune):
    template = write_template(ktune, code="__global__ void k(float *y) {}", grid=[2**26])
    ktune.run("plan", template, "--device=profile:h100")
    assert (
        "device.max_grid_threads"
        in ktune.run("explain", template, "--device=profile:mi300x", status=None).stdout
    )


def test_the_tuners_own_kernels_compile(ktune):
    """The runtime is the test-only one, which finds the kernels that it imitates in the real code objects."""
    done = ktune.run(
        "tune", ROOT / "tests/gpu/faults.json", "--device=hip:0", "--where=MODE == 7", env=runtime(7) | HIPRTC
    )
    assert "own kernels" not in done.stderr and "compiled with hiprtc 6.3" in done.stderr


@pytest.mark.parametrize("major", [5, 7])
def test_a_fault_costs_one_trial_whether_the_runtime_aborts_or_reports_it(ktune, major):
    """The template has only a CUDA source that a machine with this GPU can run."""
    template = json.loads((ROOT / "tests/gpu/faults.json").read_text())
    template["stages"][0]["source"] = str(ROOT / "tests/gpu/faults.cu")
    done = ktune.json(
        "tune",
        ktune.write("t.json", template),
        "--strategy=exhaustive",
        "--where=MODE != 3",
        env=runtime(major),
    )
    statuses = {trial["config"]["MODE"]: trial["status"] for trial in done["trials"]}
    assert done["device"] == "hip:0"
    assert statuses == {0: "ok", 1: "compile", 2: "crash", 4: "wrong", 5: "wrong", 6: "wrong", 7: "ok"}


def test_a_queued_cuda_source_goes_to_amd_only_if_that_is_asked_for(ktune, postgres):
    ktune.env["KTUNE_REMOTE"] = postgres.new_database()
    template = write_template(ktune, code="__global__ void k(float *y) { *y = 1; }")
    ktune.run("queue", "add", template, env=runtime(7))
    ktune.run("queue", "add", template, "--on=hip", env=runtime(7))
    assert [job["on"]["backends"] for job in ktune.json("queue", "list")["jobs"]] == [["cuda"], ["hip"]]


def test_devices_says_what_is_missing(ktune):
    missing = ktune.json("devices", env={"KTUNE_HIP": "absent.so", "KTUNE_HIPRTC": "libm.so.6"})["missing"]
    assert missing["hip"].startswith("no HIP runtime: KTUNE_HIP: absent.so")
    assert "lacks hiprtcCreateProgram" in missing["hip compiler"]
    missing = ktune.json("devices", env=runtime(7) | {"FAKE_HIP_DEVICES": "0"})["missing"]
    assert missing["hip"].startswith("the HIP runtime sees no GPU; ")


def test_rocm_is_found_under_rocm_path_and_a_device_saves_as_a_profile(ktune):
    (ktune.folder / "rocm/lib").mkdir(parents=True)
    (ktune.folder / "rocm/lib/libamdhip64.so.5").symlink_to(runtime(5)["KTUNE_HIP"])
    listed = ktune.json(
        "devices", env={"ROCM_PATH": str(ktune.folder / "rocm"), "FAKE_HIP_ARCHITECTURE": "gfx1100"}
    )
    device = next(one for one in listed["devices"] if one["id"] == "hip:1")
    assert "hip compiler" not in listed["missing"]
    assert (device["arch"], device["warp_size"], device["max_warp_size"]) == ("gfx1100", 32, 64)
    ktune.run("plan", "dot", "--problem=n=1000", f"--device=profile:{ktune.write('saved.json', device)}")


@pytest.mark.parametrize("option", ["-std=c++11", "--std c++11"])
def test_an_old_standard_and_the_macro_for_dynamic_shared_memory_are_taken(ktune, option):
    body = "HIP_DYNAMIC_SHARED(float, staged) staged[threadIdx.x] = y[0]; y[threadIdx.x] = staged[0];"
    ktune.write("k.hip", f"__global__ void k(float *y) {{ {body} }}")
    ktune.run("init", "k.hip", f"--option={option}")
    plan = ktune.json("plan", "k.json", "--compile", "--device", "profile:mi300x", env=HIPRTC)
    assert plan["stages"][0]["compiled"] and plan["stages"][0]["dynamic_shared_bytes"] > 0
