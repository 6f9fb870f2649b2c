"""Mesa's rusticl on the CPU, as a second OpenCL."""

import pytest

ENABLED = {"RUSTICL_ENABLE": "llvmpipe"}


@pytest.fixture
def rusticl(ktune):
    ktune.env.update(ENABLED, OCL_ICD_VENDORS="libRusticlOpenCL.so.1")
    return ktune


def test_a_built_in_is_verified_and_timed(rusticl):
    flags = ("--device", "opencl:0", "--problem", "n=10007", "--max-evals", 2, "--jobs", 1)
    sweep = rusticl.json("tune", "dot", *flags)
    assert [trial["status"] for trial in sweep["trials"]] == ["ok", "ok"]
    assert sweep["best"]["time_ms"] > 1e-3


def test_a_cpu_that_emulates_a_gpu_is_the_last_choice(ktune):
    """Both orders of names, since the loader may list drivers in either."""
    for names in ("ab", "ba"):
        for name, library in zip(names, ("libRusticlOpenCL.so.1", "libpocl.so.2"), strict=True):
            vendors = ktune.write(f"vendors/{name}.icd", library).parent
        env = ENABLED | {"OCL_ICD_VENDORS": str(vendors)}
        assert "llvmpipe" in ktune.run("devices", env=env).stdout
        assert "pthread" in ktune.run("plan", "dot", env=env).stdout


def test_a_queue_node_does_not_take_it_unasked(rusticl):
    assert "only emulates one; to run jobs on it, give --device " in rusticl.run("work", status=1).stderr


def test_a_platform_without_a_device_says_what_to_set_or_install(rusticl):
    del rusticl.env["RUSTICL_ENABLE"]
    reason = rusticl.json("devices")["missing"]["opencl"]
    assert "RUSTICL_ENABLE" in reason and "pocl-opencl-icd" in reason
