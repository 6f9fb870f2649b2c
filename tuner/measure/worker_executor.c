/* The executor whose runners are worker processes, which a crash or a time limit can end. */
#include <math.h>
#include <stdlib.h>

#include "tuner/measure/process.h"
#include "tuner/measure/runner_pool.h"
#include "tuner/measure/worker_path.h"
#include "tuner/measure/worker_setup.h"

static const double HEALTH_CHECK_COMPILE_SECONDS = 60; /* at least, since a new worker compiles slowly */

typedef struct worker_pool {
    runner_pool runners;
    text path, setup;
    process workers[KTUNE_MAX_JOBS];
} worker_pool;

static ktune_status send_request(runner_pool *runners, size_t runner, const request *order,
                                 const text *attached)
{
    worker_pool *pool = (worker_pool *)runners;
    process *worker = &pool->workers[runner];
    worker->keeps_output = runners->options->logs_output;
    if (!worker->id)
        TRY(process_start(worker, pool->path.data, &pool->setup));
    return process_send(worker, order, attached);
}

static ktune_status await_outcome(runner_pool *runners, bool is_health_check, size_t *runner,
                                  const request_outcome **outcome)
{
    worker_pool *pool = (worker_pool *)runners;
    const executor_options *options = runners->options;
    process_limits limits = {.run_seconds = options->timeout_seconds,
                             .compile_seconds = fmax(options->compile_timeout_seconds,
                                                     is_health_check ? HEALTH_CHECK_COMPILE_SECONDS : 0),
                             .share_cores = runners->kernel->device.properties.is_cpu,
                             .cancel = options->cancel};
    process *finished = NULL;
    TRY(process_wait(pool->workers, runners->base.width, &limits, &finished));
    *runner = finished ? (size_t)(finished - pool->workers) : 0;
    *outcome = finished ? &finished->outcome : NULL;
    return KTUNE_OK;
}

static void stop_worker(runner_pool *runners, size_t runner)
{
    process_stop(&((worker_pool *)runners)->workers[runner]);
}

static ktune_status open_pool(const bound_kernel *kernel, const executor_options *options, executor **result)
{
    static const runner_transport transport = {send_request, await_outcome, stop_worker};
    worker_pool *pool = calloc(1, sizeof *pool);
    if (!pool)
        return FAIL_MEMORY();
    pool->runners.base.width = (size_t)options->jobs;
    pool->runners.transport = &transport;
    pool->runners.kernel = kernel;
    pool->runners.options = options;
    *result = &pool->runners.base;
    if (kernel->device.backend->warn_before_tuning)
        kernel->device.backend->warn_before_tuning(kernel->device.index, options->log);
    TRY(worker_path_find(options->worker, &pool->path));
    return worker_setup_write(kernel, &pool->setup);
}

static void close_pool(executor *base)
{
    worker_pool *pool = (worker_pool *)base;
    for (size_t i = 0; i < base->width; i++) {
        process_stop(&pool->workers[i]);
        text_free(&pool->workers[i].outcome.attached);
        text_free(&pool->workers[i].outcome.printed);
    }
    text_free(&pool->path);
    text_free(&pool->setup);
    free(pool);
}

const executor_table executor_workers = {
    .open = open_pool,
    .close = close_pool,
    .begin = runner_pool_begin,
    .check = runner_pool_check,
    .build = runner_pool_build,
    .load = runner_pool_load,
    .verify = runner_pool_verify,
    .sample = runner_pool_sample,
    .probe = runner_pool_probe,
    .restart = runner_pool_restart,
};
