/* What a sweep is told. */
#ifndef TUNER_SWEEP_OPTIONS_H
#define TUNER_SWEEP_OPTIONS_H

#include <stdatomic.h>

#include "planner/instance/goal.h"
#include "tuner/measure/executor.h"
#include "tuner/search/search.h"

/* Zero means the default. */
typedef struct sweep_options {
    const strategy *method;
    int64_t max_evaluations; /* reused ones included */
    double seconds;
    double fraction; /* of the valid configurations; with none of the three, the template's budget holds */
    bool skips_audit, skips_analysis;
    double analysis_seconds;
    const char *profile;        /* for the analysis, on a recording */
    size_t most_unknown;        /* how many builders a strategy that learns may keep busy */
    bool retry;                 /* tries failed configurations again */
    const uint32_t *candidates; /* the only configurations to try; NULL for all */
    size_t candidate_count;
    uint64_t seed;
    engine solver;
    const char *tag;
    tuning_goal goal;
    const char *verifier_name;      /* where `measuring` has a verifier */
    const executor_table *executor; /* else worker processes, or the recording that the device is */
    executor_options measuring;
    shard part;    /* of the configurations. Such a sweep names no winner, and leaves its study partial */
    bool is_shard; /* one of several runs that divide the configurations or the sizes between them */
    /* Where parts in one process share `max_evaluations`: how many configurations they know together. It
     * starts at -1, and is for one size. */
    _Atomic int64_t *known_together;
    size_t devices_at_once; /* that share the cores */
    bool final_only;        /* tries nothing new */
} sweep_options;

#endif
