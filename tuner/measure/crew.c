#include "tuner/measure/crew.h"

#include <string.h>

#include "tuner/measure/worker.h"

ktune_status crew_open(crew *team, const kernel *bound, const lab_options *options, size_t count)
{
    team->options = options;
    team->limits = (process_limits){options->timeout_seconds, options->compile_timeout_seconds,
                                    bound->on.facts.is_cpu, options->interrupted};
    team->count = count;
    team->common.cold = options->cold_cache;
    team->config_bytes = bound->parameter_count * sizeof(uint32_t);
    return worker_describe_kernel(bound, &team->setup);
}

void crew_dismiss(crew *team, size_t worker)
{
    process_stop(&team->workers[worker]);
    memset(&team->residents[worker], 0, sizeof team->residents[worker]);
}

void crew_close(crew *team)
{
    for (size_t i = 0; i < team->count; i++) {
        crew_dismiss(team, i);
        text_free(&team->workers[i].attached);
    }
    text_free(&team->setup);
}

void crew_forget_loaded(crew *team)
{
    for (size_t i = 0; i < team->count; i++)
        memset(team->residents[i].last_use, 0, sizeof team->residents[i].last_use);
}

void attempt_free(attempt *one)
{
    text_free(&one->message);
    text_free(&one->binaries);
}

static ktune_status send_step(crew *team, attempt *one, request order)
{
    struct residents *held = &team->residents[one->worker];
    if (order.kind == REQUEST_LOAD) {
        one->slot = 0;
        for (uint32_t i = 1; i < WORKER_SLOTS; i++)
            one->slot = held->last_use[i] < held->last_use[one->slot] ? i : one->slot;
        held->last_use[one->slot] = 0;
        one->used_worker = held->has_run;
    }
    if (one->config)
        memcpy(order.config, one->config, team->config_bytes);
    order.slot = one->slot;
    held->has_run = held->has_run || order.kind == REQUEST_VERIFY;
    return process_send(&team->workers[one->worker], &team->setup, &order,
                        order.kind == REQUEST_LOAD ? &one->binaries : NULL);
}

static void blame(attempt *one, trial_status status, const text *message)
{
    one->failed = true;
    one->status = status;
    text_truncate(&one->message, 0);
    text_add(&one->message, text_string(message));
}

static ktune_status take_silence(crew *team, attempt *one, request_kind kind)
{
    const process *worker = &team->workers[one->worker];
    crew_dismiss(team, one->worker);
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

static ktune_status take_outcome(crew *team, attempt *one, request_kind kind)
{
    const process *worker = &team->workers[one->worker];
    const reply *answer = &worker->answer;
    if (worker->ended != ENDED_ANSWER)
        return take_silence(team, one, kind);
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

    struct residents *held = &team->residents[one->worker];
    if (answer->status == KTUNE_KERNEL_FAULT || answer->damaged) {
        crew_dismiss(team, one->worker);
    } else if (kind == REQUEST_VERIFY || kind == REQUEST_SAMPLE) {
        memcpy(held->configs[one->slot], one->config, team->config_bytes);
        held->last_use[one->slot] = one->failed ? 0 : ++team->uses;
    }
    return text_status(&one->binaries);
}

static ktune_status run_requests(crew *team, attempt *attempts, size_t count, request order,
                                 request_kind last)
{
    request_kind steps[LAB_MAX_JOBS + 1]; /* by worker */
    attempt *owners[LAB_MAX_JOBS + 1] = {0};
    for (size_t i = 0; i < count; i++) {
        owners[attempts[i].worker] = &attempts[i];
        steps[attempts[i].worker] = order.kind;
        if (!attempts[i].failed)
            TRY(send_step(team, &attempts[i], order));
    }
    for (;;) {
        process *finished = NULL;
        TRY(process_wait(team->workers, team->count, &team->limits, &finished));
        attempt *one = finished ? owners[finished - team->workers] : NULL;
        if (!one)
            return KTUNE_OK;
        TRY(take_outcome(team, one, steps[one->worker]));
        if (!one->failed && steps[one->worker] < last) {
            order.kind = ++steps[one->worker];
            TRY(send_step(team, one, order));
        }
    }
}

ktune_status crew_run(crew *team, attempt *attempts, size_t count, request_kind first, request_kind last)
{
    request order = team->common;
    order.kind = first;
    return run_requests(team, attempts, count, order, last);
}

ktune_status crew_fetch(crew *team, attempt *one, bool anywhere)
{
    for (size_t worker = 0; worker < team->count; worker++) {
        struct residents *held = &team->residents[worker];
        for (uint32_t slot = 0; slot < WORKER_SLOTS && (anywhere || worker == one->worker); slot++) {
            if (held->last_use[slot] && memcmp(held->configs[slot], one->config, team->config_bytes) == 0) {
                held->last_use[slot] = ++team->uses;
                one->worker = worker;
                one->slot = slot;
                return KTUNE_OK;
            }
        }
    }
    return crew_run(team, one, 1, REQUEST_LOAD, REQUEST_VERIFY);
}

ktune_status crew_sample(crew *team, attempt *one, uint32_t launches, bool warm_up, double *time_ms)
{
    request order = team->common;
    order.kind = REQUEST_SAMPLE;
    order.launches = launches;
    order.warm_up = warm_up;
    TRY(run_requests(team, one, 1, order, REQUEST_SAMPLE));
    *time_ms = team->workers[one->worker].answer.time_ms;
    return KTUNE_OK;
}
