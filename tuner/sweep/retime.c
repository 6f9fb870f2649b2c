#include "tuner/sweep/retime.h"

#include <stdlib.h>
#include <string.h>

#include "tuner/sweep/host_reference.h"

static ktune_status store_as_wrong(sweep *state, const uint32_t *config, const char *reason)
{
    trial outcome = {.config =
                         arena_copy(&state->memory, config, state->results.tried.width * sizeof *config),
                     .status = TRIAL_WRONG,
                     .message = reason,
                     .timeout_seconds = sweep_options_of(state)->measuring.timeout_seconds};
    if (!outcome.config)
        return KTUNE_NO_MEMORY;
    instance_select(&state->instance, config);
    TRY(instance_work(&state->instance, &outcome.metrics.work));
    TRY(sweep_store_add_trial(&state->stored, &outcome, false));
    TRY(sweep_note_failure(state, config, TRIAL_WRONG, reason));
    TRY(ARRAY_PUSH(&state->disqualified, outcome));
    return sweep_results_note_wrong(&state->results, outcome.config);
}

ktune_status sweep_disqualify(sweep *state, const uint32_t *config, const char *reason)
{
    const scored_config *entry = sweep_results_correct(&state->results, config);
    hash identity = entry ? entry->identity : (hash){0};
    if (!(reason = arena_string(&state->memory, reason)))
        return KTUNE_NO_MEMORY;
    TRY(store_as_wrong(state, config, reason));
    for (size_t i = 0; i < state->results.configs.count && !hash_equal(identity, (hash){0}); i++) {
        const scored_config *other = &state->results.configs.items[i];
        if (other->found && hash_equal(other->identity, identity))
            TRY(store_as_wrong(state, other->config, reason));
    }
    TRY(sweep_store_flush(&state->stored));
    TRY(sweep_store_winner(&state->stored, &state->instance.hard, &state->best));
    if (state->best.found || keyset_has(&state->results.ever_wrong, state->known_correct.config))
        state->known_correct = state->best;
    return KTUNE_OK;
}

ktune_status sweep_adjust_to_this_host(sweep *state)
{
    TRY(sweep_store_compare_hosts(&state->stored, &state->results.hosts));
    TRY(sweep_results_rescale_all(&state->results));
    TRY(sweep_results_rescale(&state->results, &state->best));
    return sweep_results_rescale(&state->results, &state->known_correct);
}

static ktune_status retime(sweep *state, scored_config *entry)
{
    trial outcome;
    sweep_restart_evaluator(state, NULL);
    TRY(evaluator_run(state->shared->evaluator, entry->config, &outcome));
    if (outcome.concluded && outcome.status == TRIAL_WRONG &&
        sweep_results_correct(&state->results, entry->config))
        return sweep_disqualify(state, entry->config, outcome.message);
    if (!outcome.concluded || outcome.status != TRIAL_OK)
        return KTUNE_OK;
    entry->metrics = outcome.metrics;
    if (!state->known_correct.found)
        state->known_correct = *entry;
    state->retimed++;
    return sweep_store_add_time(&state->stored, entry, ROUND_HOST_REFERENCE);
}

ktune_status sweep_take_host_references(sweep *state, bool before_final)
{
    host_reference_list due = {0};
    ktune_status status = before_final ? host_reference_before_final(&state->results, &due)
                                       : host_reference_before_trials(&state->results, &state->default_config,
                                                                      &state->best, &due);
    for (size_t i = 0; i < due.count && !status; i++)
        status = retime(state, &due.items[i]);
    free(due.items);
    TRY(status);
    TRY(sweep_adjust_to_this_host(state));
    sweep_restart_evaluator(state, &state->best);
    return KTUNE_OK;
}
