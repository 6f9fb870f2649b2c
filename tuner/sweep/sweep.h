/* A sweep: one kernel on one device, at one size after another. */
#ifndef TUNER_SWEEP_SWEEP_H
#define TUNER_SWEEP_SWEEP_H

#include "db/ranking/hosts.h"
#include "solver/conflict.h"
#include "tuner/measure/evaluator.h"
#include "tuner/search/search.h"

/* Zero means the default. */
typedef struct sweep_options {
    const strategy *method;
    int64_t max_evaluations; /* reused ones included */
    double seconds;
    double fraction; /* of the valid configurations; with none of the three, the template's budget holds */
    bool retry;      /* tries failed configurations again */
    uint64_t seed;
    engine solver;
    const char *tag;
    lab_options measuring;
    shard part;    /* of the configurations. Such a sweep gives no verdict, and leaves its study partial */
    bool is_shard; /* one of several runs that divide the configurations or the sizes between them */
    /* Where parts in one process share `max_evaluations`: how many configurations they know together. It
     * starts at -1, and is for one size. */
    _Atomic int64_t *known_together;
    bool final_only; /* tries nothing new */
} sweep_options;

typedef struct sweep_trial {
    uint32_t number; /* of its configuration in the sweep's `taken` */
    trial_status status;
    double time_ms;
    double choice_ms; /* that the strategy took to choose it */
    const char *message;
} sweep_trial;

typedef struct scored_config {
    bool found;
    uint32_t config[KTUNE_MAX_PARAMETERS];
    metrics metrics;
} scored_config;

static inline double config_score(const scored_config *entry)
{
    return objective_score(&objective_time, &entry->metrics);
}

typedef enum sweep_end {
    END_EXHAUSTED,
    END_EVALUATIONS,
    END_TIME,
    END_CONVERGED,
    END_CUT_SHORT,
    END_FINAL_ONLY
} sweep_end;

/* The sweep of one size, while it runs and afterwards. */
typedef struct sweep {
    arena memory;
    kernel_instance instance;
    study_key key;
    model cost_model;
    search so_far;
    space_size size;
    conflict empty_because;      /* where nothing is valid */
    exclusion_list excluded;     /* where something is */
    size_t reused, inconclusive; /* of its own part */
    size_t retimed;              /* as yardsticks */
    host_comparison hosts;       /* with this one as the reference; empty where all results are its own */
    keyset ever_wrong;           /* these cannot win, whatever a retry finds */
    keyset seed_configs;         /* evaluated before the strategy is asked, unless they are known */
    size_t next_opener;
    ARRAY(measurement) unsaved; /* replayed trials, which are stored in bulk */
    double last_saved;
    ARRAY(sweep_trial) trials;          /* the new ones, in order */
    ARRAY(scored_config) results;       /* by number in `taken`; `found` where it is ok */
    scored_config best, default_result; /* the winner, and the default configuration */
    scored_config default_config; /* the default configuration, without a time; `found` if there is one */
    scored_config proven;         /* one that is known to be right, even if --where excludes it */
    double started, seconds;      /* by clock_seconds(), and the time allowed; 0 for no limit */
    int64_t max_evaluations;      /* 0 for no limit */
    double choice_ms;             /* per configuration, of the last batch */
    size_t finalists;
    sweep_end ended;
} sweep;

typedef enum sweep_event { SWEEP_STARTED, SWEEP_TRIAL, SWEEP_FINAL_ROUND } sweep_event;
typedef void (*sweep_listener)(void *context, const sweep *state, sweep_event event);

/* What the sweeps of all sizes share. */
typedef struct tuner {
    const bound_kernel *kernel;
    constraint_set constraints;
    sweep_options options;
    store *db;
    evaluator *evaluator; /* opened on first use */
    series_key series;
    arena memory;
    scored_config last_winner; /* at the size before */
    bool warned_of_devices;
    sweep_listener listen; /* may be NULL */
    void *context;
} tuner;

/* The key that results of this kernel are stored under, in `memory`. Reads its data files, and where the
 * device is present, asks for the compiler's version. */
ktune_status tuner_series(const bound_kernel *kernel, const char *tag, bool cold_cache, arena *memory,
                          series_key *series);
/* The valid configuration nearest to the defaults, with the planner's choice where none is given. */
ktune_status tuner_default(search *within, uint32_t *config, bool *found);

/* Call tuner_close whatever the outcome. */
ktune_status tuner_open(tuner *self, const bound_kernel *kernel, constraint_set constraints,
                        const sweep_options *options, const char *database);
void tuner_close(tuner *self);

/* Every trial is stored as it ends. KTUNE_NO_CONFIGURATION if none is valid or none is correct. Whatever the
 * outcome, `result` has what was done; free it with sweep_free. */
ktune_status tuner_sweep(tuner *self, const int64_t *sizes, uint32_t given, sweep *result);
void sweep_free(sweep *state);

/* For tuner/sweep/ alone: starts the lab afresh on the sweep's size, with `rival` as the time to beat. */
void sweep_brief_lab(const tuner *self, sweep *state, const scored_config *rival);

#endif
