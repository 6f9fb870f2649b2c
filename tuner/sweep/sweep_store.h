/* One study in the database, in a sweep's terms: configurations as numbers, and trials as measurements. */
#ifndef TUNER_SWEEP_SWEEP_STORE_H
#define TUNER_SWEEP_SWEEP_STORE_H

#include "planner/lookup/goal_ranking.h"
#include "tuner/measure/evaluator.h"
#include "tuner/sweep/results.h"

/* Set the members up to `in_bulk`, and leave the rest zero. */
typedef struct sweep_store {
    store *db;
    study_key key;
    kernel_instance *instance;
    const executor_options *limits; /* the one for compiling is stored with each trial */
    bool in_bulk;                   /* for replayed trials, which cost far less to repeat than to commit */
    arena memory;
    ARRAY(measurement) unsaved;
    double flushed_at, flush_seconds; /* of the last commit */
    ktune_status status;              /* of one that nobody waited for */
    text error;
} sweep_store;

void sweep_store_free(sweep_store *self);

/* ---- Reading ---- */

/* Every measurement whose configuration the kernel still has, in the order of their arrival. */
typedef ktune_status (*stored_trial_visitor)(void *context, const uint32_t *config, const measurement *fact);
ktune_status sweep_store_each_trial(sweep_store *self, stored_trial_visitor visit, void *context);
/* The fastest trial of each shard that has run. */
ktune_status sweep_store_each_shard_leader(sweep_store *self, config_visitor visit, void *context);
/* As variants_find_wrong. */
ktune_status sweep_store_is_wrong_elsewhere(sweep_store *self, const uint32_t *config, bool *wrong);
/* Whether some sweep has audited it as its winner. */
ktune_status sweep_store_is_audited(sweep_store *self, const uint32_t *config, bool *audited);
/* The first in the ranking that meets `constraints`, which are over the store's instance. */
ktune_status sweep_store_winner(sweep_store *self, const constraint_system *constraints,
                                scored_config *winner);
/* As goal_rank. */
ktune_status sweep_store_rank(sweep_store *self, const tuning_goal *goal, goal_ranking *ranked);
/* It lasts as long as the store. */
ktune_status sweep_store_last_round(sweep_store *self, final_round *last);
/* A configuration's place in a round, or NULL. */
ktune_status sweep_store_find_member(sweep_store *self, const final_round *round, const uint32_t *config,
                                     const finalist **member);
/* Whether no one finished sweep has seen all the measurements. */
ktune_status sweep_store_is_undecided(sweep_store *self, bool *undecided);
/* Whether lookups would prefer a study on other data, which was measured later. */
ktune_status sweep_store_is_superseded(sweep_store *self, bool *superseded);
/* Replaces `hosts`, with this host as the reference. */
ktune_status sweep_store_compare_hosts(sweep_store *self, host_comparison *hosts);

/* ---- Adding ---- */

/* A commit waits for the disk, which may take longer than a trial. So unless it `is_urgent`, a trial that
 * follows closely on a commit waits for the next. */
ktune_status sweep_store_add_trial(sweep_store *self, const trial *outcome, bool is_urgent);
/* For any wait. A failure is returned by the next of the other two. */
void sweep_store_flush_if_due(sweep_store *self);
ktune_status sweep_store_flush(sweep_store *self);
/* A time that was taken here, as a round of a generation that names no winner. */
ktune_status sweep_store_add_time(sweep_store *self, const scored_config *timed, int64_t generation);
ktune_status sweep_store_add_audit(sweep_store *self, const uint32_t *config);
ktune_status sweep_store_add_time_spent(sweep_store *self, const time_spent *spent);
/* A final round. `order` has the members' numbers, the winner first. */
ktune_status sweep_store_add_round(sweep_store *self, const scored_config *members, const contender *times,
                                   const size_t *order, size_t count);
/* That a sweep has run to its end over the measurements now present. */
ktune_status sweep_store_add_completion(sweep_store *self);

#endif
