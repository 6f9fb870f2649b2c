/* All that the database knew of one kernel at one moment, in memory and in this kernel's terms. */
#ifndef PLANNER_LOOKUP_CATALOG_H
#define PLANNER_LOOKUP_CATALOG_H

#include "db/ranking.h"
#include "planner/model/model.h"

/* What a catalog is for. */
typedef struct audience {
    const kernel *bound;
    rules constraints;
    const char *tag;
    bool cold_cache;
} audience;

typedef struct candidate {
    uint32_t config[KTUNE_MAX_PARAMETERS];
    double time_ms, score;
    bool completed; /* with a default, for a parameter that the stored configuration lacks */
} candidate;

/* One tuned size of a series. */
typedef struct shelf {
    const ranked_study *row;
    const int64_t *sizes;
    /* Replaces the row's leaders where those do not suffice. Each is a time, a score and a configuration. */
    const double *deep_figures;
    const uint32_t *deep_configs;
    size_t deep_count;
} shelf;

/* One series. */
typedef struct aisle {
    const ranked_series *series;
    ktune_origin origin; /* KTUNE_ORIGIN_NEAREST for this very kernel and device, else stale or similar */
    bool same_rule, same_version, has_winner, complete;
    int64_t date;
    struct pair_meaning {
        uint32_t parameter, index;
    } * pairs;
    shelf *shelves;
    size_t shelf_count;
    float *logs; /* of the sizes: all shelves' first size, then all shelves' second, and so on */
} aisle;

typedef struct catalog {
    audience of;
    ranked_table table;
    ARRAY(aisle) aisles; /* the most trusted first */
    rates speeds;
    hash_text snapshot; /* the id of the one that it was read from, or empty */
    /* Configurations that failed on this device: anywhere, and with the sizes after them, there. */
    keyset failed, failed_at;
} catalog;

/* `db` may be NULL, for an empty catalog. Call catalog_free whatever the outcome. */
ktune_status catalog_load(catalog *known, const audience *of, store *db);
void catalog_free(catalog *known);

/* Reads a shelf's candidates, the winner first. `cursor` starts at 0. False after the last. */
bool shelf_next(const catalog *known, const aisle *within, const shelf *from, size_t *cursor,
                candidate *result);
/* As instance_accepts, but a lack of memory is an error and not a reason to answer with another. */
ktune_status candidate_check(instance *at, const uint32_t *config, bool *valid);
/* Whether the configuration is known to fail at exactly these sizes. */
bool catalog_failed_at(const catalog *known, const int64_t *sizes, const uint32_t *config);

/* How far apart two sizes are: the sum of the squared logarithms of their ratios, over the keyed sizes. */
double sizes_distance(const kernel *bound, const int64_t *a, const int64_t *b);
/* Puts up to `room` shelves in `nearest`, the nearest first, and returns how many. */
size_t aisle_nearest(const catalog *known, const aisle *within, const int64_t *sizes, const shelf **nearest,
                     size_t room);
/* Between 0 and 1: how much one device's results say about another. */
double device_likeness(const device_key *a, const device_key *b);

#endif
