/* Where configurations are built and run. An executor is one table of functions, and evaluator.c is written
 * against that table alone. */
#ifndef TUNER_MEASURE_EXECUTOR_H
#define TUNER_MEASURE_EXECUTOR_H

#include "base/log.h"
#include "db/store/metrics.h"
#include "ktune_tune.h"
#include "planner/model/model.h"
#include "tuner/measure/time_spent.h"
#include "tuner/measure/variation.h"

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
    bool adapts_timeout;   /* nobody chose it, so it follows the best time */
    double timeout_factor; /* or it does so by the caller's rule */
    size_t samples;        /* of every trial; 0 for as many as it needs */
    double loser_seconds;  /* after which a clear loser needs no more of those; 0 for never */
    bool cold_cache;
    bool meters_energy, finds_error; /* of every correct trial */
    bool times_in_full;              /* since a slow configuration may still win */
    bool sanitizes;
    bool only_builds; /* nothing will run */
    /* A build leaves launch_counts for each stage in place of the binaries, or fails as TRIAL_WRONG with the
     * reason why the interpreter could not count. */
    bool analyses;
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

/* One try at one configuration. Set what is needed of the first nine members, and leave the rest zero. */
typedef struct attempt {
    const uint32_t *config;
    const uint32_t *baseline; /* whose outputs count as right where the template gives none; or NULL */
    hash source;              /* equal for attempts that need the same compilations */
    variation how;            /* of the next verified run */
    bool times_first_run;     /* that run also sets `measured` */
    bool finds_error;         /* likewise */
    bool meters_energy;       /* the next `time` sets the energy instead, and takes the time as `first_ms` */
    double run_seconds;       /* its time limit; 0 for that of the options */
    bool is_health_check;     /* so the user's time limit for compiling is not meant for it */
    bool is_building;
    uint32_t slot; /* in the runner */
    bool verified;
    bool failed;
    bool failed_to_compile, failed_audit;
    bool compiler_works; /* as the builder found, after it had failed */
    bool inconclusive;   /* it failed through no fault of its own */
    bool used_runner;    /* which had run other kernels before, and so may have been damaged by them */
    bool lost_runner;    /* which died or was stopped, so there is no verdict of its own */
    trial_status status;
    compiled_config report;
    hash code;        /* equal for those that compiled to the same; all zeros if unknown */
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

/* Through no fault of its own. */
static inline void attempt_give_up(attempt *one, const char *message)
{
    attempt_fail(one, one->status, message);
    one->inconclusive = true;
}

static inline void attempt_free(attempt *one)
{
    text_free(&one->message);
    text_free(&one->binaries);
}

/* What else ends a wait. */
typedef struct wait_end {
    int descriptor;  /* its becoming readable; -1 for none */
    double deadline; /* by clock_seconds(); 0 for none */
} wait_end;

/* An open executor's own struct starts with this one. */
typedef struct executor {
    size_t builders; /* how many attempts it can build while its runner works on another */
    time_spent spent;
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

    /* Without builders, `load` does everything, and these four may be NULL. Builds go on during every other
     * step. */
    /* Has the attempt compiled. It must stay where it is for as long as it `is_building`. */
    ktune_status (*build)(executor *self, attempt *one);
    /* Until any build has finished. */
    ktune_status (*await_build)(executor *self, const wait_end *end);
    void (*drop_builds)(executor *self);
    /* While they are held, builds use no core. */
    ktune_status (*hold_builds)(executor *self, bool holds);

    /* Compiles into the cache all that trials of the attempt need besides its own stages. May be NULL. */
    ktune_status (*build_helpers)(executor *self, attempt *one);
    /* Makes its inputs and expected outputs ahead of time. Only with builders. */
    ktune_status (*prepare)(executor *self, attempt *one);
    /* Into the runner, unless it is there and verified already, which sets `verified`. */
    ktune_status (*load)(executor *self, attempt *one);
    /* Runs it once on fresh inputs, and checks the outputs. NULL where `load` always sets `verified`. */
    ktune_status (*verify)(executor *self, attempt *one);
    /* Sets `measured` from `launches` in a row. */
    ktune_status (*sample)(executor *self, attempt *one, uint32_t launches, bool warm_up);
    /* Sets `measured` as timing_measure does. It is one step, since an exchange with a worker process takes
     * about as long as a sample. Unused if times are `recorded`. */
    ktune_status (*time)(executor *self, attempt *one, double rival_ms, double first_ms);
    /* Compiles and runs a trivial kernel in the runner. */
    ktune_status (*probe)(executor *self, attempt *one);
    /* The runner's next step starts it afresh. */
    void (*restart)(executor *self);
    /* Runs it under the backend's sanitizer; it takes `time_ms` without. A finding is a failure of its audit.
     * NULL where that cannot be.
     */
    ktune_status (*sanitize)(executor *self, attempt *one, double time_ms);
} executor_table;

extern const executor_table executor_workers, executor_in_process, executor_replay;

#endif
