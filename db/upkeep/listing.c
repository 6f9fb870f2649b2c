#include "db/upkeep/listing.h"

#include <stdlib.h>
#include <string.h>

#include "base/keyset.h"
#include "db/ranking/transaction.h"

typedef struct listing_builder {
    store *db;
    const selection *chosen;
    listing_visitor visit;
    void *context;
    listing *result;
    keyset hosts; /* the hashes of their names, in the order of `result->hosts` */
    /* Of the current study. */
    const listing_entry *entry;
    keyset winners_hosts; /* indices into `result->hosts` */
    bool has_chosen_fact;
} listing_builder;

static ktune_status find_host(listing_builder *state, const char *name, uint32_t *number)
{
    listing *result = state->result;
    TRY(keyset_add_string(&state->hosts, name, number));
    if (*number < result->hosts.count)
        return KTUNE_OK;
    host_counts fresh = {
        .name = arena_string(&result->table.memory, name), .first = INT64_MAX, .last = INT64_MIN};
    return fresh.name ? ARRAY_PUSH(&result->hosts, fresh) : KTUNE_NO_MEMORY;
}

static ktune_status add_to_counts(listing *result, host_counts *host, const fact_outline *fact)
{
    bool is_measurement = fact->config != NULL;
    host->facts++;
    host->measurements += is_measurement;
    result->measurements += is_measurement;
    host->failures += fact->status != TRIAL_OK;
    host->wrong += fact->status == TRIAL_WRONG;
    host->first = MINIMUM(host->first, fact->made.date);
    if (fact->made.date < host->last)
        return KTUNE_OK;
    host->last = fact->made.date;
    if (!host->ktune_version || strcmp(host->ktune_version, fact->made.ktune_version) != 0)
        host->ktune_version = arena_string(&result->table.memory, fact->made.ktune_version);
    return host->ktune_version ? KTUNE_OK : KTUNE_NO_MEMORY;
}

static ktune_status count_fact(void *context, const fact_outline *fact)
{
    listing_builder *state = context;
    const char *winner = state->entry ? state->entry->winner : NULL;
    uint32_t number = 0;
    TRY(find_host(state, fact->made.host, &number));
    if (winner && fact->config && fact->status == TRIAL_OK && strcmp(fact->config, winner) == 0)
        TRY(keyset_add(&state->winners_hosts, &number, NULL));
    staleness stale = state->entry
                          ? state->result->stale[state->entry->series - state->result->table.series.items]
                          : STALE_NO;
    if (!selection_has_fact(state->chosen, stale, fact))
        return KTUNE_OK;
    state->has_chosen_fact = true;
    TRY(add_to_counts(state->result, &state->result->hosts.items[number], fact));
    return state->visit ? state->visit(state->context, state->entry, fact) : KTUNE_OK;
}

/* For strings, and for structs that start with one. */
static int by_name(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

static ktune_status add_entry(listing_builder *state, listing_entry entry)
{
    listing *result = state->result;
    uint32_t count = state->winners_hosts.count;
    if (!(entry.hosts = ARENA_NEW(&result->table.memory, const char *, count + 1)))
        return KTUNE_NO_MEMORY;
    for (uint32_t i = 0; i < count; i++) {
        host_counts *host = &result->hosts.items[*keyset_key(&state->winners_hosts, i)];
        host->winners++;
        entry.hosts[i] = host->name;
    }
    array_sort((void *)entry.hosts, count, sizeof *entry.hosts, by_name);
    return ARRAY_PUSH(&result->entries, entry);
}

static ktune_status count_study(listing_builder *state, const ranked_series *series, const ranked_study *row)
{
    listing_entry entry = {.series = series, .row = row};
    top_config winner;
    if (top_config_next(series, row, &(size_t){0}, &winner)) {
        text config = {0};
        top_config_print(series, &winner, &config);
        entry.time_ms = winner.metrics.time.time_ms;
        if (!(entry.winner = text_keep(&config, &state->result->table.memory)))
            return KTUNE_NO_MEMORY;
    }
    if (*store_snapshot_id(state->db).text) {
        state->result->measurements += row->successes + row->failures;
        return add_entry(state, entry);
    }
    keyset_free(&state->winners_hosts);
    state->has_chosen_fact = false;
    state->entry = &entry;
    ktune_status status = fact_outline_each(state->db, row->study, count_fact, state);
    state->entry = NULL;
    TRY(status);
    return state->has_chosen_fact ? add_entry(state, entry) : KTUNE_OK;
}

static ktune_status count_all(listing_builder *state)
{
    listing *result = state->result;
    TRY(selection_load(state->db, state->chosen, true, &result->table, &result->stale));
    for (size_t i = 0; i < result->table.series.count; i++) {
        const ranked_series *series = &result->table.series.items[i];
        for (size_t k = 0; k < series->study_count; k++)
            TRY(count_study(state, series, &series->studies[k]));
    }
    if (!*store_snapshot_id(state->db).text)
        TRY(fact_outline_each(state->db, 0, count_fact, state));
    size_t kept = 0;
    for (size_t i = 0; i < result->hosts.count; i++)
        if (result->hosts.items[i].facts)
            result->hosts.items[kept++] = result->hosts.items[i];
    result->hosts.count = kept;
    array_sort(result->hosts.items, kept, sizeof(host_counts), by_name);
    return KTUNE_OK;
}

ktune_status listing_load(store *db, const selection *chosen, listing_visitor visit, void *context,
                          listing *result)
{
    *result = (listing){0};
    listing_builder state = {.db = db,
                             .chosen = chosen,
                             .visit = visit,
                             .context = context,
                             .result = result,
                             .hosts.width = HASH_WORDS,
                             .winners_hosts.width = 1};
    TRY(store_begin(db, STORE_READ));
    ktune_status status = store_end(db, count_all(&state));
    keyset_free(&state.hosts);
    keyset_free(&state.winners_hosts);
    return status;
}

void listing_free(listing *loaded)
{
    ranking_free(&loaded->table);
    free(loaded->entries.items);
    free(loaded->hosts.items);
    *loaded = (listing){0};
}
