"""Small CUDA kernels whose static shared memory shows which values they were compiled with."""

import simulation
from conftest import BUILD

H100 = ("--device", "profile:h100")
NO_NVCC = {"KTUNE_NVCC": "absent"}


def kernel(size, name="k", head=""):
    """A kernel with `size` bytes of shared memory."""
    return (
        f"{head} __global__ void {name}(char *y) {{ __shared__ volatile char s[{size}];\n"
        "    s[threadIdx.x % sizeof s] = 1; __syncthreads();"
        " y[threadIdx.x] = s[y[threadIdx.x] % sizeof s % 32]; }\n"
    )


def write_template(ktune, parameters=None, top=None, **stage):
    """Writes k.json, whose one stage is k in k.cu unless `stage` says otherwise."""
    stage = {"source": "k.cu", "entry": "k", "arguments": ["y"], "block": 32, "grid": 1} | stage
    template = {
        "ktune": 1,
        "name": "k",
        "parameters": parameters or {"P": [64]},
        "arguments": {"y": {"type": "int8", "count": 1024, "access": "inout"}},
        "stages": [{key: value for key, value in stage.items() if value is not None}],
    }
    return ktune.write("k.json", template | (top or {}))


def compiled(ktune, *flags, **options):
    """The bytes of shared memory in the plan for an H100, and its compiler's name."""
    plan = ktune.json("plan", "k.json", "--compile", *H100, *flags, **options)
    assert plan["stages"][0]["compiled"] and plan["stages"][0]["registers"] > 0
    return plan["stages"][0]["shared_bytes"], plan["compiler"].split()[0]


def refusal(ktune, *flags, **options):
    return ktune.run("plan", "k.json", "--compile", *H100, *flags, status=2, **options).stderr


# The test-only driver, with the real compilers.
DRIVER = {key: simulation.environment(BUILD)[key] for key in ("LD_LIBRARY_PATH", "KTUNE_DEVICE")}
NO_COMPILER = {"KTUNE_NVRTC": "absent"} | NO_NVCC


def tune(ktune):
    ktune.run("tune", "k.json", "--max-evals", 1, env=DRIVER)


def is_tuned(ktune):
    """Whether a node without any compiler finds a result for the present source."""
    return ktune.json("best", "k.json", env=DRIVER | NO_COMPILER)["origin"] == "exact"
