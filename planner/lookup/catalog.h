/* An in-memory copy of what the database holds for one kernel, with configurations as value indices. */
#ifndef PLANNER_LOOKUP_CATALOG_H
#define PLANNER_LOOKUP_CATALOG_H

#include "planner/instance/goal.h"
#include "planner/lookup/plans.h"
#include "planner/lookup/wrong_configs.h"
#include "planner/model/model.h"

/* Which results a lookup may use. */
typedef struct lookup_scope {
    const bound_kernel *kernel;
    constraint_set constraints;
    const char *tag;
    bool cold_cache;
    tuning_goal goal;
} lookup_scope;

typedef struct candidate {
    uint32_t config[KTUNE_MAX_PARAMETERS];
    double time_ms, score;
    bool completed; /* with a default, for a parameter that the stored configuration lacks */
} candidate;

/* One tuned size of a series. */
typedef struct size_entry {
    const ranked_study *row;
    const int64_t *sizes;
    /* Used in place of the row's top configurations if those are not enough. Each is a time and a score in
     * `deep_figures`, and a configuration in `deep_configs`. */
    const double *deep_figures;
    const uint32_t *deep_configs;
    size_t deep_count;
} size_entry;

/* One series. */
typedef struct series_entry {
    const ranked_series *series;
    ktune_origin origin; /* KTUNE_ORIGIN_NEAREST for this very kernel and device, else stale or similar */
    bool same_rule, same_version, has_winner, complete;
    int64_t date;
    struct pair_meaning {
        uint32_t parameter, index;
    } * pairs;
    size_entry *sizes;
    size_t size_count;
    float *logs; /* of the sizes: every entry's first size, then every entry's second, and so on */
} series_entry;

typedef struct catalog {
    lookup_scope scope;
    const objective *goal; /* of the candidates' scores; NULL without a database */
    ranked_table table;
    ARRAY(series_entry) series; /* the most relevant first */
    rates speeds;
    hash_text snapshot; /* the id of the snapshot that it was read from, or empty */
    /* Configurations that failed on this device. In `failed_at`, each is followed by the problem size. */
    keyset failed, failed_at;
    keyset unmet_at; /* likewise, those that were measured here and miss the requirement */
    plan_set plans;
    wrong_configs wrong; /* from every series of the kernel, also those that the scope leaves out */
} catalog;

/* `db` may be NULL, for an empty catalog. Call catalog_free whatever the outcome. */
ktune_status catalog_load(catalog *known, const lookup_scope *scope, store *db);
void catalog_free(catalog *known);
/* Leaves only what the model uses: the rates, the stored plans and the wrong results. */
void catalog_forget_studies(catalog *known);

/* Reads a size entry's candidates, the winner first. `cursor` starts at 0. False after the last. */
bool size_entry_next(const catalog *known, const series_entry *series, const size_entry *from, size_t *cursor,
                     candidate *result);
/* As instance_accepts, but a lack of memory is an error and not a reason to answer with another. */
ktune_status candidate_check(kernel_instance *instance, const uint32_t *config, bool *valid);
/* Whether the configuration is known to fail at exactly these sizes. */
bool catalog_failed_at(const catalog *known, const int64_t *sizes, const uint32_t *config);
/* Likewise, whether it is known to miss the requirement there. */
bool catalog_unmet_at(const catalog *known, const int64_t *sizes, const uint32_t *config);

/* Of two entries for one problem size, whether a lookup prefers the first. Among this kernel's own series,
 * which differ in their data or compiler, that goes by the two studies: another size says nothing about this
 * one. */
bool size_entry_outranks(const series_entry *a_series, const size_entry *a, const series_entry *b_series,
                         const size_entry *b);

/* How far apart two sizes are: the sum of the squared logarithms of their ratios, over the keyed sizes. */
double sizes_distance(const bound_kernel *kernel, const int64_t *a, const int64_t *b);
/* Puts up to `room` size entries in `nearest`, the nearest first, and returns how many. */
size_t series_entry_nearest(const catalog *known, const series_entry *series, const int64_t *sizes,
                            const size_entry **nearest, size_t room);
/* Between 0 and 1: how much one device's results say about another. */
double device_similarity(const device_key *a, const device_key *b);

#endif
