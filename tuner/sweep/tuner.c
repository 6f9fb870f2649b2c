#include "tuner/sweep/tuner.h"

#include "base/parallel.h"
#include "tuner/sweep/readings.h"
#include "tuner/sweep/series.h"

enum { DEFAULT_TIMEOUT = 10, DEFAULT_COMPILE_TIMEOUT = 60, DEFAULT_MOST_UNKNOWN = 16 };

ktune_status tuner_require_measurable(const tuner *self)
{
    const bound_kernel *kernel = self->kernel;
    if (self->options.executor->recorded)
        return KTUNE_OK;
    if (kernel->template->unrunnable_reason)
        return FAIL(KTUNE_INVALID_INPUT, "%s", kernel->template->unrunnable_reason);
    if (!kernel->template->stage_count)
        return FAIL(KTUNE_INVALID_INPUT,
                    "%s has no stages to run; it can be tuned only on the device replay:FILE",
                    kernel->template->path);
    if (kernel->device.kind != DEVICE_PRESENT)
        return FAIL(KTUNE_INVALID_ARGUMENT,
                    "nothing can be measured on '%s', which is only a description; try `ktune plan`",
                    kernel->device.name);
    return KTUNE_OK;
}

/* A driver that compiles needs a context for each builder, which takes some hundreds of megabytes. */
static int default_jobs(const bound_kernel *kernel, size_t devices)
{
    enum { MOST_ON_A_CPU = 16, MOST_ON_A_GPU = 8 };
    size_t most = KTUNE_MAX_JOBS;
    if (kernel->compiler && (kernel->compiler->needs_device ||
                             (kernel->compiler->opens_gpu && kernel->device.kind == DEVICE_PRESENT)))
        most = kernel->device.properties.is_cpu ? MOST_ON_A_CPU : MOST_ON_A_GPU;
    return (int)MINIMUM((parallel_cores() + devices - 1) / devices, most);
}

void tuner_fill_in_limits(const bound_kernel *kernel, size_t devices, executor_options *limits)
{
    if (!limits->jobs)
        limits->jobs = default_jobs(kernel, MAXIMUM(devices, 1));
    limits->adapts_timeout = limits->timeout_seconds <= 0;
    if (limits->timeout_seconds <= 0)
        limits->timeout_seconds = DEFAULT_TIMEOUT;
    if (limits->compile_timeout_seconds <= 0)
        limits->compile_timeout_seconds = DEFAULT_COMPILE_TIMEOUT;
}

static ktune_status adopt_template_tuning(const template_tuning *stated, sweep_options *options)
{
    if (!options->max_evaluations && options->seconds <= 0 && options->fraction <= 0) {
        options->max_evaluations = stated->max_evaluations;
        options->seconds = stated->seconds;
        options->fraction = stated->fraction;
    }
    if (!options->method && strategy_find(stated->strategy, &options->method))
        return FAIL_AT(KTUNE_INVALID_INPUT, "%s: ", stated->place);
    return KTUNE_OK;
}

ktune_status tuner_open(tuner *self, const bound_kernel *kernel, constraint_set constraints,
                        const sweep_options *options, const char *database)
{
    *self = (tuner){.kernel = kernel, .constraints = constraints, .options = *options};
    if (!options->executor)
        self->options.executor = kernel->device.kind == DEVICE_REPLAY ? &executor_replay : &executor_workers;
    self->options.most_unknown = options->measuring.jobs ? KTUNE_MAX_JOBS : DEFAULT_MOST_UNKNOWN;
    tuner_fill_in_limits(kernel, options->devices_at_once, &self->options.measuring);
    TRY(adopt_template_tuning(&kernel->template->tuning, &self->options));
    TRY(readings_choose(kernel, &self->options));
    template_log_notes(kernel->template, options->measuring.log);
    ktune_status status = series_of_kernel(kernel, options->tag, options->measuring.cold_cache,
                                           options->verifier_name, &self->memory, &self->series);
    /* Without a compiler, the cache may have what is needed, and then tells which one made it. */
    TRY(status == KTUNE_NO_DEVICE && kernel->cache && self->series.compiler ? KTUNE_OK : status);
    return tuner_require_measurable(self) ? KTUNE_OK : store_open(database, STORE_WRITE, &self->db);
}

ktune_status tuner_start_evaluator(tuner *self)
{
    if (self->evaluator)
        return KTUNE_OK;
    return evaluator_open(self->options.executor, self->kernel, &self->options.measuring, &self->evaluator);
}

void tuner_close(tuner *self)
{
    evaluator_close(self->evaluator);
    store_close(self->db);
    arena_free(&self->memory);
}
