#include "tuner/measure/worker_pool.h"

#include <string.h>

#include "tuner/measure/worker.h"

ktune_status worker_pool_open(worker_pool *pool, const bound_kernel *kernel, const lab_options *options,
                              size_t count)
{
    pool->options = options;
    pool->limits = (process_limits){options->timeout_seconds, options->compile_timeout_seconds,
                                    kernel->device.properties.is_cpu, options->interrupted};
    pool->count = count;
    pool->common.cold = options->cold_cache;
    pool->config_bytes = kernel->parameter_count * sizeof(uint32_t);
    return worker_describe_kernel(kernel, &pool->setup);
}

void worker_pool_dismiss(worker_pool *pool, size_t worker)
{
    process_stop(&pool->workers[worker]);
    memset(&pool->residents[worker], 0, sizeof pool->residents[worker]);
}

void worker_pool_close(worker_pool *pool)
{
    for (size_t i = 0; i < pool->count; i++) {
        worker_pool_dismiss(pool, i);
        text_free(&pool->workers[i].attached);
    }
    text_free(&pool->setup);
}

void worker_pool_forget_loaded(worker_pool *pool)
{
    for (size_t i = 0; i < pool->count; i++)
        memset(pool->residents[i].last_use, 0, sizeof pool->residents[i].last_use);
}

void attempt_free(attempt *one)
{
    text_free(&one->message);
    text_free(&one->binaries);
}

static ktune_status send_step(worker_pool *pool, attempt *one, request order)
{
    struct residents *held = &pool->residents[one->worker];
    if (order.kind == REQUEST_LOAD) {
        one->slot = 0;
        for (uint32_t i = 1; i < WORKER_SLOTS; i++)
            one->slot = held->last_use[i] < held->last_use[one->slot] ? i : one->slot;
        held->last_use[one->slot] = 0;
        one->used_worker = held->has_run;
    }
    if (one->config)
        memcpy(order.config, one->config, pool->config_bytes);
    order.slot = one->slot;
    held->has_run = held->has_run || order.kind == REQUEST_VERIFY;
    return process_send(&pool->workers[one->worker], &pool->setup, &order,
                        order.kind == REQUEST_LOAD ? &one->binaries : NULL);
}

static void blame(attempt *one, trial_status status, const text *message)
{
    one->failed = true;
    one->status = status;
    text_truncate(&one->message, 0);
    text_add(&one->message, text_string(message));
}

static ktune_status take_silence(worker_pool *pool, attempt *one, request_kind kind)
{
    const process *worker = &pool->workers[one->worker];
    worker_pool_dismiss(pool, one->worker);
    one->disturbed = worker->ended == ENDED_KILLED;
    bool innocent = worker->now == PHASE_REFERENCE ||
                    (worker->now == PHASE_HOST && (kind < REQUEST_VERIFY || worker->ended == ENDED_TIMEOUT));
    if (innocent && !one->disturbed && !one->used_worker)
        return FAIL(worker->now == PHASE_REFERENCE ? KTUNE_INVALID_INPUT : KTUNE_DEVICE_FAILED, "%s: %s",
                    worker->now == PHASE_REFERENCE ? "the reference that outputs are compared with failed"
                                                   : "no configuration could be tried",
                    text_string(&worker->attached));
    one->disturbed = one->disturbed || innocent;
    blame(one,
          worker->ended == ENDED_TIMEOUT ? TRIAL_TIMEOUT
          : kind < REQUEST_VERIFY        ? TRIAL_COMPILE
                                         : TRIAL_CRASH,
          &worker->attached);
    return KTUNE_OK;
}

static ktune_status take_outcome(worker_pool *pool, attempt *one, request_kind kind)
{
    const process *worker = &pool->workers[one->worker];
    const reply *answer = &worker->answer;
    if (worker->ended != ENDED_ANSWER)
        return take_silence(pool, one, kind);
    if (kind <= REQUEST_LOAD)
        one->report = answer->report;
    one->constant_reference = one->constant_reference || answer->constant;
    if (answer->status == KTUNE_COMPILE_FAILED || answer->status == KTUNE_OUT_OF_RESOURCES ||
        answer->status == KTUNE_KERNEL_FAULT)
        blame(one,
              answer->status == KTUNE_COMPILE_FAILED ? TRIAL_COMPILE
              : answer->status == KTUNE_KERNEL_FAULT ? TRIAL_CRASH
                                                     : TRIAL_RESOURCES,
              &worker->attached);
    else if (answer->status)
        return FAIL(answer->status, "%s", text_string(&worker->attached));
    else if (answer->wrong)
        blame(one, TRIAL_WRONG, &worker->attached);
    else if (kind == REQUEST_BUILD)
        text_append(&one->binaries, worker->attached.data, worker->attached.length);

    struct residents *held = &pool->residents[one->worker];
    if (answer->status == KTUNE_KERNEL_FAULT || answer->damaged) {
        worker_pool_dismiss(pool, one->worker);
    } else if (kind == REQUEST_VERIFY || kind == REQUEST_SAMPLE) {
        memcpy(held->configs[one->slot], one->config, pool->config_bytes);
        held->last_use[one->slot] = one->failed ? 0 : ++pool->uses;
    }
    return text_status(&one->binaries);
}

static ktune_status run_requests(worker_pool *pool, attempt *attempts, size_t count, request order,
                                 request_kind last)
{
    request_kind steps[LAB_MAX_JOBS + 1]; /* by worker */
    attempt *owners[LAB_MAX_JOBS + 1] = {0};
    for (size_t i = 0; i < count; i++) {
        owners[attempts[i].worker] = &attempts[i];
        steps[attempts[i].worker] = order.kind;
        if (!attempts[i].failed)
            TRY(send_step(pool, &attempts[i], order));
    }
    for (;;) {
        process *finished = NULL;
        TRY(process_wait(pool->workers, pool->count, &pool->limits, &finished));
        attempt *one = finished ? owners[finished - pool->workers] : NULL;
        if (!one)
            return KTUNE_OK;
        TRY(take_outcome(pool, one, steps[one->worker]));
        if (!one->failed && steps[one->worker] < last) {
            order.kind = ++steps[one->worker];
            TRY(send_step(pool, one, order));
        }
    }
}

ktune_status worker_pool_run(worker_pool *pool, attempt *attempts, size_t count, request_kind first,
                             request_kind last)
{
    request order = pool->common;
    order.kind = first;
    return run_requests(pool, attempts, count, order, last);
}

ktune_status worker_pool_fetch(worker_pool *pool, attempt *one, bool anywhere)
{
    for (size_t worker = 0; worker < pool->count; worker++) {
        struct residents *held = &pool->residents[worker];
        for (uint32_t slot = 0; slot < WORKER_SLOTS && (anywhere || worker == one->worker); slot++) {
            if (held->last_use[slot] && memcmp(held->configs[slot], one->config, pool->config_bytes) == 0) {
                held->last_use[slot] = ++pool->uses;
                one->worker = worker;
                one->slot = slot;
                return KTUNE_OK;
            }
        }
    }
    return worker_pool_run(pool, one, 1, REQUEST_LOAD, REQUEST_VERIFY);
}

ktune_status worker_pool_sample(worker_pool *pool, attempt *one, uint32_t launches, bool warm_up,
                                double *time_ms)
{
    request order = pool->common;
    order.kind = REQUEST_SAMPLE;
    order.launches = launches;
    order.warm_up = warm_up;
    TRY(run_requests(pool, one, 1, order, REQUEST_SAMPLE));
    *time_ms = pool->workers[one->worker].answer.measured.time.time_ms;
    return KTUNE_OK;
}
