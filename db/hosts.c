/* Every node must reach the same bits. So this takes only quotients and medians, which IEEE 754 fixes and no
 * order of arrival can change, and no long sums or logarithms. */
#include "db/hosts.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "db/sql.h"

/* An imported time was not taken by the host that read the file, and copies of it name different hosts. */
#define TIMING_HOST "iif(" SQL_IS_IMPORTED ", '', host)"
#define CORRECT_ROWS " FROM measurement WHERE study = ?1 AND status = 0"

enum { REFERENCE = 0 };

/* A configuration's time over work on a host. */
typedef struct sighting {
    uint32_t config, host;
    double score;
} sighting;

/* One estimate of the figure with that number. */
typedef struct vote {
    uint32_t number;
    double figure;
} vote;

typedef struct survey {
    host_comparison *result;
    keyset hosts;
    ARRAY(sighting) sightings;
    ARRAY(sighting) shared; /* of configurations that several hosts have timed */
    vote *votes;            /* room for one from each of those */
    double *scales;         /* by host: its times over the reference's; 0 while unknown */
    double *levels;         /* by configuration: its score; 0 while unknown */
} survey;

static double bounded(double figure)
{
    return fmin(fmax(figure, DBL_MIN), DBL_MAX / 2);
}

static ktune_status add_sighting(survey *state, const char *config, const char *host, double score,
                                 int64_t serial)
{
    host_comparison *result = state->result;
    sighting next = {.score = bounded(score)};
    TRY(keyset_add_string(&state->hosts, host, &next.host));
    TRY(keyset_add_string(&result->names, config, &next.config));
    if (next.config == result->configs.count)
        TRY(ARRAY_PUSH(&result->configs,
                       (compared_config){.measured = next.score, .serial = serial, .host = next.host}));
    return ARRAY_PUSH(&state->sightings, next);
}

static ktune_status add_round(void *context, const final_round *fact)
{
    for (size_t i = 0; i < fact->member_count; i++) {
        const finalist *member = &fact->members[i];
        if (member->time.time_ms > 0 && member->work > 0)
            TRY(add_sighting(context, member->config, fact->made.host, member->time.time_ms / member->work,
                             0));
    }
    return KTUNE_OK;
}

static ktune_status read_sightings(survey *state, store *db, int64_t study)
{
    sqlite3_stmt *rows = NULL;
    ktune_status status = sql_query(db, &rows,
                                    "SELECT config, " TIMING_HOST ", time_ms / work, serial" CORRECT_ROWS
                                    " ORDER BY time_ms / work, config, id",
                                    "i", study);
    while (sql_next(db, rows, &status))
        status = add_sighting(state, sql_text(rows, 0), sql_text(rows, 1), sqlite3_column_double(rows, 2),
                              sqlite3_column_int64(rows, 3));
    return status ? status : store_each_round(db, study, add_round, state);
}

static int compare_sightings(const void *left, const void *right)
{
    const sighting *a = left, *b = right;
    return a->config != b->config ? THREE_WAY(a->config, b->config)
           : a->host != b->host   ? THREE_WAY(a->host, b->host)
                                  : THREE_WAY(a->score, b->score);
}

/* Noise only ever adds time, so a host's lowest time of a configuration stands for all of them. */
static ktune_status find_shared(survey *state)
{
    sighting *all = state->sightings.items;
    size_t count = 0;
    array_sort(all, state->sightings.count, sizeof *all, compare_sightings);
    for (size_t i = 0; i < state->sightings.count; i++)
        if (!count || all[i].config != all[count - 1].config || all[i].host != all[count - 1].host)
            all[count++] = all[i];
    state->sightings.count = count;
    for (size_t i = 0; i < count; i++)
        if ((i > 0 && all[i - 1].config == all[i].config) ||
            (i + 1 < count && all[i + 1].config == all[i].config))
            TRY(ARRAY_PUSH(&state->shared, all[i]));
    return KTUNE_OK;
}

static int compare_votes(const void *left, const void *right)
{
    const vote *a = left, *b = right;
    return a->number != b->number ? THREE_WAY(a->number, b->number) : THREE_WAY(a->figure, b->figure);
}

static void take_medians(vote *votes, size_t count, double *figures)
{
    array_sort(votes, count, sizeof *votes, compare_votes);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && votes[end].number == votes[first].number)
            end++;
        figures[votes[first].number] =
            bounded((votes[(first + end - 1) / 2].figure + votes[(first + end) / 2].figure) / 2);
    }
}

static void estimate_levels(survey *state)
{
    size_t count = 0;
    for (size_t i = 0; i < state->shared.count; i++) {
        const sighting *next = &state->shared.items[i];
        if (state->scales[next->host] > 0)
            state->votes[count++] = (vote){next->config, next->score / state->scales[next->host]};
    }
    take_medians(state->votes, count, state->levels);
}

/* Scales the hosts that have a configuration in common with those scaled before. False if there are none. */
static bool estimate_scales(survey *state)
{
    size_t count = 0;
    for (size_t i = 0; i < state->shared.count; i++) {
        const sighting *next = &state->shared.items[i];
        if (state->scales[next->host] == 0 && state->levels[next->config] > 0)
            state->votes[count++] = (vote){next->host, next->score / state->levels[next->config]};
    }
    take_medians(state->votes, count, state->scales);
    return count > 0;
}

static void spread_from(survey *state, uint32_t host)
{
    state->scales[host] = 1;
    do
        estimate_levels(state);
    while (estimate_scales(state));
}

static void score_configs(survey *state)
{
    compared_config *configs = state->result->configs.items;
    spread_from(state, REFERENCE);
    for (size_t i = 0; i < state->result->configs.count; i++)
        configs[i].linked = state->scales[configs[i].host] > 0;
    /* Nothing tells how the other hosts compare with the reference, so they are taken to be as fast. */
    for (size_t i = 0; i < state->shared.count; i++)
        if (state->scales[state->shared.items[i].host] == 0)
            spread_from(state, state->shared.items[i].host);
    for (size_t i = 0; i < state->sightings.count; i++) {
        const sighting *next = &state->sightings.items[i];
        double level = state->levels[next->config], scale = state->scales[next->host];
        configs[next->config].score = level > 0 ? level : bounded(next->score / (scale > 0 ? scale : 1));
        configs[next->config].timed_by_reference |= next->host == REFERENCE;
    }
}

static ktune_status compare(survey *state, store *db, int64_t study, const char *reference, arena *memory)
{
    int64_t others = 0;
    TRY(sql_run(db, &others,
                "SELECT 1" CORRECT_ROWS " AND " TIMING_HOST
                " != coalesce(?2, (SELECT " TIMING_HOST CORRECT_ROWS " LIMIT 1)) LIMIT 1",
                "it", study, reference));
    if (!others)
        return KTUNE_OK;
    if (reference)
        TRY(keyset_add_string(&state->hosts, reference, NULL));
    TRY(read_sightings(state, db, study));
    TRY(find_shared(state));
    state->result->host_count = state->hosts.count;
    state->votes = ARENA_NEW(memory, vote, state->shared.count + 1);
    state->scales = ARENA_NEW(memory, double, state->hosts.count + 1);
    state->levels = ARENA_NEW(memory, double, state->result->configs.count + 1);
    if (!state->votes || !state->scales || !state->levels)
        return KTUNE_NO_MEMORY;
    score_configs(state);
    return KTUNE_OK;
}

ktune_status hosts_compare(store *db, int64_t study, const char *reference, host_comparison *result)
{
    *result = (host_comparison){.names.width = HASH_WORDS};
    survey state = {.result = result, .hosts.width = HASH_WORDS};
    arena memory = {0};
    ktune_status status = compare(&state, db, study, reference, &memory);
    keyset_free(&state.hosts);
    free(state.sightings.items);
    free(state.shared.items);
    arena_free(&memory);
    return status;
}

void hosts_free(host_comparison *compared)
{
    keyset_free(&compared->names);
    free(compared->configs.items);
    *compared = (host_comparison){0};
}

const compared_config *hosts_find(const host_comparison *compared, const char *config)
{
    uint32_t number = compared->configs.count ? keyset_find_string(&compared->names, config) : KEYSET_ABSENT;
    return number == KEYSET_ABSENT ? NULL : &compared->configs.items[number];
}
