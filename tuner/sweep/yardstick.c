#include "tuner/sweep/yardstick.h"

#include <string.h>

#include "tuner/sweep/ledger.h"

typedef struct retiming {
    const tuner *self;
    sweep *state;
} retiming;

static ktune_status take_time(void *context, const trial *outcome)
{
    const retiming *run = context;
    sweep *state = run->state;
    if (outcome->concluded && outcome->status == TRIAL_WRONG && ledger_result(state, outcome->config))
        return ledger_disqualify(run->self, state, outcome->config, outcome->message);
    if (!outcome->concluded || outcome->status != TRIAL_OK)
        return KTUNE_OK;
    standing timed = {.found = true, .time = outcome->time, .work = outcome->work};
    memcpy(timed.config, outcome->config, state->so_far.taken.width * sizeof(uint32_t));
    state->proven = state->proven.found ? state->proven : timed;
    state->retimed++;
    return ledger_note_time(run->self, state, &timed, ROUND_YARDSTICK);
}

static ktune_status time_unless_known(tuner *self, sweep *state, const uint32_t *config)
{
    const compared_config *known = NULL;
    TRY(ledger_compared(state, config, &known));
    bool tried = keyset_has(&state->so_far.taken, config) &&
                 keyset_find(&state->so_far.taken, config) < state->results.count;
    /* Without a comparison, whatever is known is this host's own. */
    if (known ? known->timed_by_reference : tried)
        return KTUNE_OK;
    /* With no best to lose against, it is timed in full however slow it is. */
    sweep_brief_lab(self, state, &(standing){0});
    return self->bench->evaluate(self->bench, &config, 1, take_time, &(retiming){self, state});
}

static ktune_status take_in(tuner *self, sweep *state)
{
    TRY(ledger_correct(self, state));
    sweep_brief_lab(self, state, &state->best);
    return KTUNE_OK;
}

ktune_status yardstick_take(tuner *self, sweep *state)
{
    const standing fallback = state->fallback, best = state->best;
    if (!state->hosts.configs.count && !state->so_far.part.count)
        return KTUNE_OK;
    if (fallback.found)
        TRY(time_unless_known(self, state, fallback.config));
    if (best.found && !(fallback.found && memcmp(best.config, fallback.config,
                                                 state->so_far.taken.width * sizeof(uint32_t)) == 0))
        TRY(time_unless_known(self, state, best.config));
    return take_in(self, state);
}

ktune_status yardstick_take_leaders(tuner *self, sweep *state)
{
    TRY(ledger_correct(self, state));
    if (!state->hosts.configs.count)
        return KTUNE_OK;
    const standing **leaders = ARENA_NEW(&state->memory, const standing *, state->hosts.host_count);
    if (!leaders)
        return KTUNE_NO_MEMORY;
    for (size_t i = 0; i < state->results.count; i++) {
        const standing *next = &state->results.items[i];
        const compared_config *known = NULL;
        TRY(ledger_compared(state, next->config, &known));
        if (next->found && known &&
            (!leaders[known->host] || standing_score(next) < standing_score(leaders[known->host])))
            leaders[known->host] = next;
    }
    for (uint32_t host = 0; host < state->hosts.host_count; host++)
        if (leaders[host])
            TRY(time_unless_known(self, state, leaders[host]->config));
    return take_in(self, state);
}
