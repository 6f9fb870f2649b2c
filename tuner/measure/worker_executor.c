/* The executor whose runners are worker processes, which a crash or a time limit can end. */
#include <math.h>
#include <stdlib.h>

#include "tuner/measure/process.h"
#include "tuner/measure/runner_pool.h"
#include "tuner/measure/worker_path.h"
#include "tuner/measure/worker_setup.h"

static const double REHEARSAL_SECONDS = 1,
                    HEALTH_CHECK_COMPILE_SECONDS = 60; /* at least, since a new worker compiles slowly */
static const double SANITIZER_PATIENCE = 3;            /* times the limit for a run */

typedef struct worker_pool {
    runner_pool runners;
    text path;
    setup_message setup;
    const sanitizer *tool; /* NULL unless it is wanted and installed */
    process workers[MAX_RUNNERS];
} worker_pool;

static ktune_status send_request(runner_pool *runners, size_t runner, const request *order,
                                 const text *attached, const attempt *one)
{
    worker_pool *pool = (worker_pool *)runners;
    const executor_options *options = runners->options;
    process *worker = &pool->workers[runner];
    worker->keeps_output = options->logs_output;
    if (!worker->id)
        TRY(process_start(worker, pool->path.data, &pool->setup));
    double run_seconds = one->run_seconds > 0 ? one->run_seconds : options->timeout_seconds;
    return process_send(
        worker, order, attached,
        (process_limits){.run = order->kind == REQUEST_BUILD ? REHEARSAL_SECONDS : run_seconds,
                         .setup = fmax(run_seconds, options->timeout_seconds),
                         .compile = fmax(options->compile_timeout_seconds,
                                         one->is_health_check ? HEALTH_CHECK_COMPILE_SECONDS : 0)});
}

static ktune_status await_outcome(runner_pool *runners, const wait_end *end, size_t *runner,
                                  const request_outcome **outcome)
{
    worker_pool *pool = (worker_pool *)runners;
    process_waiting how = {*end, runners->kernel->device.properties.is_cpu, runners->options->cancel};
    process *finished = NULL;
    TRY(process_wait(pool->workers, 1 + runners->base.builders, &how, &finished));
    *runner = finished ? (size_t)(finished - pool->workers) : 0;
    *outcome = finished ? &finished->outcome : NULL;
    return KTUNE_OK;
}

static void pause_worker(runner_pool *runners, size_t runner, bool paused)
{
    process_pause(&((worker_pool *)runners)->workers[runner], paused);
}

static void stop_worker(runner_pool *runners, size_t runner)
{
    process_stop(&((worker_pool *)runners)->workers[runner]);
}

static void find_sanitizer(worker_pool *pool)
{
    const backend *driver = pool->runners.kernel->device.backend;
    arena memory = {0};
    ktune_status status = driver->sanitizer ? driver->sanitizer->find(&memory, &(const char *){NULL})
                                            : FAIL(KTUNE_NOT_FOUND, "%s has none", driver->name);
    if (status)
        log_write(pool->runners.options->log, KTUNE_LOG_WARNING, "NO SANITIZER WILL RUN: %s",
                  error_message());
    pool->tool = status ? NULL : driver->sanitizer;
    arena_free(&memory);
}

static ktune_status sanitize_once(worker_pool *pool, attempt *one, uint32_t pass, double time_ms)
{
    const sanitizer_pass *which = &pool->tool->passes[pass];
    attempt watched = {.config = one->config,
                       .run_seconds = SANITIZER_PATIENCE * pool->runners.options->timeout_seconds};
    if (which->slowdown * time_ms > 1000 * watched.run_seconds)
        return FAIL(KTUNE_UNDECIDED, "it would take too long");
    ktune_status status = runner_pool_sanitize(&pool->runners.base, &watched, pass);
    if (!status && watched.failed) {
        attempt_fail(one, TRIAL_WRONG, pool->tool->name);
        text_format(&one->message, ": %s", text_string(&watched.message));
        one->failed_audit = true;
    }
    attempt_free(&watched);
    return status;
}

static ktune_status sanitize(executor *base, attempt *one, double time_ms)
{
    worker_pool *pool = (worker_pool *)base;
    const logger *log = pool->runners.options->log;
    ktune_status status = KTUNE_OK;
    for (uint32_t pass = 0; pool->tool && pool->tool->passes[pass].name && !one->failed; pass++) {
        const sanitizer_pass *which = &pool->tool->passes[pass];
        if (which->is_fallback && !status)
            continue;
        status = sanitize_once(pool, one, pass, time_ms);
        if (status && status != KTUNE_UNDECIDED)
            return status;
        if (status)
            log_write(log, KTUNE_LOG_WARNING, "%s (%s) has not checked the fastest configuration: %s",
                      pool->tool->name, which->name, error_message());
        else if (!one->failed)
            log_write(log, KTUNE_LOG_INFO, "%s (%s) finds nothing in the fastest configuration",
                      pool->tool->name, which->name);
    }
    return KTUNE_OK;
}

static ktune_status open_pool(const bound_kernel *kernel, const executor_options *options, executor **result)
{
    static const runner_transport transport = {send_request, await_outcome, stop_worker, pause_worker};
    worker_pool *pool = calloc(1, sizeof *pool);
    if (!pool)
        return FAIL_MEMORY();
    /* On a CPU, one builder would only take turns with the runner. */
    pool->runners.base.builders =
        options->jobs == 1 && !options->only_builds && kernel->device.properties.is_cpu
            ? 0
            : (size_t)options->jobs;
    pool->runners.transport = &transport;
    pool->runners.kernel = kernel;
    pool->runners.options = options;
    *result = &pool->runners.base;
    if (kernel->device.kind == DEVICE_PRESENT && kernel->device.backend->warn_before_tuning)
        kernel->device.backend->warn_before_tuning(kernel->device.index, options->log);
    if (options->sanitizes)
        find_sanitizer(pool);
    TRY(worker_path_find(options->worker, &pool->path));
    return worker_setup_write(kernel, true, &pool->setup);
}

static void close_pool(executor *base)
{
    worker_pool *pool = (worker_pool *)base;
    for (size_t i = 0; i < MAX_RUNNERS; i++) {
        process_stop(&pool->workers[i]);
        text_free(&pool->workers[i].outcome.attached);
        text_free(&pool->workers[i].outcome.printed);
        text_free(&pool->workers[i].outcome.warnings);
    }
    text_free(&pool->path);
    worker_setup_free_message(&pool->setup);
    runner_pool_free(&pool->runners);
    free(pool);
}

const executor_table executor_workers = {
    .open = open_pool,
    .close = close_pool,
    .begin = runner_pool_begin,
    .check = runner_pool_check,
    .build = runner_pool_build,
    .await_build = runner_pool_await_build,
    .drop_builds = runner_pool_drop_builds,
    .hold_builds = runner_pool_hold_builds,
    .build_helpers = runner_pool_build_helpers,
    .prepare = runner_pool_prepare,
    .load = runner_pool_load,
    .verify = runner_pool_verify,
    .sample = runner_pool_sample,
    .time = runner_pool_time,
    .probe = runner_pool_probe,
    .restart = runner_pool_restart,
    .sanitize = sanitize,
};
