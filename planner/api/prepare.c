/* Preparing plans for the caller's queue. */
#include "planner/api/handles.h"

static const uint64_t MAX_RANGE = 1 << 24;

static ktune_status prepare(const ktune_plan *plan, kernel_instance *instance, void *queue)
{
    ktune_kernel *handle = plan->kernel;
    TRY(handle_check_launchable(handle));
    for (uint32_t i = 0; i < plan->stage_count; i++) {
        prepared_stage stage;
        TRY(prepared_add(&handle->shared->programs, instance, plan->configuration, &plan->stages[i], queue,
                         &handle->owner->log, &stage));
        TRY(launch_check_resources(&instance->kernel->device.properties, &plan->stages[i], &stage.used));
    }
    return KTUNE_OK;
}

ktune_status ktune_prepare(const ktune_plan *plan, void *queue)
{
    kernel_instance instance;
    ktune_status status = plan_instance(plan, &instance);
    if (status)
        goto done;
    status = prepare(plan, &instance, queue);
done:
    instance_close(&instance);
    return status;
}

ktune_status ktune_prepare_range(ktune_kernel *handle, const int64_t *first, const int64_t *last,
                                 const int64_t *step, size_t size_count, void *queue)
{
    REQUIRE(handle);
    REQUIRE(first);
    REQUIRE(last);
    if (size_count > handle->size_count)
        return FAIL(KTUNE_INVALID_ARGUMENT, "%s takes up to %u sizes, and got %zu",
                    handle->scope.kernel->template->name, handle->size_count, size_count);
    uint64_t counts[KTUNE_MAX_SIZES], total = 1;
    for (size_t i = 0; i < size_count; i++) {
        if (first[i] < 0 || last[i] < first[i] || (step && step[i] < 1))
            return FAIL(KTUNE_INVALID_ARGUMENT,
                        "the range of %s needs 0 <= first <= last, and a step of 1 or more",
                        ktune_kernel_size_name(handle, i));
        counts[i] = (uint64_t)((last[i] - first[i]) / (step ? step[i] : 1)) + 1;
        if (counts[i] > MAX_RANGE || (total *= counts[i]) > MAX_RANGE)
            return FAIL(KTUNE_INVALID_ARGUMENT, "the range spans more than 2^24 sizes; give it larger steps");
    }
    for (uint64_t point = 0; point < total; point++) {
        int64_t sizes[KTUNE_MAX_SIZES];
        uint64_t rest = point;
        for (size_t i = 0; i < size_count; rest /= counts[i++])
            sizes[i] = first[i] + (int64_t)(rest % counts[i]) * (step ? step[i] : 1);
        ktune_plan plan;
        ktune_status status = plan_uncounted(handle, sizes, size_count, &plan);
        if (status == KTUNE_NO_CONFIGURATION || status == KTUNE_NOT_TUNED)
            continue;
        TRY(status);
        TRY(ktune_prepare(&plan, queue));
    }
    return KTUNE_OK;
}
