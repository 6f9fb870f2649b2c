"""The interpreter's results for CUDA C, against NumPy's and those of the software paths in CUDA's headers."""

import numpy as np
import pytest

pytestmark = pytest.mark.usefixtures("nvrtc")

N = 256
RANDOM = np.random.default_rng(0)
A, B = RANDOM.integers(0, 2**32, (2, N), np.uint32)
X, Y = (RANDOM.standard_normal((2, N)) * 10.0 ** RANDOM.integers(-3, 4, (2, N))).astype(np.float32)
LANE = np.arange(N) % 32
HEAD = """#include <cuda_fp8.h>
#include <mma.h>
#define ALL 0xffffffff
__device__ __noinline__ unsigned depth(unsigned n) { return n < 2 ? n : depth(n - 1) + depth(n - 2) * 3; }
__device__ __noinline__ unsigned flipped(unsigned n) { return ~n; }
"""


def run(ktune, body, inputs, expected, profile, block=64, atol=0, head=HEAD):
    """`body` writes `out`. Each input is a buffer of its name."""
    types = {"uint32": "unsigned", "float32": "float", "float64": "double", "float16": "__half"}
    arrays = {name + "s": array for name, array in inputs.items()} | {"out": expected}
    for name, array in arrays.items():
        np.save(ktune.folder / f"{name}.npy", array.ravel())
    parameters = ", ".join(f"{types[array.dtype.name]} *{name}" for name, array in arrays.items())
    arguments = {
        name: {"type": array.dtype.name, "count": array.size, "access": "in", "fill": {"file": f"{name}.npy"}}
        for name, array in arrays.items()
    }
    arguments["out"] = {"type": expected.dtype.name, "count": expected.size, "access": "out"}
    start = "int i = blockIdx.x * blockDim.x + threadIdx.x, lane = i % 32;"
    code = f"{head}__global__ void k({parameters}) {{ {start}\n{body}\n}}"
    stage = {
        "code": code,
        "entry": "k",
        "arguments": list(arrays),
        "block": block,
        "grid": N // 64 if block == 64 else 1,
    }
    verify = {"out": {"file": "out.npy", "rtol": 0, "atol": atol}}
    ktune.write(
        "k.json",
        {
            "ktune": 1,
            "name": "k",
            "parameters": {},
            "arguments": arguments,
            "stages": [stage],
            "verify": verify,
        },
    )
    ktune.run("check", "k.json", "--run", "--device", f"profile:{profile}")


def run_table(ktune, table, dtype, profile):
    """Row k of the output is the C expression k."""
    lines = [f"out[{k * N} + i] = {code};" for k, code in enumerate(table)]
    body = "unsigned a = as[i], b = bs[i]; float x = xs[i], y = ys[i];\n" + "\n".join(lines)
    expected = np.stack([np.asarray(values).astype(dtype) for values in table.values()])
    run(ktune, body, {"a": A, "b": B, "x": X, "y": Y}, expected, profile)


def each(function, *arrays):
    return np.array([function(*map(int, items)) for items in zip(*arrays, strict=True)])


def by_warp(array, reduction):
    return np.repeat(reduction(array.reshape(-1, 32), axis=1), 32)


def depth(n):
    return n if n < 2 else depth(n - 1) + depth(n - 2) * 3


@pytest.mark.parametrize("profile", ["t4", "h100"])
def test_integers_warps_and_calls(ktune, profile):
    wide, signed, here = A.astype(np.uint64), A.view(np.int32).astype(np.int64), np.arange(N)
    divisor = (B % 1000 + 1).astype(np.int64)
    a_bytes, b_bytes = (array.view(np.int8).reshape(N, 4).astype(np.int64) for array in (A, B))
    table = {
        "__umulhi(a, b)": wide * B >> np.uint64(32),
        "__mulhi(a, b)": signed * B.view(np.int32) >> 32,
        "(int)a / (int)(b % 1000 + 1)": np.trunc(signed / divisor).astype(np.int64),
        "(int)a % (int)(b % 1000 + 1)": np.fmod(signed, divisor),
        "((unsigned long long)a << 32 | b) / (b | 1)": each(
            lambda a, b: (a << 32 | b) // (b | 1) % 2**32, A, B
        ),
        "(int)a >> (b & 31)": signed >> (B & 31),
        "(signed char)a * (short)b": A.astype(np.int8).astype(np.int64) * B.astype(np.int16),
        "__popc(a) + 100 * __clz(b >> 9)": each(
            lambda a, b: a.bit_count() + 100 * (32 - (b >> 9).bit_length()), A, B
        ),
        "__brev(a)": each(lambda a: int(f"{a:032b}"[::-1], 2), A),
        "__byte_perm(a, b, 0x0123)": A.byteswap(),
        "__funnelshift_l(a, b, lane)": each(lambda a, b, n: ((b << 32 | a) << n >> 32) % 2**32, A, B, LANE),
        "__dp4a((int)a, (int)b, 7)": (a_bytes * b_bytes).sum(axis=1) + 7,
        "__float2int_rn(x)": np.rint(X).astype(np.int64),
        "__float2int_rd(x)": np.floor(X).astype(np.int64),
        "(unsigned)x": np.trunc(np.maximum(X, 0)),
        "__shfl_xor_sync(ALL, a, 5)": A[here ^ 5],
        "__shfl_up_sync(ALL, a, 3, 16)": A[np.where(LANE % 16 < 3, here, here - 3)],
        "__shfl_down_sync(ALL, a, 3, 8)": A[np.where(LANE % 8 > 4, here, here + 3)],
        "__shfl_sync(ALL, a, b)": A[here - LANE + B % 32],
        "__ballot_sync(ALL, a & 1)": by_warp((A & 1).astype(np.int64) << LANE, np.sum),
        "__match_any_sync(ALL, lane / 4)": 15 << LANE // 4 * 4,
        "__syncthreads_count(a & 1)": np.repeat((A & 1).reshape(-1, 64).sum(axis=1), 64),
        "(a & 1 ? depth : flipped)(b % 9)": each(lambda a, b: depth(b % 9) if a & 1 else ~(b % 9), A, B),
    }
    if profile != "t4":
        table["__reduce_max_sync(ALL, a)"] = by_warp(A, np.max)
    run_table(ktune, table, np.uint32, profile)


@pytest.mark.parametrize("profile", ["t4", "h100"])
def test_floats_and_narrow_types_round_as_they_should(ktune, profile):
    exact = X.astype(np.float64) * Y
    nearest = exact.astype(np.float32)
    halves = [np.clip(array, -200, 200).astype(np.float16) for array in (X, Y)]
    hx, hy = (f"__float2half(fminf(fmaxf({name}, -200), 200))" for name in "xy")
    bits = X.view(np.uint32)
    table = {
        "x / y": X / Y,
        "sqrtf(fabsf(x))": np.sqrt(np.abs(X)),
        "fmaf(x, y, -__fmul_rn(x, y))": exact - nearest,
        "__fmul_ru(x, y)": np.where(nearest < exact, np.nextafter(nearest, np.float32(np.inf)), nearest),
        "__fmul_rz(x, y)": np.where(abs(nearest) > abs(exact), np.nextafter(nearest, np.float32(0)), nearest),
        "(double)x / y": X.astype(np.float64) / Y,
        "__uint2float_rn(a)": A,
        "__saturatef(x)": np.clip(X, 0, 1),
        "fmodf(x, y)": np.fmod(X, Y),
        hx: halves[0],
        f"__hmul({hx}, {hy})": halves[0] * halves[1],
        f"__high2float(__hadd2(__halves2half2({hy}, {hx}), __half2half2({hy})))": halves[0] + halves[1],
        "__float2bfloat16(x)": ((bits + 0x7FFF + (bits >> 16 & 1)) & 0xFFFF0000).view(np.float32),
    }
    # From a double, the header converts with integer instructions.
    for kind in ("__NV_E4M3", "__NV_E5M2"):
        arguments = f"(x, __NV_SATFINITE, {kind})"
        table[f"__nv_cvt_float_to_fp8{arguments} - __nv_cvt_double_to_fp8{arguments}"] = 0 * X
    run_table(ktune, table, np.float32, profile)


def test_the_math_library_works(ktune):
    x = np.linspace(0.1, 9, N)
    body = "double x = xs[i]; out[i] = sin(x) + exp(-x) + log(x) + pow(x, 0.3)"
    body += " + tanhf(x) + __expf(-x) + sinf(x) + rsqrtf(x);"
    expected = 2 * np.sin(x) + 2 * np.exp(-x) + np.log(x) + x**0.3 + np.tanh(x) + x**-0.5
    run(ktune, body, {"x": x}, expected, "a100", atol=1e-5)


MATRICES = {name: RANDOM.integers(-4, 5, (16, 16)).astype(np.float16) for name in "ab"}
PRODUCT = MATRICES["a"].astype(np.float32) @ MATRICES["b"]


def test_wmma_multiplies_matrices(ktune):
    body = """using namespace nvcuda::wmma;
        fragment<matrix_a, 16, 16, 16, __half, row_major> a;
        fragment<matrix_b, 16, 16, 16, __half, row_major> b;
        fragment<accumulator, 16, 16, 16, float> c;
        load_matrix_sync(a, as, 16); load_matrix_sync(b, bs, 16); fill_fragment(c, 1);
        mma_sync(c, a, b, c); store_matrix_sync(out, c, 16, mem_col_major);"""
    run(ktune, body, MATRICES, PRODUCT.T + 1, "t4", block=32)


ASYNCHRONOUS_PRODUCT = r"""__shared__ __align__(16) __half tiles[2][16][16];
    unsigned own = __cvta_generic_to_shared(tiles) + 16 * lane, a[4], b[4];
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" :: "r"(own), "l"(as + 8 * lane));
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" :: "r"(own + 512), "l"(bs + 8 * lane));
    asm volatile("cp.async.commit_group; cp.async.wait_group 0;"); __syncwarp();
    unsigned row = __cvta_generic_to_shared(&tiles[0][lane % 16][lane / 16 * 8]);
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
        : "=r"(a[0]), "=r"(a[1]), "=r"(a[2]), "=r"(a[3]) : "r"(row));
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
        : "=r"(b[0]), "=r"(b[1]), "=r"(b[2]), "=r"(b[3]) : "r"(row + 512));
    for (int half = 0; half < 2; half++) {
        float c[4] = {};
        asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9},"
            "{%0, %1, %2, %3};" : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
            : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[2 * half]), "r"(b[2 * half + 1]));
        for (int k = 0; k < 4; k++) out[(lane / 4 + k / 2 * 8) * 16 + half * 8 + lane % 4 * 2 + k % 2] = c[k];
    }"""


def test_asynchronous_copies_feed_ldmatrix_and_mma(ktune):
    run(ktune, ASYNCHRONOUS_PRODUCT, MATRICES, PRODUCT, "a100", block=32)


def test_a_copy_that_is_not_waited_for_is_found(ktune):
    with pytest.raises(AssertionError, match="an asynchronous copy may still be filling"):
        run(
            ktune,
            ASYNCHRONOUS_PRODUCT.replace("wait_group 0", "wait_group 1"),
            MATRICES,
            PRODUCT,
            "a100",
            block=32,
        )


def test_a_second_copy_to_one_place_must_be_waited_for_too(ktune):
    body = r"""__shared__ unsigned tile[64];
    unsigned own = __cvta_generic_to_shared(tile + threadIdx.x);
    for (int k = 0; k < 2; k++)
        asm volatile("cp.async.ca.shared.global [%0], [%1], 4;"
            "cp.async.commit_group;" :: "r"(own), "l"(as + i));
    asm volatile("cp.async.wait_group LEFT;" ::: "memory"); out[i] = tile[threadIdx.x];"""
    run(ktune, body.replace("LEFT", "0"), {"a": A}, A, "a100")
    with pytest.raises(AssertionError, match="an asynchronous copy may still be filling"):
        run(ktune, body.replace("LEFT", "1"), {"a": A}, A, "a100")


def test_cooperative_groups_reduce_over_several_warps(ktune):
    body = """namespace cg = cooperative_groups;
    out[i] = cg::reduce(cg::tiled_partition<64>(cg::this_thread_block()), as[i], cg::plus<unsigned>());"""
    sums = np.repeat(A.reshape(-1, 64).sum(axis=1, dtype=np.uint32), 64)
    head = "#include <cooperative_groups.h>\n#include <cooperative_groups/reduce.h>\n"
    run(ktune, body, {"a": A}, sums, "h100", head=head)
