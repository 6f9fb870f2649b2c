"""The Python package on a real NVIDIA GPU, with the array libraries at hand. `run` starts it."""

import ktune
import numpy as np
import pytest

SAXPY = """
extern "C" __global__ void saxpy(float *y, const float *x, float a, int n)
{
    int i = blockIdx.x * block_size_x + threadIdx.x;
    if (i < n)
        y[i] += a * x[i];
}
"""
RANDOM = np.random.default_rng(0)
A = RANDOM.uniform(-1, 1, (300, 130)).astype(np.float32)
B = RANDOM.uniform(-1, 1, (130, 260)).astype(np.float32)
PRODUCT = A.astype(np.float64) @ B


def assert_is_product(found, factor=1):
    np.testing.assert_allclose(found, factor * PRODUCT, atol=1e-4 * factor)


@pytest.fixture(scope="module")
def gemm():
    return ktune.Kernel("gemm", device="cuda:0")


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


def tensors(torch):
    return torch.from_numpy(A).cuda(), torch.from_numpy(B).cuda(), torch.zeros(PRODUCT.shape, device="cuda")


def test_arrays_on_the_host_go_to_the_gpu_and_back(gemm):
    c = np.zeros(PRODUCT.shape, np.float32)
    gemm(A, B, c, 1, 0)
    assert_is_product(c)


def test_a_call_waits_for_earlier_work_on_pytorchs_stream(gemm, torch):
    a, b, c = tensors(torch)
    gemm(a, b, c, 1, 0)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(200_000_000)
        a *= 2
        gemm(a, b, c, 1, 0)
        found = c.cpu()
    assert_is_product(found.numpy(), 2)


def test_a_captured_call_runs_at_each_replay(gemm, torch):
    a, b, c = tensors(torch)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        gemm(a, b, c, 1, 1)
    for _ in range(3):
        graph.replay()
    assert_is_product(c.cpu().numpy(), 3)


def test_tuning_on_tensors_leaves_them_unchanged(gemm, torch):
    a, b, c = tensors(torch)
    result = gemm.tune(a, b, c, 1, 0, reference=PRODUCT, max_evals=6)
    assert {trial.status for trial in result.trials} == {"ok"}
    assert not c.any()
    assert gemm.plan(a, b, c).config == result.best.config


def test_a_first_call_autotunes(torch):
    x = torch.rand(1 << 20, device="cuda")
    total = torch.zeros(1, device="cuda")
    kernel = ktune.Kernel("reduce", autotune=ktune.Autotune(max_evals=4))
    kernel(x, total)
    assert total.item() == pytest.approx(x.double().sum().item(), rel=1e-4)
    assert kernel.plan(n=1 << 20).origin == "exact"


@pytest.mark.parametrize(
    ("name", "tolerance"),
    [("float16", 2e-3), ("bfloat16", 2e-2), ("float8_e4m3fn", 0.13), ("float8_e5m2", 0.26)],
)
def test_softmax_on_narrow_tensors_is_pytorchs(torch, name, tolerance):
    if not hasattr(torch, name):
        pytest.skip(f"this PyTorch has no {name}")
    x = (4 * torch.randn(300, 1001, device="cuda")).to(getattr(torch, name))
    y = torch.empty_like(x)
    ktune.Kernel("softmax", {"type": {"float16": "half", "float8_e4m3fn": "float8_e4m3"}.get(name, name)})(
        x, y
    )
    torch.testing.assert_close(y.float(), x.float().softmax(1), rtol=tolerance, atol=tolerance / 64)


def test_cupys_arrays_on_their_own_stream(gemm):
    cupy = pytest.importorskip("cupy")
    with cupy.cuda.Stream(non_blocking=True):
        c = cupy.zeros(PRODUCT.shape, np.float32)
        gemm(cupy.asarray(A), cupy.asarray(B), c, 1, 0)
        assert_is_product(c.get())


def test_numbas_arrays(gemm):
    cuda = pytest.importorskip("numba.cuda")
    c = cuda.device_array(PRODUCT.shape, np.float32)
    gemm(cuda.to_device(A), cuda.to_device(B), c, 1, 0)
    assert_is_product(c.copy_to_host())


def test_jaxs_arrays_are_inputs(gemm, torch, monkeypatch):
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    jnp = pytest.importorskip("jax.numpy")
    c = tensors(torch)[2]
    gemm(jnp.asarray(A) * 2, jnp.asarray(B), c, 1, 0)
    assert_is_product(c.cpu().numpy(), 2)


def test_a_kernel_tuner_script():
    from ktune.kernel_tuner import run_kernel, tune_kernel

    n = np.int32(1_000_003)
    x, y = RANDOM.random((2, n), np.float32)
    arguments = [y, x, np.float32(2), n]
    results, _ = tune_kernel(
        "saxpy",
        SAXPY,
        int(n),
        arguments,
        {"block_size_x": [64, 256]},
        answer=[y + 2 * x, None, None, None],
        quiet=True,
    )
    assert [result["time"] > 0 for result in results] == [True, True]
    np.testing.assert_allclose(
        run_kernel("saxpy", SAXPY, int(n), arguments, {"block_size_x": 128})[0], y + 2 * x, rtol=1e-6
    )
