#include "tuner/interop/export/header_entries.h"

#include <stdlib.h>
#include <string.h>

#include "base/keyset.h"
#include "db/ranking/transaction.h"
#include "db/ranking/wrong_results.h"
#include "tuner/interop/export/goal_order.h"

typedef struct chooser {
    store *db;
    const header_request *request;
    const logger *log;
    header_entries *result;
    ARRAY(header_entry) studies; /* all that have a winner, without their configurations */
    /* Of one ktune_winner_key. The sets hold hashes of configurations, in `wrong_at` with their sizes. */
    header_entry newest;
    keyset wrong, suspect, wrong_at;
    /* Of one study. */
    header_entry study, exact, guess, suspect_guess;
} chooser;

/* By the fields of the header's ktune_winner_key. */
static int by_key(const header_entry *left, const header_entry *right)
{
    const series_key *a = &left->series->key, *b = &right->series->key;
    const char *fields[][2] = {{a->kernel, b->kernel},
                               {a->settings, b->settings},
                               {a->device.model, b->device.model},
                               {a->device.backend, b->device.backend},
                               {a->tag, b->tag},
                               {a->timing, b->timing}};
    int order = 0;
    for (size_t i = 0; i < COUNT_OF(fields) && !order; i++)
        order = strcmp(fields[i][0], fields[i][1]);
    return order;
}

/* Larger sizes first, since the first of equally near ones wins; then the newest first. */
static int by_key_and_sizes(const void *left, const void *right)
{
    const header_entry *a = left, *b = right;
    int order = by_key(a, b);
    order = order ? order : strverscmp(b->row->sizes, a->row->sizes);
    order = order ? order : THREE_WAY(a->row->partial, b->row->partial);
    order = order ? order : THREE_WAY(b->row->date, a->row->date);
    return order ? order : THREE_WAY(a->series, b->series);
}

static hash key_at_size(const char *config, const ranked_study *row)
{
    hash key = hash_of_string(config);
    hash_string(&key, row->sizes);
    return key;
}

/* A header cannot tell drivers apart, so a wrong result under any of them counts at its size. A later version
 * that has no winner is not in the header, but is probably the one that the application has. */
static ktune_status note_wrong(void *context, const wrong_result *found)
{
    chooser *state = context;
    const series_key *key = &found->series->key, *ours = &state->newest.series->key;
    bool is_here = series_share_device_model(key, ours);
    if (strcmp(key->version, ours->version) != 0 && !(is_here && found->row->date > state->newest.row->date))
        return KTUNE_OK;
    if (!found->is_certain)
        return keyset_add_string(&state->suspect, found->config, NULL);
    hash at_size = key_at_size(found->config, found->row);
    if (is_here && (strcmp(key->tag, ours->tag) == 0 || strcmp(key->data, ours->data) == 0))
        TRY(keyset_add(&state->wrong_at, &at_size, NULL));
    return keyset_add_string(&state->wrong, found->config, NULL);
}

static ktune_status fill_if_empty(chooser *state, header_entry *entry, const char *config, double time_ms)
{
    if (entry->config)
        return KTUNE_OK;
    *entry = state->study;
    entry->time_ms = time_ms;
    return (entry->config = arena_string(&state->result->table.memory, config)) ? KTUNE_OK : KTUNE_NO_MEMORY;
}

static ktune_status consider(void *context, const finalist *entry, bool *done)
{
    chooser *state = context;
    const series_key *key = &state->study.series->key, *newest = &state->newest.series->key;
    hash config = hash_of_string(entry->config), at_size = key_at_size(entry->config, state->study.row);
    double time_ms = entry->metrics.time.time_ms;
    bool is_wrong = keyset_has(&state->wrong, &config);
    /* What passed under an earlier driver or rule is a guess even at its own size. */
    bool is_current =
        strcmp(key->device.driver, newest->device.driver) == 0 && strcmp(key->rule, newest->rule) == 0;
    if (!is_wrong || (is_current && !keyset_has(&state->wrong_at, &at_size)))
        TRY(fill_if_empty(state, &state->exact, entry->config, time_ms));
    *done = !is_wrong && !keyset_has(&state->suspect, &config);
    return is_wrong
               ? KTUNE_OK
               : fill_if_empty(state, *done ? &state->guess : &state->suspect_guess, entry->config, time_ms);
}

/* The winner is in the ranked table, and is nearly always enough. */
static ktune_status rank_study(chooser *state)
{
    top_config winner;
    text config = {0};
    bool done = false;
    if (!goal_is_time(&state->request->goal))
        return goal_order_each(state->db, (selected_study){&state->study.series->key, state->study.row},
                               state->request->template, &state->request->goal, consider, state);
    top_config_next(state->study.series, state->study.row, &(size_t){0}, &winner);
    top_config_print(state->study.series, &winner, &config);
    ktune_status status = text_status(&config);
    if (!status)
        status =
            consider(state, &(finalist){.config = text_string(&config), .metrics = winner.metrics}, &done);
    text_free(&config);
    return status || done ? status : ranking_each(state->db, state->study.row->study, consider, state);
}

static ktune_status add_study(chooser *state, header_entry study, bool *has_guess)
{
    state->study = study;
    state->exact = state->guess = state->suspect_guess = (header_entry){0};
    TRY(rank_study(state));
    header_entry guess = state->guess.config ? state->guess : state->suspect_guess;
    state->exact.only_exact = true;
    if (state->exact.config && (!guess.config || strcmp(state->exact.config, guess.config) != 0))
        TRY(ARRAY_PUSH(&state->result->entries, state->exact));
    if (!guess.config)
        return KTUNE_OK;
    *has_guess = true;
    return ARRAY_PUSH(&state->result->entries, guess);
}

static ktune_status add_key(chooser *state, const header_entry *studies, size_t count)
{
    state->newest = studies[0];
    for (size_t i = 1; i < count; i++)
        state->newest = studies[i].row->date > state->newest.row->date ? studies[i] : state->newest;
    const series_key *key = &state->newest.series->key;
    keyset_free(&state->wrong);
    keyset_free(&state->suspect);
    keyset_free(&state->wrong_at);
    TRY(wrong_results_each(state->db, &state->result->table, key, note_wrong, state));
    const char *last_sizes = NULL;
    bool has_guess = false;
    for (size_t i = 0; i < count; i++) {
        if (strcmp(studies[i].series->key.version, key->version) != 0 ||
            (last_sizes && strcmp(studies[i].row->sizes, last_sizes) == 0))
            continue;
        TRY(add_study(state, studies[i], &has_guess));
        last_sizes = state->exact.config ? studies[i].row->sizes : last_sizes;
    }
    if (!last_sizes && !goal_is_time(&state->request->goal))
        log_write(
            state->log, KTUNE_LOG_WARNING,
            "no stored result of %s on %s suits the objective and the requirement, so the header finds none",
            key->kernel, key->device.model);
    else if (!has_guess)
        log_write(state->log, KTUNE_LOG_WARNING,
                  "every correct configuration of %s on %s gave wrong results elsewhere, so the header finds "
                  "none except at the sizes where it passed",
                  key->kernel, key->device.model);
    return KTUNE_OK;
}

static ktune_status choose(chooser *state)
{
    ranked_table *table = &state->result->table;
    top_config winner;
    TRY(ranking_load(state->db, NULL, NULL, table));
    for (size_t s = 0; s < table->series.count; s++) {
        const ranked_series *series = &table->series.items[s];
        bool is_wanted = !state->request->kernel || strcmp(series->key.kernel, state->request->kernel) == 0;
        for (size_t i = 0; is_wanted && i < series->study_count; i++)
            if (top_config_next(series, &series->studies[i], &(size_t){0}, &winner))
                TRY(ARRAY_PUSH(&state->studies,
                               (header_entry){.series = series, .row = &series->studies[i]}));
    }
    header_entry *studies = state->studies.items;
    array_sort(studies, state->studies.count, sizeof *studies, by_key_and_sizes);
    for (size_t first = 0, end = 0; first < state->studies.count; first = end) {
        while (end < state->studies.count && by_key(&studies[first], &studies[end]) == 0)
            end++;
        TRY(add_key(state, studies + first, end - first));
    }
    if (!state->studies.count)
        log_write(state->log, KTUNE_LOG_WARNING, "the database has no winners, so the header finds none");
    return KTUNE_OK;
}

ktune_status header_entries_choose(store *db, const header_request *request, const logger *log,
                                   header_entries *result)
{
    *result = (header_entries){0};
    chooser state = {.db = db,
                     .request = request,
                     .log = log,
                     .result = result,
                     .wrong.width = HASH_WORDS,
                     .suspect.width = HASH_WORDS,
                     .wrong_at.width = HASH_WORDS};
    TRY(store_begin(db, STORE_READ));
    ktune_status status = store_end(db, choose(&state));
    free(state.studies.items);
    keyset_free(&state.wrong);
    keyset_free(&state.suspect);
    keyset_free(&state.wrong_at);
    return status;
}

void header_entries_free(header_entries *chosen)
{
    free(chosen->entries.items);
    ranking_free(&chosen->table);
}
