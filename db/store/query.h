/* Reading a study's facts. */
#ifndef DB_STORE_QUERY_H
#define DB_STORE_QUERY_H

#include "base/arena.h"
#include "db/store/facts.h"

typedef struct store store;

/* The number of a series or a study in this file, or 0 if it has none. */
ktune_status store_find_series(store *db, const series_key *key, int64_t *series);
ktune_status store_find_study(store *db, const study_key *key, int64_t *study);
/* The fact lasts until the visitor returns. They come in the order of their arrival. */
typedef ktune_status (*measurement_visitor)(void *context, const measurement *fact);
ktune_status store_each_measurement(store *db, int64_t study, measurement_visitor visit, void *context);
/* Also the rounds that choose no winner, in the order of their ids. */
typedef ktune_status (*round_visitor)(void *context, const final_round *fact);
ktune_status store_each_round(store *db, int64_t study, round_visitor visit, void *context);
/* The final round with the highest generation and id, of those whose members all have an `ok` measurement; no
 * members and no host if there is none. */
ktune_status store_last_round(store *db, int64_t study, arena *memory, final_round *result);
/* Whether the study has measurements that no finished sweep has seen. */
ktune_status store_is_partial(store *db, int64_t study, bool *partial);
/* Whether no single finished sweep has seen them all, as after two hosts have each finished their own. */
ktune_status store_is_undecided(store *db, int64_t study, bool *undecided);
ktune_status store_count_measurements(store *db, int64_t *count);

#endif
