"""How the command meets real drivers' quirks, on the stand-ins of tests/backend/fake/README.md."""

import itertools
import os
import re
import sqlite3
import subprocess
from contextlib import closing

import pytest
import simulation
from conftest import BUILD, DATA, ROOT

FAKE = BUILD / "tests/backend/fake"
EXHAUSTIVE = ("--strategy", "exhaustive")
# The test-only NVRTC does not know this architecture, so it gives PTX.
NEW_GPU = {"FAKE_CUDA_CAPABILITY": "130"}

# Codes of clGetDeviceInfo.
TYPE, UNITS, BLOCK, THREADS, CLOCK, MAX_BUFFER = 0x1000, 0x1002, 0x1005, 0x1004, 0x100C, 0x1010
CACHE, MEMORY, SHARED, NAME, VENDOR, WAVE = 0x101E, 0x101F, 0x1023, 0x102B, 0x102C, 0x4043


def two_kernels(gpu, entry, body="", **stage):
    """Variant 0 runs `twice`, and variant 1 the kernel `entry`."""
    gpu.write("other.cu", simulation.SOURCE.replace("twice", entry).replace("{}", f"{{{body}}}"))
    template = simulation.variants(2)
    first = template["stages"][0]
    second = first | {"when": "V == 1", "source": "other.cu", "entry": entry} | stage
    return gpu.write("t.json", template | {"stages": [first | {"when": "V == 0"}, second]})


def second_trial(gpu, template, env):
    sweep = gpu.json("tune", template, *EXHAUSTIVE, env=env)
    assert gpu.json("tune", template, *EXHAUSTIVE, env=env)["evaluations"] == 0
    first, second = sorted(sweep["trials"], key=lambda trial: trial["config"]["V"])
    assert first["status"] == "ok"
    return second


@pytest.mark.parametrize(
    ("entry", "body", "status", "cause"),
    [
        ("large_stack", "", "resources", "262144 bytes of stack"),
        ("large_shared", "", "resources", "uses too much shared data"),
        ("twice", 'asm("no_such_instruction;");', "compile", "Not a name of any known instruction"),
    ],
)
def test_a_kernel_that_the_driver_refuses_is_stored_and_the_sweep_goes_on(gpu, entry, body, status, cause):
    trial = second_trial(gpu, two_kernels(gpu, entry, body), NEW_GPU)
    assert trial["status"] == status and cause in trial["message"]


def test_ptx_is_loaded_with_the_register_cap(gpu):
    template = two_kernels(gpu, "many_registers", block=[1024], max_registers=64)
    assert second_trial(gpu, template, NEW_GPU)["status"] == "ok"


def test_ptx_is_checked_with_the_loaded_kernels_registers(gpu):
    trial = second_trial(gpu, two_kernels(gpu, "many_registers", block=[1024]), NEW_GPU)
    assert trial["status"] == "resources" and "128 registers" in trial["message"]


@pytest.mark.parametrize(("mode", "name"), [("3", "EXCLUSIVE_PROCESS"), ("2", "PROHIBITED"), ("0", None)])
def test_a_refused_context_names_the_compute_mode(gpu, mode, name):
    env = {"FAKE_CUDA_FAIL": "cuDevicePrimaryCtxRetain=46", "FAKE_CUDA_COMPUTE_MODE": mode}
    errors = gpu.run("tune", gpu.write("t.json", simulation.variants(2)), status=1, env=env).stderr
    assert f"compute mode is {name}" in errors if name else "compute mode" not in errors


@pytest.mark.parametrize(
    ("variable", "warning"), [("FAKE_CUDA_MPS", "through MPS"), ("CUDA_LAUNCH_BLOCKING", "launch overhead")]
)
def test_a_harmful_setup_is_warned_of_once(gpu, variable, warning):
    template = gpu.write("t.json", simulation.variants(3))
    for count in (0, 1):
        sizes = ("--problem", "n=64", "--problem", "n=128")
        done = gpu.run("tune", template, *sizes, "--db", f"{count}.db", env={variable: str(count)})
        assert done.stderr.count(warning) == count


def opencl_gpu(answers=(), **variables):
    """The environment in which PoCL's device passes for a GPU."""
    answers = {TYPE: 4} | dict(answers)
    return {
        "OPENCL_LAYERS": str(FAKE / "libfake_opencl.so"),
        "KTUNE_DEVICE": "opencl:0",
        "FAKE_OPENCL_DEVICE": "\n".join(f"{code:#x}={answer}" for code, answer in answers.items()),
        **{f"FAKE_OPENCL_{name.upper()}": str(value) for name, value in variables.items()},
    }


def test_a_cold_sample_on_an_opencl_gpu_does_not_trust_the_reported_cache(ktune):
    fills = ktune.folder / "fills"
    env = opencl_gpu({CACHE: 16384, MAX_BUFFER: 2**31}, fills=fills)
    ktune.run("tune", DATA / "saxpy.json", "--cold-cache", "--max-evals", 1, "--jobs", 1, env=env)
    assert max(map(int, fills.read_text().split())) == 512 << 20


def test_a_gpu_that_allows_one_context_is_tuned_by_one_worker(ktune):
    env = opencl_gpu(exclusive=ktune.folder / "lock")
    done = ktune.run("tune", DATA / "saxpy.json", *EXHAUSTIVE, "--max-evals", 5, "--jobs", 2, env=env)
    assert done.stderr.count("one will compile everything") == 1
    assert ktune.json("best", DATA / "saxpy.json", env=env)["origin"] == "exact"


@pytest.mark.parametrize("kernel", ["dot", "reduce", "scan"])
def test_a_reference_fits_a_kernel_that_allows_fewer_threads_than_its_device(ktune, kernel):
    env = opencl_gpu({TYPE: 2}, kernel_threads=32)
    sweep = ktune.json("tune", kernel, "--problem", "n=5000", "--max-evals", 1, "--jobs", 1, env=env)
    assert [trial["status"] for trial in sweep["trials"]] == ["ok"]


@pytest.mark.parametrize(
    ("profile", "name", "units", "wave", "clock"),
    [("mi250x", "gfx90a:sramecc+:xnack-", 110, 64, 1700), ("w6600", "gfx1032", 14, 32, 2900)],
)
def test_an_amd_profile_plans_as_the_device_does_under_its_driver(ktune, profile, name, units, wave, clock):
    answers = {NAME: name, UNITS: units, WAVE: wave, CLOCK: clock, THREADS: 256, BLOCK: 1024, CACHE: 16384}
    env = opencl_gpu(answers | {SHARED: 65536, MEMORY: 2**33, MAX_BUFFER: 2**33})
    for kernel in ("dot", "transpose", "gemv"):
        live, planned = (
            ktune.json("plan", kernel, env=env),
            ktune.json("plan", kernel, "--device", f"profile:{profile}"),
        )
        assert (live["config"], live["stages"]) == (planned["config"], planned["stages"])


def test_results_for_the_w6600_profile_keep_the_key_that_they_were_released_with(ktune):
    ktune.write("t.json", {"ktune": 1, "name": "t", "parameters": {"A": [1]}})
    ktune.write("r.json", {"results": [{"configuration": {"A": 1}, "times": {"runtimes": [1]}}]})
    ktune.run("db", "import", "r.json", "--template", "t.json", "--device", "profile:w6600")
    with closing(sqlite3.connect(ktune.db)) as database:
        assert database.execute("SELECT compute_units FROM series").fetchall() == [(28,)]


def check_assumption(ktune, device, name, env):
    command = [BUILD / "tests/backend/test_assumptions", device, ROOT / "tests/gpu", name]
    # A failed assertion jumps past its test's clean-up.
    no_leak_check = {"ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":detect_leaks=0"}
    return subprocess.run(command, env=ktune.env | env | no_leak_check, timeout=120, check=False).returncode


@pytest.mark.parametrize(("vendor", "status"), [("NVIDIA Corporation", 0), ("Other", 1)])
def test_only_nvidias_limit_of_256_threads_is_left_to_the_launch(ktune, vendor, status):
    env = opencl_gpu({VENDOR: vendor, THREADS: 1024}, kernel_threads=256)
    assert check_assumption(ktune, "opencl:0", "work-group", env) == status


def test_the_fork_check_fails_on_a_driver_that_breaks_at_a_fork(gpu):
    assert check_assumption(gpu, "cuda:0", "fork", {"FAKE_CUDA_BREAKS_AT_FORK": "1"}) == 1


def why_no_opencl(ktune, **env):
    return ktune.json("devices", env={name: str(value) for name, value in env.items()})["missing"]["opencl"]


def test_an_opencl_driver_that_does_not_load_is_named(ktune):
    vendors = ktune.folder / "vendors"
    vendors.mkdir()
    assert "no OpenCL platform is installed" in why_no_opencl(ktune, OCL_ICD_VENDORS=vendors)
    library = ktune.write("libbroken.so", "no library")
    listing = ktune.write("vendors/broken.icd", f"{library}\n")
    for chosen in (vendors, listing, library):
        reason = why_no_opencl(ktune, OCL_ICD_VENDORS=chosen)
        assert f"did not load: {library}: file too short" in reason and "installed" not in reason
    assert str(listing) in why_no_opencl(ktune, OPENCL_VENDOR_PATH=vendors)

    ktune.write("vendors/pocl.icd", "libpocl.so.2\n")
    errors = ktune.run(
        "plan", "dot", "--device", "opencl:1", status=None, env={"OCL_ICD_VENDORS": str(vendors)}
    )
    assert "the last is opencl:0" in errors.stderr and str(listing) in errors.stderr


@pytest.mark.parametrize("variable", ["HOME", "XDG_CACHE_HOME", "POCL_CACHE_DIR"])
def test_pocl_without_a_place_for_its_cache_is_explained(ktune, variable):
    del ktune.env["POCL_CACHE_DIR"]
    place = ktune.write("file", "") / "folder"  # which not even root can create
    reason = why_no_opencl(ktune, **{variable: place})
    assert f"cannot write its kernel cache {place}" in reason and "set POCL_CACHE_DIR" in reason


def test_pocl_with_a_read_only_cache_is_explained(ktune):
    cache = ktune.folder / "pocl"
    cache.mkdir(mode=0o555)
    obey_modes = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-all"] if os.geteuid() == 0 else []
    command = obey_modes + ktune.command("tune", DATA / "saxpy.json", "--device", "opencl:0")
    env = ktune.env | {"POCL_CACHE_DIR": str(cache)}
    done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=120, check=False)
    assert done.returncode == 1 and f"cannot write its kernel cache {cache}" in done.stderr
    assert ktune.json("db", "list")["measurements"] == 0


def test_gpus_of_two_backends_that_may_be_one_take_turns(gpu):
    template = simulation.variants(3)
    template["stages"][0]["source"] = {"cuda": "twice.cu", "opencl": str(ROOT / "tests/gpu/faults.cl")}
    devices = ("--device", "cuda:0", "--device", "opencl:0")
    env = opencl_gpu({})
    done = gpu.run("tune", gpu.write("t.json", template), *devices, *EXHAUSTIVE, "--verbose", env=env)
    turns = [name for name, _ in itertools.groupby(re.findall(r"(cuda|opencl):0: ", done.stderr))]
    assert sorted(turns) == ["cuda", "opencl"], done.stderr
