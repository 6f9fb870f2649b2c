#include "tuner/sweep/sweep_store.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "db/ranking/ranking.h"
#include "db/ranking/transaction.h"
#include "db/store/variants.h"

enum { LONGEST_MESSAGE = 4095 }; /* of a stored failure, since a sweep may have thousands */

static const double LONGEST_DELAY_SECONDS = 0.5;
static const double COMMIT_SHARE = 0.02; /* of the time, at most */

void sweep_store_free(sweep_store *self)
{
    free(self->unsaved.items);
    text_free(&self->error);
    arena_free(&self->memory);
}

static ktune_status name_config(sweep_store *self, const uint32_t *config, const char **name)
{
    text pairs = {0};
    kernel_print_config(self->instance->kernel, config, &pairs);
    *name = text_keep(&pairs, &self->memory);
    return *name ? KTUNE_OK : KTUNE_NO_MEMORY;
}

typedef struct visit_state {
    const bound_kernel *kernel;
    stored_trial_visitor visit_trial;
    config_visitor visit_config;
    void *context;
} visit_state;

static ktune_status visit_measurement(void *context, const measurement *fact)
{
    const visit_state *state = context;
    uint32_t config[KTUNE_MAX_PARAMETERS];
    bool fits = false;
    TRY(kernel_read_config(state->kernel, fact->config, config, &fits));
    return fits ? state->visit_trial(state->context, config, fact) : KTUNE_OK;
}

ktune_status sweep_store_each_trial(sweep_store *self, stored_trial_visitor visit, void *context)
{
    int64_t study = 0;
    TRY(store_find_study(self->db, &self->key, &study));
    return store_each_measurement(self->db, study, visit_measurement,
                                  &(visit_state){self->instance->kernel, visit, NULL, context});
}

static ktune_status visit_round(void *context, const final_round *fact)
{
    const visit_state *state = context;
    uint32_t config[KTUNE_MAX_PARAMETERS];
    bool fits = false;
    if (fact->generation == ROUND_OF_SHARD && fact->member_count)
        TRY(kernel_read_config(state->kernel, fact->members[0].config, config, &fits));
    return fits ? state->visit_config(state->context, config) : KTUNE_OK;
}

ktune_status sweep_store_each_shard_leader(sweep_store *self, config_visitor visit, void *context)
{
    int64_t study = 0;
    TRY(store_find_study(self->db, &self->key, &study));
    return store_each_round(self->db, study, visit_round,
                            &(visit_state){self->instance->kernel, NULL, visit, context});
}

ktune_status sweep_store_is_wrong_elsewhere(sweep_store *self, const uint32_t *config, bool *wrong)
{
    const char *name = NULL;
    int64_t study = 0;
    TRY(name_config(self, config, &name));
    TRY(store_find_study(self->db, &self->key, &study));
    return variants_find_wrong(self->db, study, name, wrong);
}

typedef struct audit_search {
    const char *config;
    bool *found;
} audit_search;

static ktune_status note_audit(void *context, const final_round *fact)
{
    const audit_search *state = context;
    *state->found |= fact->generation == ROUND_OF_AUDIT && fact->member_count &&
                     strcmp(fact->members[0].config, state->config) == 0;
    return KTUNE_OK;
}

ktune_status sweep_store_is_audited(sweep_store *self, const uint32_t *config, bool *audited)
{
    audit_search state = {.found = audited};
    int64_t study = 0;
    *audited = false;
    TRY(name_config(self, config, &state.config));
    TRY(store_find_study(self->db, &self->key, &study));
    return store_each_round(self->db, study, note_audit, &state);
}

typedef struct winner_search {
    kernel_instance *instance;
    const constraint_system *constraints;
    scored_config *winner;
} winner_search;

static ktune_status consider(void *context, const finalist *entry, bool *done)
{
    const winner_search *state = context;
    scored_config *winner = state->winner;
    TRY(kernel_read_config(state->instance->kernel, entry->config, winner->config, &winner->found));
    if (winner->found) {
        instance_select(state->instance, winner->config);
        winner->found = !system_first_violated(state->constraints, &state->instance->values);
    }
    winner->metrics = entry->metrics;
    *done = winner->found;
    return KTUNE_OK;
}

ktune_status sweep_store_winner(sweep_store *self, const constraint_system *constraints,
                                scored_config *winner)
{
    int64_t study = 0;
    *winner = (scored_config){0};
    TRY(store_find_study(self->db, &self->key, &study));
    return ranking_each(self->db, study, consider, &(winner_search){self->instance, constraints, winner});
}

ktune_status sweep_store_rank(sweep_store *self, const tuning_goal *goal, goal_ranking *ranked)
{
    int64_t study = 0;
    ranked->count = 0;
    TRY(store_find_study(self->db, &self->key, &study));
    return goal_rank(goal, self->instance, self->db, study, ranked, NULL);
}

ktune_status sweep_store_last_round(sweep_store *self, final_round *last)
{
    int64_t study = 0;
    TRY(store_find_study(self->db, &self->key, &study));
    return store_last_round(self->db, study, &self->memory, last);
}

ktune_status sweep_store_find_member(sweep_store *self, const final_round *round, const uint32_t *config,
                                     const finalist **member)
{
    const char *name = NULL;
    TRY(name_config(self, config, &name));
    *member = NULL;
    for (size_t i = 0; i < round->member_count && !*member; i++)
        if (strcmp(round->members[i].config, name) == 0)
            *member = &round->members[i];
    return KTUNE_OK;
}

ktune_status sweep_store_is_undecided(sweep_store *self, bool *undecided)
{
    int64_t study = 0;
    TRY(store_find_study(self->db, &self->key, &study));
    return store_is_undecided(self->db, study, undecided);
}

ktune_status sweep_store_is_superseded(sweep_store *self, bool *superseded)
{
    int64_t study = 0;
    TRY(store_find_study(self->db, &self->key, &study));
    return variants_find_later(self->db, study, superseded);
}

ktune_status sweep_store_compare_hosts(sweep_store *self, host_comparison *hosts)
{
    int64_t study = 0;
    stamp here;
    TRY(stamp_now(&here));
    TRY(store_find_study(self->db, &self->key, &study));
    hosts_free(hosts);
    return hosts_compare(self->db, study, here.host, hosts);
}

ktune_status sweep_store_flush(sweep_store *self)
{
    size_t count = self->unsaved.count;
    double start = clock_seconds();
    if (!count)
        return self->status ? FAIL(self->status, "%s", text_string(&self->error)) : KTUNE_OK;
    self->unsaved.count = 0;
    TRY(store_begin(self->db, STORE_WRITE));
    ktune_status status = KTUNE_OK;
    for (size_t i = 0; i < count && !status; i++)
        status = store_add_measurement(self->db, &self->key, &self->unsaved.items[i], NULL);
    status = store_end(self->db, status);
    self->flushed_at = clock_seconds();
    self->flush_seconds = self->flushed_at - start;
    return status;
}

static bool is_due(const sweep_store *self)
{
    double delay = self->in_bulk ? INFINITY : self->flush_seconds / COMMIT_SHARE;
    return clock_seconds() - self->flushed_at >= fmin(delay, LONGEST_DELAY_SECONDS);
}

void sweep_store_flush_if_due(sweep_store *self)
{
    if (!self->status && self->unsaved.count && is_due(self) && (self->status = sweep_store_flush(self)))
        text_add(&self->error, error_message());
}

ktune_status sweep_store_add_trial(sweep_store *self, const trial *outcome, bool is_urgent)
{
    measurement fact = {.status = outcome->status,
                        .metrics = outcome->metrics,
                        .timeout_ms = 1000 * outcome->timeout_seconds,
                        .compile_timeout_ms = 1000 * self->limits->compile_timeout_seconds};
    if (outcome->message && !(fact.message = arena_copy(&self->memory, outcome->message,
                                                        strnlen(outcome->message, LONGEST_MESSAGE))))
        return KTUNE_NO_MEMORY;
    TRY(name_config(self, outcome->config, &fact.config));
    TRY(stamp_now(&fact.made));
    TRY(self->status ? sweep_store_flush(self) : KTUNE_OK);
    TRY(ARRAY_PUSH(&self->unsaved, fact));
    return (is_urgent && !self->in_bulk) || is_due(self) ? sweep_store_flush(self) : KTUNE_OK;
}

static ktune_status add_round(sweep_store *self, const finalist *members, size_t count, int64_t generation)
{
    final_round fact = {.generation = generation, .members = members, .member_count = count};
    TRY(stamp_now(&fact.made));
    return store_add_round(self->db, &self->key, &fact);
}

ktune_status sweep_store_add_time(sweep_store *self, const scored_config *timed, int64_t generation)
{
    finalist member = {.metrics = timed->metrics};
    TRY(name_config(self, timed->config, &member.config));
    return add_round(self, &member, 1, generation);
}

ktune_status sweep_store_add_audit(sweep_store *self, const uint32_t *config)
{
    finalist member = {.metrics.work = 1};
    TRY(name_config(self, config, &member.config));
    return add_round(self, &member, 1, ROUND_OF_AUDIT);
}

ktune_status sweep_store_add_time_spent(sweep_store *self, const time_spent *spent)
{
    finalist members[TIME_SPENT_MEMBERS];
    time_spent_write(spent, members);
    return add_round(self, members, COUNT_OF(members), ROUND_OF_TIME_SPENT);
}

ktune_status sweep_store_add_round(sweep_store *self, const scored_config *members, const contender *times,
                                   const size_t *order, size_t count)
{
    finalist ranked[FINAL_MAX_MEMBERS];
    for (size_t i = 0; i < count; i++) {
        const contender *timed = &times[order[i]];
        ranked[i] =
            (finalist){.metrics = {.time = timed->time, .work = timed->work}, .samples = timed->samples};
        TRY(name_config(self, members[order[i]].config, &ranked[i].config));
    }
    return add_round(self, ranked, count, 0);
}

ktune_status sweep_store_add_completion(sweep_store *self)
{
    stamp made;
    TRY(stamp_now(&made));
    return store_add_completion(self->db, &self->key, &made);
}
