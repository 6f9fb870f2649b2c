#include "tuner/measure/runner_pool.h"

#include <string.h>

static size_t config_bytes(const runner_pool *pool)
{
    return pool->kernel->parameter_count * sizeof(uint32_t);
}

void runner_pool_restart(executor *base, size_t runner)
{
    runner_pool *pool = (runner_pool *)base;
    pool->transport->stop(pool, runner);
    memset(&pool->loaded[runner], 0, sizeof pool->loaded[runner]);
}

void runner_pool_begin(executor *base, kernel_instance *instance)
{
    runner_pool *pool = (runner_pool *)base;
    pool->instance = instance;
    for (size_t i = 0; i < base->width; i++)
        memset(pool->loaded[i].last_use, 0, sizeof pool->loaded[i].last_use);
}

static ktune_status send_step(runner_pool *pool, attempt *one, request order)
{
    struct loaded_slots *held = &pool->loaded[one->runner];
    if (order.kind == REQUEST_LOAD) {
        one->slot = 0;
        for (uint32_t i = 1; i < RUNNER_SLOTS; i++)
            one->slot = held->last_use[i] < held->last_use[one->slot] ? i : one->slot;
        held->last_use[one->slot] = 0;
        one->used_runner = held->has_run;
        one->verified = false;
    }
    held->has_run = held->has_run || order.kind == REQUEST_VERIFY;
    order.slot = one->slot;
    order.cold = pool->options->cold_cache;
    order.returns_outputs = pool->options->verifier.verify != NULL;
    order.has_baseline = one->baseline != NULL;
    memcpy(order.sizes, pool->instance->sizes, sizeof order.sizes);
    if (one->config)
        memcpy(order.config, one->config, config_bytes(pool));
    if (one->baseline)
        memcpy(order.baseline, one->baseline, config_bytes(pool));
    return pool->transport->send(pool, one->runner, &order,
                                 order.kind == REQUEST_LOAD ? &one->binaries : NULL);
}

static ktune_status take_death(runner_pool *pool, attempt *one, request_kind kind,
                               const request_outcome *outcome)
{
    const char *message = text_string(&outcome->attached);
    runner_pool_restart(&pool->base, one->runner);
    bool killed = outcome->ended == ENDED_KILLED, timed_out = outcome->ended == ENDED_TIMEOUT;
    bool in_reference = outcome->last_phase == PHASE_REFERENCE;
    bool in_host_code = outcome->last_phase == PHASE_HOST && (kind < REQUEST_VERIFY || timed_out);
    if (in_reference && !killed && !one->used_runner)
        return FAIL(KTUNE_INVALID_INPUT, "the reference that outputs are compared with failed: %s", message);
    if (in_host_code && !killed && !one->used_runner)
        return FAIL(KTUNE_DEVICE_FAILED, "no configuration could be tried: %s", message);
    one->lost_runner = true;
    one->inconclusive = killed || in_reference || in_host_code;
    if (timed_out)
        attempt_fail(one, TRIAL_TIMEOUT, message);
    else
        attempt_fail(one, kind < REQUEST_VERIFY ? TRIAL_COMPILE : TRIAL_CRASH, message);
    return KTUNE_OK;
}

static ktune_status verify_outputs(runner_pool *pool, attempt *one, const text *outputs)
{
    const output_verifier *verifier = &pool->options->verifier;
    text complaint = {0};
    ktune_status status =
        verifier->verify(verifier->context, pool->instance, one->config, outputs, &complaint);
    if (complaint.length)
        attempt_fail(one, TRIAL_WRONG, complaint.data);
    text_free(&complaint);
    return status;
}

static ktune_status take_answer(runner_pool *pool, attempt *one, request_kind kind,
                                const request_outcome *outcome)
{
    const reply *answer = &outcome->answer;
    const char *message = text_string(&outcome->attached);
    if (kind <= REQUEST_LOAD)
        one->report = answer->report;
    if (kind == REQUEST_SAMPLE)
        one->measured = answer->measured;
    one->constant_reference = one->constant_reference || answer->constant;
    if (answer->status == KTUNE_COMPILE_FAILED)
        attempt_fail(one, TRIAL_COMPILE, message);
    else if (answer->status == KTUNE_OUT_OF_RESOURCES)
        attempt_fail(one, TRIAL_RESOURCES, message);
    else if (answer->status == KTUNE_KERNEL_FAULT)
        attempt_fail(one, TRIAL_CRASH, message);
    else if (answer->status)
        return FAIL(answer->status, "%s", message);
    else if (answer->wrong)
        attempt_fail(one, TRIAL_WRONG, message);
    else if (kind <= REQUEST_BUILD)
        text_append(&one->binaries, outcome->attached.data, outcome->attached.length);
    else if (kind == REQUEST_VERIFY && pool->options->verifier.verify)
        TRY(verify_outputs(pool, one, &outcome->attached));

    struct loaded_slots *held = &pool->loaded[one->runner];
    if (answer->status == KTUNE_KERNEL_FAULT || answer->damaged) {
        runner_pool_restart(&pool->base, one->runner);
    } else if (kind == REQUEST_VERIFY || kind == REQUEST_SAMPLE) {
        memcpy(held->configs[one->slot], one->config, config_bytes(pool));
        held->last_use[one->slot] = one->failed ? 0 : ++pool->uses;
        one->verified = !one->failed;
    }
    return text_status(&one->binaries);
}

static void log_output(const runner_pool *pool, const attempt *one, const text *printed)
{
    text name = {0};
    if (one->config)
        system_print(&pool->instance->hard, one->config, &name);
    log_write(pool->options->log, KTUNE_LOG_DEBUG, "printed%s%s:\n%s", name.length ? " with " : "",
              text_string(&name), text_string(printed));
    text_free(&name);
}

/* Each attempt, on its own runner and all at once, goes through the requests from `order` to `last`. */
static ktune_status run_requests(runner_pool *pool, attempt *attempts, size_t count, request order,
                                 request_kind last)
{
    request_kind steps[KTUNE_MAX_JOBS]; /* by runner */
    attempt *owners[KTUNE_MAX_JOBS] = {0};
    for (size_t i = 0; i < count; i++) {
        owners[attempts[i].runner] = &attempts[i];
        steps[attempts[i].runner] = order.kind;
        TRY(send_step(pool, &attempts[i], order));
    }
    for (;;) {
        size_t runner = 0;
        const request_outcome *outcome = NULL;
        TRY(pool->transport->wait(pool, count && attempts->is_health_check, &runner, &outcome));
        attempt *one = outcome ? owners[runner] : NULL;
        if (!one)
            return KTUNE_OK;
        if (outcome->printed.length)
            log_output(pool, one, &outcome->printed);

        TRY(outcome->ended == ENDED_ANSWER ? take_answer(pool, one, steps[runner], outcome)
                                           : take_death(pool, one, steps[runner], outcome));
        if (!one->failed && steps[runner] < last) {
            order.kind = ++steps[runner];
            TRY(send_step(pool, one, order));
        }
    }
}

static ktune_status run_request(executor *base, attempt *one, request_kind kind)
{
    return run_requests((runner_pool *)base, one, 1, (request){.kind = kind}, kind);
}

/* Any of the runners may be the one that got the context. If the device is at fault, runner 0 will say so. */
static void keep_to_one_context(runner_pool *pool)
{
    log_write(pool->options->log, KTUNE_LOG_WARNING,
              "several workers could not use %s at once, so one will compile everything (%s)",
              pool->kernel->device.name, error_message());
    pool->has_one_context = true;
    for (size_t runner = 0; runner < pool->base.width; runner++)
        runner_pool_restart(&pool->base, runner);
}

ktune_status runner_pool_check(executor *base, attempt *one, uint32_t stage)
{
    one->slot = stage;
    return run_request(base, one, REQUEST_CHECK);
}

ktune_status runner_pool_build(executor *base, attempt *attempts, size_t count)
{
    runner_pool *pool = (runner_pool *)base;
    if (pool->kernel->device.properties.is_cpu)
        return run_requests(pool, attempts, count, (request){.kind = REQUEST_LOAD}, REQUEST_VERIFY);
    if (pool->has_one_context)
        return KTUNE_OK; /* an attempt without binaries is compiled as it is loaded */
    for (size_t i = 0; i < count; i++)
        attempts[i].runner = i;
    ktune_status status =
        run_requests(pool, attempts, count, (request){.kind = REQUEST_BUILD}, REQUEST_BUILD);
    for (size_t i = 0; i < count; i++)
        attempts[i].runner = 0;
    if (status != KTUNE_DEVICE_FAILED || count < 2 || !pool->kernel->compiler->needs_device)
        return status;
    keep_to_one_context(pool);
    return KTUNE_OK;
}

ktune_status runner_pool_load(executor *base, attempt *one, bool anywhere)
{
    runner_pool *pool = (runner_pool *)base;
    for (size_t runner = 0; runner < base->width; runner++) {
        struct loaded_slots *held = &pool->loaded[runner];
        for (uint32_t slot = 0; slot < RUNNER_SLOTS && (anywhere || runner == one->runner); slot++) {
            if (held->last_use[slot] && memcmp(held->configs[slot], one->config, config_bytes(pool)) == 0) {
                held->last_use[slot] = ++pool->uses;
                one->runner = runner;
                one->slot = slot;
                one->verified = true;
                return KTUNE_OK;
            }
        }
    }
    return run_request(base, one, REQUEST_LOAD);
}

ktune_status runner_pool_verify(executor *base, attempt *one)
{
    return run_request(base, one, REQUEST_VERIFY);
}

ktune_status runner_pool_probe(executor *base, attempt *one)
{
    return run_request(base, one, REQUEST_PROBE);
}

ktune_status runner_pool_sample(executor *base, attempt *one, uint32_t launches, bool warm_up)
{
    request order = {.kind = REQUEST_SAMPLE, .launches = launches, .warm_up = warm_up};
    return run_requests((runner_pool *)base, one, 1, order, REQUEST_SAMPLE);
}
