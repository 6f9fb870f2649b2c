/* The state of a sweep: one kernel on one device at one size. */
#ifndef TUNER_SWEEP_STATE_H
#define TUNER_SWEEP_STATE_H

#include "tuner/search/analysis.h"
#include "tuner/sweep/budget.h"
#include "tuner/sweep/proposer.h"
#include "tuner/sweep/survey.h"
#include "tuner/sweep/sweep_store.h"
#include "tuner/sweep/tuner.h"

typedef struct sweep sweep;

/* A failure of any function ends the sweep. Each may be NULL. */
typedef struct sweep_listener {
    /* For KTUNE_TUNE_STARTED and KTUNE_TUNE_FINAL_ROUND. */
    ktune_status (*on_event)(void *context, const sweep *state, ktune_tune_event event);
    ktune_status (*on_trial)(void *context, const sweep *state, const trial *outcome);
    /* Replaces the score that guides the search, for a correct configuration. */
    ktune_status (*score)(void *context, const sweep *state, const trial *outcome, double *score);
    void *context;
} sweep_listener;

typedef struct new_trial {
    uint32_t number; /* in the results */
    double time_ms;
} new_trial;

typedef struct compiled_report {
    uint32_t number; /* in the results */
    compiled_config report;
} compiled_report;

/* It must not be moved. */
struct sweep {
    tuner *shared;
    sweep_listener listener;
    arena memory;
    double started; /* by clock_seconds() */
    kernel_instance instance;

    /* These three are the proposer's for as long as it is asked. */
    kernel_instance search_instance;
    model cost_model;
    search so_far; /* its `valid` is NULL if the sweep did not get as far as its space */
    proposer asking;
    ARRAY(compiled_report) unlearned; /* for the cost model */

    space_survey survey;
    analysis analysed; /* for the search */
    budget limits;
    sweep_store stored;
    sweep_results results;
    keyset seed_configs; /* evaluated before the strategy is asked, unless they are known */
    size_t next_seed;
    uint32_t stored_count, next_to_submit; /* the results' entries from the first on are new */
    bool is_exhausted, has_converged;
    double score_at_convergence;
    ARRAY(new_trial) trials;
    ARRAY(trial) disqualified;   /* after they had passed a trial */
    keyset audited;              /* in this sweep */
    size_t reused, inconclusive; /* of its own part */
    size_t duplicates, retimed, finalists;
    double choice_ms;               /* per configuration, of the last proposal */
    double search_seconds;          /* in which the device could not work */
    time_spent spent_before;        /* by the evaluator, at earlier sizes */
    scored_config best;             /* the fastest so far */
    scored_config goal_best;        /* the winner so far, where the goal is not time */
    double goal_score;              /* its own, made positive */
    scored_config known_correct;    /* even if the caller's conditions exclude it */
    scored_config excluded_default; /* `found` if they exclude the default, and it has run */
    scored_config default_config;   /* without a time; `found` if there is one */
    scored_config default_result;   /* at the end; `found` if it is correct */
    trial first_failure;            /* its `config` is NULL if there is none */
    ktune_tune_end ended;
};

static inline const sweep_options *sweep_options_of(const sweep *state)
{
    return &state->shared->options;
}

static inline const logger *sweep_log(const sweep *state)
{
    return state->shared->options.measuring.log;
}

static inline bool sweep_is_replay(const sweep *state)
{
    return state->shared->options.executor->recorded;
}

static inline const tuning_goal *sweep_goal(const sweep *state)
{
    return &state->shared->options.goal;
}

static inline const scored_config *sweep_winner(const sweep *state)
{
    return goal_is_time(sweep_goal(state)) ? &state->best : &state->goal_best;
}

static inline size_t sweep_known_count(const sweep *state)
{
    return state->reused + state->trials.count;
}

ktune_status sweep_announce(const sweep *state, ktune_tune_event event);
/* Without the caller's conditions. */
constraint_system sweep_unrestricted(const sweep *state);
/* Takes in a verdict, new or stored, on a configuration that has an entry in the results. */
ktune_status sweep_note_result(sweep *state, const trial *outcome);
/* Keeps the first failure. */
ktune_status sweep_note_failure(sweep *state, const uint32_t *config, trial_status status,
                                const char *message);
/* With no rival, the next configuration is timed in full however slow it is, and is not audited. */
void sweep_restart_evaluator(sweep *state, const scored_config *rival);
time_spent sweep_time_spent(const sweep *state);

#endif
