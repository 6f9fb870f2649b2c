/* Who wins: the order of a study's configurations, and the ranked table that keeps the first few of each. */
#ifndef DB_RANKING_RANKING_H
#define DB_RANKING_RANKING_H

#include "base/array.h"
#include "db/store/store.h"

enum { RANKING_DEPTH = 8, RANKING_MAX_PAIRS = 255 };
enum { RANKING_MAX_FAILURES = 512 }; /* that a lookup reads */

/* The entry lasts until the visitor returns. Setting `done` ends the walk. */
typedef ktune_status (*ranking_visitor)(void *context, const finalist *entry, bool *done);

/* Visits the correct configurations of a study, the winner first: the members of the last final round in its
 * order, then the rest by time over work. One that was ever found `wrong` is left out. Times from
 * several hosts come corrected, as docs/database.md describes. */
ktune_status ranking_each(store *db, int64_t study, ranking_visitor visit, void *context);
/* The configuration that it visits first, in `memory`; or NULL. */
ktune_status ranking_winner(store *db, int64_t study, arena *memory, const char **config);
/* Visits each configuration that ever failed, even if a retry then succeeded. */
ktune_status ranking_each_failure(store *db, int64_t study, ranking_visitor visit, void *context);
ktune_status ranking_rebuild(store *db);

/* One row of the ranked table. */
typedef struct ranked_study {
    int64_t study;
    const char *sizes;
    bool partial; /* it has measurements that no finished sweep has seen */
    int64_t date; /* of its newest measurement */
    int64_t successes, failures;
    const unsigned char *leaders; /* read with leader_next */
    size_t leader_bytes;
} ranked_study;

typedef struct ranked_series {
    series_key key;
    const char **pairs; /* the "name=value" texts that its leaders are made of */
    size_t pair_count;
    ranked_study *studies;
    size_t study_count;
} ranked_series;

typedef struct ranked_table {
    arena memory;
    ARRAY(ranked_series) series;
} ranked_table;

typedef struct leader {
    double time_ms, work;
    uint32_t pair_count;
    uint32_t pairs[RANKING_MAX_PAIRS]; /* indices into the series' */
} leader;

/* Loads the rows of one kernel, or of all where `kernel` is NULL. Call ranking_free whatever the outcome. */
ktune_status ranking_load(store *db, const char *kernel, const char *settings, ranked_table *result);
void ranking_free(ranked_table *table);
/* The row points into `packed`, which ends in a zero byte beyond its length. */
ranked_study ranking_unpack_row(int64_t study, const unsigned char *packed, size_t bytes);
/* Reads the leader at `offset`, which starts at 0, and moves on. False after the last. */
bool leader_next(const ranked_series *series, const ranked_study *row, size_t *offset, leader *result);
void leader_print(const ranked_series *series, const leader *entry, text *out);

#endif
