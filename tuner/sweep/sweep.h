/* A sweep: one kernel on one device at one size. sweep.c alone changes its state. The other files of this
 * folder are given the parts that they need, and know nothing of it. */
#ifndef TUNER_SWEEP_SWEEP_H
#define TUNER_SWEEP_SWEEP_H

#include "tuner/sweep/budget.h"
#include "tuner/sweep/survey.h"
#include "tuner/sweep/sweep_store.h"
#include "tuner/sweep/tuner.h"

typedef struct sweep sweep;

/* A failure of either function ends the sweep. Both may be NULL. */
typedef struct sweep_listener {
    /* For KTUNE_TUNE_STARTED and KTUNE_TUNE_FINAL_ROUND. */
    ktune_status (*on_event)(void *context, const sweep *state, ktune_tune_event event);
    ktune_status (*on_trial)(void *context, const sweep *state, const trial *outcome);
    void *context;
} sweep_listener;

typedef struct new_trial {
    uint32_t number; /* in the search's `taken` */
    double time_ms;
} new_trial;

/* It must not be moved. */
struct sweep {
    tuner *shared;
    sweep_listener listener;
    arena memory;
    double started; /* by clock_seconds() */
    kernel_instance instance;
    model cost_model;
    search so_far; /* its `valid` is NULL if the sweep did not get as far as its space */
    space_survey survey;
    budget limits;
    sweep_store stored;
    sweep_results results;
    keyset seed_configs; /* evaluated before the strategy is asked, unless they are known */
    size_t next_seed;
    ARRAY(new_trial) trials;
    size_t reused, inconclusive; /* of its own part */
    size_t retimed, finalists;
    double choice_ms;             /* per configuration, of the last proposal */
    scored_config best;           /* the winner so far */
    scored_config known_correct;  /* even if the caller's conditions exclude it */
    scored_config default_config; /* without a time; `found` if there is one */
    scored_config default_result; /* at the end; `found` if it is correct */
    trial first_failure;          /* its `config` is NULL if there is none */
    ktune_tune_end ended;
};

/* Sizes whose bit is set in `given` are read from `sizes`. Every trial is stored as it ends.
 * KTUNE_NO_CONFIGURATION if none is valid or none is correct. Whatever the outcome, `state` has what was
 * done; free it with sweep_free. */
ktune_status sweep_run(sweep *state, tuner *shared, const int64_t *sizes, uint32_t given,
                       sweep_listener listener);
void sweep_free(sweep *state);

#endif
