"""Templates for the tests of sm_90: a bare one around a kernel's text, and a pipelined matrix product."""

import numpy as np

HEAD = """struct __align__(64) Map { char bytes[128]; };
#define MAP const __grid_constant__ Map
#define AT(pointer) ((unsigned)__cvta_generic_to_shared(pointer))
#define PTX(...) asm volatile(__VA_ARGS__ : "memory")
#define PLAIN(text) asm volatile(text ::: "memory")
#define INIT(bar, count) PTX("mbarrier.init.shared.b64 [%0], %1;" :: "r"(AT(bar)), "r"(count))
#define EXPECT(bar, n) PTX("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" :: "r"(AT(bar)), "r"(n))
#define WAIT(bar, parity) PTX("{ .reg .pred p; again: mbarrier.try_wait.parity.shared.b64 p, [%0], %1;" \\
    "@!p bra again; }" :: "r"(AT(bar)), "r"(parity))
#define CLUSTER_SYNC PLAIN("barrier.cluster.arrive; barrier.cluster.wait;")
#define SIGNAL ".mbarrier::complete_tx::bytes"
#define LOAD "cp.async.bulk.tensor.2d.shared::cluster.global" SIGNAL
__device__ unsigned in_block(const void *own, unsigned rank) {
    unsigned theirs;
    asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(theirs) : "r"(AT(own)), "r"(rank));
    return theirs;
}
"""


def write_template(ktune, code, inputs, outputs, maps=None, **stage):
    """The kernel `k` takes the inputs, the outputs and the maps. An output is its expected array, or a pair
    of its first and its expected one."""
    arguments, verify = {}, {}
    for name, array in (inputs | outputs).items():
        first, last = (
            (array, None) if name in inputs else array if isinstance(array, tuple) else (None, array)
        )
        known = last if first is None else first
        access = "out" if first is None else "in" if last is None else "inout"
        arguments[name] = {"type": known.dtype.name, "shape": list(known.shape), "access": access}
        if first is not None:
            np.save(ktune.folder / f"{name}.npy", np.ascontiguousarray(first))
            arguments[name]["fill"] = {"file": f"{name}.npy"}
        if last is not None:
            np.save(ktune.folder / f"{name}_expected.npy", np.ascontiguousarray(last))
            verify[name] = {"file": f"{name}_expected.npy", "rtol": 0, "atol": 0}
    arguments |= maps or {}
    ktune.write("k.cu", HEAD + code)
    stage = {"source": "k.cu", "entry": "k", "arguments": list(arguments), "block": 32, "grid": 1} | stage
    keys = {"parameters": {}, "arguments": arguments, "stages": [stage], "verify": verify}
    return ktune.write("k.json", {"ktune": 1, "name": "k"} | keys).name


def wgmma(shape, types, registers, rest, operands, kind="f"):
    """Its sums are `d`. In `rest`, `{0}` and so on are the `operands`."""
    sums = ", ".join(f"%{i}" for i in range(registers))
    rest = rest.format(*(f"%{registers + i}" for i in range(8)))
    bound = ", ".join(f'"+{kind}"(d[{i}])' for i in range(registers))
    return f'PTX("wgmma.mma_async.sync.aligned.{shape}.{types} {{{sums}}}, {rest};" : {bound} : {operands});'


# C = A B^T in halves. Each block of a pair has 128 rows, and loads half of B's slab for both. A producer
# thread feeds two warpgroups, and each block takes every so many columns of tiles.
PRODUCT = """
#define DESCRIBE(slab) (AT(slab) >> 4 | 64ULL << 32 | 1ULL << 62)
struct Slab { short a[128 * 64], b[N * 64]; };
extern "C" __global__ void __launch_bounds__(384) k(void *, void *, void *, MAP a, MAP b, MAP c) {
    extern __shared__ __align__(1024) Slab slabs[];
    __shared__ long long full[2], empty[2];
    int t = threadIdx.x % 128, group = threadIdx.x / 128 - 1, rank = blockIdx.x % 2, i = 0;
    unsigned *tile = (unsigned *)(slabs + 2) + group * 32 * N;
    if (threadIdx.x < 2) { INIT(full + t, 1); INIT(empty + t, 4); } // init
    CLUSTER_SYNC; // started
    for (int column = blockIdx.y * N; column < COLUMNS; column += gridDim.y * N) {
        for (int k = 0; threadIdx.x == 0 && k < DEPTH; k += 64, i++) {
            WAIT(empty + i % 2, i / 2 % 2 ^ 1); // emptied
            EXPECT(full + i % 2, (int)sizeof(Slab)); // expect
            unsigned to = AT(slabs[i % 2].a), half = AT(slabs[i % 2].b + rank * N * 32); // place
            unsigned bar = AT(full + i % 2), row = blockIdx.x * 128; short mask = 3; // choose
            PTX(LOAD " [%0], [%1, {%2, %3}], [%4];" :: "r"(to), "l"(&a), "r"(k), "r"(row), "r"(bar)); // load
            MULTICAST(half, &b, k, column + rank * N / 2, bar, mask); // multicast
        }
        if (group < 0) continue;
        float d[N / 2] = {};
        for (int k = 0; k < DEPTH; k += 64, i++) {
            WAIT(full + i % 2, i / 2 % 2); // filled
            PLAIN("wgmma.fence.sync.aligned;"); // fence
            auto left = DESCRIBE(slabs[i % 2].a + group * 64 * 64), right = DESCRIBE(slabs[i % 2].b);
            _Pragma("unroll") for (int j = 0; j < 8; j += 2) MULTIPLY // multiply
            PLAIN("wgmma.commit_group.sync.aligned;"); // commit
            PLAIN("wgmma.wait_group.sync.aligned 0;"); // multiplied
            if (t < 2) RELEASE(in_block(empty + i % 2, t)); // release
        }
        if (t == 0) PLAIN("cp.async.bulk.wait_group.read 0;"); // stored
        PTX("bar.sync %0, 128;" :: "r"(group + 1));
        _Pragma("unroll") for (int j = 0; j < N / 2; j += 2) {
            unsigned pair, row = t / 32 * 16 + t % 32 / 4 + j % 4 * 4;
            PTX("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(d[j + 1]), "f"(d[j])); // convert
            tile[row * N / 2 + j / 4 * 4 + t % 4] = pair; // stage
        }
        PLAIN("fence.proxy.async;"); // proxy
        PTX("bar.sync %0, 128;" :: "r"(group + 1)); // staged
        if (t == 0) STORE(&c, column, blockIdx.x * 128 + group * 64, AT(tile)); // store
    }
    CLUSTER_SYNC; // finished
}
"""
PRODUCT_MACROS = """
#define MULTICAST(to, map, x, y, bar, mask) PTX(LOAD ".multicast::cluster [%0], [%1, {%2, %3}], [%4], %5;" \\
    :: "r"(to), "l"(map), "r"(x), "r"(y), "r"(bar), "h"(mask))
#define RELEASE(bar) PTX("mbarrier.arrive.release.cluster.shared::cluster.b64 _, [%0];" :: "r"(bar))
#define STORE(map, x, y, from) PTX("cp.async.bulk.tensor.2d.global.shared::cta.bulk_group" \\
    " [%0, {%1, %2}], [%3]; cp.async.bulk.commit_group;" :: "l"(map), "r"(x), "r"(y), "r"(from))
"""


def product_code(n, columns, depth):
    multiply = wgmma(
        f"m64n{n}k16", "f32.f16.f16", n // 2, "{0}, {1}, 1, 1, 1, 0, 0", '"l"(left + j), "l"(right + j)'
    )
    settings = {"N": n, "COLUMNS": columns, "DEPTH": depth, "MULTIPLY": multiply}
    return "".join(f"#define {name} {value}\n" for name, value in settings.items()) + PRODUCT_MACROS + PRODUCT


def product_launch(n, grid):
    maps = {
        "a_map": {"tensor_map": "a", "box": [128, 64], "swizzle": 128},
        "b_map": {"tensor_map": "b", "box": [n // 2, 64], "swizzle": 128},
        "c_map": {"tensor_map": "c", "box": [64, n]},
    }
    shared = 2 * (128 + n) * 128 + 128 * n * 2
    return maps, {"block": 384, "grid": grid, "cluster": 2, "dynamic_shared_bytes": shared}


def write_product(ktune, changes=None):
    """No size is a multiple of its tile. `changes` replace the lines that end with those words."""
    a, b = (np.random.default_rng(rows).integers(-2, 3, (rows, 200)) for rows in (250, 40))
    lines = product_code(16, 40, 200).splitlines()
    for marker, line in (changes or {}).items():
        (number,) = (i for i, old in enumerate(lines) if old.endswith("// " + marker))
        lines[number] = f"{line} // {marker}"
    maps, stage = product_launch(16, 2)
    inputs = {"a": a.astype(np.float16), "b": b.astype(np.float16)}
    return write_template(ktune, "\n".join(lines), inputs, {"c": (a @ b.T).astype(np.float16)}, maps, **stage)
