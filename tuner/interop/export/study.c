#include "tuner/interop/export/study.h"

#include <stdlib.h>
#include <string.h>

#include "base/keyset.h"
#include "db/ranking/measured.h"
#include "tuner/interop/export/implied.h"

/* Large enough to survive the rounding when a reader computes the score. */
static const double BEHIND_WINNER = 1 + 1e-9;

typedef struct study_builder {
    study_results *out;
    keyset seen; /* hashes of configurations, numbered as the results */
    implied_values implied;
    size_t ranked;
    const study_result *winner;
} study_builder;

/* The last measurement counts, but a `wrong` one is never replaced. */
static ktune_status take_measurement(void *context, const measurement *fact)
{
    study_builder *state = context;
    study_results *out = state->out;
    uint32_t number = 0;
    TRY(keyset_add_string(&state->seen, fact->config, &number));
    if (number == out->results.count) {
        study_result added = {.key = arena_string(&out->memory, fact->config)};
        const char *whole = NULL;
        TRY(added.key ? implied_complete_config(&state->implied, out->study.key->kernel, added.key,
                                                &out->memory, &whole)
                      : KTUNE_NO_MEMORY);
        TRY(pairs_parse(&out->memory, whole, &added.config));
        TRY(ARRAY_PUSH(&out->results, added));
    }
    study_result *result = &out->results.items[number];
    if (result->status == TRIAL_WRONG)
        return KTUNE_OK;
    result->status = fact->status;
    result->date = fact->made.date;
    result->measured = fact->metrics;
    if (fact->other_metrics && !(result->imported = arena_string(&out->memory, fact->other_metrics)))
        return KTUNE_NO_MEMORY;
    return (result->message = arena_string(&out->memory, fact->message)) ? KTUNE_OK : KTUNE_NO_MEMORY;
}

/* A reader takes the lowest time, and on a tie the first name, while ktune goes by its final round. */
static ktune_status take_rank(void *context, const finalist *entry, bool *done)
{
    study_builder *state = context;
    uint32_t number = keyset_find_string(&state->seen, entry->config);
    *done = false;
    if (number == KEYSET_ABSENT)
        return KTUNE_OK;
    study_result *result = &state->out->results.items[number];
    result->status = TRIAL_OK;
    result->message = "";
    result->rank = ++state->ranked;
    result->measured = entry->metrics;
    result->ranked_time = metrics_get(&entry->metrics, EXPORT_OBJECTIVE->minimised);
    state->winner = state->winner ? state->winner : result;
    double best = objective_score(EXPORT_OBJECTIVE, &state->winner->measured);
    double own = objective_score(EXPORT_OBJECTIVE, &result->measured);
    if (own < best || (own == best && strcmp(result->key, state->winner->key) < 0))
        result->ranked_time = objective_value_at(EXPORT_OBJECTIVE, &result->measured, best) * BEHIND_WINNER;
    return KTUNE_OK;
}

static int by_rank(const void *left, const void *right)
{
    const study_result *a = left, *b = right;
    int order = THREE_WAY(a->rank - 1, b->rank - 1); /* a failure's wraps round */
    return order ? order : strcmp(a->key, b->key);
}

/* A template that gains a parameter may keep its version, and so its study. */
static void drop_other_parameter_sets(study_results *loaded, const logger *log)
{
    study_result *results = loaded->results.items;
    size_t kept = 1;
    for (size_t i = 1; i < loaded->results.count; i++)
        if (pairs_have_same_names(results[0].config, results[i].config))
            results[kept++] = results[i];
    if (kept < loaded->results.count)
        log_write(log, KTUNE_LOG_WARNING,
                  "%zu results are left out, as their parameters are not the winner's",
                  loaded->results.count - kept);
    loaded->results.count = kept;
}

static ktune_status list_metrics(study_results *loaded, const kernel_template *template)
{
    stored_values declared = {0};
    ktune_status status = KTUNE_OK;
    if (template)
        stored_values_open(&declared, template, loaded->settings, loaded->sizes);
    for (size_t i = 0; i < loaded->results.count && !status; i++) {
        study_result *next = &loaded->results.items[i];
        if (next->status == TRIAL_OK)
            status = result_metrics_list(template ? &declared : NULL, next->config, &next->measured,
                                         next->imported, &loaded->memory, &next->others);
    }
    stored_values_close(&declared);
    return status;
}

ktune_status study_load(store *db, selected_study study, const kernel_template *template, const logger *log,
                        study_results *result)
{
    *result = (study_results){.study = study};
    study_builder state = {.out = result, .seen.width = HASH_WORDS, .implied.given = template};
    ktune_status status = store_each_measurement(db, study.row->study, take_measurement, &state);
    if (!status)
        status = ranking_each_measured(db, study.row->study, take_rank, &state);
    keyset_free(&state.seen);
    implied_values_free(&state.implied);
    TRY(status);
    if (!result->results.count)
        return FAIL(KTUNE_NOT_FOUND, "the database has no measurements of %s", study.key->kernel);
    array_sort(result->results.items, result->results.count, sizeof *result->results.items, by_rank);
    drop_other_parameter_sets(result, log);
    TRY(pairs_parse(&result->memory, study.key->settings, &result->settings));
    TRY(pairs_parse(&result->memory, study.row->sizes, &result->sizes));
    return list_metrics(result, template);
}

void study_free(study_results *loaded)
{
    free(loaded->results.items);
    arena_free(&loaded->memory);
}
