"""`ktune init` reads a kernel's launch from the host code, or else infers it from the kernel's indices."""

import json

import pytest
from conftest import ROOT


def init(ktune, name, source, *flags):
    ktune.write(name, source)
    ktune.run("init", name, "-o", "t.json", "--overwrite", *flags)
    return json.loads((ktune.folder / "t.json").read_text())


def evaluate(expression, **names):
    if isinstance(expression, list):
        return [evaluate(item, **names) for item in expression]
    return eval(str(expression), {"ceil_div": lambda a, b: -(-a // b), **names})


def counts(template, **names):
    arguments = template["arguments"].items()
    return {name: evaluate(one["count"], **names) for name, one in arguments if "count" in one}


def shape(template, **names):
    stage = template["stages"][0]
    return evaluate(stage["block"], **names), evaluate(stage["grid"], **names)


def configurations(ktune, *flags):
    lines = ktune.run("space", "t.json", "--device", "profile:h100", "--list", "--json", *flags).stdout
    return [json.loads(line) for line in lines.splitlines()]


def statuses(ktune, *flags):
    return {trial["status"] for trial in ktune.json("tune", "t.json", "--jobs", 1, *flags)["trials"]}


LOOKUP = """
    #define CHECK(call) do { if (call) exit(1); } while (0)
    template <class T> struct Pack { static constexpr int lanes = 16 / sizeof(T); T lane[lanes]; };
    typedef Pack<float> pack;
    int blocks_for(int items, int each) { return (items + each - 1) / each; }
    __global__ void lookup(float *out, const int *ids, const float *table, int items, int D, float gain) {
        extern __shared__ float staged[];
        int i = (blockIdx.x * blockDim.x + threadIdx.x) * pack::lanes;
        if (i >= items) return;
        for (int k = 0; k < pack::lanes; k++) out[i + k] = gain * table[ids[i / D] * D + i % D + k];
    }
    void launch(float *out, const int *ids, const float *table, int rows, int D, int threads) {
        assert(threads % 32 == 0);
        const int all = rows * D;
        dim3 grid(blocks_for(all, threads * pack::lanes));
        lookup<<<grid, threads, (threads + 1) * sizeof(float)>>>(out, ids, table, all, D, 1.25f);
    }
    int main() {
        int rows = 96, D = 64, words = 1000, candidates[] = {64, 96, 256};
        float *out, *table;
        int *ids;
        CHECK(cudaMalloc(&out, sizeof(float) * rows * D));
        CHECK(cudaMalloc((void **)&ids, rows * sizeof(int)));
        CHECK(cudaMalloc(&table, words * D * sizeof *table));
        for (int j = 0; j < 3; j++) launch(out, ids, table, rows, D, candidates[j]);
    }
"""


def test_the_hosts_launch_and_allocations_are_followed_through_its_functions(ktune):
    template = init(ktune, "k.cu", "#include <cassert>\n" + LOOKUP)
    assert template["problem"] == {"rows": 96, "D": 64, "words": 1000}
    assert template["parameters"]["block_size_x"]["values"] == [64, 96, 256]
    names = {"rows": 7, "D": 100, "words": 11, "block_size_x": 96}
    assert counts(template, **names) == {"out": 700, "ids": 7, "table": 1100}
    assert shape(template, **names) == ([96], [2])
    assert evaluate(template["stages"][0]["dynamic_shared_bytes"], **names) == 388
    assert evaluate(template["arguments"]["items"]["value"], **names) == 700
    assert template["arguments"]["gain"]["value"] == 1.25
    assert {evaluate(template["arguments"]["ids"]["fill"], i=i, **names) for i in range(50)} == set(range(11))


def test_what_is_read_is_told_apart_from_what_is_guessed(ktune):
    ktune.write("k.cu", "#include <cassert>\n" + LOOKUP)
    report = ktune.json("init", "k.cu")
    notes = {note["message"].split(":")[0] for note in report["notes"]}
    assert {"read the counts", "read the grid", "guessed the contents"} <= notes
    assert "guessed the counts" not in notes
    description = json.loads(report["text"])["description"]
    assert "the contents (ids)" in description and "grid" not in description


DOUBLE = """__global__ void twice(float *y, int n)
    { int i = blockIdx.x * blockDim.x + threadIdx.x; if (i < n) y[i] *= 2; }\n"""


@pytest.mark.parametrize(
    "launch",
    [
        "twice<<<(count + 255) / 256, 256>>>(y, count);",
        "int threads = 256; twice<<<(count - 1) / threads + 1, threads>>>(y, count);",
        "dim3 b, g; b.x = 256; g.x = (int)ceil(count / (float)b.x); twice<<<g, b>>>(y, count);",
        "auto f = twice; const int B = 256; f<<<DIVIDE(count, B), B>>>(y, count);",
        "int B = 256; void *all[] = {&y, &count}; cudaLaunchKernel((void *)twice, DIVIDE(count, B), B, all);",
    ],
)
def test_each_way_to_write_a_launch_gives_a_tunable_block(ktune, launch):
    main = f"int main() {{ int count = 5000; float *y; cudaMallocManaged(&y, 4 * count + 8); {launch} }}"
    template = init(ktune, "k.cu", "#define DIVIDE(a, b) (((a) + (b) - 1) / (b))\n" + DOUBLE + main)
    assert (template["problem"], template["parameters"]["block_size_x"]["default"]) == ({"n": 5000}, 256)
    assert shape(template, n=129, block_size_x=64) == ([64], [3])
    assert counts(template, n=129) == {"y": 131}


def test_a_templates_arguments_come_from_the_launch_that_the_defaults_reach(ktune):
    source = """
        template <class T, int SIDE, bool FLIP> __global__ void clear(T *y, int width) {
            y[(blockIdx.y * SIDE + threadIdx.y) * width + blockIdx.x * SIDE + threadIdx.x] = FLIP;
        }
        int main() {
            int side = 16, width = 640, height = 480;
            double *y;
            cudaMalloc(&y, sizeof(double) * width * height);
            dim3 block(side, side), grid(width / block.x, height / block.y);
            if (side == 8) clear<double, 8, false><<<grid, block>>>(y, width);
            else clear<double, 16, true><<<grid, block>>>(y, width);
        }"""
    template = init(ktune, "k.cu", source)
    assert template["stages"][0]["entry"] == "clear<T, SIDE, FLIP>"
    assert template["settings"] == {"T": "double", "FLIP": 1}
    assert template["parameters"]["SIDE"]["default"] == 16
    assert shape(template, SIDE=8, width=64, height=24) == ([8, 8], [8, 3])
    assert [one["SIDE"] for one in configurations(ktune, "--problem", "width=64,height=24")] == [4, 8]


def test_a_null_pointer_that_the_host_passes_stays_one(ktune):
    source = """__global__ void k(float *y, const float *bias) { y[threadIdx.x] = bias ? *bias : 0; }
        int main() { float *y = NULL; make(&y); k<<<1, 32>>>(y, nullptr); }
        void make(float **);"""
    arguments = init(ktune, "k.cu", source)["arguments"]
    assert [one.get("null") for one in arguments.values()] == [None, True]


def test_types_that_cpp_deduces_are_written_with_decltype(ktune, nvrtc):
    source = """
        namespace lib {
        template <int N> struct Int { static constexpr int value = N; };
        template <class A, class B> struct Pair { A a; B b; };
        template <class A, class B> __host__ __device__ auto make_pair(A a, B b) { return Pair<A, B>{a, b}; }
        __host__ __device__ int ceil_div(int a, int b) { return (a + b - 1) / b; }
        }
        template <class Shape, class Tile> __global__ void __launch_bounds__(64) k(Shape s, Tile, float *y) {
            __shared__ float staged[Tile::value];
            staged[threadIdx.x] = s.a;
            __syncthreads();
            y[blockIdx.x] = staged[s.b % Tile::value];
        }
        int main() {
            using namespace lib;
            int m = 640, n = 3;
            float *y;
            cudaMalloc(&y, 4 * m);
            auto shape = make_pair(m, n);
            auto tile = Int<128>{};
            k<<<ceil_div(m, tile.value), 64>>>(shape, tile, y);
        }"""
    template = init(ktune, "k.cu", source, "--parameter", "tile=64,128,256")
    assert template["parameters"]["tile"]["default"] == 128
    assert list(template["arguments"]["s"]["value"].values()) == ["m", "n"]
    flags = "--device", "profile:h100", "--compile", "--where", "tile == 256"
    stage = ktune.json("plan", "t.json", *flags)["stages"][0]
    assert (stage["shared_bytes"], stage["grid"]) == (1024, [3, 1, 1])


def test_an_opencl_host_program_is_read_from_another_file(ktune):
    host = """
        int main(int argc, char **argv) {
            int points = 300, dims = 5;
            cl_kernel other = clCreateKernel(program, "other", 0), k = clCreateKernel(program, "norms", 0);
            cl_mem x = clCreateBuffer(context, 0, points * dims * sizeof(cl_float), NULL, NULL);
            cl_mem y = clCreateBuffer(context, 0, (points + 1) * sizeof(float), NULL, NULL);
            int at = 0;
            clSetKernelArg(k, at++, sizeof(cl_mem), &y);
            clSetKernelArg(k, at++, sizeof(cl_mem), (void *)&x);
            clSetKernelArg(k, at++, sizeof(int), &dims);
            clSetKernelArg(other, 2, sizeof(int), &points);
            size_t local = 4, global[] = {points};
            clEnqueueNDRangeKernel(queue, k, 1, NULL, global, &local, 0, NULL, NULL);
        }"""
    source = """kernel void other() {}
        kernel void norms(global float *y, global const float *x, int d) {
            float sum = 0;
            for (int k = 0; k < d; k++) sum += x[get_global_id(0) * d + k];
            y[get_global_id(0)] = sum;
        }"""
    template = init(ktune, "k.cl", source, "--entry", "norms", "--launched-by", ktune.write("main.c", host))
    assert template["problem"] == {"points": 300, "d": 5}
    assert counts(template, points=8, d=3) == {"y": 9, "x": 24}
    assert template["parameters"]["block_size_x"]["default"] == 4
    assert statuses(ktune, "--max-evals", 2) == {"ok"}


TILED = """
    kernel void product(int M, int N, int K, global const float *A, global const float *B, global float *C) {
        local float a[TILE * TILE], b[TILE * TILE];
        int row = get_local_id(0) / TILE, column = get_local_id(0) % TILE;
        A += get_group_id(0) * TILE * K;
        B += get_group_id(1) * TILE;
        float sum = 0;
        for (int t = 0; t < K; t += TILE, A += TILE, B += TILE * N) {
            a[row * TILE + column] = A[row * K + column];
            b[row * TILE + column] = B[row * N + column];
            barrier(CLK_LOCAL_MEM_FENCE);
            for (int k = 0; k < TILE; k++) sum += a[row * TILE + k] * b[k * TILE + column];
            barrier(CLK_LOCAL_MEM_FENCE);
        }
        C[(get_group_id(0) * TILE + row) * N + get_group_id(1) * TILE + column] = sum;
    }"""


def test_a_kernel_without_bounds_checks_gets_only_tiles_that_divide_its_sizes(ktune):
    template = init(ktune, "k.cl", TILED)
    names = {"M": 8, "N": 24, "K": 16, "TILE": 4}
    assert counts(template, **names) == {"A": 128, "B": 384, "C": 192}
    assert shape(template, **names) == ([16, 1], [2, 6])
    template["verify"] = {"C": {"expect": "sum(A[i // N * K + k] * B[k * N + i % N] for k in range(K))"}}
    ktune.write("t.json", template)
    result = ktune.json("tune", "t.json", "--problem", "M=16,N=24,K=32", "--jobs", 1)
    assert {(trial["config"]["TILE"], trial["status"]) for trial in result["trials"]} == {
        (4, "ok"),
        (8, "ok"),
    }


def test_a_sparse_matrix_gets_indices_that_stay_within_its_buffers(ktune):
    source = """kernel void multiply(global float *y, global const int *starts, global const int *columns,
                                     global const float *x, int rows) {
        int row = get_global_id(0);
        if (row >= rows) return;
        float sum = 0;
        for (int j = starts[row]; j < starts[row + 1]; j++) sum += x[columns[j]];
        y[row] = sum;
    }"""
    template = init(ktune, "k.cl", source)
    sizes = counts(template, rows=10)
    starts, columns = (
        [evaluate(template["arguments"][name]["fill"], i=i, rows=10) for i in range(sizes[name])]
        for name in ("starts", "columns")
    )
    assert sizes["starts"] == 11 and starts == sorted(set(starts))
    assert starts[-1] <= sizes["columns"] and 0 < max(columns) < sizes["x"]


def test_a_stride_leaves_room_for_a_row(ktune):
    source = """kernel void fill(global float *y, int rows, int cols, int pitch) {
        int c = get_global_id(0), r = get_global_id(1);
        if (r < rows && c < cols) y[r * pitch + c] = 1;
    }"""
    template = init(ktune, "k.cl", source)
    assert template["problem"]["pitch"] == "cols"
    assert counts(template, rows=3, cols=5, pitch=8)["y"] >= 21


def test_kernel_tuners_names_give_the_block_and_the_tile(ktune):
    source = """#define WIDTH 256
    __global__ void fill(float *y) {
        int x = blockIdx.x * block_size_x * tile_size_x + threadIdx.x;
        for (int j = 0; j < tile_size_x; j++)
            y[(blockIdx.y * block_size_y + threadIdx.y) * WIDTH + x + j * block_size_x] = 0;
    }"""
    template = init(ktune, "k.cu", source)
    names = {"WIDTH": 256, "block_size_x": 16, "block_size_y": 4, "tile_size_x": 2}
    assert shape(template, **names) == ([16, 4], [8, 64])
    assert counts(template, **names) == {"y": 65536}


@pytest.mark.parametrize(
    "source, holds",
    [
        (
            """template <int THREADS> __global__ void __launch_bounds__(THREADS) k(float *y, int M, int N)
            { for (int j = threadIdx.x; j < 256; j += THREADS)
                y[blockIdx.y * N + blockIdx.x * 256 + j] = 1; }""",
            "THREADS >= 32",
        ),
        (
            """template <int BM, int TM> __global__ void __launch_bounds__(BM / TM) k(float *y) {
                static_assert(BM == 16 * TM && TM > 2, "");
                for (int j = 0; j < TM; j++) y[blockIdx.x * BM + threadIdx.x * TM + j] = 1;
            }""",
            "BM == 16 * TM and TM > 2",
        ),
        (
            """__global__ void __launch_bounds__(64) k(float *y, int w, int h) {
                int c = blockIdx.x * blockDim.x + threadIdx.x, r = blockIdx.y * blockDim.y + threadIdx.y;
                if (c < w && r < h) y[r * w + c] = 1;
            }""",
            "block_size_x * block_size_y <= 64",
        ),
        (
            """__global__ void k(float *y) {
                __shared__ float staged[128];
                staged[threadIdx.x] = 1;
                y[blockIdx.x * blockDim.x + threadIdx.x] = staged[0];
            }""",
            "block_size_x <= 128",
        ),
    ],
)
def test_the_space_and_its_default_meet_the_kernels_own_conditions(ktune, source, holds):
    template = init(ktune, "k.cu", source)
    valid = configurations(ktune)
    assert len(valid) > 1 and all(evaluate(holds, **one) for one in valid)
    assert {name: one["default"] for name, one in template["parameters"].items()} in valid


@pytest.mark.parametrize("definition", ["#define TILE 64", "constexpr int TILE = 64;"])
def test_a_tile_that_the_source_defines_is_overridden(ktune, nvrtc, definition):
    source = """
        __global__ void k(float *y, int n) {
            __shared__ float staged[TILE];
            int i = blockIdx.x * TILE + threadIdx.x;
            staged[threadIdx.x] = i;
            __syncthreads();
            if (i < n) y[i] = staged[TILE - 1 - threadIdx.x];
        }"""
    tile = init(ktune, "k.cu", definition + source)["parameters"]["TILE"]
    assert (tile["default"], tile["override"]) == (64, True)
    flags = "--device", "profile:h100", "--compile", "--where", "TILE == 256"
    assert ktune.json("plan", "t.json", *flags)["stages"][0]["shared_bytes"] == 1024


def test_names_of_host_code_arguments_and_members_are_no_macros(ktune, nvrtc):
    source = """#include <cstdlib>
        template <class E> struct Pair { E a, b; };
        template <class E> __device__ void put(E *where, Pair<E> p) { *where = p.a + p.b; }
        void must(cudaError_t s, int line) { if (s != cudaSuccess) exit(EXIT_FAILURE); }
        #define must(s) must((s), __LINE__)
        #if VERBOSE
        void tell() {}
        #endif
        __global__ void k(float *y, int n) {
            uint i = blockIdx.x * blockDim.x + threadIdx.x;
            if (i < n) put(y + i, Pair<float>{MATH_ERRNO, -INFINITY});
        }"""
    template = init(ktune, "k.cu", source)
    assert "settings" not in template and list(template["parameters"]) == ["block_size_x"]
    assert counts(template, n=9) == {"y": 9}


def test_the_compiler_tells_a_type_that_the_source_computes(ktune, nvrtc):
    source = """template <int N> struct Real { typedef double type; };
        __global__ void k(Real<8>::type *y, decltype(1ULL) n) { if (threadIdx.x < n) y[threadIdx.x] = 1; }"""
    arguments = init(ktune, "k.cu", source)["arguments"]
    assert (arguments["y"]["type"], arguments["n"]["type"]) == ("double", "uint64")


def test_a_source_that_does_not_compile_is_told(ktune, nvrtc):
    ktune.write("k.cu", "__global__ void k(float *y)\n{ y[0] = missing(1); }")
    assert 'k.cu(2): error: identifier "missing" is undefined' in ktune.run("init", "k.cu").stderr


def test_a_kernel_under_an_if_is_uncovered(ktune):
    source = "".join(
        f"#if VERSION == {n}\nkernel void k{n}(global int *y) {{ *y = 1; }}\n#endif\n" for n in (1, 2)
    )
    assert init(ktune, "k.cl", source, "--entry", "k2")["settings"] == {"VERSION": 2}


def test_pointers_and_textures_get_buffers_of_their_own(ktune, nvrtc):
    source = """
        struct View { const double *data; int stride; };
        __global__ void k(float **ys, View view, cudaTextureObject_t line, cudaTextureObject_t image,
                          int width, int height) {
            int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y;
            if (x < width && y < height)
                ys[y][x] = view.data[y * view.stride + x] + tex1Dfetch<float2>(line, 2 * y + 1).x +
                           tex2D<float>(image, x, y);
        }"""
    template = init(ktune, "k.cu", source)
    arguments, names = template["arguments"], {"width": 5, "height": 3, "stride": 5}
    assert counts(template, **names) == {
        "ys": 3,
        "ys_data": 15,
        "view_data": 20,
        "line_data": 6,
        "image_data": 15,
    }
    assert evaluate(arguments["ys"]["value"], ys_data=100, i=2, **names) == 110
    assert arguments["view"]["value"] == {"data": "view_data", "stride": "stride"}
    assert arguments["image"] == {"texture": "image_data", "width": "width", "height": "height"}
    assert (arguments["ys_data"]["access"], arguments["line_data"]["type"]) == ("out", "float2")
    ktune.run("plan", "t.json", "--device", "profile:h100", "--compile")


def test_a_table_of_pointers_tunes_as_written(gpu):
    gpu.write("k.cu", (ROOT / "tests/gpu/indirect.cu").read_text())
    gpu.run("init", "k.cu", "--entry", "batched", "--problem", "n=100", "-o", "t.json")
    assert statuses(gpu, "--max-evals", 2) == {"ok"}


def test_a_guessed_size_that_its_type_cannot_hold_is_made_smaller(ktune):
    source = "kernel void k(global int *y, char n) { if (get_global_id(0) < n) y[get_global_id(0)] = 1; }"
    assert 1 < init(ktune, "k.cl", source)["problem"]["n"] < 128


def test_a_struct_that_mentions_itself_is_read(ktune):
    source = """struct Span { static Span none(); static const int width = Span().width; };
        __global__ void k(float *y) { Span s{}; y[threadIdx.x] = 0; }"""
    assert init(ktune, "k.cu", source)["stages"][0]["grid"] == [1]


def test_a_buffer_that_is_indexed_by_data_has_room_for_its_values(ktune):
    source = """typedef struct { int first, length; } Run;
    kernel void k(global float *y, global const Run *runs, global const float *x, int n) {
        int i = get_global_id(0);
        if (i < n) y[i] = x[runs[i].first * runs[i].length];
    }"""
    template = init(ktune, "k.cl", source, "--problem", "n=16")
    assert counts(template, n=16)["x"] > 127 * 127
    assert statuses(ktune, "--max-evals", 2) == {"ok"}


def test_guessed_sizes_keep_a_run_short(ktune):
    source = """kernel void k(global float *y, global const float *x, int n) {
        int i = get_global_id(0);
        if (i >= n) return;
        float sum = 0;
        for (int j = 0; j < n; j++) sum += x[i] * x[j];
        y[i] = sum;
    }"""
    assert 2**20 <= init(ktune, "k.cl", source)["problem"]["n"] ** 2 <= 2**28


def test_a_librarys_own_narrow_float_is_filled_as_one(ktune, nvrtc):
    source = """namespace lib { struct bfloat16_t { private: unsigned short bits; }; }
        template <class T> struct Same { using type = T; };
        __global__ void k(decltype(Same<lib::bfloat16_t>::type()) *y) { y[threadIdx.x] = {}; }"""
    assert init(ktune, "k.cu", source)["arguments"]["y"]["type"] == "bfloat16"


def told(ktune, name, source, *flags):
    return ktune.run("init", ktune.write(name, source), "-o", "-", *flags).stderr


@pytest.mark.parametrize("start", ["", " = 0", " = 1"])
def test_a_variable_that_a_call_fills_does_not_keep_its_initialiser(ktune, start):
    host = f"""int main() {{ int n{start}; scanf("%d", &n); float *y; cudaMalloc(&y, 4 * n);
        twice<<<(n + 63) / 64, 64>>>(y, n); }}"""
    template = init(ktune, "k.cu", "#include <cstdio>\n" + DOUBLE + host)
    assert template["problem"]["n"] > 1000 and counts(template, n=7) == {"y": 7}


def test_a_grid_from_the_drivers_answers_follows_the_device(ktune):
    source = """__global__ void k(float *y, int n)
        { for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) y[i] = 1; }
        int main() {
            int n = 1 << 20, units = 1, each = 1;
            float *y;
            cudaMalloc(&y, 4 * n);
            cudaDeviceGetAttribute(&units, cudaDevAttrMultiProcessorCount, 0);
            cudaOccupancyMaxActiveBlocksPerMultiprocessor(&each, k, 256, 0);
            k<<<units * each, 256>>>(y, n);
        }"""
    assert "the grid" in init(ktune, "k.cu", source)["description"]
    plan = ktune.json("plan", "t.json", "--device", "profile:h100")
    assert plan["stages"][0]["grid"] == [132 * 8, 1, 1]


CLASSES = {
    "inline": """struct Run {
        Run(int n) : n(n) { cudaMalloc(&data, 4 * n + 8); }
        ~Run() { cudaFree(data); }
        void go() { twice<<<(n + 127) / 128, 128>>>(data, n); }
        int n; float *data; };
        int main() { Run run(5000); run.go(); }""",
    "out of line": """class Run { public: explicit Run(int); void go() const;
        private: int size_; float *data_; };
        Run::Run(int n) { this->size_ = n; cudaMalloc(&data_, 4 * size_ + 8); }
        void Run::go() const { twice<<<(size_ + 127) / 128, 128>>>(data_, this->size_); }
        int main() { auto run = Run(5000); run.go(); }""",
}


@pytest.mark.parametrize("form", CLASSES)
def test_a_launch_in_a_method_uses_what_the_constructor_allocated(ktune, form):
    template = init(ktune, "k.cu", DOUBLE + CLASSES[form])
    assert (template["problem"], counts(template, n=10)) == ({"n": 5000}, {"y": 12})
    assert template["parameters"]["block_size_x"]["default"] == 128


def test_a_constant_holds_what_the_host_copies_to_it(ktune):
    source = """__constant__ int limit;
        __global__ void k(float *y) { if (blockIdx.x < limit) y[blockIdx.x] = 1; }
        int main() { int n = 77; float *y; cudaMalloc(&y, 4 * n); COPY k<<<n, 1>>>(y); }"""
    copy = "cudaMemcpyToSymbol(limit, &n, sizeof n);"
    assert init(ktune, "k.cu", source.replace("COPY", copy))["arguments"]["limit"]["fill"] == "n"
    assert "what the constant limit holds" in told(ktune, "k.cu", source.replace("COPY", ""))


def test_the_launch_of_another_kernel_is_not_taken(ktune):
    host = """int main() { size_t all = 64, each = 16; cl_kernel other = clCreateKernel(program, "other", 0);
        clEnqueueNDRangeKernel(queue, other, 1, 0, &all, &each, 0, 0, 0); }"""
    flags = "--launched-by", ktune.write("host.c", host)
    assert "found no launch of k" in told(ktune, "k.cl", "kernel void k(global int *y) { *y = 1; }", *flags)


def test_an_image_has_the_height_that_its_file_defines(ktune):
    source = """#define width 128\n#define height 512
        kernel void k(global float *y) { y[get_global_id(1) * width + get_global_id(0)] = 1; }"""
    template = init(ktune, "k.cl", source)
    assert counts(template, width=128, height=template["problem"]["height"]) == {"y": 128 * 512}


@pytest.mark.parametrize(
    "source",
    [
        """kernel void k(global float *y, global const float *x, int rows, int cols) {
            if (get_global_id(0) >= rows) return;
            global const float *at = x + get_global_id(0) * cols, *end = at + cols;
            float sum = 0;
            while (at < end) sum += *at++;
            y[get_global_id(0)] = sum; }""",
        """kernel void k(global float *y, global const float *x, int distance)
            { y[get_global_id(0)] = x[get_global_id(0) ^ distance]; }""",
        """kernel void k(global float *y, global const float *x) {
            int pitch = get_global_size(0) + 2, i = (get_global_id(1) + 1) * pitch + get_global_id(0) + 1;
            y[i] = x[i - pitch] + x[i + pitch]; }""",
    ],
    ids=["pointers end a loop", "a partner by xor", "a pitch from the grid"],
)
def test_counts_cover_the_indices(ktune, source):
    template = init(ktune, "k.cl", source)
    elements = counts(template, **template["problem"])
    assert elements["x"] >= elements["y"] and elements["x"] > 2**17
    assert statuses(ktune, "--max-evals", 3) == {"ok"}


@pytest.mark.parametrize("test, warns", [("i < n", True), ("i > 2 && i < n", False)])
def test_an_index_before_a_buffers_start_gets_a_warning(ktune, test, warns):
    source = f"""kernel void k(global float *y, global const float *x, int n)
        {{ int i = get_global_id(0); if ({test}) y[i] = x[i - 3]; }}"""
    assert ("x[-3], before the buffer's start" in told(ktune, "k.cl", source)) == warns


def test_sizes_in_the_hosts_block_do_not_become_parameters(ktune):
    host = "void run(float *y, int a, int b) { twice<<<(a * b + 255) / 256, min(a * b, 256)>>>(y, a * b); }"
    template = init(ktune, "k.cu", DOUBLE + host)
    assert set(template["problem"]) == {"a", "b"} and shape(template, a=3, b=5) == ([15], [1])


@pytest.mark.parametrize(
    "rest",
    [
        "template __global__ void k<double>(double *);",
        "template <class T> void run(T *y) { k<T><<<1, 32>>>(y); }\ntemplate void run<double>(double *);",
    ],
)
def test_an_explicit_instantiation_gives_a_templates_arguments(ktune, rest):
    source = "template <class T> __global__ void k(T *y) { y[threadIdx.x] = 0; }\n" + rest
    assert init(ktune, "k.cu", source)["settings"] == {"T": "double"}


@pytest.mark.parametrize("step, is_tuned", [("3", True), ("3.0f", False)])
def test_the_other_macros_under_an_ifndef_keep_their_values(ktune, step, is_tuned):
    source = f"""#ifndef UNROLL\n#define UNROLL 2\n#define GAIN {step}\n#endif
        kernel void k(global float *y, int n) {{
            for (int i = get_global_id(0) * UNROLL, k = 0; k < UNROLL; k++) if (i + k < n) y[i + k] = GAIN;
        }}"""
    template = init(ktune, "k.cl", source, "--problem", "n=100")
    assert ("UNROLL" in template["parameters"]) == is_tuned
    ktune.write("t.json", template | {"verify": {"y": {"expect": 3}}})
    assert statuses(ktune, "--max-evals", 2) == {"ok"}
