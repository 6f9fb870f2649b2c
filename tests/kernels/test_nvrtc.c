/* The built-ins as CUDA. NVRTC needs no GPU, and reports what each kernel really uses. Nothing runs. */
#include <stdio.h>

#include "planner/device/nvidia.h"
#include "tests/kernels/rig.h"

static const int CAPABILITIES[] = {75, 80, 90, 100};

static device_info nvidia(int capability)
{
    text version = {0};
    if (backend_cuda.compiler(&version)) {
        print_message("skipped: %s\n", error_message());
        skip();
    }
    text_free(&version);
    device_info on;
    MUST(device_open("profile:h100", &on));
    nvidia_describe_architecture(capability, &on.facts);
    return on;
}

/* Compiles the active stages of one role, and returns the most local memory that any of them uses. */
static int64_t compile(const rig *bench, const int64_t *sizes, stage_role role)
{
    const kernel *bound = bench->bound;
    int64_t local_bytes = 0, compiled = 0;
    instance at;
    rig_instance(bench, sizes, &at);
    for (uint32_t i = 0; i < bound->source->stages.count; i++) {
        const template_stage *stage = &bound->source->stages.items[i];
        bool active = false;
        ktune_stage shape;
        MUST(instance_stage(&at, i, &active, &shape));
        if (!active || stage->role != role)
            continue;
        arena memory = {0};
        compile_request request;
        text binary = {0};
        resources used = {0};
        int64_t declared = 0;
        MUST(instance_request(&at, i, &memory, &request));
        MUST(backend_cuda.compile(NULL, &bound->on.facts, &request, &binary, &used));
        MUST(launch_check_resources(&bound->on.facts, &shape, &used));
        MUST(
            instance_number(&at, stage->shared_bytes, 0, INT32_MAX, stage->place, "shared_bytes", &declared));
        assert_true(binary.length > 0 && used.registers > 0);
        /* The compiler rounds up to the alignment of shared arrays. */
        if (stage->shared_bytes)
            assert_in_range(used.shared_bytes, declared, declared + 15);
        local_bytes = MAXIMUM(local_bytes, used.local_bytes + used.spill_bytes);
        compiled++;
        text_free(&binary);
        arena_free(&memory);
    }
    assert_true(compiled > 0);
    instance_close(&at);
    return local_bytes;
}

static void every_built_in_compiles_for_every_architecture(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(CAPABILITIES); i++) {
        device_info on = nvidia(CAPABILITIES[i]);
        arena names = {0};
        for (size_t k = 0; template_builtin(k, &names); k++) {
            rig bench = rig_open(&on, template_builtin(k, &names));
            rig_draw(&bench, NULL, NULL, i);
            compile(&bench, NULL, ROLE_RUN);
            compile(&bench, NULL, ROLE_REFERENCE);
            rig_close(&bench);
        }
        arena_free(&names);
    }
}

static void every_variant_compiles_without_local_memory(void **state)
{
    (void)state;
    static const char *const variants[][2] = {
        {"dot", "REDUCTION == 'shuffle' and two_stages"},
        {"dot", "REDUCTION == 'warps' and not two_stages"},
        {"dot", "REDUCTION == 'tree' and VECTOR == 4"},
        {"gemm", "shared and sums == 16 and VECTOR == 4"},
        {"gemm", "not shared and sums == 16 and VECTOR == 4"},
    };
    device_info on = nvidia(90);
    for (size_t i = 0; i < COUNT_OF(variants); i++) {
        rig bench = rig_open(&on, variants[i][0]);
        rig_draw(&bench, NULL, variants[i][1], i);
        assert_int_equal(compile(&bench, NULL, ROLE_RUN), 0);
        rig_close(&bench);
    }
}

static void the_models_choice_for_an_h100_has_no_spills(void **state)
{
    (void)state;
    device_info on = nvidia(90);
    arena names = {0};
    for (size_t k = 0; template_builtin(k, &names); k++) {
        rig bench = rig_open(&on, template_builtin(k, &names));
        rig_plan(&bench, NULL);
        assert_int_equal(compile(&bench, NULL, ROLE_RUN), 0);
        rig_close(&bench);
    }
    arena_free(&names);

    const int64_t large[] = {4096, 4096, 4096, 4096, 4096, 4096};
    rig bench = rig_open(&on, "gemm");
    rig_plan(&bench, large);
    assert_int_equal(compile(&bench, large, ROLE_RUN), 0);
    rig_close(&bench);
}

static void the_portable_form_compiles_at_every_vector_width(void **state)
{
    (void)state;
    device_info on = nvidia(90);
    rig bench = rig_open(&on, PORTABLE_TEMPLATE);
    for (int width = 1; width <= 16; width *= 2) {
        char where[32];
        snprintf(where, sizeof where, "WIDTH == %d", width);
        rig_draw(&bench, NULL, where, 0);
        assert_int_equal(compile(&bench, NULL, ROLE_RUN), 0);
    }
    rig_close(&bench);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_built_in_compiles_for_every_architecture),
        cmocka_unit_test(every_variant_compiles_without_local_memory),
        cmocka_unit_test(the_models_choice_for_an_h100_has_no_spills),
        cmocka_unit_test(the_portable_form_compiles_at_every_vector_width),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
