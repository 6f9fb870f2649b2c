/* Who takes part in a sweep's final round, and whether there is anything to decide. */
#ifndef TUNER_SWEEP_FINALISTS_H
#define TUNER_SWEEP_FINALISTS_H

#include "tuner/sweep/sweep_store.h"

typedef struct finalist_list {
    scored_config members[FINAL_MAX_MEMBERS];
    size_t count;     /* below 2 where no round is needed */
    size_t incumbent; /* the member that won the last round, or SIZE_MAX */
} finalist_list;

/* `winner` is the study's present one, and `default_result` may be NULL. `undecided` is as
 * sweep_store_is_undecided gives it. */
ktune_status finalists_choose(const sweep_results *results, sweep_store *stored, const scored_config *winner,
                              const scored_config *default_result, bool undecided, finalist_list *chosen);

#endif
