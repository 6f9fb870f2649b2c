#include "tuner/api/result.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "planner/instance/constraint_text.h"
#include "planner/instance/public_value.h"
#include "tuner/api/trial_record.h"

typedef struct result_record {
    ktune_tune_result shown;
    arena memory;
    const char *names[KTUNE_MAX_PARAMETERS];
    const char **metric_names; /* the template's */
    bool has_space;
    ARRAY(const ktune_trial *) trials;
    scored_config best; /* that `shown.best` was made from */
} result_record;

ktune_status result_open(ktune_kernel *handle, ktune_tune_result **result)
{
    result_record *self = calloc(1, sizeof *self);
    if (!self)
        return FAIL_MEMORY();
    self->shown.kernel = handle;
    self->shown.ended = KTUNE_END_CUT_SHORT;
    *result = &self->shown;
    return KTUNE_OK;
}

void ktune_tune_result_free(ktune_tune_result *result)
{
    while (result) {
        result_record *self = (result_record *)result;
        result = (ktune_tune_result *)result->next;
        free((void *)self->trials.items);
        arena_free(&self->memory);
        free(self);
    }
}

static ktune_status copy_value(result_record *self, const bound_kernel *kernel, uint32_t parameter,
                               uint32_t index, ktune_value *copy)
{
    *copy = value_to_public(&kernel->parameters[parameter], index);
    copy->name = self->names[parameter];
    return !copy->string || (copy->string = arena_string(&self->memory, copy->string)) ? KTUNE_OK
                                                                                       : KTUNE_NO_MEMORY;
}

/* The sweep's own instance may be at another configuration, and in use. */
static ktune_status compute_metrics(result_record *self, const sweep *state, const trial *outcome,
                                    trial_record *record)
{
    const bound_kernel *kernel = state->instance.kernel;
    const named_expr_list *declared = &kernel->template->metrics;
    if (!declared->count)
        return KTUNE_OK;
    double *figures = ARENA_NEW(&self->memory, double, declared->count);
    if (!(record->computed = figures))
        return KTUNE_NO_MEMORY;
    record->computed_names = self->metric_names;
    record->computed_count = declared->count;
    kernel_instance instance;
    ktune_status status =
        instance_open(&instance, kernel, kernel->constraints, state->instance.sizes, ALL_SIZES);
    instance_select(&instance, outcome->config);
    for (size_t i = 0; i < declared->count && !status; i++)
        figures[i] = outcome->status == TRIAL_OK
                         ? goal_evaluate(&instance, declared->items[i].tree, &outcome->metrics)
                         : NAN;
    instance_close(&instance);
    return status;
}

static ktune_status copy_trial(result_record *self, const sweep *state, const trial *outcome,
                               double choice_ms, const ktune_trial **copy)
{
    const bound_kernel *kernel = state->instance.kernel;
    trial_record *record = ARENA_NEW(&self->memory, trial_record, 1);
    ktune_value *config = ARENA_NEW(&self->memory, ktune_value, kernel->parameter_count + 1);
    text name = {0};
    system_print(&state->instance.hard, outcome->config, &name);
    const char *config_text = text_keep(&name, &self->memory);
    const char *message = outcome->message ? arena_string(&self->memory, outcome->message) : "";
    if (!record || !config || !config_text || !message)
        return KTUNE_NO_MEMORY;
    for (uint32_t i = 0; i < kernel->parameter_count; i++)
        TRY(copy_value(self, kernel, i, outcome->config[i], &config[i]));
    const timing *time = &outcome->metrics.time;
    record->values = outcome->metrics;
    TRY(compute_metrics(self, state, outcome, record));
    record->shown = (ktune_trial){.config = config,
                                  .parameter_count = kernel->parameter_count,
                                  .config_text = config_text,
                                  .status = (ktune_trial_status)outcome->status,
                                  .message = message,
                                  .time_ms = time->time_ms,
                                  .low_ms = time->low_ms,
                                  .high_ms = time->high_ms,
                                  .samples = time->samples,
                                  .choice_ms = choice_ms};
    if (outcome->sample_ms) {
        double *samples = ARENA_NEW(&self->memory, double, (size_t)time->samples);
        if (!samples)
            return KTUNE_NO_MEMORY;
        record->shown.sample_ms =
            memcpy(samples, outcome->sample_ms, (size_t)time->samples * sizeof *samples);
    }
    *copy = &record->shown;
    return KTUNE_OK;
}

/* A final round has only times, so the other metrics are those of the configuration's trial. */
static ktune_status copy_scored(result_record *self, const sweep *state, const scored_config *entry,
                                const ktune_trial **copy)
{
    *copy = NULL;
    if (!entry->found)
        return KTUNE_OK;
    const scored_config *tried = sweep_results_correct(&state->results, entry->config);
    trial outcome = {.config = entry->config, .metrics = tried ? tried->metrics : entry->metrics};
    outcome.metrics.time = entry->metrics.time;
    for (metric_id i = METRIC_COLUMN_COUNT; i < METRIC_COUNT; i++)
        if (metrics_has(&entry->metrics, i))
            metrics_set(&outcome.metrics, i, metrics_get(&entry->metrics, i));
    return copy_trial(self, state, &outcome, 0, copy);
}

static ktune_status copy_conflict(result_record *self, const kernel_instance *instance, const conflict *found,
                                  ktune_conflict *copy)
{
    ktune_constraint *members = ARENA_NEW(&self->memory, ktune_constraint, found->count + 1);
    if (!members)
        return KTUNE_NO_MEMORY;
    for (uint32_t i = 0; i < found->count; i++) {
        const constraint *rule = &instance->hard.constraints[found->members[i]];
        text condition = {0};
        constraint_print_condition(&instance->hard, rule, &condition);
        members[i].condition = text_keep(&condition, &self->memory);
        members[i].name = arena_string(&self->memory, rule->name);
        members[i].source = rule->from_device ? KTUNE_CONSTRAINT_DEVICE : KTUNE_CONSTRAINT_TEMPLATE;
        if (found->members[i] >= instance->kernel->constraints.hard_count)
            members[i].source = KTUNE_CONSTRAINT_CALLER;
        if (!members[i].condition || !members[i].name)
            return KTUNE_NO_MEMORY;
    }
    *copy = (ktune_conflict){members, found->count};
    return KTUNE_OK;
}

static ktune_status copy_exclusion(result_record *self, const kernel_instance *instance,
                                   const exclusion *found, ktune_exclusion *copy)
{
    ktune_value *values = ARENA_NEW(&self->memory, ktune_value, found->value_count);
    if (!values)
        return KTUNE_NO_MEMORY;
    for (uint32_t i = 0; i < found->value_count; i++)
        TRY(copy_value(self, instance->kernel, found->variable, found->values[i], &values[i]));
    *copy = (ktune_exclusion){.values = values, .value_count = found->value_count};
    return copy_conflict(self, instance, &found->reason, &copy->reason);
}

/* What does not change once the space is known. */
static ktune_status copy_space(result_record *self, const sweep *state)
{
    static const ktune_count_kind kinds[] = {[COUNT_EXACT] = KTUNE_COUNT_EXACT,
                                             [COUNT_ESTIMATE] = KTUNE_COUNT_ESTIMATE,
                                             [COUNT_AT_LEAST] = KTUNE_COUNT_AT_LEAST};
    const bound_kernel *kernel = state->instance.kernel;
    const space_survey *survey = &state->survey;
    ktune_tune_result *shown = &self->shown;
    for (uint32_t i = 0; i < kernel->parameter_count; i++)
        if (!(self->names[i] = arena_string(&self->memory, kernel->parameters[i].name)))
            return KTUNE_NO_MEMORY;
    if (!(self->metric_names = ARENA_NEW(&self->memory, const char *, kernel->template->metrics.count + 1)))
        return KTUNE_NO_MEMORY;
    for (size_t i = 0; i < kernel->template->metrics.count; i++)
        if (!(self->metric_names[i] = arena_string(&self->memory, kernel->template->metrics.items[i].name)))
            return KTUNE_NO_MEMORY;
    size_t count = survey->excluded.found.count;
    ktune_exclusion *exclusions = ARENA_NEW(&self->memory, ktune_exclusion, count + 1);
    if (!exclusions)
        return KTUNE_NO_MEMORY;
    for (size_t i = 0; i < count; i++)
        TRY(copy_exclusion(self, &state->instance, &survey->excluded.found.items[i], &exclusions[i]));
    shown->space = (ktune_space){.combinations = survey->size.cartesian,
                                 .valid = survey->size.valid,
                                 .count_kind = kinds[survey->size.kind],
                                 .exclusions_complete = survey->excluded.complete,
                                 .exclusions = exclusions,
                                 .exclusion_count = count};
    TRY(copy_conflict(self, &state->instance, &survey->empty_because, &shown->space.conflict));
    shown->size_count = kernel->template->size_count;
    memcpy(shown->sizes, state->instance.sizes, shown->size_count * sizeof *shown->sizes);
    shown->shard_index = state->so_far.part.index;
    shown->shard_count = state->so_far.part.count;
    self->has_space = true;
    return KTUNE_OK;
}

static bool has_new_best(const result_record *self, const sweep *state)
{
    return self->best.found != sweep_winner(state)->found ||
           (sweep_winner(state)->found &&
            (config_score(&self->best) != config_score(sweep_winner(state)) ||
             memcmp(self->best.config, sweep_winner(state)->config, sizeof self->best.config) != 0));
}

ktune_status result_update(ktune_tune_result *result, const sweep *state)
{
    result_record *self = (result_record *)result;
    if (!self->has_space)
        TRY(copy_space(self, state));
    if (has_new_best(self, state))
        TRY(copy_scored(self, state, sweep_winner(state), &result->best));
    self->best = *sweep_winner(state);
    if (state->first_failure.config && !result->first_failure)
        TRY(copy_trial(self, state, &state->first_failure, 0, &result->first_failure));
    result->ended = state->ended;
    result->partial = state->ended == KTUNE_END_CUT_SHORT || result->shard_count;
    result->reused = state->reused;
    result->finalists = state->finalists;
    result->retimed = state->retimed;
    result->max_evaluations = state->limits.max_evaluations;
    result->max_seconds = state->limits.seconds;
    time_spent spent = sweep_time_spent(state);
    result->seconds = clock_seconds() - state->started;
    result->time_spent = (ktune_time_spent){.compile = spent.seconds[ACTIVITY_COMPILE],
                                            .verify = spent.seconds[ACTIVITY_VERIFY],
                                            .time = spent.seconds[ACTIVITY_TIME],
                                            .search = spent.seconds[ACTIVITY_SEARCH],
                                            .waiting = spent.seconds[ACTIVITY_WAITING],
                                            .device_busy = spent.device_seconds};
    result->compiled = spent.compiled;
    result->cached = spent.cached;
    result->duplicates = state->duplicates;
    return KTUNE_OK;
}

ktune_status result_copy_trial(ktune_tune_result *result, const sweep *state, const trial *outcome,
                               const ktune_trial **copy)
{
    TRY(result_update(result, state));
    return copy_trial((result_record *)result, state, outcome, state->choice_ms, copy);
}

ktune_status result_add_trial(ktune_tune_result *result, const sweep *state, const trial *outcome,
                              const ktune_trial **added)
{
    result_record *self = (result_record *)result;
    TRY(result_copy_trial(result, state, outcome, added));
    TRY(ARRAY_PUSH(&self->trials, *added)); // NOLINT(bugprone-sizeof-expression): the items are pointers
    result->trials = self->trials.items;
    result->trial_count = self->trials.count;
    return KTUNE_OK;
}

/* A trial that passed, and whose configuration was found wrong later, must not look correct in the end. */
static ktune_status revise_trials(result_record *self, const sweep *state)
{
    for (size_t i = 0; i < state->disqualified.count; i++) {
        const trial *later = &state->disqualified.items[i];
        uint32_t number = keyset_find(&state->results.tried, later->config);
        for (size_t k = 0; k < self->trials.count; k++)
            if (state->trials.items[k].number == number)
                TRY(copy_trial(self, state, later, self->trials.items[k]->choice_ms, &self->trials.items[k]));
    }
    return KTUNE_OK;
}

ktune_status result_finish(ktune_tune_result *result, const sweep *state, ktune_status status)
{
    result_record *self = (result_record *)result;
    result->status = status;
    if (status && !(result->error = arena_string(&self->memory, error_message())))
        return KTUNE_NO_MEMORY;
    TRY(result_update(result, state));
    TRY(revise_trials(self, state));
    TRY(copy_scored(self, state, sweep_winner(state), &result->best));
    TRY(copy_scored(self, state, &state->default_result, &result->default_config));
    if (result->best && result->default_config)
        result->speedup = config_score(&state->default_result) / config_score(sweep_winner(state));
    return KTUNE_OK;
}

typedef struct reused_list {
    result_record *self;
    const sweep *state;
    const ktune_trial **trials; /* by number in the sweep's results */
} reused_list;

/* Of several stored failures of one configuration, the last is shown. */
static ktune_status list_failure(void *context, const uint32_t *config, const measurement *fact)
{
    reused_list *list = context;
    const sweep_results *results = &list->state->results;
    uint32_t number = keyset_find(&results->tried, config);
    if (number >= list->state->stored_count || fact->status == TRIAL_OK ||
        results->configs.items[number].found)
        return KTUNE_OK;
    return copy_trial(
        list->self, list->state,
        &(trial){
            .config = config, .status = fact->status, .metrics = fact->metrics, .message = fact->message},
        0, &list->trials[number]);
}

ktune_status result_list_reused(ktune_tune_result *result, sweep *state)
{
    reused_list list = {(result_record *)result, state, NULL};
    size_t count = 0;
    if (!(list.trials = ARENA_NEW(&list.self->memory, const ktune_trial *, state->stored_count + 1)))
        return KTUNE_NO_MEMORY;
    TRY(state->stored_count ? sweep_store_each_trial(&state->stored, list_failure, &list) : KTUNE_OK);
    for (uint32_t i = 0; i < state->stored_count; i++) {
        const scored_config *entry = &state->results.configs.items[i];
        const ktune_trial *next = list.trials[i];
        if (!search_owns(&state->so_far, entry->config))
            continue;
        trial outcome = {.config = entry->config, .status = entry->found ? TRIAL_OK : TRIAL_WRONG};
        if (entry->found)
            outcome.metrics = entry->metrics;
        TRY(next ? KTUNE_OK : copy_trial(list.self, state, &outcome, 0, &next));
        list.trials[count++] = next;
    }
    result->reused_trials = list.trials;
    return KTUNE_OK;
}
