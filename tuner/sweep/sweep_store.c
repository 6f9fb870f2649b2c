#include "tuner/sweep/sweep_store.h"

#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "db/ranking/ranking.h"
#include "db/ranking/transaction.h"

static const double REPLAY_SAVE_SECONDS = 0.5;

ktune_status sweep_store_make_room(sweep *state)
{
    while (state->results.count < state->so_far.taken.count) {
        scored_config entry = {0};
        memcpy(entry.config, keyset_key(&state->so_far.taken, state->results.count),
               state->so_far.taken.width * sizeof(uint32_t));
        TRY(ARRAY_PUSH(&state->so_far.scores, NAN));
        TRY(ARRAY_PUSH(&state->so_far.stored_scores, NAN));
        TRY(ARRAY_PUSH(&state->results, entry));
    }
    return KTUNE_OK;
}

typedef struct recollection {
    const tuner *self;
    sweep *state;
} recollection;

/* A recording's verdicts have no time limits, and never change. */
static bool still_stands(const tuner *self, const measurement *fact)
{
    const lab_options *now = &self->options.measuring;
    if (fact->status == TRIAL_OK)
        return true;
    bool longer = 1000 * now->timeout_seconds > fact->timeout_ms ||
                  1000 * now->compile_timeout_seconds > fact->compile_timeout_ms;
    return !self->options.retry &&
           !(fact->status == TRIAL_TIMEOUT && longer && self->kernel->device.kind == DEVICE_PRESENT);
}

static void note_result(sweep *state, uint32_t number, trial_status status, timing time, double work,
                        double score)
{
    scored_config *entry = &state->results.items[number];
    double *known = &state->so_far.scores.items[number];
    if (status == TRIAL_OK && !(entry->found && *known <= score)) {
        entry->found = true;
        entry->metrics.time = time;
        entry->metrics.work = work;
        *known = score;
    } else if (status == TRIAL_WRONG || !entry->found) {
        entry->found = false;
        *known = INFINITY;
    }
    state->so_far.stored_scores.items[number] = entry->found ? config_score(entry) : INFINITY;
}

static ktune_status recall_one(void *context, const measurement *fact)
{
    recollection *recalled = context;
    sweep *state = recalled->state;
    uint32_t config[KTUNE_MAX_PARAMETERS], number = 0;
    bool fits = false;
    TRY(kernel_read_config(state->instance.kernel, fact->config, config, &fits));
    if (!fits || !space_contains(state->so_far.valid, config))
        return KTUNE_OK;
    if (fact->status == TRIAL_WRONG)
        TRY(keyset_add(&state->ever_wrong, config, NULL));
    if (!still_stands(recalled->self, fact) && !keyset_has(&state->so_far.taken, config))
        return keyset_add(&state->seed_configs, config, NULL);
    TRY(keyset_add(&state->so_far.taken, config, &number));
    TRY(sweep_store_make_room(state));
    note_result(state, number, keyset_has(&state->ever_wrong, config) ? TRIAL_WRONG : fact->status,
                fact->metrics.time, fact->metrics.work, fact->metrics.time.time_ms / fact->metrics.work);
    return KTUNE_OK;
}

ktune_status sweep_store_recall(const tuner *self, sweep *state)
{
    int64_t study = 0;
    TRY(store_find_study(self->db, &state->key, &study));
    TRY(store_each_measurement(self->db, study, recall_one, &(recollection){self, state}));
    for (uint32_t i = 0; i < state->so_far.taken.count; i++)
        state->reused += search_owns(&state->so_far, keyset_key(&state->so_far.taken, i));
    return KTUNE_OK;
}

ktune_status sweep_store_save(const tuner *self, sweep *state)
{
    size_t count = state->unsaved.count;
    if (!count)
        return KTUNE_OK;
    state->unsaved.count = 0;
    TRY(store_begin(self->db, STORE_WRITE));
    ktune_status status = KTUNE_OK;
    for (size_t i = 0; i < count && !status; i++)
        status = store_add_measurement(self->db, &state->key, &state->unsaved.items[i], NULL);
    status = store_end(self->db, status);
    state->last_saved = clock_seconds();
    return status;
}

/* A replayed trial costs far less to repeat than to commit, so only those wait for others. */
static ktune_status store_trial(const tuner *self, sweep *state, const trial *outcome, const char *message)
{
    measurement fact = {.status = outcome->status,
                        .metrics.time = outcome->metrics.time,
                        .metrics.work = outcome->metrics.work,
                        .message = outcome->message ? message : NULL,
                        .timeout_ms = 1000 * self->options.measuring.timeout_seconds,
                        .compile_timeout_ms = 1000 * self->options.measuring.compile_timeout_seconds};
    for (size_t i = 0; i < KTUNE_MAX_STAGES; i++) {
        fact.metrics.registers = MAXIMUM(fact.metrics.registers, outcome->report.stages[i].registers);
        fact.metrics.shared_bytes =
            MAXIMUM(fact.metrics.shared_bytes, outcome->report.stages[i].shared_bytes);
        fact.metrics.spill_bytes = MAXIMUM(fact.metrics.spill_bytes, outcome->report.stages[i].spill_bytes);
    }
    TRY(stamp_now(&fact.made));
    text config = {0};
    kernel_print_config(self->kernel, outcome->config, &config);
    fact.config = text_keep(&config, &state->memory);
    TRY(fact.config ? ARRAY_PUSH(&state->unsaved, fact) : KTUNE_NO_MEMORY);
    bool waits = self->kernel->device.kind == DEVICE_REPLAY &&
                 clock_seconds() - fmax(state->last_saved, state->started) < REPLAY_SAVE_SECONDS;
    return waits ? KTUNE_OK : sweep_store_save(self, state);
}

ktune_status sweep_store_record(const tuner *self, sweep *state, const trial *outcome)
{
    uint32_t number = keyset_find(&state->so_far.taken, outcome->config);
    const char *message = arena_string(&state->memory, outcome->message ? outcome->message : "");
    TRY(message ? store_trial(self, state, outcome, message) : KTUNE_NO_MEMORY);
    bool distrusted = outcome->status == TRIAL_OK && keyset_has(&state->ever_wrong, outcome->config);
    if (distrusted)
        log_write(self->options.measuring.log, KTUNE_LOG_WARNING,
                  "a configuration that was once wrong is right this time; it may have a race, and still "
                  "cannot win");
    note_result(state, number, distrusted ? TRIAL_WRONG : outcome->status, outcome->metrics.time,
                outcome->metrics.work, outcome->steady_score);
    const scored_config *entry = &state->results.items[number];
    if (entry->found && (!state->best.found || config_score(entry) < config_score(&state->best)))
        state->best = *entry;
    if (outcome->report.fits || outcome->status == TRIAL_RESOURCES)
        TRY(model_learn(&state->cost_model, &state->instance, outcome->config, &outcome->report));
    sweep_trial line = {number, outcome->status, outcome->metrics.time.time_ms, state->choice_ms, message};
    return ARRAY_PUSH(&state->trials, line);
}

ktune_status sweep_store_disqualify(const tuner *self, sweep *state, const uint32_t *config, const char *why)
{
    trial outcome = {.config = config, .status = TRIAL_WRONG, .message = arena_string(&state->memory, why)};
    instance_select(&state->instance, config);
    TRY(outcome.message ? instance_work(&state->instance, &outcome.metrics.work) : KTUNE_NO_MEMORY);
    TRY(store_trial(self, state, &outcome, outcome.message));
    uint32_t number = keyset_find(&state->so_far.taken, config);
    if (number < state->results.count)
        note_result(state, number, TRIAL_WRONG, outcome.metrics.time, outcome.metrics.work, INFINITY);
    TRY(sweep_store_save(self, state));
    TRY(sweep_store_winner(self, state, &state->instance.hard, &state->best));
    state->proven = state->best.found ? state->best : state->proven;
    return KTUNE_OK;
}

ktune_status sweep_store_note_time(const tuner *self, sweep *state, const scored_config *timed,
                                   int64_t generation)
{
    text name = {0};
    kernel_print_config(self->kernel, timed->config, &name);
    finalist member = {text_keep(&name, &state->memory), timed->metrics, NULL};
    final_round fact = {.generation = generation, .members = &member, .member_count = 1};
    TRY(member.config ? stamp_now(&fact.made) : KTUNE_NO_MEMORY);
    return store_add_round(self->db, &state->key, &fact);
}

ktune_status sweep_store_note_shard(const tuner *self, sweep *state)
{
    scored_config fastest = {0};
    for (size_t i = 0; i < state->trials.count; i++) {
        const sweep_trial *next = &state->trials.items[i];
        scored_config timed = state->results.items[next->number];
        timed.metrics.time = (timing){next->time_ms, next->time_ms, next->time_ms, 0};
        if (timed.found && (!fastest.found || config_score(&timed) < config_score(&fastest)))
            fastest = timed;
    }
    return fastest.found ? sweep_store_note_time(self, state, &fastest, ROUND_OF_SHARD) : KTUNE_OK;
}

const scored_config *sweep_store_result(const sweep *state, const uint32_t *config)
{
    uint32_t number = keyset_find(&state->so_far.taken, config);
    return number < state->results.count && state->results.items[number].found ? &state->results.items[number]
                                                                               : NULL;
}

ktune_status sweep_store_compared(const sweep *state, const uint32_t *config, const compared_config **entry)
{
    text name = {0};
    kernel_print_config(state->instance.kernel, config, &name);
    ktune_status status = text_status(&name);
    *entry = hosts_find(&state->hosts, text_string(&name));
    text_free(&name);
    return status;
}

static ktune_status correct_standing(const sweep *state, scored_config *entry, double *factor)
{
    const compared_config *known = NULL;
    if (entry->found)
        TRY(sweep_store_compared(state, entry->config, &known));
    *factor = known ? known->score / config_score(entry) : 1;
    entry->metrics.time = timing_scaled(entry->metrics.time, *factor);
    return KTUNE_OK;
}

ktune_status sweep_store_correct(const tuner *self, sweep *state)
{
    int64_t study = 0;
    stamp here;
    double factor = 1;
    TRY(stamp_now(&here));
    TRY(store_find_study(self->db, &state->key, &study));
    hosts_free(&state->hosts);
    TRY(hosts_compare(self->db, study, here.host, &state->hosts));
    for (size_t i = 0; i < state->results.count && state->hosts.configs.count; i++) {
        TRY(correct_standing(state, &state->results.items[i], &factor));
        state->so_far.scores.items[i] *= factor;
        state->so_far.stored_scores.items[i] *= factor;
    }
    TRY(correct_standing(state, &state->best, &factor));
    return correct_standing(state, &state->proven, &factor);
}

constraint_system sweep_store_unrestricted(const sweep *state)
{
    constraint_system whole = state->instance.hard;
    whole.constraints = state->instance.kernel->constraints.items;
    whole.constraint_count = state->instance.kernel->constraints.hard_count;
    return whole;
}

typedef struct election {
    kernel_instance *instance;
    const constraint_system *question;
    scored_config *winner;
} election;

static ktune_status consider(void *context, const finalist *entry, bool *done)
{
    const election *state = context;
    scored_config *winner = state->winner;
    TRY(kernel_read_config(state->instance->kernel, entry->config, winner->config, &winner->found));
    if (winner->found) {
        instance_select(state->instance, winner->config);
        winner->found = !system_first_violated(state->question, &state->instance->values);
    }
    winner->metrics.time = entry->metrics.time;
    winner->metrics.work = entry->metrics.work;
    *done = winner->found;
    return KTUNE_OK;
}

ktune_status sweep_store_winner(const tuner *self, sweep *state, const constraint_system *question,
                                scored_config *winner)
{
    int64_t study = 0;
    *winner = (scored_config){0};
    TRY(store_find_study(self->db, &state->key, &study));
    return ranking_each(self->db, study, consider, &(election){&state->instance, question, winner});
}
