"""The interpreter on sm_90's instructions: its results against NumPy's, seeded bugs, and its counts."""

import numpy as np
import pytest
from hopper import HEAD, product_code, product_launch, wgmma, write_product, write_template

pytestmark = pytest.mark.usefixtures("nvrtc")

RANDOM = np.random.default_rng(0)


def check(ktune, name, status):
    run = ktune.json("check", name, "--run", "--device", "profile:h100", status=status)["run"]
    return run["configurations"][0]


def passes(ktune, *arguments, **stage):
    assert check(ktune, write_template(ktune, *arguments, **stage), 0)["extent"] == "complete"


def swizzled(addresses, span):
    return addresses ^ (addresses >> 7) % max(span // 16, 1) << 4


# ---- wgmma ----

FP8 = {"e4m3": [0, 0x38, 0x40, 0x44], "e5m2": [0, 0x3C, 0x40, 0x42]}


def encode(numbers, name):
    """Of whole numbers up to 3, as bytes along one more axis. tf32 gets low bits that must be dropped."""
    if name in FP8:
        bits = (np.array(FP8[name])[abs(numbers)] | (numbers < 0) << 7).astype(np.uint8)
    elif name in ("bf16", "tf32"):
        bits = numbers.astype(np.float32).view(np.uint32)
        bits = (bits >> 16).astype(np.uint16) if name == "bf16" else bits | (numbers != 0) * np.uint32(0x1FFF)
    else:
        bits = numbers.astype({"f16": "f2", "f32": "f4", "s32": "i4", "s8": "i1", "u8": "u1"}[name])
    return np.ascontiguousarray(bits).view(np.uint8).reshape(*numbers.shape, -1)


def lay_out(image, start, matrix, span, is_transposed):
    """Writes a matrix of lines by k in the manual's canonical layout, and returns most of its descriptor."""
    lines, depth, width = matrix.shape
    line, k, byte = np.indices(matrix.shape)
    row = max(span, 16)
    if is_transposed:
        near, far = 8 * row, 8 * row * -(-lines * width // row)
        offsets = line * width % row + line * width // row * near + k % 8 * row + k // 8 * far
        leading, stride = (near, far) if span else (far, near)
    else:
        leading, stride = (16, 8 * span) if span else (16 * lines, 128)
        offsets = line % 8 * row + line // 8 * stride + k * width // 16 * leading + k * width % 16
    image[swizzled(start + offsets + byte, span)] = matrix
    return leading >> 4 << 16 | stride >> 4 << 32 | {0: 0, 128: 1, 64: 2, 32: 3}[span] << 62


def fragments(matrix, run):
    """The registers of 128 threads, of which four share each row and take `run` elements of it in turn."""
    _, columns, width = matrix.shape
    parts = matrix.reshape(4, 2, 8, columns // (4 * run), 4, run * width)
    return np.ascontiguousarray(parts.transpose(0, 2, 4, 3, 1, 5)).reshape(128, -1).view(np.uint32)


PRODUCTS = [  # types; n; A's swizzle, or None for registers; B's; both transposes; scale-d, -a and -b
    ("f32.f16.f16", 8, 0, 32, (0, 0), (1, 1, 1)),
    ("f32.bf16.bf16", 24, 64, 128, (0, 0), (0, -1, 1)),
    ("f16.f16.f16", 40, 0, 32, (1, 1), (1, -1, -1)),
    ("f32.bf16.bf16", 72, 64, 128, (1, 1), (1, 1, -1)),
    ("f32.f16.f16", 16, None, 0, (1,), (1, 1, 1)),
    ("f32.f16.f16", 16, 128, 64, (1, 0), (1, 1, 1)),
    ("f32.tf32.tf32", 16, None, 0, (), (1, 1, 1)),
    ("f32.tf32.tf32", 8, 32, 128, (), (1, -1, 1)),
    ("f32.e4m3.e5m2", 16, None, 64, (), (1, 1, 1)),
    ("f16.e5m2.e4m3", 8, 128, 0, (), (0, 1, 1)),
    ("s32.s8.u8", 16, None, 32, (), (1,)),
    ("s32.u8.s8", 8, 0, 128, (), (1,)),
]


def test_wgmma_in_each_type_and_layout(ktune):
    images, words, expected, body = np.zeros((len(PRODUCTS), 16384), np.uint8), [], [], ""
    for i, (types, n, a_span, b_span, transposes, scales) in enumerate(PRODUCTS):
        d_type, a_type, b_type = types.split(".")
        k = 32 // encode(np.zeros(1, int), a_type).size
        a, b, d = (
            RANDOM.integers(0 if name == "u8" else -3, 4, shape)
            for name, shape in ((a_type, (64, k)), (b_type, (n, k)), (d_type, (64, n)))
        )
        first, last = (
            fragments(encode(x, d_type), 2) for x in (d, d * scales[0] + int(np.prod(scales[1:])) * a @ b.T)
        )
        right = lay_out(images[i], 8192, encode(b, b_type), b_span, transposes[-1:] == (1,))
        count, at = first.shape[1], sum(x.shape[1] for x in words)
        words += [first, fragments(encode(a, a_type), k // 8)]
        if a_span is None:
            rest, left = (
                "{{{0}, {1}, {2}, {3}}}, {4}",
                ", ".join(f'"r"(own[{at + count + j}])' for j in range(4)),
            )
        else:
            layout = lay_out(images[i], 0, encode(a, a_type), a_span, transposes[:1] == (1,))
            rest, left = "{0}, {1}", f'"l"({layout}ULL | AT(image) >> 4)'
        rest += "".join(f", {x}" for x in scales + transposes)
        operands = f'{left}, "l"({right}ULL | AT(image + 2048) >> 4)'
        body += f"""{{ unsigned d[{count}];
            _Pragma("unroll") for (int j = 0; j < {count}; j++) d[j] = own[{at} + j];
            _Pragma("unroll 1") for (int j = t; j < 4096; j += 128) image[j] = images[{i} * 4096 + j];
            PLAIN("fence.proxy.async;"); __syncthreads(); PLAIN("wgmma.fence.sync.aligned;");
            {wgmma(f"m64n{n}k{k}", types, count, rest, operands, "r")}
            PLAIN("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;");
            _Pragma("unroll") for (int j = 0; j < {count}; j++, out += 128)
                out[t] = UNSIGNED_ZERO(d[j], {int(d_type == "f16")}); }}\n"""
        expected.append(last.T)
    words = np.hstack(words)
    code = f"""#define UNSIGNED_ZERO(x, is_half) (is_half ? x & ~(__vcmpeq2(x, 0x80008000)) : x << 1 ? x : 0)
    extern "C" __global__ void k(unsigned *images, unsigned *words, unsigned *out) {{
        __shared__ __align__(1024) unsigned image[4096];
        unsigned t = threadIdx.x, *own = words + t * {words.shape[1]};\n{body}}}"""
    passes(
        ktune,
        code,
        {"images": images.view(np.uint32), "words": words},
        {"out": np.vstack(expected)},
        block=128,
    )


# ---- The copy engine ----

BOXES = [  # shape, box, start, and further keys; all with the slowest axis first
    ([100], [32], [80], {}),
    ([20, 24], [16, 8], [-3, -4], {"swizzle": 32}),
    ([20, 24], [16, 16], [9, 12], {"swizzle": 64, "out_of_bounds": "nan"}),
    ([3, 9, 40], [2, 8, 32], [2, 3, 12], {"swizzle": 128, "l2_promotion": 128}),
    ([5, 3, 7, 8], [5, 2, 6, 4], [-1, 1, 2, 4], {"element_strides": [2, 1, 3, 1]}),
    ([2, 3, 2, 3, 4], [2, 2, 2, 2, 4], [0, 2, -1, 1, 0], {"offset": 8}),
]


def coordinates(start):
    return "{" + ", ".join(map(str, start[::-1])) + "}"


def test_boxes_are_loaded_with_their_swizzle_and_fill(ktune):
    """They land 128 bytes into the swizzle's pattern, which goes by the address."""
    x, maps, expected, body = np.arange(1, 1201, dtype=np.float32), {}, [], ""
    for i, (shape, box, start, keys) in enumerate(BOXES):
        maps[f"m{i}"] = {"tensor_map": "x", "shape": shape, "box": box} | keys
        tensor = x[keys.get("offset", 0) :][: np.prod(shape)].reshape(shape)
        padded = np.pad(
            tensor, [(4, box[axis]) for axis in range(len(shape))], constant_values=-("out_of_bounds" in keys)
        )
        steps = keys.get("element_strides", [1] * len(shape))
        taken = padded[
            tuple(slice(4 + a, 4 + a + b, c) for a, b, c in zip(start, box, steps, strict=True))
        ].ravel()
        expected.append(taken)
        body += f"""if (t == 0) {{ EXPECT(&bar, {taken.nbytes});
            PTX("cp.async.bulk.prefetch.tensor.{len(shape)}d.L2.global [%1, {coordinates(start)}];"
                "cp.async.bulk.tensor.{len(shape)}d.shared::cluster.global" SIGNAL ".L2::cache_hint"
                " [%0], [%1, {coordinates(start)}], [%2], 0x1000000000000000;"
                :: "r"(AT(s + 32)), "l"(&m{i}), "r"(AT(&bar))); }}
            WAIT(&bar, {i % 2});
            for (int j = t; j < {taken.size}; j += 32) {{
                float v = s[32 + j ^ (32 + j) / 32 % {max(keys.get("swizzle", 0) // 16, 1)} * 4];
                out[j] = v == v ? v : -1; }}
            out += {taken.size}; __syncwarp();\n"""
    parameters = ", ".join("MAP " + name for name in maps)
    code = f"""extern "C" __global__ void k(float *, float *out, {parameters}) {{
        __shared__ __align__(1024) float s[1024]; __shared__ long long bar; int t = threadIdx.x;
        if (t == 0) INIT(&bar, 1);
        __syncwarp();\n{body}}}"""
    passes(ktune, code, {"x": x}, {"out": np.concatenate(expected)}, maps)


def test_stores_are_clipped_and_reductions_combine(ktune):
    first, ramp = RANDOM.integers(0, 300, (3, 12, 24)).astype(np.int32), np.arange(128)
    last, box = first.copy(), (swizzled(ramp * 4, 64) // 4).reshape(8, 16)
    last[0, 7:, 12:] = box[:5, :12]
    last[1, :8, 4:20] = np.minimum(first[1, :8, 4:20], box)
    last[2, 0, :8], last[2, 1, :8] = ramp[4:12], first[2, 1, :8] + ramp[:8]
    last[2, 4:6, :16] = box[:2]
    code = """extern "C" __global__ void k(int *y, Map *spare, MAP map) {
        __shared__ __align__(1024) int s[128]; __shared__ __align__(128) Map edited;
        for (int j = threadIdx.x; j < 128; j += 32) s[j] = j;
        if (threadIdx.x == 0) { edited = map;
            PTX("tensormap.replace.tile.global_dim.shared::cta.b1024.b32 [%0], 1, 6;" :: "r"(AT(&edited))); }
        PLAIN("fence.proxy.async.shared::cta;"); __syncwarp();
        PTX("tensormap.cp_fenceproxy.global.shared::cta.tensormap::generic.release.gpu.sync.aligned"
            " [%0], [%1], 128; fence.proxy.tensormap::generic.acquire.gpu [%0], 128;"
            :: "l"(spare), "r"(AT(&edited)));
        if (threadIdx.x == 0) PTX("prefetch.tensormap [%0];"
            "cp.async.bulk.tensor.3d.global.shared::cta.bulk_group [%0, {12, 7, 0}], [%1];"
            "cp.reduce.async.bulk.tensor.3d.global.shared::cta.min.bulk_group [%0, {4, 0, 1}], [%1];"
            "cp.async.bulk.tensor.3d.global.shared::cta.bulk_group [%3, {0, 4, 2}], [%1];"
            "cp.async.bulk.global.shared::cta.bulk_group [%2], [%1 + 16], 32;"
            "cp.reduce.async.bulk.global.shared::cta.bulk_group.add.s32 [%2 + 96], [%1], 32;"
            "cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;"
            :: "l"(&map), "r"(AT(s)), "l"(y + 2 * 12 * 24), "l"(spare)); }"""
    others = {
        "spare": {"type": "uint8", "count": 128, "access": "scratch"},
        "map": {"tensor_map": "y", "box": [1, 8, 16], "swizzle": 64},
    }
    passes(ktune, code, {}, {"y": (first, last)}, others)


# ---- Barriers, clusters and grids ----


def test_an_mbarrier_counts_arrivals_bytes_and_copies(ktune):
    x = np.arange(100, 164, dtype=np.int32)
    code = """#define DO(text) PTX(text : "=l"(token) : "r"(AT(&bar)))
    #define TEST(text) PTX("{ .reg .pred p; mbarrier.test_wait" text "; selp.u32 %0, 1, 0, p; }" \\
        : "=r"(*out++) : "r"(AT(&bar)), "l"(token))
    #define IS_OVER TEST(".shared.b64 p, [%1], %2")
    extern "C" __global__ void k(int *x, int *out, int *y) {
        __shared__ long long bar; __shared__ int s[64]; long long token; int t = threadIdx.x;
        if (t == 0) {
            INIT(&bar, 5); TEST(".parity.shared.b64 p, [%1], 1"); TEST(".parity.shared.b64 p, [%1], 0");
            DO("mbarrier.arrive.noComplete.shared.b64 %0, [%1], 2;");
            DO("mbarrier.arrive_drop.noComplete.shared.b64 %0, [%1], 2;");
            PTX("mbarrier.pending_count.b64 %0, %1;" : "=r"(*out++) : "l"(token));
            DO("mbarrier.expect_tx.shared.b64 [%1], 48; mbarrier.arrive.shared.b64 %0, [%1];"); IS_OVER;
            PTX("mbarrier.complete_tx.shared.b64 [%0], 48;" :: "r"(AT(&bar))); IS_OVER;
            DO("mbarrier.arrive.shared.b64 %0, [%1], 2;"); IS_OVER;
            DO("mbarrier.arrive.shared.b64 %0, [%1];"); IS_OVER;
            PTX("mbarrier.inval.shared.b64 [%0];" :: "r"(AT(&bar))); INIT(&bar, 64);
        }
        __syncthreads();
        PTX("cp.async.ca.shared.global [%0], [%1], 4;" :: "r"(AT(s + t)), "l"(x + t));
        if (t % 2) PTX("cp.async.mbarrier.arrive.noinc.shared.b64 [%0];" :: "r"(AT(&bar)));
        else DO("cp.async.mbarrier.arrive.shared.b64 [%1]; mbarrier.arrive.shared.b64 %0, [%1];");
        WAIT(&bar, 0); y[t] = s[63 - t]; }"""
    passes(ktune, code, {"x": x}, {"out": np.array([1, 0, 3, 0, 1, 0, 1], np.int32), "y": x[::-1]}, block=64)


def test_blocks_of_a_cluster_reach_each_other(ktune):
    y, x = np.indices((4, 4))
    rank, number = y % 2 * 2 + x % 2, y * 4 + x
    neighbour = y // 2 * 8 + x // 2 * 2 + np.array([0, 1, 4, 5])[(rank + 1) % 4]
    total = 32 * (4 * (y // 2 * 8 + x // 2 * 2) + 10)
    expected = np.stack(
        [
            rank,
            y // 2 * 2 + x // 2,
            (rank + 1) % 4,
            0 * x,
            neighbour,
            total,
            neighbour,
            7 + number * 0,
            neighbour,
        ],
        -1,
    )
    code = """extern "C" __global__ void __cluster_dims__(2, 2) k(int *out) {
        __shared__ int own, total; __shared__ __align__(16) int sent[4], got[8]; __shared__ long long bar;
        unsigned t = threadIdx.x, number = blockIdx.y * 4 + blockIdx.x, rank = __clusterRelativeBlockRank();
        if (t == 0) { own = number; total = 0; got[5] = 3; INIT(&bar, 1); EXPECT(&bar, 24); }
        if (t < 4) sent[t] = number;
        PLAIN("fence.proxy.async; fence.mbarrier_init.release.cluster;"); CLUSTER_SYNC;
        int *next = (int *)__cluster_map_shared_rank(&own, (rank + 1) % 4), last = (rank + 3) % 4;
        atomicAdd((int *)__cluster_map_shared_rank(&total, t % 4), 4 * number);
        if (t == 0) PTX("cp.async.bulk.shared::cluster.shared::cta" SIGNAL " [%0], [%1], 16, [%2];"
            "st.async.shared::cluster" SIGNAL ".u32 [%0 + 16], %3, [%2];"
            "red.async.relaxed.cluster.shared::cluster" SIGNAL ".add.u32 [%0 + 20], 4, [%2];"
            :: "r"(in_block(got, last)), "r"(AT(sent)), "r"(in_block(&bar, last)), "r"(number));
        WAIT(&bar, 0); out += 9 * number;
        if (t == 0) { out[0] = rank;
            out[1] = __clusterIdx().y * __clusterGridDimInClusters().x + __clusterIdx().x;
            out[2] = __cluster_query_shared_rank(next); out[4] = *next;
            out[6] = got[4]; out[7] = got[5]; out[8] = got[3];
            PTX("{ .reg .pred p; isspacep.shared p, %1; selp.u32 %0, 1, 0, p; }"
                : "=r"(out[3]) : "l"(next)); }
        CLUSTER_SYNC; if (t == 0) out[5] = total; }"""
    passes(ktune, code, {}, {"out": expected.astype(np.int32)}, grid=[4, 4])


@pytest.mark.parametrize(
    ("stage", "words"),
    [
        ({"grid": 3}, "no multiple of a cluster's 2"),
        ({"grid": 4, "cluster": 4}, "declares clusters of 2 x 1 x 1"),
    ],
)
def test_a_launch_must_suit_the_clusters_that_its_kernel_declares(ktune, stage, words):
    code = 'extern "C" __global__ void __cluster_dims__(2) k(int *out) { *out = 1; }'
    one = check(ktune, write_template(ktune, code, {}, {"out": np.ones(1, np.int32)}, **stage), 1)
    assert one["extent"] == "resources" and words in one["reason"]


def test_a_grid_synchronises_only_in_a_cooperative_launch(ktune):
    code = """#include <cooperative_groups.h>
    extern "C" __global__ void k(int *x, int *y) {
        int i = blockIdx.x * 32 + threadIdx.x;
        x[i] = i; cooperative_groups::this_grid().sync(); y[i] = x[3199 - i]; }"""
    outputs = {"x": np.arange(3200, dtype=np.int32), "y": np.arange(3200, dtype=np.int32)[::-1]}
    passes(ktune, code, {}, outputs, grid=100, cooperative=True)
    (found,) = check(ktune, write_template(ktune, code, {}, outputs, grid=100), 1)["findings"]
    assert found["kind"] == "trap" and "needs a cooperative launch" in found["message"]


# ---- A pipeline, and bugs in it ----


def test_a_sound_pipeline_passes(ktune):
    assert check(ktune, write_product(ktune), 0)["extent"] == "complete"


WAIT_FOR_PRODUCTS = 'PLAIN("wgmma.wait_group.sync.aligned 0;");'
RELEASE = "if (t < 2) RELEASE(in_block(empty + i % 2, t));"
CHOOSE = "unsigned bar = AT(full + i % 2), row = blockIdx.x * 128; short mask = 3;"
PLACE = "unsigned to = AT(slabs[i % 2].a), half = AT(slabs[i % 2].b + rank * N * 32);"
BUGS = {
    "no wait for a box": ({"filled": ""}, "race", "multiply load multicast", ""),
    "early release": (
        {"multiplied": RELEASE, "release": WAIT_FOR_PRODUCTS},
        "race",
        "load multicast",
        "no wgmma.wait_group",
    ),
    "early sums": (
        {"multiplied": WAIT_FOR_PRODUCTS.replace("0", "1")},
        "race",
        "convert",
        "result of a wgmma",
    ),
    "no wgmma.fence": ({"fence": ""}, "race", "multiply", "no wgmma.fence"),
    "no proxy fence": ({"proxy": ""}, "race", "store", "no fence.proxy.async"),
    "no wait for a store": ({"stored": ""}, "race", "stage", "no cp.async.bulk.wait_group"),
    "early exit": ({"finished": ""}, "race", "release", "may have exited"),
    "unwritten tile": (
        {"stage": "if (t) tile[row * N / 2 + j / 4 * 4 + t % 4] = pair;"},
        "uninitialised",
        "store",
        "no thread has written",
    ),
    "too many bytes": (
        {"expect": "EXPECT(full + i % 2, (int)sizeof(Slab) + 16);"},
        "barrier",
        "filled",
        "expects 16 more bytes",
    ),
    "too few arrivals": (
        {"release": RELEASE.replace("t < 2", "t < 2 && group")},
        "barrier",
        "emptied filled",
        "waits here forever",
    ),
    "no init": ({"init": "if (threadIdx.x < 2) INIT(full + t, 1);"}, "barrier", "emptied", "not initialised"),
    "part of a warpgroup": (
        {"commit": 'if (t < 96) PLAIN("wgmma.commit_group.sync.aligned;");'},
        "barrier",
        "multiplied filled emptied",
        "forever",
    ),
    "misplaced box": ({"place": PLACE + "to += 64;"}, "misaligned", "load", "no multiple of 128"),
    "odd coordinate": ({"choose": CHOOSE + "k += 4;"}, "misaligned", "load", "first coordinate"),
    "absent block": ({"choose": CHOOSE + "mask = 7;"}, "out_of_bounds", "multicast", "mask 0x7"),
    "negative store": (
        {"store": "if (t == 0) STORE(&c, column, -1, AT(tile));"},
        "out_of_bounds",
        "store",
        "negative",
    ),
}


@pytest.mark.parametrize("bug", BUGS)
def test_a_bug_in_a_pipeline_is_found_at_its_line(ktune, bug):
    changes, kind, markers, words = BUGS[bug]
    findings = check(ktune, write_product(ktune, changes), 1)["findings"]
    lines = (ktune.folder / "k.cu").read_text().splitlines()
    assert any(
        found["kind"] == kind
        and words in found["message"]
        and lines[found["line"] - 1].split("// ")[-1] in markers.split()
        for found in findings
    ), findings


def test_reading_a_box_before_its_phase_ends_is_a_race_even_when_it_has_landed(ktune):
    x = np.arange(32, dtype=np.int32)
    code = """extern "C" __global__ void k(int *x, int *y) {
        __shared__ __align__(16) int s[32]; __shared__ long long bar;
        if (threadIdx.x == 0) { INIT(&bar, 1); EXPECT(&bar, 128);
            PTX("cp.async.bulk.shared::cluster.global" SIGNAL " [%0], [%1], 128, [%2];"
                :: "r"(AT(s)), "l"(x), "r"(AT(&bar))); }
        __syncthreads(); y[threadIdx.x] = s[threadIdx.x]; }"""
    (found,) = check(ktune, write_template(ktune, code, {"x": x}, {"y": x}), 1)["findings"]
    assert found["kind"] == "race" and "no wait for its mbarrier" in found["message"]


def test_the_size_is_large_enough_for_a_ring_of_buffers_to_wrap(ktune):
    code = """extern "C" __global__ void k(const char *x, int *y, int n) {
        extern __shared__ __align__(16) char ring[]; __shared__ long long bar;
        if (threadIdx.x == 0) INIT(&bar, 1);
        for (int i = 0; threadIdx.x == 0 && i < n; i++) { EXPECT(&bar, 16);
            PTX("cp.async.bulk.shared::cluster.global" SIGNAL " [%0], [%1], 16, [%2];"
                :: "r"(AT(ring + i % 512 * 16)), "l"(x + i * 16), "r"(AT(&bar)));
            WAIT(&bar, i % 2); }
        y[blockIdx.x] = 1; }"""
    arguments = {
        "x": {"type": "int8", "count": "n * 16", "access": "in"},
        "y": {"type": "int32", "count": "m", "access": "out"},
        "n": {"type": "int32", "value": "n"},
    }
    stage = {"code": HEAD + code, "entry": "k", "arguments": list(arguments), "block": 1, "grid": "m"}
    keys = {"problem": {"m": 65536, "n": 65536}, "parameters": {}, "arguments": arguments}
    keys |= {"stages": [stage | {"dynamic_shared_bytes": 8192}], "verify": {"y": {"expect": "1"}}}
    problem = check(ktune, ktune.write("k.json", {"ktune": 1, "name": "k"} | keys).name, 0)["problem"]
    assert problem["n"] == 1024 and problem["m"] < 512


def test_a_large_product_is_predicted_near_the_peak_of_the_tensor_cores(ktune):
    """An H100's peak would take 0.13 ms, and what `mma.sync` reaches just over 0.2 ms."""
    maps, stage = product_launch(256, [32, 4])
    buffers = {
        name: {"type": "half", "shape": [4096, 4096], "access": "out" if name == "c" else "in"}
        for name in "abc"
    }
    stage |= {"code": HEAD + product_code(256, 4096, 4096), "entry": "k", "arguments": [*buffers, *maps]}
    ktune.write(
        "k.json", {"ktune": 1, "name": "k", "parameters": {}, "arguments": buffers | maps, "stages": [stage]}
    )
    flags = ("plan", "k.json", "--compile", "--device", "profile:h100")
    assert 0.14 < ktune.json(*flags)["ranking"][0]["predicted_ms"] < 0.2
    assert "bound by the tensor cores" in ktune.run(*flags).stdout
