/* usage: test_launch_attributes TEMPLATE
 *
 * Plans with clusters, a cooperative launch and a tensor map, through the public API on a device of sm_90.
 * The template is swap_rows.json. */
#include "tests/backend/fixture.h"

enum { ROWS = 16, COLUMNS = 32, COUNT = ROWS * COLUMNS };

static ktune_kernel *kernel;

static ktune_plan plan_where(const char *condition)
{
    ktune_kernel *view = NULL;
    ktune_plan plan;
    assert_ok(ktune_kernel_restrict(kernel, condition, &view));
    assert_ok(ktune_best(view, (int64_t[]){ROWS}, 1, &plan));
    assert_ok(ktune_prepare(&plan, queue));
    return plan;
}

static void each_kind_of_launch_runs_on_the_callers_buffers(void **state)
{
    static const char *const conditions[] = {"CLUSTER == 16 and GRID_SYNC == 0",
                                             "CLUSTER == 1 and GRID_SYNC == 1"};
    (void)state;
    for (size_t i = 0; i < sizeof conditions / sizeof *conditions; i++) {
        ktune_plan plan = plan_where(conditions[i]);
        device_buffer y = fixture_ramp(COUNT), x = fixture_ramp(COUNT + 4);
        for (int skipped = 0; skipped <= 4; skipped += 4) {
            device_buffer from = {.address = x.address + (uint64_t)skipped * sizeof(float)};
            assert_ok(ktune_launch(&plan, queue, (void *[]){&y, &from}, NULL));
            const float *got = fixture_read(y, COUNT);
            for (int k = 0; k < COUNT; k++)
                assert_int_equal((int)got[k], (k ^ COLUMNS) + skipped);
        }
    }
}

static void a_buffer_that_a_map_cannot_describe_is_refused(void **state)
{
    ktune_plan plan = plan_where("CLUSTER == 2 and GRID_SYNC == 0");
    device_buffer y = fixture_ramp(COUNT), x = {.address = fixture_ramp(COUNT + 2).address + 8};
    (void)state;
    assert_status(ktune_launch(&plan, queue, (void *[]){&y, &x}, NULL), KTUNE_INVALID_ARGUMENT);
    assert_message("x at a multiple of 16 bytes");
}

static void a_plans_source_has_what_the_driver_takes(void **state)
{
    ktune_plan plan = plan_where("CLUSTER == 2 and GRID_SYNC == 1");
    ktune_source *source = NULL;
    (void)state;
    assert_memory_equal(plan.stages[0].cluster, ((uint16_t[]){2, 1, 1}), sizeof plan.stages[0].cluster);
    assert_int_equal(plan.stages[0].cooperative, 1);
    assert_ok(ktune_plan_source(&plan, 0, &source));
    assert_int_equal(source->arguments[1].kind, KTUNE_ARGUMENT_TENSOR_MAP);
    const ktune_tensor_map *map = source->arguments[1].value;
    assert_string_equal(map->buffer->name, "x");
    assert_int_equal(map->buffer->index, 1);
    assert_string_equal(map->scalar_type, "float32");
    assert_int_equal(map->rank, 2);
    assert_memory_equal(map->extents, ((uint64_t[]){COLUMNS, ROWS}), 2 * sizeof *map->extents);
    assert_memory_equal(map->stride_bytes, ((uint64_t[]){4, 128}), 2 * sizeof *map->stride_bytes);
    assert_memory_equal(map->box, ((uint32_t[]){COLUMNS, 1}), 2 * sizeof *map->box);
    assert_int_equal(map->l2_promotion_bytes, 128);
    ktune_source_free(source);
}

int main(int count, char **words)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_kind_of_launch_runs_on_the_callers_buffers),
        cmocka_unit_test(a_buffer_that_a_map_cannot_describe_is_refused),
        cmocka_unit_test(a_plans_source_has_what_the_driver_takes),
    };
    ktune_options options = {
        .struct_size = sizeof options, .database = "absent.db", .cache = "", .miss_log = ""};
    ktune *library = NULL;
    ktune_device *device = NULL;
    if (count != 2 || fixture_choose("cuda:0") || ktune_open(&options, &library) ||
        ktune_device_open(library, "cuda:0", &device) || ktune_kernel_open(device, words[1], NULL, &kernel)) {
        print_error("%s\n", ktune_error_message());
        return 1;
    }
    fixture_open(NULL);
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    ktune_close(library);
    fixture_close(NULL);
    return failures;
}
