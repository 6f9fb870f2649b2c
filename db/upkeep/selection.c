#include "db/upkeep/selection.h"

#include <fnmatch.h>
#include <string.h>
#include <strings.h>

#include "base/name.h"
#include "base/number.h"
#include "db/store/plans.h"
#include "db/store/sql.h"

static bool filters_more_than_device(const selection *chosen)
{
    return chosen->kernel || chosen->tag || chosen->settings || chosen->sizes || chosen->version ||
           chosen->stale;
}

bool selection_filters_studies(const selection *chosen)
{
    return chosen->model || filters_more_than_device(chosen);
}

bool selection_filters_contents(const selection *chosen)
{
    return chosen->ids || chosen->config || chosen->statuses;
}

bool selection_filters_facts(const selection *chosen)
{
    return chosen->hosts || chosen->since || chosen->until || selection_filters_contents(chosen);
}

static bool matches(const char *pattern, const char *name)
{
    return !pattern || strcmp(pattern, name) == 0 || fnmatch(pattern, name, 0) == 0;
}

static bool matches_any(const char *const *patterns, const char *name)
{
    while (patterns && *patterns && !matches(*patterns, name))
        patterns++;
    return !patterns || *patterns;
}

/* Quotes are ignored, since users type TYPE=float for TYPE='float'. */
static bool is_same_pair(const char *a, const char *b)
{
    const char *a_end = a + pair_length(a), *b_end = b + pair_length(b);
    for (;; a++, b++) {
        a += strspn(a, "'");
        b += strspn(b, "'");
        if (a >= a_end || b >= b_end || *a != *b)
            return a >= a_end && b >= b_end;
    }
}

/* What is stored as 1e+30 or True may have been typed as 1e30 or true. */
static bool is_same_value(const char *stored, const char *typed)
{
    size_t name = strcspn(stored, "=") + 1, length = pair_length(stored);
    if (name >= length || strncmp(stored, typed, name) != 0 || stored[name] == '\'')
        return false;
    const char *stored_end = NULL, *typed_end = NULL;
    double kept = number_parse(stored + name, &stored_end), wanted = number_parse(typed + name, &typed_end);
    /* Large integers would be equal as doubles. */
    if (stored_end == stored + length && strcspn(stored + name, ".e") < length - name)
        return kept == wanted && typed_end > typed + name && typed_end == typed + pair_length(typed);
    return length == pair_length(typed) && strncasecmp(stored, typed, length) == 0;
}

static const char *next_pair(const char *pairs)
{
    pairs += pair_length(pairs);
    return pairs + (*pairs == ',');
}

static bool includes_pairs(const char *pairs, const char *wanted)
{
    for (; wanted && *wanted; wanted = next_pair(wanted)) {
        const char *at = pairs;
        while (*at && !is_same_pair(at, wanted) && !is_same_value(at, wanted))
            at = next_pair(at);
        if (!*at)
            return false;
    }
    return true;
}

static bool has_series(const selection *chosen, const ranked_series *series)
{
    const series_key *key = &series->key;
    return matches(chosen->kernel, key->kernel) && matches(chosen->model, key->device.model) &&
           matches(chosen->tag, key->tag) && includes_pairs(key->settings, chosen->settings) &&
           (!chosen->version || name_starts_with(key->version, chosen->version));
}

/* With no measurement, they have no rows in the ranked table. */
static ktune_status add_planned_studies(store *db, arena *memory, ranked_series *series)
{
    int64_t count = 0;
    sqlite3_stmt *rows = NULL;
    TRY(sql_run(db, &count, "SELECT count(*) FROM study WHERE series = ?", "i", series->number));
    if (!(series->studies = ARENA_NEW(memory, ranked_study, (size_t)count)))
        return KTUNE_NO_MEMORY;
    ktune_status status =
        sql_query(db, &rows, "SELECT study, sizes FROM study WHERE series = ? ORDER BY sizes LIMIT ?", "ii",
                  series->number, count);
    while (sql_next(db, rows, &status)) {
        ranked_study *row = &series->studies[series->study_count++];
        *row = (ranked_study){.study = sqlite3_column_int64(rows, 0),
                              .sizes = arena_string(memory, sql_text(rows, 1))};
        status = row->sizes ? KTUNE_OK : KTUNE_NO_MEMORY;
    }
    return status;
}

ktune_status selection_load(store *db, const selection *chosen, bool with_plans, ranked_table *result,
                            const staleness **stale)
{
    TRY(ranking_load(db, NULL, NULL, result));
    staleness *judged = ARENA_NEW(&result->memory, staleness, result->series.count);
    if (!judged)
        return KTUNE_NO_MEMORY;
    if (stale)
        *stale = judged;
    if (chosen->stale)
        TRY(staleness_judge(db, result, judged));
    for (size_t i = 0; i < result->series.count; i++) {
        ranked_series *series = &result->series.items[i];
        bool kept = has_series(chosen, series);
        judged[i] = kept ? judged[i] : STALE_NO;
        kept = kept && (!chosen->stale || judged[i] >= STALE_SAME_CODE);
        if (kept && with_plans && series_holds_plans(&series->key) && !series->study_count)
            TRY(add_planned_studies(db, &result->memory, series));
        size_t count = 0;
        for (size_t k = 0; kept && k < series->study_count; k++)
            if (includes_pairs(series->studies[k].sizes, chosen->sizes))
                series->studies[count++] = series->studies[k];
        series->study_count = count;
    }
    return KTUNE_OK;
}

bool selection_has_fact(const selection *chosen, staleness stale, const fact_outline *fact)
{
    /* Lookups under the new driver or rule still need these. */
    if (stale == STALE_SAME_CODE && fact->status == TRIAL_WRONG && !chosen->statuses && !chosen->ids)
        return false;
    if (fact->model && (filters_more_than_device(chosen) || !matches(chosen->model, fact->model)))
        return false;
    if (chosen->config && !(fact->config && includes_pairs(fact->config, chosen->config)))
        return false;
    if (chosen->statuses && !(fact->config && chosen->statuses >> fact->status & 1))
        return false;
    return (!chosen->since || fact->made.date >= chosen->since) &&
           (!chosen->until || fact->made.date <= chosen->until) &&
           matches_any(chosen->hosts, fact->made.host) &&
           (!chosen->ids || matches_any(chosen->ids, hash_hex(fact->made.id).text));
}

#define OUTLINE(table, rest) "SELECT id, host, date, ktune_version, " rest " FROM " table

ktune_status fact_outline_each(store *db, int64_t study, outline_visitor visit, void *context)
{
    static const struct {
        const char *kind, *sql;
    } kinds[] = {
        {"measurement", OUTLINE("measurement", "NULL, config, status, time_ms") " WHERE study = ?"},
        {"round", OUTLINE("round", "NULL, NULL, 0, 0") " WHERE study = ?"},
        {"completion", OUTLINE("completion", "NULL, NULL, 0, 0") " WHERE study = ?"},
        {"calibration", OUTLINE("calibration", "model, NULL, 0, 0") " WHERE 0 = ?"},
    };
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        sqlite3_stmt *rows = NULL;
        ktune_status status = sql_query(db, &rows, kinds[i].sql, "i", study);
        while (sql_next(db, rows, &status)) {
            uint64_t outcome = (uint64_t)sqlite3_column_int64(rows, 6);
            fact_outline fact = {.kind = kinds[i].kind,
                                 .made = sql_stamp(rows),
                                 .model = (const char *)sqlite3_column_text(rows, 4),
                                 .config = (const char *)sqlite3_column_text(rows, 5),
                                 .status = (trial_status)MINIMUM(outcome, TRIAL_STATUS_COUNT),
                                 .time_ms = sqlite3_column_double(rows, 7)};
            status = visit(context, &fact);
        }
        TRY(status);
    }
    return KTUNE_OK;
}
