#include "tuner/calibrate/calibrate.h"

#include <math.h>
#include <string.h>

#include "kernels/template/load.h"

#include "tuner/measure/evaluator.h"

enum { BISECTIONS = 40, TIMEOUT_SECONDS = 60 };

static const double MAX_RATIO = 300; /* between a calibrated rate and its nominal value, either way */

typedef struct calibration {
    kernel_instance instance;
    model cost_model;
    const logger *log;
    int measured;
} calibration;

/* Finds, by bisection, the rate at which the model predicts the time that the probe took. */
static ktune_status take_probe(calibration *state, const trial *outcome)
{
    const char *name = state->instance.kernel->parameters[0].values[outcome->config[0]].string;
    if (!outcome->concluded || outcome->status != TRIAL_OK) {
        log_write(state->log, KTUNE_LOG_WARNING, "%s keeps its nominal value: %s", name, outcome->message);
        return KTUNE_OK;
    }
    rate_entry entry;
    if (!rates_find(name, strlen(name), &entry))
        return FAIL(KTUNE_INVALID_INPUT, "calibration.template: the probe '%s' is not the name of a rate",
                    name);
    double *rate = &state->cost_model.speeds.of[entry.resource][entry.index];
    double low = *rate / MAX_RATIO, high = *rate * MAX_RATIO;
    for (int i = 0; i < BISECTIONS; i++) {
        forecast expected;
        *rate = sqrt(low * high);
        TRY(model_predict(&state->cost_model, &state->instance, outcome->config, &expected));
        bool too_slow = expected.time_ms > outcome->metrics.time.time_ms;
        if (too_slow == entry.is_throughput)
            low = *rate;
        else
            high = *rate;
    }
    state->measured++;
    return KTUNE_OK;
}

static ktune_status run_probes(calibration *state, evaluator *runs)
{
    for (uint32_t probe = 0; probe < state->instance.kernel->parameters[0].count; probe++) {
        /* Begun anew each time, so that no probe is cut short for being slower than another. */
        const uint32_t config[KTUNE_MAX_PARAMETERS] = {probe};
        trial outcome;
        evaluator_begin(runs, &(judge_start){.instance = &state->instance});
        TRY(evaluator_run(runs, config, &outcome));
        TRY(take_probe(state, &outcome));
    }
    return state->measured ? KTUNE_OK
                           : FAIL(KTUNE_DEVICE_FAILED, "no micro-benchmark ran on %s",
                                  state->instance.kernel->device.name);
}

static ktune_status store_rates(store *db, const device_info *device, const rates *speeds)
{
    stamp made;
    TRY(stamp_now(&made));
    device_key key = device_key_of(device);
    text pairs = {0};
    rates_print(speeds, &pairs);
    ktune_status status = pairs.failed ? FAIL_MEMORY() : store_add_calibration(db, &key, &made, pairs.data);
    text_free(&pairs);
    return status;
}

ktune_status calibrate(const device_info *device, store *db, const logger *log, rates *result)
{
    kernel_template *template = NULL;
    bound_kernel *kernel = NULL;
    evaluator *runs = NULL;
    TRY(template_load(BUILTIN_FOLDER "calibration.template", NULL, &template));
    TRY(kernel_open(template, device, NULL, &kernel));
    const executor_options limits = {
        .jobs = 1, .timeout_seconds = TIMEOUT_SECONDS, .compile_timeout_seconds = TIMEOUT_SECONDS};
    calibration state = {.cost_model.speeds = rates_assumed(&device->properties), .log = log};
    ktune_status status = instance_open(&state.instance, kernel, kernel->constraints, NULL, 0);
    if (status || (status = evaluator_open(&executor_workers, kernel, &limits, &runs)))
        goto done;
    if ((status = run_probes(&state, runs)))
        goto done;
    *result = state.cost_model.speeds;
    result->calibrated = true;
    status = store_rates(db, device, result);
done:
    evaluator_close(runs);
    instance_close(&state.instance);
    kernel_close(kernel);
    return status;
}
