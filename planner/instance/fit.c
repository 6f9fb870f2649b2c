#include "planner/instance/fit.h"

#include "planner/instance/digest.h"
#include "planner/instance/request.h"
#include "planner/instance/signature_check.h"

ktune_status fit_request(kernel_instance *instance, uint32_t index, const ktune_stage *shape, arena *memory,
                         build *result)
{
    compile_request request;
    *result = (build){0};
    TRY(request_make(instance, index, memory, &request));
    request.grid = shape ? shape->grid : NULL;
    request.block = shape ? shape->block : NULL;
    TRY(build_open(result, &instance->kernel->device, instance->kernel->cache, NULL, &request, memory));
    return digest_of_stage(instance, index, &request, &result->digest);
}

ktune_status fit_compile(kernel_instance *instance, uint32_t index, build *stage)
{
    /* A driver tells nothing of the signature, so that check need not wait for it. */
    bool is_drivers = stage->request.compiler->needs_device;
    if (is_drivers)
        TRY(signature_check(instance, index, &stage->request));
    ktune_status status = build_compile(stage);
    if (is_drivers)
        return status;
    if (status == KTUNE_COMPILE_FAILED && !stage->request.module)
        TRY(signature_check_entry(instance, index, &stage->request));
    return status ? status : signature_check(instance, index, &stage->request);
}

ktune_status fit_load(kernel_instance *instance, uint32_t index, build *stage, backend_function **function)
{
    bool is_drivers = stage->request.compiler->needs_device;
    TRY(is_drivers ? signature_check(instance, index, &stage->request) : fit_compile(instance, index, stage));
    return build_load(stage, !is_drivers, function);
}

static ktune_status review_grid(kernel_instance *instance, const template_stage *stage,
                                const ktune_stage *shape, const logger *log)
{
    double blocks = 1, threads = 1, most = 0;
    for (int axis = 0; axis < 3; axis++) {
        blocks *= shape->grid[axis];
        threads *= shape->block[axis];
    }
    for (uint32_t i = 0; i < stage->reached.count; i++) {
        uint8_t argument = stage->reached.items[i];
        size_t bytes = 0;
        element_type type = instance_type(instance, argument);
        if (argument_is_buffer(&instance->kernel->template->arguments[argument]))
            TRY(instance_bytes(instance, argument, &bytes));
        most = MAXIMUM(most, (double)bytes / type.bytes);
    }
    bool follows_sizes = expr_find_variable(stage->grid[0], SLOT_SIZES, KTUNE_MAX_SIZES) &&
                         !expr_find_variable(stage->grid[0], SLOT_PARAMETERS, KTUNE_MAX_PARAMETERS);
    if (follows_sizes && threads > 1 && most > 1 && blocks >= most)
        log_write(
            log, KTUNE_LOG_WARNING,
            "%s: \"grid\" counts blocks, on OpenCL too, so this stage starts %.0f threads for buffers of at "
            "most %.0f elements. For a thread each, divide by the block: \"ceil_div(n, BLOCK)\"",
            stage->place, blocks * threads, most);
    return KTUNE_OK;
}

ktune_status fit_review_grids(kernel_instance *instance, const logger *log)
{
    for (uint32_t i = 0; i < instance->kernel->template->stage_count; i++) {
        ktune_stage shape;
        bool active = false;
        TRY(instance_stage(instance, i, &active, &shape));
        if (active)
            TRY(review_grid(instance, &instance->kernel->template->stages.items[i], &shape, log));
    }
    return KTUNE_OK;
}
