/* The executor with one runner, on the calling thread. Nothing can stop a kernel there. */
#include <stdlib.h>
#include <string.h>

#include "tuner/measure/runner.h"
#include "tuner/measure/runner_pool.h"

typedef struct own_runner {
    runner_pool runners;
    runner only;
    request_outcome outcome;
    bool has_outcome;
} own_runner;

/* A fault may have been there before, and no health check can run after it. So no trial is stored for it. */
static ktune_status refuse_to_go_on(const runner_pool *runners, const request *order)
{
    text config = {0};
    system_print(&runners->instance->hard, order->config, &config);
    error_prefix("the context is lost, and only a worker process could go on after that; %s: ",
                 text_string(&config));
    text_free(&config);
    return KTUNE_KERNEL_FAULT;
}

static ktune_status serve(runner_pool *runners, size_t number, const request *order, const text *attached)
{
    own_runner *self = (own_runner *)runners;
    request_outcome *outcome = &self->outcome;
    (void)number;
    TRY(cancel_check_poll(&runners->options->cancel));
    self->only.kernel = runners->kernel;
    self->only.has_callers_queue = runners->options->has_queue;
    self->only.callers_queue = runners->options->queue;
    self->only.data.callers_inputs = runners->options->callers_inputs;
    runner_serve(&self->only, order, attached ? attached : &(text){0}, &outcome->answer, &outcome->attached);
    if (outcome->answer.status == KTUNE_KERNEL_FAULT)
        return refuse_to_go_on(runners, order);
    self->has_outcome = true;
    return KTUNE_OK;
}

static ktune_status take_outcome(runner_pool *runners, bool is_health_check, size_t *number,
                                 const request_outcome **outcome)
{
    own_runner *self = (own_runner *)runners;
    (void)is_health_check;
    *number = 0;
    *outcome = self->has_outcome ? &self->outcome : NULL;
    self->has_outcome = false;
    return KTUNE_OK;
}

static void stop_runner(runner_pool *runners, size_t number)
{
    own_runner *self = (own_runner *)runners;
    (void)number;
    runner_free(&self->only);
    memset(&self->only, 0, sizeof self->only);
}

static ktune_status open_runner(const bound_kernel *kernel, const executor_options *options,
                                executor **result)
{
    static const runner_transport transport = {serve, take_outcome, stop_runner};
    own_runner *self = calloc(1, sizeof *self);
    if (!self)
        return FAIL_MEMORY();
    self->runners.base.width = 1;
    self->runners.transport = &transport;
    self->runners.kernel = kernel;
    self->runners.options = options;
    *result = &self->runners.base;
    return KTUNE_OK;
}

static void close_runner(executor *base)
{
    own_runner *self = (own_runner *)base;
    runner_free(&self->only);
    text_free(&self->outcome.attached);
    free(self);
}

const executor_table executor_in_process = {
    .open = open_runner,
    .close = close_runner,
    .begin = runner_pool_begin,
    .check = runner_pool_check,
    .load = runner_pool_load,
    .verify = runner_pool_verify,
    .sample = runner_pool_sample,
    .probe = runner_pool_probe,
    .restart = runner_pool_restart,
};
