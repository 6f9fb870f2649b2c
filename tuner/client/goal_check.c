#include "tuner/client/goal_check.h"

#include "tuner/sweep/readings.h"

ktune_status goal_check(const bound_kernel *kernel, const ktune_tune_options *options)
{
    arena memory = {0};
    sweep_options asked = {.measuring.cold_cache = options->cold_cache};
    ktune_status status = goal_refine(kernel->template, &(tuning_goal){0}, options->objective,
                                      options->require, &memory, &asked.goal);
    if (!status)
        status = readings_choose(kernel, &asked);
    arena_free(&memory);
    return status && status != KTUNE_NO_MEMORY ? KTUNE_INVALID_INPUT : status;
}
