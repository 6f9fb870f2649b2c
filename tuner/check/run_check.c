#include "tuner/check/run_check.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base/parallel.h"
#include "planner/analysis/preflight.h"
#include "tuner/check/config_sample.h"
#include "tuner/measure/counting.h"
#include "tuner/search/search.h"

enum { BASELINES_TRIED = 8 };

typedef struct checking {
    const kernel_instance *instance;
    const run_check_options *options;
    keyset chosen;
    atomic_size_t started, done;
    run_check *result;
} checking;

static ktune_status require_interpreter(const bound_kernel *kernel)
{
    if (kernel->template->unrunnable_reason)
        return FAIL(KTUNE_INVALID_INPUT, "%s", kernel->template->unrunnable_reason);
    if (!kernel->template->stage_count)
        return FAIL(KTUNE_INVALID_INPUT, "%s has no stages to run", kernel->template->path);
    if (!kernel_can_be_interpreted(kernel))
        return FAIL(KTUNE_INVALID_ARGUMENT, "the interpreter runs only CUDA, on a device such as "
                                            "profile:h100; for OpenCL, there is `ktune tune --sanitize`");
    return KTUNE_OK;
}

/* As in a sweep: the default configuration, whatever the caller's conditions, or else the first that can run.
 */
static ktune_status choose_baseline(const kernel_instance *instance, const run_check_options *options,
                                    run_check *result)
{
    const bound_kernel *kernel = instance->kernel;
    kernel_instance whole;
    model cost_model = {.speeds = rates_assumed(&kernel->device.properties),
                        .compiled.width = kernel->parameter_count};
    search everywhere = {.instance = &whole,
                         .cost_model = &cost_model,
                         .random = random_seeded(0),
                         .taken.width = kernel->parameter_count};
    ktune_status status = instance_open(&whole, kernel, kernel->constraints, instance->sizes, ALL_SIZES);
    if (status ||
        (status = space_open(&whole.hard, &(solver_options){.engine = options->solver}, &everywhere.valid)) ||
        (status = search_default(&everywhere, result->baseline, &(bool){false})) ||
        (status = keyset_add(&everywhere.taken, result->baseline, NULL)) ||
        (status = space_sample(everywhere.valid, &everywhere.random, BASELINES_TRIED, &everywhere.taken)))
        goto done;
    for (size_t i = 0; i < everywhere.taken.count; i++) {
        launch_counts unused[KTUNE_MAX_STAGES];
        counting_request counted = {kernel, instance->sizes, keyset_key(&everywhere.taken, i), true, NULL,
                                    NULL};
        ktune_status built = counting_run(&counted, &(compiled_config){0}, unused, &(runner_effort){0});
        if (built != KTUNE_COMPILE_FAILED && built != KTUNE_OUT_OF_RESOURCES) {
            memcpy(result->baseline, counted.config, kernel->parameter_count * sizeof *result->baseline);
            break;
        }
    }
    for (uint32_t i = 0; i < kernel->template->argument_count; i++)
        result->has_baseline |= template_compares_with_default(kernel->template, i);
done:
    search_free(&everywhere);
    model_free(&cost_model);
    instance_close(&whole);
    return status;
}

static ktune_status choose_configs(kernel_instance *instance, checking *state)
{
    const run_check_options *options = state->options;
    for (size_t i = 0; options->configs && i < options->configs->count; i++)
        TRY(keyset_add(&state->chosen, keyset_key(options->configs, i), NULL));
    if (state->chosen.count)
        return KTUNE_OK;
    if (instance_accepts(instance, state->result->baseline))
        TRY(keyset_add(&state->chosen, state->result->baseline, NULL));
    space *valid = NULL;
    ktune_status status = space_open(&instance->hard, &(solver_options){.engine = options->solver}, &valid);
    if (!status)
        status = config_sample(valid, options->seed, options->sample, &state->chosen);
    space_close(valid);
    TRY(status);
    return state->chosen.count
               ? KTUNE_OK
               : FAIL(KTUNE_NO_CONFIGURATION, "no configuration is valid; `ktune explain` tells why");
}

/* Each thread takes the next configuration, since some take far longer than others. */
static ktune_status run_some(void *context, size_t first, size_t threads)
{
    checking *state = context;
    const run_check_options *options = state->options;
    run_check *result = state->result;
    (void)first;
    (void)threads;
    for (size_t i; (i = state->started++) < result->count;) {
        size_request wanted = {state->instance, options->constraints, options->given,
                               keyset_key(&state->chosen, i), result->has_baseline ? result->baseline : NULL};
        ktune_status status =
            interpreted_run_do(&wanted, options->seed + i, options->ignored, &result->runs[i]);
        if (status) {
            state->started = result->count;
            return status;
        }
        if (options->on_progress)
            options->on_progress(++state->done, result->count);
    }
    return KTUNE_OK;
}

/* Those of one run stand for all, since they differ only in their numbers. */
static void pass_on_warnings(const run_check *result, const logger *log)
{
    const interpreted_run *run = result->runs;
    while (run + 1 < result->runs + result->count && !run->warnings.length)
        run++;
    for (size_t at = 0; at < run->warnings.length; at += strlen(run->warnings.data + at) + 1)
        log_write(log, KTUNE_LOG_WARNING, "%s", run->warnings.data + at);
}

ktune_status run_check_do(kernel_instance *instance, const run_check_options *options, run_check *result)
{
    checking state = {.instance = instance,
                      .options = options,
                      .chosen.width = instance->kernel->parameter_count,
                      .result = result};
    text compilers = {0};
    *result = (run_check){0};
    template_read_data_files(instance->kernel->template);
    ktune_status status = require_interpreter(instance->kernel);
    if (status || (status = preflight_here(instance, options->log, &compilers, &(size_t){0})) ||
        (status = choose_baseline(instance, options, result)) || (status = choose_configs(instance, &state)))
        goto done;
    if (!(result->runs = calloc(state.chosen.count, sizeof *result->runs))) {
        status = FAIL_MEMORY();
        goto done;
    }
    result->count = state.chosen.count;
    status =
        parallel_run(MINIMUM(options->jobs ? options->jobs : SIZE_MAX, result->count), 1, run_some, &state);
    pass_on_warnings(result, options->log);
done:
    text_free(&compilers);
    keyset_free(&state.chosen);
    return status;
}

bool run_check_passes(const run_check *result)
{
    bool has_run = false;
    for (const interpreted_run *run = result->runs; run < result->runs + result->count; run++) {
        if (run->found.count || run->extent == RUN_UNDECIDED || run->extent == RUN_UNCOMPARED)
            return false;
        has_run |= run->extent <= RUN_PARTIAL;
    }
    return has_run;
}

void run_check_free(run_check *result)
{
    for (size_t i = 0; i < result->count; i++)
        interpreted_run_free(&result->runs[i]);
    free(result->runs);
}
