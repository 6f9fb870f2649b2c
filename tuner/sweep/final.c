#include "tuner/sweep/final.h"

#include <stdlib.h>
#include <string.h>

#include "db/ranking/transaction.h"
#include "tuner/sweep/host_reference.h"
#include "tuner/sweep/sweep_store.h"

/* Three places are kept for the fastest as measured, the present winner and the default. */
enum { LEADERS = FINAL_MAX_MEMBERS - 3, MAX_RESTARTS = 4 };

static const double WITHIN_REACH = 1.2; /* of the best score */

typedef struct field {
    scored_config members[FINAL_MAX_MEMBERS];
    const char *names[FINAL_MAX_MEMBERS];
    size_t count, incumbent;
} field;

static ktune_status enter(sweep *state, field *entrants, const scored_config *entry, size_t *number)
{
    text name = {0};
    kernel_print_config(state->instance.kernel, entry->config, &name);
    const char *kept = text_keep(&name, &state->memory);
    if (!kept)
        return KTUNE_NO_MEMORY;
    for (*number = 0; *number < entrants->count; ++*number)
        if (strcmp(entrants->names[*number], kept) == 0)
            return KTUNE_OK;
    entrants->members[entrants->count] = *entry;
    entrants->names[entrants->count++] = kept;
    return KTUNE_OK;
}

/* The fastest as measured comes first; then those that are fastest with the drift taken out. */
static ktune_status enter_leaders(sweep *state, field *entrants)
{
    const scored_config *results = state->results.items, *fastest = NULL;
    const double *scores = state->so_far.scores.items;
    size_t number = 0, leaders[LEADERS + 1], count = 0;
    for (size_t i = 0; i < state->results.count; i++) {
        if (!results[i].found)
            continue;
        if (!fastest || config_score(&results[i]) < config_score(fastest))
            fastest = &results[i];
        size_t at = count;
        for (; at > 0 && scores[leaders[at - 1]] > scores[i]; at--)
            leaders[at] = leaders[at - 1];
        leaders[at] = i;
        count = MINIMUM(count + 1, LEADERS);
    }
    if (fastest)
        TRY(enter(state, entrants, fastest, &number));
    for (size_t i = 0; i < count && scores[leaders[i]] <= WITHIN_REACH * scores[leaders[0]]; i++)
        TRY(enter(state, entrants, &results[leaders[i]], &number));
    return KTUNE_OK;
}

static const finalist *member_named(const final_round *last, const char *name)
{
    for (size_t i = 0; i < last->member_count; i++)
        if (strcmp(last->members[i].config, name) == 0)
            return &last->members[i];
    return NULL;
}

static const scored_config *default_result(const sweep *state)
{
    return state->default_config.found ? sweep_store_result(state, state->default_config.config) : NULL;
}

typedef struct nominations {
    const sweep *state;
    ARRAY(costed) leaders; /* by number in `taken` */
} nominations;

static ktune_status nominate(void *context, const final_round *fact)
{
    nominations *list = context;
    uint32_t config[KTUNE_MAX_PARAMETERS];
    bool fits = false;
    if (fact->generation == ROUND_OF_SHARD && fact->member_count)
        TRY(kernel_read_config(list->state->instance.kernel, fact->members[0].config, config, &fits));
    const scored_config *result = fits ? sweep_store_result(list->state, config) : NULL;
    return result ? ARRAY_PUSH(&list->leaders, (costed){config_score(result),
                                                        (uint32_t)(result - list->state->results.items)})
                  : KTUNE_OK;
}

/* Shards of one host may have run on different GPUs, or under different loads, which no correction sees. So
 * their leaders get the places that are left, however far behind they seem. */
static ktune_status enter_shard_leaders(const tuner *self, sweep *state, int64_t study, field *entrants)
{
    nominations list = {.state = state};
    size_t number = 0;
    ktune_status status = store_each_round(self->db, study, nominate, &list);
    array_sort(list.leaders.items, list.leaders.count, sizeof(costed), costed_compare);
    for (size_t i = 0; i < list.leaders.count && entrants->count < FINAL_MAX_MEMBERS && !status; i++)
        status = enter(state, entrants, &state->results.items[list.leaders.items[i].config], &number);
    free(list.leaders.items);
    return status;
}

static ktune_status choose_field(tuner *self, sweep *state, field *entrants)
{
    int64_t study = 0;
    bool undecided = false, unseen = false;
    final_round last;
    TRY(store_find_study(self->db, &state->key, &study));
    TRY(store_last_round(self->db, study, &state->memory, &last));
    TRY(store_is_undecided(self->db, study, &undecided));
    if (undecided)
        TRY(host_reference_take_leaders(self, state));
    TRY(enter_leaders(state, entrants));
    for (size_t i = 0; i < entrants->count; i++)
        unseen = unseen || ((undecided || i == 0) && !member_named(&last, entrants->names[i]));
    /* The present winner takes part even where --where excludes it, since the verdict binds every lookup. */
    constraint_system unrestricted = sweep_store_unrestricted(state);
    scored_config present;
    size_t number = 0;
    TRY(sweep_store_winner(self, state, &unrestricted, &present));
    if (present.found && entrants->count) {
        TRY(enter(state, entrants, &present, &number));
        entrants->incumbent = member_named(&last, entrants->names[number]) ? number : SIZE_MAX;
        unseen = unseen || (undecided && entrants->incumbent == SIZE_MAX);
    }
    if (!unseen) {
        entrants->count = 0;
        return KTUNE_OK;
    }
    if (default_result(state))
        TRY(enter(state, entrants, default_result(state), &number));
    return enter_shard_leaders(self, state, study, entrants);
}

static ktune_status run_round(tuner *self, sweep *state, const field *entrants, lab_culprit *culprit)
{
    const uint32_t *configs[FINAL_MAX_MEMBERS];
    contender members[FINAL_MAX_MEMBERS];
    finalist ranked[FINAL_MAX_MEMBERS];
    size_t order[FINAL_MAX_MEMBERS];
    for (size_t i = 0; i < entrants->count; i++) {
        configs[i] = entrants->members[i].config;
        members[i] = (contender){.known_ms = entrants->members[i].metrics.time.time_ms,
                                 .work = entrants->members[i].metrics.work};
    }
    sampler source;
    TRY(self->evaluator->assemble(self->evaluator, configs, entrants->count, culprit, &source));
    TRY(timing_final_round(&source, members, entrants->count, entrants->incumbent, &state->so_far.random,
                           order));
    for (size_t i = 0; i < entrants->count; i++)
        ranked[i] = (finalist){entrants->names[order[i]],
                               {.time = members[order[i]].time, .work = members[order[i]].work},
                               members[order[i]].samples};
    final_round fact = {.members = ranked, .member_count = entrants->count};
    TRY(stamp_now(&fact.made));
    return store_add_round(self->db, &state->key, &fact);
}

static void withdraw(field *entrants, size_t number)
{
    size_t last = --entrants->count;
    entrants->members[number] = entrants->members[last];
    entrants->names[number] = entrants->names[last];
    entrants->incumbent = entrants->incumbent == number ? SIZE_MAX
                          : entrants->incumbent == last ? number
                                                        : entrants->incumbent;
}

/* Members that were wrong. That is stored only once the others have shown that the device is sound. */
typedef struct suspects {
    scored_config members[MAX_RESTARTS];
    const char *reasons[MAX_RESTARTS];
    size_t count;
} suspects;

/* One failure may be a disturbance. A member that fails twice, or is wrong, is left out, and so cannot be the
 * verdict. */
static ktune_status run_until_sound(tuner *self, sweep *state, field *entrants, suspects *wrong)
{
    const char *failed_before = NULL;
    for (int restarts = 0;; restarts++) {
        lab_culprit culprit = {.member = SIZE_MAX};
        ktune_status status = run_round(self, state, entrants, &culprit);
        if (culprit.member == SIZE_MAX)
            return status == KTUNE_UNDECIDED ? KTUNE_DEVICE_FAILED : status;
        bool leaves = culprit.wrong || entrants->names[culprit.member] == failed_before;
        if (restarts == MAX_RESTARTS || (leaves && entrants->count == 1))
            return FAIL_AT(KTUNE_DEVICE_FAILED, "the device or the machine is at fault: configurations that "
                                                "worked before fail in the final round: ");
        failed_before = entrants->names[culprit.member];
        if (culprit.wrong) {
            wrong->members[wrong->count] = entrants->members[culprit.member];
            if (!(wrong->reasons[wrong->count++] = arena_string(&state->memory, error_message())))
                return KTUNE_NO_MEMORY;
        }
        if (leaves) {
            log_write(self->options.measuring.log, KTUNE_LOG_WARNING,
                      "%s worked before, but fails in the final round and is left out of it: %s",
                      failed_before, error_message());
            withdraw(entrants, culprit.member);
        }
    }
}

ktune_status final_round_hold(tuner *self, sweep *state)
{
    field entrants = {.incumbent = SIZE_MAX};
    suspects wrong = {0};
    TRY(choose_field(self, state, &entrants));
    if (entrants.count < 2)
        return KTUNE_OK;
    state->finalists = entrants.count;
    if (self->listen)
        self->listen(self->context, state, SWEEP_FINAL_ROUND);
    TRY(run_until_sound(self, state, &entrants, &wrong));
    for (size_t i = 0; i < wrong.count; i++)
        TRY(sweep_store_disqualify(self, state, wrong.members[i].config, wrong.reasons[i]));
    return KTUNE_OK;
}

ktune_status final_round_baseline(const tuner *self, sweep *state)
{
    if (!default_result(state))
        return KTUNE_OK;
    state->default_result = *default_result(state);
    int64_t study = 0;
    final_round last;
    field one = {0};
    size_t number = 0;
    TRY(enter(state, &one, &state->default_result, &number));
    TRY(store_find_study(self->db, &state->key, &study));
    TRY(store_last_round(self->db, study, &state->memory, &last));
    const finalist *member = member_named(&last, one.names[0]);
    /* The winner's time may be in another host's terms, and the two must be comparable. */
    const scored_config *best_here = state->best.found ? sweep_store_result(state, state->best.config) : NULL;
    double factor =
        best_here && state->hosts.configs.count ? config_score(&state->best) / config_score(best_here) : 1;
    state->default_result.metrics.time =
        member ? member->metrics.time : timing_scaled(state->default_result.metrics.time, factor);
    return KTUNE_OK;
}
