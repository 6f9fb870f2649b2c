#include "db/ranking/wrong_results.h"

#include <string.h>

#include "db/ranking/snapshot_list.h"
#include "db/store/schema.h"

typedef struct walk {
    store *db;
    const ranked_table *table;
    const series_key *current;
    wrong_result_visitor visit;
    void *context;
    bool is_indexed;    /* studies without a wrong result can be skipped */
    bool only_failures; /* the file does not tell wrong results from other failures */
    bool may_overturn;  /* of the series in `next` */
    keyset passed;      /* the hashes of the configurations whose results in that study are overturned */
    wrong_result next;
} walk;

static bool is_same_kernel(const series_key *a, const series_key *b)
{
    return strcmp(a->kernel, b->kernel) == 0 && strcmp(a->settings, b->settings) == 0;
}

static bool is_same_code(const series_key *a, const series_key *b)
{
    return strcmp(a->version, b->version) == 0 && is_same_kernel(a, b);
}

static bool is_same_verification(const series_key *a, const series_key *b)
{
    return strcmp(a->rule, b->rule) == 0 && strcmp(a->data, b->data) == 0;
}

static ktune_status note_passed(void *context, const finalist *entry, bool *done)
{
    *done = false;
    return keyset_add_string(context, entry->config, NULL);
}

static ktune_status read_passed(walk *state)
{
    const series_key *ours = &state->next.series->key;
    keyset_free(&state->passed);
    for (size_t i = 0; i < state->table->series.count && state->may_overturn; i++) {
        const series_key *other = &state->table->series.items[i].key;
        int64_t study = 0;
        if (is_same_code(other, ours) && series_share_device_model(other, ours) &&
            strcmp(other->rule, state->current->rule) == 0 && !is_same_verification(other, ours))
            TRY(store_find_study(state->db, &(study_key){*other, state->next.row->sizes}, &study));
        if (study)
            TRY(ranking_each(state->db, study, note_passed, &state->passed));
    }
    return KTUNE_OK;
}

static ktune_status visit_unless_overturned(void *context, const finalist *entry, bool *done)
{
    walk *state = context;
    *done = false;
    if (state->passed.count && keyset_find_string(&state->passed, entry->config) != KEYSET_ABSENT)
        return KTUNE_OK;
    state->next.config = entry->config;
    return state->visit(state->context, &state->next);
}

/* Bad expected outputs or a mistake in `verify` fail every configuration. So a verification that nothing has
 * passed is in doubt, if this code has passed another or the template has another by now. */
static void judge_verification(walk *state)
{
    const series_key *ours = &state->next.series->key;
    bool passed_this = false, passed_any = false, is_current = strcmp(ours->rule, state->current->rule) == 0;
    for (size_t i = 0; i < state->table->series.count && !passed_this; i++) {
        const ranked_series *other = &state->table->series.items[i];
        if (is_same_code(&other->key, ours) && ranked_series_has_winner(other)) {
            passed_any = true;
            passed_this = is_same_verification(&other->key, ours);
        }
    }
    bool is_trusted = passed_this || (is_current && !passed_any);
    state->next.is_certain = is_trusted && !state->only_failures;
    state->may_overturn = !is_trusted || !is_current;
}

/* The first study from `from` on that may have a wrong result, or INT64_MAX. */
static ktune_status find_next_study(const walk *state, int64_t from, int64_t *study)
{
    *study = from;
    if (!state->is_indexed)
        return KTUNE_OK;
    if (*state->db->snapshot.text)
        TRY(snapshot_find_wrong_list(state->db, from, study));
    else
        TRY(sql_run(state->db, study,
                    "SELECT study FROM measurement INDEXED BY " SCHEMA_WRONG_INDEX " WHERE " SQL_IS_WRONG
                    " AND study >= ? ORDER BY study LIMIT 1",
                    "i", from));
    *study = *study ? *study : INT64_MAX;
    return KTUNE_OK;
}

static ktune_status walk_series(walk *state, const ranked_series *series)
{
    int64_t wanted = 0;
    state->next.series = NULL;
    for (const ranked_study *row = series->studies; row < series->studies + series->study_count; row++) {
        if (row->failures && row->study > wanted)
            TRY(find_next_study(state, row->study, &wanted));
        if (row->study != wanted)
            continue;
        if (!state->next.series) {
            state->next.series = series;
            judge_verification(state);
        }
        state->next.row = row;
        TRY(read_passed(state)); /* not within the walk below, whose SQL statement it uses too */
        TRY((state->only_failures ? ranking_each_failure : ranking_each_wrong)(
            state->db, row->study, visit_unless_overturned, state));
    }
    return KTUNE_OK;
}

static ktune_status walk_table(walk *state)
{
    store *db = state->db;
    state->only_failures = store_lacks_wrong_results(db);
    state->is_indexed = !state->only_failures;
    if (!*db->snapshot.text)
        TRY(schema_has_wrong_index(db, &state->is_indexed));
    for (size_t i = 0; i < state->table->series.count; i++)
        if (is_same_kernel(&state->table->series.items[i].key, state->current))
            TRY(walk_series(state, &state->table->series.items[i]));
    return KTUNE_OK;
}

ktune_status wrong_results_each(store *db, const ranked_table *table, const series_key *current,
                                wrong_result_visitor visit, void *context)
{
    walk state = {db, table, current, visit, context, .passed.width = HASH_WORDS};
    ktune_status status = walk_table(&state);
    keyset_free(&state.passed);
    return status;
}
