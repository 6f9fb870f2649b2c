/* ktune's tuner: measures a kernel's configurations on its device, and stores the winner.
 *
 *     ktune_tune_options options = {.struct_size = sizeof options, .max_evaluations = 50};
 *     ktune_tune(gemm, (int64_t[]){m, n, k}, 3, &options, NULL);
 *     ktune_best(gemm, (int64_t[]){m, n, k}, 3, &plan);      // now exact
 *
 * Kernels run in `ktune-worker` processes, so one that crashes or hangs costs one trial. The caller's signal
 * handlers, environment, children and current context are left as they were. Any thread may tune while others
 * look up and launch, given 256 KiB of stack; calls that tune on one device take turns. Errors are told by
 * ktune_error_message. */
#ifndef KTUNE_TUNE_H
#define KTUNE_TUNE_H

#include "ktune.h"

#ifdef __cplusplus
extern "C" {
#endif

#define KTUNE_MAX_JOBS 64
#define KTUNE_MAX_SHARDS 100000
#define KTUNE_MAX_SAMPLES 100000

/* ---- Results. The library allocates these, and later versions may add values to each enum. ---- */

typedef enum ktune_trial_status {
    KTUNE_TRIAL_OK = 0,
    KTUNE_TRIAL_COMPILE = 1,   /* it does not compile */
    KTUNE_TRIAL_RESOURCES = 2, /* it needs more than the device has */
    KTUNE_TRIAL_CRASH = 3,
    KTUNE_TRIAL_TIMEOUT = 4,
    KTUNE_TRIAL_WRONG = 5 /* its outputs are wrong, or it wrote where it must not */
} ktune_trial_status;

/* One configuration, and how it did. Later versions may add members at the end. */
typedef struct ktune_trial {
    const ktune_value *config; /* a value for each parameter, in the template's order */
    size_t parameter_count;
    const char *config_text; /* "BLOCK=128, LAYOUT='soa'" */
    ktune_trial_status status;
    const char *message;    /* why it failed, such as the compiler's log; "" if it did not */
    double time_ms;         /* the median time of one launch; 0 for a failure */
    double low_ms, high_ms; /* the median's 95% confidence interval */
    int64_t samples;
    double choice_ms; /* the time that the search took to propose it */
    const double
        *sample_ms; /* each of the `samples`, for a new trial under the option `samples`; else NULL */
} ktune_trial;

typedef enum ktune_constraint_source {
    KTUNE_CONSTRAINT_TEMPLATE = 1,
    KTUNE_CONSTRAINT_DEVICE = 2, /* a limit of the device, or a constraint that names one of its properties */
    KTUNE_CONSTRAINT_CALLER = 3  /* one of `conditions`, or a view's `where`; its name is "where" */
} ktune_constraint_source;

typedef struct ktune_constraint {
    const char *name;
    const char *condition; /* as text; may be "" */
    ktune_constraint_source source;
    uint64_t reserved[2];
} ktune_constraint;

/* Constraints that cannot hold together. */
typedef struct ktune_conflict {
    const ktune_constraint *constraints;
    size_t count;
} ktune_conflict;

/* Values of one parameter that no valid configuration has. */
typedef struct ktune_exclusion {
    const ktune_value *values;
    size_t value_count;
    ktune_conflict reason;
    uint64_t reserved[2];
} ktune_exclusion;

typedef enum ktune_count_kind {
    KTUNE_COUNT_EXACT = 1,
    KTUNE_COUNT_ESTIMATE = 2,
    KTUNE_COUNT_AT_LEAST = 3
} ktune_count_kind;

/* The configurations that a sweep chooses from. */
typedef struct ktune_space {
    double combinations; /* of all the parameters' values */
    double valid;        /* of those, how many meet the constraints */
    ktune_count_kind count_kind;
    int exclusions_complete; /* else time ran out, and more values may be ruled out */
    const ktune_exclusion *exclusions;
    size_t exclusion_count;
    ktune_conflict conflict; /* why none is valid; else empty */
    uint64_t reserved[4];
} ktune_space;

typedef enum ktune_tune_end {
    KTUNE_END_EXHAUSTED = 1,   /* there are no more configurations */
    KTUNE_END_EVALUATIONS = 2, /* `max_evaluations` or `fraction` was reached */
    KTUNE_END_TIME = 3,        /* `max_seconds` passed */
    KTUNE_END_CONVERGED = 4,   /* more trials are unlikely to find a better one */
    KTUNE_END_CUT_SHORT = 5,   /* by a callback or an error; also the value while it runs */
    KTUNE_END_FINAL_ONLY = 6
} ktune_tune_end;

/* Where a sweep's time has gone, in seconds, as its device sees it. The first five add up to all of it. */
typedef struct ktune_time_spent {
    double compile;     /* loading code, or idle until a compiler is done */
    double verify;      /* making data and references, checking outputs, and audits */
    double time;        /* timing, in trials and in the final round */
    double search;      /* idle until the solver or the strategy is done */
    double waiting;     /* for anything else, such as a worker's start or the database */
    double device_busy; /* within the others: running kernels, fills and copies */
    double reserved[4];
} ktune_time_spent;

/* A sweep: one kernel on one device at one problem size. Later versions may add members at the end. */
typedef struct ktune_tune_result {
    const struct ktune_tune_result *next; /* the next sweep of ktune_tune_all, or NULL */
    ktune_kernel *kernel;                 /* as given. The result stays readable after it is closed */
    int64_t sizes[KTUNE_MAX_SIZES];       /* with the defaults filled in */
    size_t size_count;
    ktune_status status;
    const char *error; /* NULL with KTUNE_OK */
    ktune_tune_end ended;
    int partial; /* `best` is only the best so far: the sweep was cut short, or is a shard */

    const ktune_trial *best;           /* among the new and the stored results; NULL if none qualifies */
    const ktune_trial *default_config; /* NULL unless it is known to be correct */
    double speedup;                    /* in time, of `best` over `default_config`; 0 without both */
    const ktune_trial *first_failure;  /* stored or new; NULL for none */
    const ktune_trial *const *trials;  /* the new ones, in order */
    size_t trial_count;
    size_t reused;    /* configurations whose stored results were used */
    size_t finalists; /* in the final round; 0 if none was needed */
    size_t retimed;   /* timed again, to compare this host with others */

    ktune_space space;
    uint32_t shard_index, shard_count; /* its part of the configurations; a count of 0 for all of them */
    int64_t max_evaluations;           /* the budget in force; 0 for no limit */
    double max_seconds;                /* likewise */
    double seconds;                    /* that it has taken */

    ktune_time_spent time_spent;
    size_t compiled, cached; /* stages that were compiled, and that came from the cache */
    size_t duplicates;       /* trials that took the result of an earlier one with the same code and launch */
    const ktune_trial *const
        *reused_trials; /* in the end, with `list_reused`: one for each of the `reused` */
} ktune_tune_result;

/* ---- Callbacks ----
 * No two of one call's callbacks run at once, and what they are given lasts until they return. They run on
 * the calling thread, except that each GPU of ktune_tune_all has a thread, and `log` also hears from the one
 * that serves a remote. `log` must not call ktune. The others may look up and launch, but not tune, nor close
 * what is being tuned. All must return: none may throw or longjmp. */

/* After each new trial, which is committed to the database within half a second. Nonzero cancels. */
typedef int (*ktune_trial_function)(void *context, const ktune_tune_result *so_far, const ktune_trial *trial);

typedef enum ktune_tune_event {
    KTUNE_TUNE_STARTED = 1,     /* the space is counted, and the stored results are read */
    KTUNE_TUNE_RUNNING = 2,     /* about every 50 ms, also while a worker compiles or hangs */
    KTUNE_TUNE_FINAL_ROUND = 3, /* the fastest configurations are about to be timed against each other */
    KTUNE_TUNE_FINISHED = 4     /* for every sweep in the results, even one that never started */
} ktune_tune_event;

/* Nonzero cancels; after KTUNE_TUNE_FINISHED, the sweeps that are still to come. While the calling thread
 * waits for a device or for other threads, it tells KTUNE_TUNE_RUNNING with an empty result. */
typedef int (*ktune_progress_function)(void *context, const ktune_tune_result *so_far,
                                       ktune_tune_event event);

/* One of the arguments of ktune_launch, in host memory. */
typedef struct ktune_host_argument {
    const char *name;
    const char *type; /* of an element, as a template spells it, or "struct" */
    size_t element_bytes, bytes;
    const void
        *before;       /* a buffer before the run, or a scalar; NULL for an output that starts without data */
    const void *after; /* NULL unless it is an output */
    uint64_t reserved[6];
} ktune_host_argument;

/* One run of one configuration. Later versions may add members at the end. */
typedef struct ktune_verification {
    const ktune_host_argument *arguments; /* in the order of ktune_launch */
    size_t argument_count;
    const int64_t *sizes;
    size_t size_count;
    const ktune_value *config;
    size_t parameter_count;
    char message[512]; /* for the verifier to say what is wrong */
} ktune_verification;

/* Returns 0 if the outputs are right, and a positive number if they are wrong. A negative one cancels, and
 * nothing is stored for the run. It may be asked about one configuration several times. */
typedef int (*ktune_verify_function)(void *context, ktune_verification *run);

/* Rates a correct trial with a finite number above 0, where lower is better. Any other number cancels. */
typedef double (*ktune_guide_function)(void *context, const ktune_trial *trial);

/* ---- Options ---- */

/* The contents of one argument: raw elements, or a .npy file. */
typedef struct ktune_data {
    const char *name; /* of the argument */
    const char *path; /* read where `data` is NULL */
    const void *data;
    size_t bytes;
    uint64_t reserved[2];
} ktune_data;

typedef enum ktune_shard_by {
    KTUNE_SHARD_BY_SIZES = 1,
    KTUNE_SHARD_BY_CONFIGS = 2 /* no shard then names a winner: `final_only` does, after them all */
} ktune_shard_by;

/* Zero the struct, set `struct_size` to its sizeof, and then what you need. Zero means the default. */
typedef struct ktune_tune_options {
    size_t struct_size;

    /* The first of these that is reached ends the search. With none, the template's budget holds; else 200
     * evaluations or 100 seconds, or until the search converges. */
    int64_t max_evaluations; /* stored results count too */
    double max_seconds;
    double fraction; /* of the valid configurations */

    const char *strategy; /* one that ktune_strategy_name lists */
    const char *engine;   /* of the solver: "auto", "native" or "z3" */
    uint64_t seed;
    const char *const *conditions; /* that every configuration must meet, as a view's `where`; then NULL */
    int retry;                     /* try again the configurations that are stored as failures */

    int jobs;                       /* compilations at once; else one for each core */
    double timeout_seconds;         /* for one run; else it follows the best time, from 10 at first */
    double compile_timeout_seconds; /* else 60 */
    /* Results with a tag or a cold cache are kept apart, for the views that ask for them. Tuning such a view
     * needs neither. */
    const char *tag;
    int cold_cache;

    int final_only;                    /* try nothing new, and choose the winner among the stored results */
    uint32_t shard_index, shard_count; /* do only this part of the work; the index counts from 0 */
    ktune_shard_by shard_by;           /* else sizes, if there are several and no fewer than shards */
    const char *remote; /* to pull from first, and push to meanwhile; else KTUNE_REMOTE; "" for none */

    /* In place of the template's `fill` and `verify`. Results on different data are kept apart. */
    const ktune_data *inputs;
    size_t input_count;
    const ktune_data *expected;
    size_t expected_count;
    /* The caller's own data, as ktune_launch takes it, for one kernel at one size. The inputs are copied
     * after the work that is in `queue`, and no buffer is changed. An entry that is NULL keeps the template's
     * data. Only entries that no configuration takes may be left out at the end. */
    void *queue;
    void *const *arguments;

    /* In place of the template's comparison. ktune still checks for stray writes. Stored results are reused
     * only under the same `verify_name`: change it when the function changes. Without a name, no result is
     * reused. */
    ktune_verify_function verify;
    const char *verify_name;

    /* Runs the kernels in this process, in the context of `queue` and on the very input buffers of
     * `arguments`, where those are given. There is then no time limit, and a crash is the caller's crash. */
    int in_process;
    const char *worker; /* the path of ktune-worker; else KTUNE_WORKER, else beside the library */

    ktune_trial_function on_trial;
    ktune_progress_function on_progress;
    ktune_log_function log; /* else ktune_open's, which hears only from the calling thread */
    void *context;          /* for these three, `verify` and `guide` */
    /* The last level that the log hears; else KTUNE_LOG_INFO. KTUNE_LOG_DEBUG adds what kernels, compilers
     * and drivers print in the worker processes. */
    ktune_log_level log_level;
    int reserved;

    int skip_audit; /* for a kernel whose results may differ from run to run by design */
    int sanitize;   /* a winner must also pass compute-sanitizer or Oclgrind. Not with `in_process` */

    /* Where not NULL, these replace the tolerances of every output. Such results are kept apart too. */
    const double *rtol, *atol;
    /* For conditions that no expression can state: the search tries only these rows, and only the valid ones.
     * A row has an index into each parameter's values, in the template's order. */
    const uint32_t *candidates;
    size_t candidate_count;
    /* The search looks for the lowest rating in place of the lowest time. The winner is still the fastest. */
    ktune_guide_function guide;
    /* Once there is a best time, a run may take that many times as long, but at least 2 seconds, and at most
     * `timeout_seconds`. */
    double timeout_factor;
    /* With `samples`: a trial that is clearly slower than the best stops once they have taken this long. */
    double loser_seconds;
    int samples;     /* time each trial exactly so often; else as often as it needs */
    int list_reused; /* fill in `reused_trials` */

    /* Before it measures a CUDA kernel, the strategy "auto" compiles and analyses configurations, and starts
     * from the best of those. That takes this long at most; else 10 seconds, or 120 on a recording, or a
     * fifth of `max_seconds` if that is less. */
    double analysis_seconds;
    const char *profile; /* to analyse for, on a recording; else the one that its device's name suggests */
    int skip_analysis;
    int reserved_too;

    /* As for ktune_kernel_for_goal; they replace and add to a view's own. They steer the search and choose
     * `best`. Results are shared with every other objective. Energy takes about a second for each trial, and
     * a device with a meter. */
    const char *objective, *require;
} ktune_tune_options;

/* ---- Tuning ---- */

/* Tunes at these sizes, in the template's order; trailing ones may be left out. Every trial is stored as it
 * ends, in the database of the kernel's handle, and a later call goes on from there. Afterwards the kernel
 * and its views answer from the new results.
 *
 * KTUNE_NO_CONFIGURATION if none is valid, correct, and meets the requirement, and KTUNE_INTERRUPTED if a
 * callback cancelled. `options` and `result` may be NULL. Whatever the status, `*result` has what was done,
 * or is NULL if the sweep did not get as far as its space. */
KTUNE_API ktune_status ktune_tune(ktune_kernel *kernel, const int64_t *sizes, size_t size_count,
                                  const ktune_tune_options *options, ktune_tune_result **result);

/* Tunes each kernel at each of `problem_count` rows of `size_count` sizes. The kernels are on different
 * devices: GPUs work at the same time, identical ones divide the work, and CPUs follow alone. A size without
 * a winner does not stop the others. `*results` is the first of a list, by kernel and then by size. */
KTUNE_API ktune_status ktune_tune_all(ktune_kernel *const *kernels, size_t kernel_count, const int64_t *sizes,
                                      size_t size_count, size_t problem_count,
                                      const ktune_tune_options *options, ktune_tune_result **results);

/* Frees the whole list. Accepts NULL. */
KTUNE_API void ktune_tune_result_free(ktune_tune_result *result);

/* By a name that ktune_trial_metric_name lists, such as "registers", "energy_j", "error" or a metric of the
 * template. The figure is NaN where it is unknown, but "shared_bytes" and "spill_bytes" are 0 where the
 * driver does not report them. */
KTUNE_API ktune_status ktune_trial_metric(const ktune_trial *trial, const char *name, double *figure);

/* These two list names, and give NULL past the last. */
KTUNE_API const char *ktune_trial_metric_name(const ktune_trial *trial, size_t index);
KTUNE_API const char *ktune_strategy_name(size_t index);
KTUNE_API const char *ktune_trial_status_name(ktune_trial_status status);

#ifdef __cplusplus
}
#endif

#endif
