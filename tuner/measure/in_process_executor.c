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

static void keep_warning(void *context, ktune_log_level severity, const char *message)
{
    (void)severity;
    text_append(context, message, strlen(message) + 1);
}

static ktune_status serve(runner_pool *runners, size_t number, const request *order, const text *attached,
                          const attempt *one)
{
    own_runner *self = (own_runner *)runners;
    request_outcome *outcome = &self->outcome;
    stage_runner *stages = &self->only.stages;
    (void)number;
    (void)one;
    TRY(cancel_check_poll(&runners->options->cancel));
    stages->kernel = runners->kernel;
    stages->log = (logger){keep_warning, &outcome->warnings};
    stages->has_callers_queue = runners->options->has_queue;
    stages->callers_queue = runners->options->queue;
    stages->data.callers_inputs = runners->options->callers_inputs;
    self->only.expected.store = -1;
    text_truncate(&outcome->warnings, 0);
    runner_serve(&self->only, order, attached ? attached : &(text){0}, &outcome->answer, &outcome->attached);
    if (outcome->answer.status == KTUNE_KERNEL_FAULT)
        return refuse_to_go_on(runners, order);
    self->has_outcome = true;
    return KTUNE_OK;
}

static ktune_status take_outcome(runner_pool *runners, const wait_end *end, size_t *number,
                                 const request_outcome **outcome)
{
    own_runner *self = (own_runner *)runners;
    (void)end;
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
    static const runner_transport transport = {serve, take_outcome, stop_runner, NULL};
    own_runner *self = calloc(1, sizeof *self);
    if (!self)
        return FAIL_MEMORY();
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
    runner_pool_free(&self->runners);
    text_free(&self->outcome.attached);
    text_free(&self->outcome.warnings);
    free(self);
}

const executor_table executor_in_process = {
    .open = open_runner,
    .close = close_runner,
    .begin = runner_pool_begin,
    .check = runner_pool_check,
    .build = runner_pool_build,
    .load = runner_pool_load,
    .verify = runner_pool_verify,
    .sample = runner_pool_sample,
    .time = runner_pool_time,
    .probe = runner_pool_probe,
    .restart = runner_pool_restart,
};
