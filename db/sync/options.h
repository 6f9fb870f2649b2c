/* The options of a sync, and its summary. */
#ifndef DB_SYNC_OPTIONS_H
#define DB_SYNC_OPTIONS_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/log.h"

typedef enum sync_direction { SYNC_BOTH, SYNC_PULL_ONLY, SYNC_PUSH_ONLY } sync_direction;

/* Zero means the default. */
typedef struct sync_options {
    sync_direction direction;
    const logger *log;              /* gets warnings about what is skipped */
    const atomic_bool *interrupted; /* ends the sync between batches, or while it waits */
    bool needs_no_locks;            /* lets a pull read a database file on a network file system */
} sync_options;

/* The facts that a database lost to prunes in one sync. */
typedef struct pruned_facts {
    int64_t deleted; /* it had them, until their tombstone arrived */
    int64_t refused; /* they arrived after their tombstone */
    char cause[640]; /* one of those prunes, in words */
} pruned_facts;

typedef struct sync_summary {
    int64_t pulled, pushed; /* facts that were new here, and there */
    int64_t skipped_files, skipped_facts;
    int64_t later_facts; /* of those pulled, the ones of kinds that only a later ktune knows */
    pruned_facts pruned_here, pruned_there; /* the second only in a database file */
} sync_summary;

#endif
