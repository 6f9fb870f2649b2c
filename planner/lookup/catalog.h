/* All that the database knew of one kernel at one moment, in memory and in this kernel's terms. */
#ifndef PLANNER_LOOKUP_CATALOG_H
#define PLANNER_LOOKUP_CATALOG_H

#include "db/ranking/ranking.h"
#include "planner/model/model.h"

/* What a catalog is for. */
typedef struct lookup_scope {
    const bound_kernel *kernel;
    constraint_set constraints;
    const char *tag;
    bool cold_cache;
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
    /* Replaces the row's leaders where those do not suffice. Each is a time, a score and a configuration. */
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
    float *logs; /* of the sizes: all shelves' first size, then all shelves' second, and so on */
} series_entry;

typedef struct catalog {
    lookup_scope scope;
    const objective *goal; /* of the candidates' scores; NULL without a database */
    ranked_table table;
    ARRAY(series_entry) series; /* the most trusted first */
    rates speeds;
    hash_text snapshot; /* the id of the one that it was read from, or empty */
    /* Configurations that failed on this device: anywhere, and with the sizes after them, there. */
    keyset failed, failed_at;
} catalog;

/* `db` may be NULL, for an empty catalog. Call catalog_free whatever the outcome. */
ktune_status catalog_load(catalog *known, const lookup_scope *scope, store *db);
void catalog_free(catalog *known);

/* Reads a shelf's candidates, the winner first. `cursor` starts at 0. False after the last. */
bool size_entry_next(const catalog *known, const series_entry *series, const size_entry *from, size_t *cursor,
                     candidate *result);
/* As instance_accepts, but a lack of memory is an error and not a reason to answer with another. */
ktune_status candidate_check(kernel_instance *instance, const uint32_t *config, bool *valid);
/* Whether the configuration is known to fail at exactly these sizes. */
bool catalog_failed_at(const catalog *known, const int64_t *sizes, const uint32_t *config);

/* How far apart two sizes are: the sum of the squared logarithms of their ratios, over the keyed sizes. */
double sizes_distance(const bound_kernel *kernel, const int64_t *a, const int64_t *b);
/* Puts up to `room` shelves in `nearest`, the nearest first, and returns how many. */
size_t series_entry_nearest(const catalog *known, const series_entry *series, const int64_t *sizes,
                            const size_entry **nearest, size_t room);
/* Between 0 and 1: how much one device's results say about another. */
double device_likeness(const device_key *a, const device_key *b);

#endif
