/* Where configurations are built and run. An executor is one table of functions, and evaluator.c is written
 * against that table alone. */
#ifndef TUNER_MEASURE_EXECUTOR_H
#define TUNER_MEASURE_EXECUTOR_H

#include "base/log.h"
#include "db/store/metrics.h"
#include "ktune_tune.h"
#include "planner/model/model.h"

/* Asked often during long waits. All zeros never cancels. */
typedef struct cancel_check {
    bool (*is_cancelled)(void *context);
    void *context;
} cancel_check;

static inline ktune_status cancel_check_poll(const cancel_check *cancel)
{
    return cancel->is_cancelled && cancel->is_cancelled(cancel->context)
               ? FAIL(KTUNE_INTERRUPTED, "interrupted")
               : KTUNE_OK;
}

/* Judges outputs in place of the template's comparison. All zeros is none. `outputs` holds every output in
 * the template's order, as request.h lays them out. It appends to `complaint` if they are wrong. */
typedef struct output_verifier {
    ktune_status (*verify)(void *context, kernel_instance *instance, const uint32_t *config,
                           const text *outputs, text *complaint);
    void *context;
} output_verifier;

typedef struct executor_options {
    int jobs; /* configurations built at once, from 1 to KTUNE_MAX_JOBS */
    double timeout_seconds, compile_timeout_seconds;
    bool cold_cache;
    const logger *log;
    bool logs_output; /* of worker processes, at KTUNE_LOG_DEBUG */
    cancel_check cancel;
    output_verifier verifier;
    const char *worker; /* the path of ktune-worker; NULL to look for it */
    /* In process only: the queue whose context to use, and by argument, the caller's input buffers. */
    bool has_queue;
    void *queue;
    const device_buffer *callers_inputs;
} executor_options;

/* One try at one configuration. Set `config`, `baseline` and `runner`, and leave the rest zero. */
typedef struct attempt {
    const uint32_t *config;
    const uint32_t
        *baseline;        /* whose outputs count as right where the template gives none; NULL for its own */
    size_t runner;        /* below the executor's `width` */
    uint32_t slot;        /* in that runner */
    bool is_health_check; /* so the user's time limit for compiling is not meant for it */
    bool verified;
    bool failed;
    bool inconclusive; /* it failed through no fault of its own */
    bool used_runner;  /* which had run other kernels before, and so may have been damaged by them */
    bool lost_runner;  /* which died or was stopped, so there is no verdict of its own */
    bool constant_reference;
    trial_status status;
    compiled_config report;
    metrics measured; /* by the last sample, per launch */
    text message, binaries;
} attempt;

static inline void attempt_fail(attempt *one, trial_status status, const char *message)
{
    one->failed = true;
    one->status = status;
    text_truncate(&one->message, 0);
    text_add(&one->message, message);
}

static inline void attempt_free(attempt *one)
{
    text_free(&one->message);
    text_free(&one->binaries);
}

/* An open executor's own struct starts with this one. */
typedef struct executor {
    size_t width; /* its number of runners, each of which holds loaded configurations */
} executor;

/* A step fails only when the sweep cannot go on. What is wrong with a configuration or a runner goes into the
 * attempt, and an attempt that has failed is given no further step. */
typedef struct executor_table {
    /* Times are looked up and not measured. So nothing is repeated, and `probe` and `restart` are unused. */
    bool recorded;
    /* The kernel and the options must outlive it. Call `close` whatever the outcome, unless there is no
     * result. */
    ktune_status (*open)(const bound_kernel *kernel, const executor_options *options, executor **result);
    void (*close)(executor *self);
    /* Moves to the instance's size, and forgets what is loaded. */
    void (*begin)(executor *self, kernel_instance *instance);
    /* Compiles one stage or reference, and leaves its stage_notes in `binaries`. NULL where nothing is
     * compiled. */
    ktune_status (*check)(executor *self, attempt *one, uint32_t stage);
    /* Takes up to `width` attempts, side by side, as far as they can go without disturbing a timing. NULL
     * where `load` does everything. */
    ktune_status (*build)(executor *self, attempt *attempts, size_t count);
    /* Into the attempt's runner, unless it is there and verified already, which sets `verified`. With
     * `anywhere`, another runner that has it will do. */
    ktune_status (*load)(executor *self, attempt *one, bool anywhere);
    /* Runs it once on fresh inputs, and checks the outputs. NULL where `load` always sets `verified`. */
    ktune_status (*verify)(executor *self, attempt *one);
    /* Sets `measured` from `launches` in a row. */
    ktune_status (*sample)(executor *self, attempt *one, uint32_t launches, bool warm_up);
    /* Compiles and runs a trivial kernel in the attempt's runner. */
    ktune_status (*probe)(executor *self, attempt *one);
    /* The runner's next step starts it afresh. */
    void (*restart)(executor *self, size_t runner);
} executor_table;

extern const executor_table executor_workers, executor_in_process, executor_replay;

#endif
