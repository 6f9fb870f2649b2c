#include "tuner/sweep/host_reference.h"

#include <string.h>

#include "tuner/sweep/sweep_store.h"

typedef struct retiming {
    const tuner *self;
    sweep *state;
} retiming;

static ktune_status take_time(void *context, const trial *outcome)
{
    const retiming *run = context;
    sweep *state = run->state;
    if (outcome->concluded && outcome->status == TRIAL_WRONG && sweep_store_result(state, outcome->config))
        return sweep_store_disqualify(run->self, state, outcome->config, outcome->message);
    if (!outcome->concluded || outcome->status != TRIAL_OK)
        return KTUNE_OK;
    scored_config timed = {
        .found = true, .metrics.time = outcome->metrics.time, .metrics.work = outcome->metrics.work};
    memcpy(timed.config, outcome->config, state->so_far.taken.width * sizeof(uint32_t));
    state->proven = state->proven.found ? state->proven : timed;
    state->retimed++;
    return sweep_store_note_time(run->self, state, &timed, ROUND_HOST_REFERENCE);
}

static ktune_status time_unless_known(tuner *self, sweep *state, const uint32_t *config)
{
    const compared_config *known = NULL;
    TRY(sweep_store_compared(state, config, &known));
    bool tried = keyset_has(&state->so_far.taken, config) &&
                 keyset_find(&state->so_far.taken, config) < state->results.count;
    /* Without a comparison, whatever is known is this host's own. */
    if (known ? known->timed_by_reference : tried)
        return KTUNE_OK;
    /* With no best to lose against, it is timed in full however slow it is. */
    sweep_brief_lab(self, state, &(scored_config){0});
    return self->evaluator->evaluate(self->evaluator, &config, 1, take_time, &(retiming){self, state});
}

static ktune_status take_in(tuner *self, sweep *state)
{
    TRY(sweep_store_correct(self, state));
    sweep_brief_lab(self, state, &state->best);
    return KTUNE_OK;
}

ktune_status host_reference_take(tuner *self, sweep *state)
{
    const scored_config default_config = state->default_config, best = state->best;
    if (!state->hosts.configs.count && !state->so_far.part.count)
        return KTUNE_OK;
    if (default_config.found)
        TRY(time_unless_known(self, state, default_config.config));
    if (best.found && !(default_config.found && memcmp(best.config, default_config.config,
                                                       state->so_far.taken.width * sizeof(uint32_t)) == 0))
        TRY(time_unless_known(self, state, best.config));
    return take_in(self, state);
}

ktune_status host_reference_take_leaders(tuner *self, sweep *state)
{
    TRY(sweep_store_correct(self, state));
    if (!state->hosts.configs.count)
        return KTUNE_OK;
    const scored_config **leaders = ARENA_NEW(&state->memory, const scored_config *, state->hosts.host_count);
    if (!leaders)
        return KTUNE_NO_MEMORY;
    for (size_t i = 0; i < state->results.count; i++) {
        const scored_config *next = &state->results.items[i];
        const compared_config *known = NULL;
        TRY(sweep_store_compared(state, next->config, &known));
        if (next->found && known &&
            (!leaders[known->host] || config_score(next) < config_score(leaders[known->host])))
            leaders[known->host] = next;
    }
    for (uint32_t host = 0; host < state->hosts.host_count; host++)
        if (leaders[host])
            TRY(time_unless_known(self, state, leaders[host]->config));
    return take_in(self, state);
}
