"""Which CUDA compiler is found for a device, and what it is told."""

import shutil
from pathlib import Path

import pytest
import simulation
from conftest import BUILD
from sources import H100, compiled, kernel, write_template

FAKE_NVRTC = BUILD / "tests/backend/fake/libfake_nvrtc.so"


def install_nvrtc(ktune, folder, *versions):
    """Copies of the test-only NVRTC, each of which acts as the version in its name."""
    (ktune.folder / folder).mkdir(parents=True)
    return [shutil.copy(FAKE_NVRTC, ktune.folder / folder / f"libnvrtc.so.{one}") for one in versions]


def tuned_with(gpu, **variables):
    gpu.write("t.json", simulation.variants(1))
    return gpu.run("tune", "t.json", env=variables).stderr


@pytest.mark.parametrize(
    ("variables", "chosen"),
    [({}, "13.0"), ({"FAKE_CUDA_CAPABILITY": "70"}, "12.8"), ({"FAKE_CUDA_VERSION": "12040"}, "12.8")],
)
def test_the_nvrtc_knows_the_gpu_and_is_no_newer_than_the_driver(gpu, variables, chosen):
    del gpu.env["KTUNE_NVRTC"]
    install_nvrtc(gpu, "cuda [new]/lib64", "13", "12")
    assert f"compiled with nvrtc {chosen}" in tuned_with(
        gpu, CUDA_PATH=str(gpu.folder / "cuda [new]"), **variables
    )


@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        ({"FAKE_CUDA_CAPABILITY": "70"}, "NVRTC 13.0 no longer compiles for sm_70"),
        ({"FAKE_CUDA_VERSION": "12040"}, "NVRTC 13.0 is newer than the driver, which is for CUDA 12.4"),
    ],
)
def test_an_unsuitable_nvrtc_is_explained(gpu, variables, cause):
    gpu.write("t.json", simulation.variants(1))
    assert cause in gpu.run("tune", "t.json", env=variables, status=1).stderr


def test_an_nvrtc_in_a_wheel_is_found(gpu):
    del gpu.env["KTUNE_NVRTC"]
    install_nvrtc(gpu, "env/lib/python3.12/site-packages/nvidia/cuda_nvrtc/lib", "12")
    told = tuned_with(gpu, VIRTUAL_ENV=str(gpu.folder / "env"), FAKE_CUDA_VERSION="12040")
    assert "compiled with nvrtc 12." in told


@pytest.mark.parametrize(
    ("variable", "value", "folder"),
    [
        ("PATH", "tools", "tools"),
        ("CUDA_PATH", "cuda", "cuda/bin"),
        ("PYTHONPATH", "site", "site/nvidia/cu13/bin"),
    ],
)
def test_nvcc_is_found_on_the_path_in_a_toolkit_and_in_a_wheel(gpu, variable, value, folder):
    del gpu.env["KTUNE_NVCC"]
    # Only this one suits the device, which is older than any that a real nvcc here knows.
    script = (
        '#!/bin/sh\ncase $1 in --version) echo "release 9.7, V9.7";; --list-gpu-code) echo sm_20;; esac\n'
    )
    gpu.write(f"{folder}/nvcc", script).chmod(0o755)
    gpu.write("t.json", simulation.variants(1))
    variables = {variable: str(gpu.folder / value), "FAKE_CUDA_CAPABILITY": "20"}
    assert f"{folder}/nvcc cannot compile" in gpu.run("tune", "t.json", env=variables, status=1).stderr


@pytest.mark.parametrize("version", ["11.2", "12"])
def test_an_older_nvrtc_gets_a_dialect_and_one_architecture_that_it_knows(ktune, version):
    [library] = install_nvrtc(ktune, "old", version)
    ktune.write("k.cu", "struct alignas(16) wide {};\n" + kernel("P"))
    write_template(ktune, options=["-arch=sm_90a"])
    assert compiled(ktune, env={"KTUNE_NVRTC": str(library)})[1] == "nvrtc"


def test_hopper_instructions_compile_without_an_option(ktune, nvrtc):
    ktune.write("k.cu", kernel("P").replace("__syncthreads()", 'asm volatile("wgmma.fence.sync.aligned;")'))
    write_template(ktune)
    assert compiled(ktune) == (64, "nvrtc")


def test_static_shared_memory_keeps_its_limit_on_that_target(ktune, nvrtc):
    ktune.write("k.cu", kernel("P"))
    write_template(ktune, {"P": [65536]})
    assert "too much shared" in ktune.run("plan", "k.json", "--compile", *H100, status=1).stderr


def test_figures_from_ptx_alone_are_not_called_compiled(gpu):
    gpu.write("k.cu", kernel("P"))
    write_template(gpu, shared_bytes="P")
    plan = gpu.run("plan", "k.json", "--compile", env={"FAKE_CUDA_CAPABILITY": "120"}).stdout
    assert "64 bytes shared, 0 bytes spilled (estimated)" in plan


def test_headers_are_found_in_all_three_of_cuda_12s_wheels(ktune, nvrtc):
    toolkit = Path(shutil.which("nvcc")).resolve().parents[1]
    wheels = ktune.folder / "nvidia"
    homes = {"cccl": "cuda_cccl/include", "crt": "cuda_nvcc/include/crt"}
    links = {
        homes.get(one.name, f"cuda_runtime/include/{one.name}"): one
        for one in (toolkit / "include").iterdir()
    }
    links |= {f"cuda_nvrtc/lib/{one.name}": one for one in (toolkit / "lib64").glob("libnvrtc*")}
    for name, target in links.items():
        (wheels / name).parent.mkdir(parents=True, exist_ok=True)
        (wheels / name).symlink_to(target)
    ktune.write("k.cu", "#include <cooperative_groups.h>\n#include <mma.h>\n" + kernel("P"))
    write_template(ktune, compiler="nvrtc")
    assert compiled(ktune, env={"KTUNE_NVRTC": str(wheels / "cuda_nvrtc/lib/libnvrtc.so.13")})[0] == 64
