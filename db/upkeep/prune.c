#include "db/upkeep/prune.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/number.h"
#include "db/ranking/transaction.h"
#include "db/store/sql.h"

enum { CLOCK_TOLERANCE_MS = 1000 }; /* between hosts, before it is worth a warning */

typedef struct pruning {
    store *db;
    const selection *chosen;
    const prune_options *options;
    prune_summary *summary;
    bool by_period;
    int64_t until;  /* the end of that period */
    keyset targets; /* ids that get a tombstone each */
} pruning;

static ktune_status note_fact(void *context, const listing_entry *entry, const fact_outline *fact)
{
    (void)entry;
    pruning *state = context;
    state->summary->facts++;
    bool covered = state->by_period && fact->made.date <= state->until;
    return covered ? KTUNE_OK : keyset_add(&state->targets, &fact->made.id, NULL);
}

static ktune_status add_tombstone(pruning *state, tombstone fact)
{
    TRY(stamp_now(&fact.made));
    return store_add_tombstone(state->db, &fact);
}

static ktune_status delete_period(pruning *state, const char *host)
{
    int64_t since = state->chosen->since;
    return since > state->until
               ? KTUNE_OK
               : add_tombstone(state, (tombstone){.host = host, .since = since, .until = state->until});
}

static ktune_status delete_periods(pruning *state)
{
    const listing *found = &state->summary->deleted;
    for (size_t i = 0; i < found->hosts.count; i++) {
        const host_counts *host = &found->hosts.items[i];
        TRY(delete_period(state, host->name));
        if (host->last > state->until + CLOCK_TOLERANCE_MS)
            log_write(
                state->options->log, KTUNE_LOG_WARNING,
                "the host '%s' has dated results %s, which is ahead of this clock. Those here are deleted; "
                "if it has others that have not arrived yet, prune again after it has synced",
                host->name, clock_date_text(host->last).text);
    }
    for (const char *const *host = state->chosen->hosts; host && *host; host++) {
        bool done = strpbrk(*host, "*?[") != NULL;
        for (size_t i = 0; i < found->hosts.count; i++)
            done = done || strcmp(*host, found->hosts.items[i].name) == 0;
        if (done)
            continue;
        log_write(
            state->options->log, KTUNE_LOG_WARNING,
            "nothing here comes from the host '%s' in that period, so only what arrives later is deleted",
            *host);
        TRY(delete_period(state, *host));
    }
    return KTUNE_OK;
}

/* If ids are the only filter, each gets a tombstone even if its fact has not arrived, or is too damaged to be
 * listed. */
static ktune_status target_bare_ids(pruning *state)
{
    selection rest = *state->chosen;
    rest.ids = NULL;
    if (selection_filters_studies(&rest) || selection_filters_facts(&rest))
        return KTUNE_OK;
    for (const char *const *typed = state->chosen->ids; typed && *typed; typed++) {
        hash id;
        if (hash_parse(*typed, &id) && !keyset_has(&state->targets, &id)) {
            log_write(state->options->log, KTUNE_LOG_WARNING,
                      "no listed fact has the id %s; it is deleted wherever it appears", *typed);
            TRY(keyset_add(&state->targets, &id, NULL));
        }
    }
    return KTUNE_OK;
}

static ktune_status delete_targets(pruning *state)
{
    for (uint32_t i = 0; i < state->targets.count; i++) {
        tombstone fact = {0};
        memcpy(&fact.target, keyset_key(&state->targets, i), sizeof fact.target);
        TRY(add_tombstone(state, fact));
    }
    keyset_free(&state->targets);
    return KTUNE_OK;
}

/* Deletes completions that counted more measurements than remain. They would become valid again once the
 * study had grown back to that count. */
static ktune_status target_completions(pruning *state, int64_t study)
{
    sqlite3_stmt *rows = NULL;
    ktune_status status =
        sql_query(state->db, &rows,
                  "SELECT id, host, date, ktune_version FROM completion WHERE study = ?1 AND "
                  "measurements > (SELECT count(*) FROM measurement WHERE study = ?1)",
                  "i", study);
    while (sql_next(state->db, rows, &status)) {
        stamp made = sql_stamp(rows);
        status = keyset_add(&state->targets, &made.id, NULL);
    }
    return status;
}

static ktune_status note_change(pruning *state, const listing_entry *before)
{
    const char *after = NULL;
    TRY(ranking_winner(state->db, before->row->study, &state->summary->deleted.table.memory, &after));
    bool same = before->winner && after ? strcmp(before->winner, after) == 0 : before->winner == after;
    return same ? KTUNE_OK : ARRAY_PUSH(&state->summary->changes, (winner_change){before, after});
}

static void warn_of_unknown_staleness(const pruning *state)
{
    const listing *found = &state->summary->deleted;
    for (size_t i = 0; i < found->table.series.count; i++) {
        const series_key *key = &found->table.series.items[i].key;
        if (found->stale[i] == STALE_UNKNOWN)
            log_write(
                state->options->log, KTUNE_LOG_WARNING,
                "%s@%.8s on %s%s%s is kept: it and another version, rule or driver were measured apart, so "
                "either may be the stale one. To settle that, tune the current one again with this database",
                key->kernel, key->version, key->device.model, *key->device.driver ? " with the driver " : "",
                key->device.driver);
    }
}

static ktune_status delete_selection(pruning *state)
{
    prune_summary *summary = state->summary;
    const listing *found = &summary->deleted;
    int64_t earlier = 0;
    TRY(sql_run(state->db, &earlier, "SELECT max(serial) FROM tombstone", ""));
    TRY(listing_load(state->db, state->chosen, note_fact, state, &summary->deleted));
    warn_of_unknown_staleness(state);
    if (state->by_period)
        TRY(delete_periods(state));
    TRY(target_bare_ids(state));
    TRY(delete_targets(state));
    for (size_t i = 0; i < found->entries.count; i++) {
        TRY(target_completions(state, found->entries.items[i].row->study));
        TRY(note_change(state, &found->entries.items[i]));
    }
    TRY(delete_targets(state));
    TRY(sql_run(state->db, &summary->tombstones, "SELECT count(*) FROM tombstone WHERE serial > ?", "i",
                earlier));
    TRY(store_count_measurements(state->db, &summary->remaining));
    summary->needs_all = !summary->remaining && found->measurements && !state->options->all;
    if (summary->needs_all && !state->options->dry_run)
        return FAIL(KTUNE_INVALID_ARGUMENT,
                    "this would delete all %s measurements, here and after a sync everywhere",
                    number_grouped((double)found->measurements).text);
    return KTUNE_OK;
}

ktune_status prune_run(store *db, const selection *chosen, const prune_options *options,
                       prune_summary *summary)
{
    *summary = (prune_summary){0};
    store *copy = NULL;
    if (options->dry_run)
        TRY(store_copy_to_scratch(db, &copy));
    int64_t now = clock_date();
    pruning state = {.db = copy ? copy : db,
                     .chosen = chosen,
                     .options = options,
                     .summary = summary,
                     .by_period = !selection_filters_studies(chosen) && !selection_filters_contents(chosen),
                     .until = chosen->until ? MINIMUM(chosen->until, now) : now,
                     .targets.width = HASH_WORDS};
    ktune_status status = store_begin(state.db, STORE_WRITE);
    if (!status)
        status = store_end(state.db, delete_selection(&state));
    keyset_free(&state.targets);
    store_close(copy);
    return status;
}

void prune_summary_free(prune_summary *summary)
{
    listing_free(&summary->deleted);
    free(summary->changes.items);
    *summary = (prune_summary){0};
}

ktune_status prune_skip_deleted_ids(store *db, hash *id, bool *is_deleted)
{
    int64_t found = 0;
    for (*is_deleted = false;; *is_deleted = true) {
        TRY(sql_run(db, &found, "SELECT 1 FROM tombstone WHERE target = ?", "h", *id));
        if (!found)
            break;
        hash_string(id, "again");
    }
    if (*is_deleted)
        TRY(sql_run(db, &found, "SELECT 1 FROM measurement WHERE id = ?", "h", *id));
    *is_deleted = *is_deleted && !found;
    return KTUNE_OK;
}
