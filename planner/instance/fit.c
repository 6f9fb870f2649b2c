#include "planner/instance/fit.h"

#include "planner/instance/request.h"
#include "planner/instance/signature_check.h"

ktune_status fit_request(kernel_instance *instance, uint32_t index, arena *memory, compile_request *request)
{
    TRY(request_make(instance, index, memory, request));
    return signature_check(instance, index, request);
}

ktune_status fit_compile(kernel_instance *instance, uint32_t index, backend_session *session, arena *memory,
                         compile_request *request, text *binary, kernel_usage *used)
{
    TRY(request_make(instance, index, memory, request));
    if (!(request->report = ARENA_NEW(memory, compile_report, 1)))
        return KTUNE_NO_MEMORY;
    request->report->memory = memory;
    ktune_status status =
        request->compiler->compile(session, &instance->kernel->device.properties, request, binary, used);
    if (status == KTUNE_COMPILE_FAILED)
        TRY(signature_check_entry(instance, index, request));
    return status ? status : signature_check(instance, index, request);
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
        element_type type = instance->kernel->types[argument];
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
