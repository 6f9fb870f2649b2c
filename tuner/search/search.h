/* What a search strategy sees, and the table of strategies. */
#ifndef TUNER_SEARCH_SEARCH_H
#define TUNER_SEARCH_SEARCH_H

#include "db/store/store.h"
#include "planner/model/model.h"
#include "tuner/search/shard.h"

typedef struct search {
    kernel_instance *instance;
    space *valid;
    const model *cost_model;
    const cheapest
        *analysed;        /* configurations by their analyses' predictions, as in analysis.h; may be NULL */
    store *db;            /* for what is known of other devices, sizes and versions; likewise */
    const study_key *key; /* of this sweep */
    random_state random;
    keyset taken; /* every configuration evaluated or proposed so far, in that order */
    /* By number in `taken`: time over work, INFINITY for a failure, and NAN where there is no result. Those
     * beyond its end have none yet. */
    ARRAY(double) scores;
    /* The same as they are stored, without the correction for drift, and so as a later run will see them. */
    ARRAY(double) stored_scores;
    ARRAY(uint32_t) pending; /* the numbers of those whose results are on their way */
    shard part;              /* a strategy proposes only this part's configurations, but may learn from all */
    keyset drawn;            /* at random, from all parts */
    uint32_t next_drawn;
    cheapest ranked; /* by the cost model, after search_rank */
} search;

bool search_owns(const search *so_far, const uint32_t *config);
/* Adds up to `count` of the part's configurations to `taken`, at random. */
ktune_status search_sample(search *so_far, size_t count);
/* Fills in `ranked`, unless that is done. */
ktune_status search_rank(search *so_far);
/* The valid configuration nearest to the defaults, with the planner's choice where none is given. */
ktune_status search_default(search *so_far, uint32_t *config, bool *found);
/* Forgets all that was taken. */
void search_restart(search *so_far, uint64_t seed);
void search_free(search *so_far);

typedef struct strategy {
    const char *name;
    bool runs_to_the_end; /* has no default budget */
    bool learns;          /* its proposals depend on the results */
    /* `state` starts as NULL, and is the strategy's to keep. Adds up to `count` configurations to `taken`,
     * and none only when there are no more. Sets `converged` when more measuring is unlikely to pay. */
    ktune_status (*propose)(search *so_far, void **state, size_t count, bool *converged);
    void (*close)(void *state);
} strategy;

extern const strategy strategy_auto, strategy_exhaustive, strategy_random;

/* NULL past the last. The first is the default. */
const char *strategy_name(size_t index);
/* NULL means the default. */
ktune_status strategy_find(const char *name, const strategy **result);

#endif
