/* Every node must get bit-identical results. So this uses only divisions and medians, which IEEE 754 defines
 * exactly and which do not depend on the order of arrival, and no long sums or logarithms. */
#include "db/ranking/hosts.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "db/store/sql.h"

/* An imported time was not taken by the host that read the file, and copies of it name different hosts. */
#define TIMING_HOST "iif(" SQL_IS_IMPORTED ", '', host)"
#define CORRECT_ROWS " FROM measurement WHERE study = ?1 AND status = 0"

enum { REFERENCE = 0 };

/* A configuration's score on a host. */
typedef struct host_score {
    uint32_t config, host;
    double score;
} host_score;

typedef struct comparison {
    const objective *goal;
    host_comparison *result;
    keyset hosts;
    ARRAY(host_score) scores; /* after keep_shared, only of configurations that several hosts have timed */
    double *estimates;        /* of which a median is taken; room for one from each of those */
    size_t *estimate_ends;    /* by host: where its estimates end */
    double *scales;           /* by host: its times over the reference's; 0 while unknown */
} comparison;

static double clamped(double number)
{
    return fmin(fmax(number, DBL_MIN), DBL_MAX / 2);
}

static ktune_status add_score(comparison *state, const char *config, const char *host, double score,
                              int64_t serial)
{
    host_comparison *result = state->result;
    host_score next = {.score = clamped(score)};
    TRY(keyset_add_string(&state->hosts, host, &next.host));
    TRY(keyset_add_string(&result->names, config, &next.config));
    if (next.config == result->configs.count)
        TRY(ARRAY_PUSH(&result->configs,
                       (compared_config){.measured = next.score, .serial = serial, .host = next.host}));
    return ARRAY_PUSH(&state->scores, next);
}

/* A shard's round copies a measurement, and must not count once that measurement is deleted. */
static ktune_status add_round(void *context, const final_round *fact)
{
    comparison *state = context;
    if (fact->generation <= 0 && fact->generation != ROUND_HOST_REFERENCE)
        return KTUNE_OK;
    for (size_t i = 0; i < fact->member_count; i++) {
        const finalist *member = &fact->members[i];
        if (objective_can_score(state->goal, &member->metrics))
            TRY(add_score(state, member->config, fact->made.host,
                          objective_score(state->goal, &member->metrics), 0));
    }
    return KTUNE_OK;
}

static ktune_status read_scores(comparison *state, store *db, int64_t study)
{
    sqlite3_stmt *rows = NULL;
    ktune_status status = sql_query(db, &rows,
                                    "SELECT config, " TIMING_HOST ", {score}, serial" CORRECT_ROWS
                                    " ORDER BY {score}, config, id",
                                    "i", study);
    while (sql_next(db, rows, &status))
        status = add_score(state, sql_text(rows, 0), sql_text(rows, 1), sqlite3_column_double(rows, 2),
                           sqlite3_column_int64(rows, 3));
    TRY(status);
    return store_each_round(db, study, add_round, state);
}

static int compare_host_scores(const void *left, const void *right)
{
    const host_score *a = left, *b = right;
    if (a->config != b->config)
        return THREE_WAY(a->config, b->config);
    return a->host != b->host ? THREE_WAY(a->host, b->host) : THREE_WAY(a->score, b->score);
}

/* Noise only ever adds time, so a host's lowest time of a configuration is the best estimate. */
static void keep_lowest(comparison *state)
{
    host_score *all = state->scores.items;
    size_t count = 0;
    array_sort(all, state->scores.count, sizeof *all, compare_host_scores);
    for (size_t i = 0; i < state->scores.count; i++)
        if (!count || all[i].config != all[count - 1].config || all[i].host != all[count - 1].host)
            all[count++] = all[i];
    state->scores.count = count;
}

/* The end of the scores of the configuration at `first`. */
static size_t end_of_config(const comparison *state, size_t first)
{
    const host_score *all = state->scores.items;
    size_t end = first;
    while (end < state->scores.count && all[end].config == all[first].config)
        end++;
    return end;
}

/* A configuration of one host keeps its time in `score`, to be scaled at the end. */
static void keep_shared(comparison *state)
{
    host_score *all = state->scores.items;
    size_t count = 0;
    for (size_t first = 0, end = 0; first < state->scores.count; first = end) {
        compared_config *entry = &state->result->configs.items[all[first].config];
        end = end_of_config(state, first);
        entry->timed_by_reference = all[first].host == REFERENCE;
        entry->shared = end - first > 1;
        entry->score = entry->shared ? 0 : all[first].score;
        for (size_t i = first; i < end && entry->shared; i++)
            all[count++] = all[i];
    }
    state->scores.count = count;
}

static int compare_estimates(const void *left, const void *right)
{
    return THREE_WAY(*(const double *)left, *(const double *)right);
}

static double median(double *estimates, size_t count)
{
    array_sort(estimates, count, sizeof *estimates, compare_estimates);
    return clamped((estimates[(count - 1) / 2] + estimates[count / 2]) / 2);
}

static void estimate_scores(comparison *state)
{
    const host_score *all = state->scores.items;
    for (size_t first = 0, end = 0; first < state->scores.count; first = end) {
        size_t count = 0;
        end = end_of_config(state, first);
        for (size_t i = first; i < end; i++)
            if (state->scales[all[i].host] > 0)
                state->estimates[count++] = all[i].score / state->scales[all[i].host];
        if (count)
            state->result->configs.items[all[first].config].score = median(state->estimates, count);
    }
}

static bool gives_scale(const comparison *state, const host_score *seen)
{
    return state->scales[seen->host] == 0 && state->result->configs.items[seen->config].score > 0;
}

/* Scales the hosts that have a configuration in common with those scaled before. False if there are none. */
static bool estimate_scales(comparison *state)
{
    const host_score *all = state->scores.items;
    size_t *ends = state->estimate_ends, total = 0;
    /* A counting sort by host, so that an estimate need not name its host. */
    memset(ends, 0, state->hosts.count * sizeof *ends);
    for (size_t i = 0; i < state->scores.count; i++)
        ends[all[i].host] += gives_scale(state, &all[i]);
    for (uint32_t host = 0; host < state->hosts.count; host++) {
        total += ends[host];
        ends[host] = total - ends[host];
    }
    for (size_t i = 0; i < state->scores.count; i++)
        if (gives_scale(state, &all[i]))
            state->estimates[ends[all[i].host]++] =
                all[i].score / state->result->configs.items[all[i].config].score;
    for (size_t host = 0, first = 0; host < state->hosts.count; first = ends[host++])
        if (ends[host] > first)
            state->scales[host] = median(state->estimates + first, ends[host] - first);
    return total > 0;
}

static void scale_from(comparison *state, uint32_t host)
{
    state->scales[host] = 1;
    do
        estimate_scores(state);
    while (estimate_scales(state));
}

static void score_configs(comparison *state)
{
    compared_config *configs = state->result->configs.items;
    scale_from(state, REFERENCE);
    for (size_t i = 0; i < state->result->configs.count; i++)
        configs[i].linked = state->scales[configs[i].host] > 0;
    /* The remaining hosts have no link to the reference host, so they are assumed to be as fast. */
    for (size_t i = 0; i < state->scores.count; i++)
        if (state->scales[state->scores.items[i].host] == 0)
            scale_from(state, state->scores.items[i].host);
    for (size_t i = 0; i < state->result->configs.count; i++) {
        double scale = state->scales[configs[i].host];
        if (!configs[i].shared && scale > 0)
            configs[i].score = clamped(configs[i].score / scale);
    }
}

static ktune_status compare(comparison *state, store *db, int64_t study, const char *reference, arena *memory)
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
    TRY(read_scores(state, db, study));
    keep_lowest(state);
    keep_shared(state);
    state->result->host_count = state->hosts.count;
    state->estimates = ARENA_NEW(memory, double, state->scores.count + 1);
    state->estimate_ends = ARENA_NEW(memory, size_t, state->hosts.count + 1);
    state->scales = ARENA_NEW(memory, double, state->hosts.count + 1);
    if (!state->estimates || !state->scales || !state->estimate_ends)
        return KTUNE_NO_MEMORY;
    score_configs(state);
    return KTUNE_OK;
}

ktune_status hosts_compare(store *db, int64_t study, const char *reference, host_comparison *result)
{
    *result = (host_comparison){.names.width = HASH_WORDS};
    comparison state = {.goal = store_objective(db), .result = result, .hosts.width = HASH_WORDS};
    arena memory = {0};
    ktune_status status = compare(&state, db, study, reference, &memory);
    keyset_free(&state.hosts);
    free(state.scores.items);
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
