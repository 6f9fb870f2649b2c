#include "tuner/sweep/readings.h"

#include "device/meter.h"

static ktune_status require_energy(const bound_kernel *kernel, const executor_options *measuring)
{
    if (measuring->cold_cache)
        return FAIL(KTUNE_INVALID_ARGUMENT,
                    "energy is measured over many launches in a row, so not with a cold cache");
    return energy_counter_open(&kernel->device, &(energy_counter){0});
}

static ktune_status require_error(const kernel_template *template, const executor_options *measuring)
{
    if (measuring->verifier.verify)
        return FAIL(KTUNE_INVALID_ARGUMENT,
                    "the error is measured against expected outputs, and a verifier gives none");
    for (uint32_t i = 0; i < template->argument_count; i++)
        if (argument_is_output(&template->arguments[i]))
            return KTUNE_OK;
    return FAIL(KTUNE_INVALID_ARGUMENT, "%s has no output, so it has no error", template->name);
}

ktune_status readings_choose(const bound_kernel *kernel, sweep_options *options)
{
    executor_options *measuring = &options->measuring;
    measuring->times_in_full = !goal_is_time(&options->goal);
    measuring->meters_energy = goal_needs(&options->goal, METRIC_ENERGY);
    measuring->finds_error = goal_needs(&options->goal, METRIC_ERROR);
    if (kernel->device.kind != DEVICE_PRESENT)
        return KTUNE_OK;
    if (measuring->meters_energy)
        TRY(require_energy(kernel, measuring));
    if (measuring->finds_error)
        TRY(require_error(kernel->template, measuring));
    measuring->finds_error |=
        kernel_tunes_precision(kernel) || template_metrics_need(kernel->template, METRIC_ERROR);
    return KTUNE_OK;
}
