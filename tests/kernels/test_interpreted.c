/* The built-ins as CUDA: the real compiler's output runs in the interpreter, under its checks, at awkward
 * sizes. */
#include "tests/kernels/interpreted.h"
#include "tests/kernels/samples.h"

static void check_interpreted(const sample *samples, size_t count, size_t offset)
{
    device_info device = interpreted_device("profile:h100", offset);
    samples_check(&device, samples, count, SIZES_SMALL);
}

static void shuffles_reduce_in_order(void **state)
{
    (void)state;
    static const sample samples[] = {
        {"dot", "REDUCTION == 'shuffle' and not two_stages and 1 < blocks and BLOCK <= 128", {DOUBLE}},
        {"reduce", "REDUCTION == 'shuffle' and two_stages and BLOCK == 128", {COMPOSITION}},
        {"reduce", "REDUCTION == 'shuffle' and two_stages and BLOCK == 32", {LARGEST_REAL}},
        {"gemv", "shuffle and ROW_THREADS == 8 and threads <= 128", {NULL}},
        {"gemv", "shuffle and ROW_THREADS == 64 and teams == 2 and ROWS > 1", {NULL}},
    };
    check_interpreted(samples, COUNT_OF(samples), 0);
}

/* More blocks are resident than one step of a warp's look-back covers. */
static void scans_by_warps_keep_the_order_however_blocks_interleave(void **state)
{
    (void)state;
    static const sample samples[] = {
        {"scan", "single_pass and step == 256 and BLOCK == 64 and PER_THREAD == 2", {COMPOSITION}},
        {"scan", "single_pass and step == 256 and BLOCK == 32 and STREAM", {LATEST_DOUBLE, "exclusive=true"}},
        {"scan", "has_carries and shuffle and CHUNK == 2 * step and BLOCK == 128", {COMPOSITION}},
    };
    check_interpreted(samples, COUNT_OF(samples), 0);
}

static void asynchronous_copies_and_read_only_loads_fetch_the_right_elements(void **state)
{
    (void)state;
    static const sample samples[] = {
        {"gemm", "ASYNC and TILE_M == TILE_N == 64 and TILE_K == 16 and VECTOR == 4 and spans > 1", {NULL}},
        {"gemm", "ASYNC and TILE_M == 32 and TILE_N == 64 and spans == 1", {DOUBLE}},
        {"conv2d", "LOADS == 'read_only' and threads == 64", {SMALL_FILTER}},
        {"nbody", "shared and BLOCK == 32", {NULL}},
    };
    check_interpreted(samples, COUNT_OF(samples), 0);
}

static void rows_are_normalised_by_parts_of_warps_by_blocks_and_in_spans(void **state)
{
    (void)state;
    static const sample samples[] = {
        {"softmax/short", "held and ROW_THREADS == 4 and VECTOR == 4 and threads == 64", {NULL}},
        {"softmax", "held and ROW_THREADS == 64 and teams == 2 and STREAM", {BFLOAT16}},
        {"softmax", "not held and threads == 64", {DOUBLE}},
        {"softmax/long", "SPLIT > 2 and threads == 64", {E4M3}},
        {"rmsnorm/short", "held and ROW_THREADS == 2 and VECTOR == 16 and threads == 64", {E5M2}},
        {"rmsnorm", "held and ROW_THREADS == 128 and teams == 1", {NULL}},
        {"rmsnorm/long", "SPLIT > 2 and threads == 64 and STREAM", {HALF}},
    };
    check_interpreted(samples, COUNT_OF(samples), 0);
    check_interpreted(samples + 1, 1, sizeof(uint16_t));
}

static void narrow_types_are_loaded_16_bytes_at_a_time(void **state)
{
    (void)state;
    static const sample samples[] = {
        {"dot", "load_lanes == 4 and BLOCK == FINAL_BLOCK == 64 and CHUNK < n", {BFLOAT16}},
        {"reduce", "load_lanes == 4 and two_stages and BLOCK == 64", {E4M3}},
        {"scan", "load_lanes == 4 and single_pass and BLOCK == 64 and PER_THREAD == 1 and STREAM", {HALF}},
        {"gemv/long",
         "load_lanes == 4 and SPLIT > 2 and shuffle and threads == 64 and ROWS == 2",
         {BFLOAT16}},
        {"transpose", "lanes == 4 and shared and tile <= 4096 and STREAM", {E5M2}},
        {"conv2d", "LOADS == 'read_only' and threads == 64 and sum_registers <= 4", {SMALL_FILTER, HALF}},
    };
    check_interpreted(samples, COUNT_OF(samples), 0);
}

#define SMALL_MMA "mma and TILE_M == TILE_N == 64 and BUFFERS <= 3"

static void tensor_cores_take_each_type_and_layout(void **state)
{
    (void)state;
    static const sample samples[] = {
        {"gemm", SMALL_MMA " and spans > 1", {BFLOAT16}},
        {"gemm/batched", SMALL_MMA, {HALF, TRANSPOSE_A, TRANSPOSE_B}},
        {"gemm/batched", SMALL_MMA, {E4M3, TRANSPOSE_B}},
        {"gemm/batched", SMALL_MMA, {"tf32=true", TRANSPOSE_A}},
    };
    check_interpreted(samples, COUNT_OF(samples), 0);
    static const sample misaligned[] = {
        {"gemm/batched", SMALL_MMA, {E5M2}},
        {"gemm/batched",
         "shared and TILE_M == TILE_N == 32 and VECTOR == 4 and sums == 16",
         {HALF, TRANSPOSE_B}},
    };
    check_interpreted(misaligned, COUNT_OF(misaligned), sizeof(uint16_t));
}

/* CUDA lets a caller pass a pointer to any element. A wide load from such an address is a finding. */
static void pointers_need_not_be_aligned_for_vectors(void **state)
{
    (void)state;
    static const sample samples[] = {
        {"dot", "lanes == 4 and two_stages and BLOCK == FINAL_BLOCK == 64 and step < CHUNK < n", {NULL}},
        {"scan", "lanes == 4 and single_pass and BLOCK == 64 and STREAM", {COMPOSITION}},
        {"scan", "lanes == 4 and has_carries and BLOCK == 64 and CHUNK > step", {DOUBLE}},
        {"gemm", "lanes == 4 and ASYNC and TILE_M == TILE_N == 64 and spans == 1", {NULL}},
        {"gemv", "lanes == 4 and threads == 64", {NULL}},
        {"transpose", "lanes == 4 and shared and tile <= 1024 and STREAM", {NULL}},
    };
    check_interpreted(samples, COUNT_OF(samples), 8);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(shuffles_reduce_in_order),
        cmocka_unit_test(scans_by_warps_keep_the_order_however_blocks_interleave),
        cmocka_unit_test(asynchronous_copies_and_read_only_loads_fetch_the_right_elements),
        cmocka_unit_test(rows_are_normalised_by_parts_of_warps_by_blocks_and_in_spans),
        cmocka_unit_test(narrow_types_are_loaded_16_bytes_at_a_time),
        cmocka_unit_test(tensor_cores_take_each_type_and_layout),
        cmocka_unit_test(pointers_need_not_be_aligned_for_vectors),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
