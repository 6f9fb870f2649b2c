/* The built-ins as CUDA: the real compiler's output runs in the interpreter, under its checks, at awkward
 * sizes. */
#include "device/interpreter.h"
#include "tests/kernels/samples.h"

static const backend *plain;
static size_t misalignment; /* of every buffer */
static finding_list found;
static interpreter_task task = {.found = &found};

static ktune_status open_checked(int index, backend_session **session)
{
    TRY(plain->open(index, session));
    plain->interpreter->assign(*session, &task);
    return KTUNE_OK;
}

static ktune_status allocate_misaligned(backend_session *session, size_t bytes, device_buffer *buffer)
{
    TRY(plain->allocate(session, bytes + misalignment, buffer));
    return plain->view(*buffer, misalignment, bytes, buffer);
}

static ktune_status refuse_findings(backend_session *session)
{
    (void)session;
    task.seed++;
    return found.count ? FAIL(KTUNE_KERNEL_FAULT, "%s: %s", finding_names[found.items[0].kind],
                              found.items[0].message)
                       : KTUNE_OK;
}

static void check_interpreted(const sample *samples, size_t count, size_t offset)
{
    device_info device;
    MUST(device_open("profile:h100", &device));
    backend checked = *(plain = device.backend->interpreter->backend);
    checked.open = open_checked;
    checked.allocate = allocate_misaligned;
    checked.finish = refuse_findings;
    device.backend = &checked;
    misalignment = offset;
    found.count = 0;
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
        cmocka_unit_test(pointers_need_not_be_aligned_for_vectors),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
