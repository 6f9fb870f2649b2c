#include "tuner/measure/runner_pool.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"

static size_t config_bytes(const runner_pool *pool)
{
    return pool->kernel->parameter_count * sizeof(uint32_t);
}

void runner_pool_free(runner_pool *pool)
{
    free((void *)pool->unbuilt.items);
    keyset_free(&pool->warnings);
}

void runner_pool_restart(executor *base)
{
    runner_pool *pool = (runner_pool *)base;
    pool->transport->stop(pool, 0);
    memset(&pool->loaded, 0, sizeof pool->loaded);
}

void runner_pool_begin(executor *base, kernel_instance *instance)
{
    runner_pool *pool = (runner_pool *)base;
    pool->instance = instance;
    memset(pool->loaded.last_use, 0, sizeof pool->loaded.last_use);
}

static ktune_status send_step(runner_pool *pool, size_t runner, attempt *one, request order)
{
    order.slot = one->slot;
    order.how = one->how;
    order.is_timed = one->times_first_run;
    order.finds_error = one->finds_error;
    order.meters_energy = one->meters_energy;
    order.cold = pool->options->cold_cache;
    order.returns_outputs = pool->options->verifier.verify != NULL;
    order.has_baseline = one->baseline != NULL;
    memcpy(order.sizes, pool->instance->sizes, sizeof order.sizes);
    if (one->config)
        memcpy(order.config, one->config, config_bytes(pool));
    if (one->baseline)
        memcpy(order.baseline, one->baseline, config_bytes(pool));
    return pool->transport->send(pool, runner, &order, order.kind == REQUEST_LOAD ? &one->binaries : NULL,
                                 one);
}

/* ---- What a request came to ---- */

static ktune_status take_death(attempt *one, request_kind kind, const request_outcome *outcome)
{
    const char *message = text_string(&outcome->attached);
    bool killed = outcome->ended == ENDED_KILLED, timed_out = outcome->ended == ENDED_TIMEOUT;
    bool in_reference = outcome->last_phase == PHASE_REFERENCE;
    bool in_host_code = outcome->last_phase == PHASE_HOST && (kind < REQUEST_VERIFY || timed_out);
    if (in_reference && !killed && !one->used_runner)
        return FAIL(KTUNE_INVALID_INPUT, "the reference that outputs are compared with failed: %s", message);
    if (in_host_code && !killed && !one->used_runner)
        return FAIL(KTUNE_DEVICE_FAILED, "no configuration could be tried: %s", message);
    one->lost_runner = true;
    one->inconclusive = killed || in_reference || in_host_code;
    one->failed_to_compile = kind < REQUEST_PREPARE;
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
    double start = clock_seconds();
    ktune_status status =
        verifier->verify(verifier->context, pool->instance, one->config, outputs, &complaint);
    pool->base.spent.seconds[ACTIVITY_VERIFY] += clock_seconds() - start;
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
    if (kind == REQUEST_BUILD || (kind == REQUEST_LOAD && !one->binaries.length))
        one->code = answer->code;
    if (request_is_timing(kind) || kind == REQUEST_VERIFY)
        one->measured = answer->measured;
    one->compiler_works = answer->compiler_works;
    one->failed_to_compile = answer->status == KTUNE_COMPILE_FAILED;
    if (answer->status == KTUNE_COMPILE_FAILED)
        attempt_fail(one, TRIAL_COMPILE, message);
    else if (answer->status == KTUNE_OUT_OF_RESOURCES)
        attempt_fail(one, TRIAL_RESOURCES, message);
    else if (answer->status == KTUNE_KERNEL_FAULT)
        attempt_fail(one, TRIAL_CRASH, message);
    else if (answer->status == KTUNE_UNDECIDED && kind == REQUEST_TIME)
        attempt_give_up(one, message);
    else if (answer->status)
        return FAIL(answer->status, "%s", message);
    else if (answer->wrong)
        attempt_fail(one, TRIAL_WRONG, message);
    else if (kind <= REQUEST_BUILD)
        text_append(&one->binaries, outcome->attached.data, outcome->attached.length);
    else if (kind == REQUEST_VERIFY && pool->options->verifier.verify)
        TRY(verify_outputs(pool, one, &outcome->attached));
    return text_status(&one->binaries);
}

/* A warning is logged once, however many runners have it. */
static ktune_status log_outcome(runner_pool *pool, const attempt *one, const request_outcome *outcome)
{
    const text *warnings = &outcome->warnings;
    pool->warnings.width = HASH_WORDS;
    for (const char *next = warnings->data; next && next < warnings->data + warnings->length;
         next += strlen(next) + 1) {
        if (keyset_find_string(&pool->warnings, next) == KEYSET_ABSENT)
            log_write(pool->options->log, KTUNE_LOG_WARNING, "%s", next);
        TRY(keyset_add_string(&pool->warnings, next, NULL));
    }
    if (!outcome->printed.length)
        return KTUNE_OK;
    text name = {0};
    if (one->config)
        system_print(&pool->instance->hard, one->config, &name);
    log_write(pool->options->log, KTUNE_LOG_DEBUG, "printed%s%s:\n%s", name.length ? " with " : "",
              text_string(&name), text_string(&outcome->printed));
    text_free(&name);
    return KTUNE_OK;
}

static ktune_status take_outcome(runner_pool *pool, attempt *one, request_kind kind,
                                 const request_outcome *outcome)
{
    TRY(log_outcome(pool, one, outcome));
    if (outcome->ended != ENDED_ANSWER)
        return take_death(one, kind, outcome);
    const runner_effort *effort = &outcome->answer.effort;
    time_spent *spent = &pool->base.spent;
    spent->compiled += effort->compiled;
    spent->cached += effort->cached;
    spent->not_cached += effort->not_cached;
    spent->device_seconds += effort->device_seconds;
    return take_answer(pool, one, kind, outcome);
}

/* ---- Builders ---- */

/* The second of two builds of one code waits for the first, and then finds it in the cache. */
static bool is_being_compiled(const runner_pool *pool, const attempt *one)
{
    for (size_t runner = 0; runner <= pool->base.builders; runner++)
        if (pool->compiling[runner] && hash_equal(pool->compiling[runner]->source, one->source))
            return true;
    return false;
}

static ktune_status start_builds(runner_pool *pool)
{
    size_t builder = 1, kept = 0;
    ktune_status status = KTUNE_OK;
    for (size_t i = 0; i < pool->unbuilt.count; i++) {
        attempt *one = pool->unbuilt.items[i];
        while (builder <= pool->base.builders && pool->compiling[builder])
            builder++;
        if (status || pool->holds_builders || builder > pool->base.builders ||
            (pool->kernel->cache && is_being_compiled(pool, one))) {
            pool->unbuilt.items[kept++] = one;
            continue;
        }
        pool->compiling[builder] = one;
        status = send_step(pool, builder, one,
                           (request){.kind = pool->options->analyses ? REQUEST_ANALYSE : REQUEST_BUILD});
    }
    pool->unbuilt.count = kept;
    return status;
}

void runner_pool_drop_builds(executor *base)
{
    runner_pool *pool = (runner_pool *)base;
    for (size_t builder = 1; builder <= base->builders; builder++) {
        if (!pool->compiling[builder])
            continue;
        pool->transport->stop(pool, builder);
        pool->compiling[builder]->is_building = false;
        pool->compiling[builder] = NULL;
    }
    while (pool->unbuilt.count)
        pool->unbuilt.items[--pool->unbuilt.count]->is_building = false;
}

/* Where compiling needs a context and the device allows only one, any of the runners may be the one that got
 * it. If the device is at fault, runner 0 will say so. */
static bool keeps_to_one_context(runner_pool *pool, ktune_status status)
{
    if (status != KTUNE_DEVICE_FAILED || !pool->base.builders || !pool->kernel->compiler->needs_device ||
        pool->kernel->device.properties.is_cpu)
        return false;
    if (pool->base.builders > 1)
        log_write(pool->options->log, KTUNE_LOG_WARNING,
                  "several workers could not use %s at once, so one will compile everything (%s)",
                  pool->kernel->device.name, error_message());
    runner_pool_drop_builds(&pool->base);
    for (; pool->base.builders; pool->base.builders--)
        pool->transport->stop(pool, pool->base.builders);
    return true;
}

static ktune_status finish_build(runner_pool *pool, size_t builder, const request_outcome *outcome)
{
    attempt *one = pool->compiling[builder];
    pool->compiling[builder] = NULL;
    one->is_building = false;
    /* On a CPU, this or an earlier rehearsal may be the cause, so the runner will compile it. */
    if (pool->kernel->device.properties.is_cpu && outcome->ended != ENDED_ANSWER &&
        !(outcome->ended == ENDED_TIMEOUT && outcome->last_phase != PHASE_RUN))
        return start_builds(pool);
    ktune_status status = take_outcome(pool, one, REQUEST_BUILD, outcome);
    if (status && !keeps_to_one_context(pool, status))
        return status;
    return start_builds(pool);
}

ktune_status runner_pool_build(executor *base, attempt *one)
{
    runner_pool *pool = (runner_pool *)base;
    if (!base->builders)
        return KTUNE_OK;                  /* an attempt without binaries is compiled as it is loaded */
    TRY(ARRAY_PUSH(&pool->unbuilt, one)); // NOLINT(bugprone-sizeof-expression): the items are pointers
    one->is_building = true;
    return start_builds(pool);
}

ktune_status runner_pool_await_build(executor *base, const wait_end *end)
{
    runner_pool *pool = (runner_pool *)base;
    const request_outcome *outcome = NULL;
    size_t builder = 0;
    TRY(pool->transport->wait(pool, end, &builder, &outcome));
    return outcome ? finish_build(pool, builder, outcome) : KTUNE_OK;
}

ktune_status runner_pool_hold_builds(executor *base, bool holds)
{
    runner_pool *pool = (runner_pool *)base;
    if (holds == pool->holds_builders)
        return KTUNE_OK;
    pool->holds_builders = holds;
    for (size_t builder = 1; builder <= base->builders; builder++)
        if (pool->compiling[builder])
            pool->transport->pause(pool, builder, holds);
    return start_builds(pool);
}

/* ---- Runner 0 ---- */

/* Making machine code at a first launch counts as compiling. What the runner does not account for, such as
 * its own start, is left to count as waiting. */
static void account(runner_pool *pool, request_kind kind, const request_outcome *outcome, double elapsed)
{
    const runner_effort *effort = &outcome->answer.effort;
    double *seconds = pool->base.spent.seconds;
    bool answered = outcome->ended == ENDED_ANSWER;
    activity what = kind < REQUEST_PREPARE    ? ACTIVITY_COMPILE
                    : request_is_timing(kind) ? ACTIVITY_TIME
                                              : ACTIVITY_VERIFY;
    seconds[what] += answered ? effort->seconds - effort->compile_seconds : elapsed;
    seconds[ACTIVITY_COMPILE] += answered ? effort->compile_seconds : 0;
}

/* Guard bands and inputs are not inspected after a timing, so damage that is found may be another's. */
static void note_run(runner_pool *pool, attempt *one, request_kind kind, bool found_damage)
{
    hash *timed = &pool->loaded.timed, own = hash_of_bytes(one->config, config_bytes(pool));
    bool follows_others = !hash_equal(*timed, (hash){0}) && !hash_equal(*timed, own);
    one->inconclusive |= found_damage && follows_others;
    *timed = kind == REQUEST_VERIFY ? (hash){0} : follows_others ? hash_of_string("several") : own;
}

/* The builders are kept busy meanwhile. */
static ktune_status run_once(runner_pool *pool, attempt *one, request order)
{
    const request_outcome *outcome = NULL;
    double start = clock_seconds();
    TRY(send_step(pool, 0, one, order));
    for (size_t runner = 1; runner;) {
        TRY(pool->transport->wait(pool, &(wait_end){.descriptor = -1}, &runner, &outcome));
        if (!outcome)
            return FAIL(KTUNE_IO_FAILED, "a worker's answer is lost");
        if (runner)
            TRY(finish_build(pool, runner, outcome));
    }
    account(pool, order.kind, outcome, clock_seconds() - start);
    bool has_launched = order.kind == REQUEST_VERIFY || request_is_timing(order.kind);
    bool is_lost = outcome->ended != ENDED_ANSWER || outcome->answer.status == KTUNE_KERNEL_FAULT ||
                   outcome->answer.damaged;
    ktune_status status = take_outcome(pool, one, order.kind, outcome);
    if (has_launched)
        note_run(pool, one, order.kind, outcome->ended == ENDED_ANSWER && outcome->answer.damaged);
    if (is_lost) {
        runner_pool_restart(&pool->base);
    } else if (has_launched) {
        memcpy(pool->loaded.configs[one->slot], one->config, config_bytes(pool));
        pool->loaded.last_use[one->slot] = one->failed || status ? 0 : ++pool->uses;
        one->verified = !one->failed;
    }
    return status;
}

static ktune_status run_request(executor *base, attempt *one, request order)
{
    runner_pool *pool = (runner_pool *)base;
    size_t builders = base->builders;
    bool is_first = !pool->loaded.has_run && order.kind != REQUEST_VERIFY;
    pool->compiling[0] = order.kind == REQUEST_CHECK ? one : NULL;
    pool->loaded.has_run |= order.kind == REQUEST_VERIFY;
    ktune_status status = run_once(pool, one, order);
    if (is_first && status == KTUNE_DEVICE_FAILED &&
        (keeps_to_one_context(pool, status) || builders != base->builders))
        status = run_once(pool, one, order);
    pool->compiling[0] = NULL;
    return status ? status : start_builds(pool);
}

ktune_status runner_pool_check(executor *base, attempt *one, uint32_t stage)
{
    one->slot = stage;
    return run_request(base, one, (request){.kind = REQUEST_CHECK});
}

ktune_status runner_pool_build_helpers(executor *base, attempt *one)
{
    return run_request(base, one, (request){.kind = REQUEST_BUILD_HELPERS});
}

ktune_status runner_pool_prepare(executor *base, attempt *one)
{
    one->used_runner = ((runner_pool *)base)->loaded.has_run;
    return run_request(base, one, (request){.kind = REQUEST_PREPARE});
}

ktune_status runner_pool_load(executor *base, attempt *one)
{
    runner_pool *pool = (runner_pool *)base;
    struct loaded_slots *held = &pool->loaded;
    one->slot = 0;
    for (uint32_t slot = 0; slot < RUNNER_SLOTS; slot++) {
        if (held->last_use[slot] && memcmp(held->configs[slot], one->config, config_bytes(pool)) == 0) {
            held->last_use[slot] = ++pool->uses;
            one->slot = slot;
            one->verified = true;
            return KTUNE_OK;
        }
        one->slot = held->last_use[slot] < held->last_use[one->slot] ? slot : one->slot;
    }
    held->last_use[one->slot] = 0;
    one->used_runner = held->has_run;
    one->verified = false;
    return run_request(base, one, (request){.kind = REQUEST_LOAD});
}

ktune_status runner_pool_verify(executor *base, attempt *one)
{
    return run_request(base, one, (request){.kind = REQUEST_VERIFY});
}

ktune_status runner_pool_probe(executor *base, attempt *one)
{
    return run_request(base, one, (request){.kind = REQUEST_PROBE});
}

ktune_status runner_pool_sample(executor *base, attempt *one, uint32_t launches, bool warm_up)
{
    return run_request(base, one,
                       (request){.kind = REQUEST_SAMPLE, .launches = launches, .warm_up = warm_up});
}

ktune_status runner_pool_time(executor *base, attempt *one, double rival_ms, double first_ms)
{
    return run_request(base, one,
                       (request){.kind = REQUEST_TIME, .rival_ms = rival_ms, .first_ms = first_ms});
}

ktune_status runner_pool_sanitize(executor *base, attempt *one, uint32_t pass)
{
    runner_pool_restart(base);
    one->slot = pass;
    ktune_status status = run_request(base, one, (request){.kind = REQUEST_SANITIZE});
    runner_pool_restart(base);
    return status || !one->lost_runner ? status : FAIL(KTUNE_UNDECIDED, "%s", text_string(&one->message));
}
