#include "planner/lookup/catalog.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "db/snapshot.h"

/* These bound the time to open a kernel, whatever the size of the database. */
enum {
    /* Shelves whose leaders are checked against the template. Beyond, only a view's conditions are. */
    MAX_CHECKED_SHELVES = 256,
    MAX_FAILED_SHELVES = 32,
    /* Candidates from other devices, where this one has none. */
    MAX_POOLED = 32768
};

enum { SCAN_CHUNK = 512 };

double sizes_distance(const kernel *bound, const int64_t *a, const int64_t *b)
{
    double sum = 0;
    for (uint32_t i = 0; i < bound->source->size_count; i++) {
        double factors = bound->source->sizes[i].key && a[i] != b[i]
                             ? log2(fmax((double)a[i], 0.5) / fmax((double)b[i], 0.5))
                             : 0;
        sum += factors * factors + (bound->source->sizes[i].key && a[i] != b[i] ? 1e-30 : 0);
    }
    return sum;
}

static float log_of_size(int64_t size)
{
    return log2f(size ? (float)size : 0.5F);
}

/* Equally near shelves go by their sizes, the larger first, so that every copy of the facts agrees. */
static bool is_nearer(const kernel *bound, const shelf *a, double a_distance, const shelf *b,
                      double b_distance)
{
    for (uint32_t i = 0; i < bound->source->size_count && a_distance == b_distance; i++)
        if (a->sizes[i] != b->sizes[i])
            return a->sizes[i] > b->sizes[i];
    return a_distance < b_distance;
}

size_t aisle_nearest(const catalog *known, const aisle *within, const int64_t *sizes, const shelf **nearest,
                     size_t room)
{
    const kernel *bound = known->of.bound;
    double distances[32];
    float threshold = INFINITY;
    size_t count = 0;
    room = MINIMUM(room, COUNT_OF(distances));
    /* A scan in single precision, which the compiler vectorises, finds the few worth an exact comparison. */
    for (size_t first = 0; first < within->shelf_count; first += SCAN_CHUNK) {
        size_t length = MINIMUM(SCAN_CHUNK, within->shelf_count - first);
        float rough[SCAN_CHUNK] = {0};
        for (uint32_t d = 0; d < bound->source->size_count; d++) {
            const float wanted = log_of_size(sizes[d]),
                        *logs = within->logs + d * within->shelf_count + first;
            for (size_t i = 0; i < (bound->source->sizes[d].key ? length : 0); i++)
                rough[i] += (logs[i] - wanted) * (logs[i] - wanted);
        }
        int close = 0;
        for (size_t i = 0; i < length; i++)
            close |= rough[i] <= threshold;
        for (size_t i = 0; close && i < length; i++) {
            if (rough[i] > threshold)
                continue;
            const shelf *next = &within->shelves[first + i];
            double distance = sizes_distance(bound, sizes, next->sizes);
            size_t at = count;
            for (; at > 0 && is_nearer(bound, next, distance, nearest[at - 1], distances[at - 1]); at--) {
                if (at < room) {
                    nearest[at] = nearest[at - 1];
                    distances[at] = distances[at - 1];
                }
            }
            if (at == room)
                continue;
            nearest[at] = next;
            distances[at] = distance;
            if ((count = MINIMUM(count + 1, room)) == room)
                threshold = (float)pow(sqrt(distances[room - 1]) + 2e-5, 2);
        }
    }
    return count;
}

static size_t common_prefix(const char *a, const char *b)
{
    size_t length = 0;
    while (a[length] && a[length] == b[length])
        length++;
    return length;
}

double device_likeness(const device_key *a, const device_key *b)
{
    if (strcmp(a->model, b->model) == 0)
        return 1;
    if (!*a->architecture || !*b->architecture)
        return 0.25;
    if ((strcmp(a->architecture, "cpu") == 0) != (strcmp(b->architecture, "cpu") == 0))
        return 0.01;
    /* sm_86 is close to sm_89, less so to sm_75, and far from gfx90a. */
    size_t shared = common_prefix(a->architecture, b->architecture);
    double family = strcmp(a->architecture, b->architecture) == 0 ? 0.9
                    : shared > 3                                  ? 0.6
                    : shared == 3                                 ? 0.35
                                                                  : 0.1;
    double ratio = (double)MAXIMUM(a->compute_units, 1) / (double)MAXIMUM(b->compute_units, 1);
    return family / (1 + 0.25 * fabs(log2(ratio)));
}

static bool complete_config(const kernel *bound, uint64_t named, candidate *result)
{
    for (uint32_t i = 0; i < bound->parameter_count; i++) {
        if (named >> i & 1)
            continue;
        result->completed = true;
        result->config[i] = bound->parameters[i].count == 1 ? 0 : bound->defaults[i];
        if (result->config[i] == ANY_VALUE)
            return false;
    }
    return true;
}

bool shelf_next(const catalog *known, const aisle *within, const shelf *from, size_t *cursor,
                candidate *result)
{
    const kernel *bound = known->of.bound;
    if (from->deep_count) {
        if (*cursor == from->deep_count)
            return false;
        *result = (candidate){.time_ms = from->deep_figures[2 * *cursor],
                              .score = from->deep_figures[2 * *cursor + 1]};
        memcpy(result->config, from->deep_configs + (*cursor)++ * bound->parameter_count,
               bound->parameter_count * sizeof(uint32_t));
        return true;
    }
    for (leader entry; leader_next(within->series, from->row, cursor, &entry);) {
        *result = (candidate){.time_ms = entry.time_ms, .score = entry.time_ms / entry.work};
        uint64_t named = 0;
        bool listed = true;
        for (uint32_t i = 0; i < entry.pair_count && listed; i++) {
            struct pair_meaning pair = within->pairs[entry.pairs[i]];
            result->completed = result->completed || pair.parameter == ANY_VALUE;
            if (pair.parameter != ANY_VALUE) {
                listed = (result->config[pair.parameter] = pair.index) != ANY_VALUE;
                named |= 1ULL << pair.parameter;
            }
        }
        if (listed && complete_config(bound, named, result))
            return true;
    }
    return false;
}

static void make_failure_key(const kernel *bound, const int64_t *sizes, const uint32_t *config, uint32_t *key)
{
    memcpy(key, config, bound->parameter_count * sizeof *key);
    for (uint32_t i = 0; i < bound->source->size_count; i++)
        memcpy(key + bound->parameter_count + 2 * i, bound->source->sizes[i].key ? &sizes[i] : &(int64_t){0},
               sizeof *sizes);
}

bool catalog_failed_at(const catalog *known, const int64_t *sizes, const uint32_t *config)
{
    uint32_t key[KTUNE_MAX_PARAMETERS + 2 * KTUNE_MAX_SIZES];
    make_failure_key(known->of.bound, sizes, config, key);
    return keyset_has(&known->failed_at, key);
}

ktune_status candidate_check(instance *at, const uint32_t *config, bool *valid)
{
    instance_select(at, config);
    *valid = true;
    for (uint32_t i = 0; i < at->firm.constraint_count && *valid; i++) {
        value outcome = evaluate(&at->values, at->firm.constraints[i].condition);
        *valid = value_is_true(outcome);
        if (outcome.kind == VALUE_FAULT && outcome.integer == FAULT_MEMORY)
            return FAIL_MEMORY();
    }
    return KTUNE_OK;
}

static ktune_status stock_aisle(catalog *known, aisle *out)
{
    const kernel *bound = known->of.bound;
    const ranked_series *series = out->series;
    arena *memory = &known->table.memory;
    uint32_t width = bound->source->size_count;
    int64_t *sizes = ARENA_NEW(memory, int64_t, series->study_count * width);
    out->pairs = ARENA_NEW(memory, struct pair_meaning, series->pair_count);
    out->shelves = ARENA_NEW(memory, shelf, series->study_count);
    out->logs = ARENA_NEW(memory, float, series->study_count *width);
    if (!sizes || !out->pairs || !out->shelves || !out->logs)
        return KTUNE_NO_MEMORY;
    for (size_t i = 0; i < series->pair_count; i++)
        TRY(kernel_read_pair(bound, series->pairs[i], strlen(series->pairs[i]), &out->pairs[i].parameter,
                             &out->pairs[i].index));
    for (size_t i = 0; i < series->study_count; i++) {
        const ranked_study *row = &series->studies[i];
        int64_t *own = sizes + out->shelf_count * width;
        if (kernel_read_sizes(bound, row->sizes, own))
            out->shelves[out->shelf_count++] = (shelf){.row = row, .sizes = own};
        out->date = MAXIMUM(out->date, row->date);
        out->complete = out->complete || !row->partial;
        out->has_winner = out->has_winner || row->successes > 0;
    }
    for (uint32_t d = 0; d < width; d++)
        for (size_t i = 0; i < out->shelf_count && bound->source->sizes[d].key; i++)
            out->logs[d * out->shelf_count + i] = log_of_size(out->shelves[i].sizes[d]);
    return KTUNE_OK;
}

static int by_trust(const void *left, const void *right)
{
    const aisle *a = left, *b = right;
    int order = THREE_WAY(a->origin, b->origin);
    order = order ? order : THREE_WAY(b->same_version, a->same_version);
    order = order ? order : THREE_WAY(b->same_rule, a->same_rule);
    /* Data on which nothing was right, such as a mistaken --expect, says little about the configurations. */
    order = order ? order : THREE_WAY(b->has_winner, a->has_winner);
    order = order ? order : THREE_WAY(b->complete, a->complete);
    order = order ? order : THREE_WAY(b->date, a->date);
    return order ? order : THREE_WAY(a->series, b->series); /* which are sorted by their keys */
}

static ktune_status add_aisles(catalog *known)
{
    const series_key *ours = &known->of.bound->key;
    for (size_t i = 0; i < known->table.series.count; i++) {
        const ranked_series *series = &known->table.series.items[i];
        const device_key *a = &series->key.device, *b = &ours->device;
        if (strcmp(series->key.tag, known->of.tag ? known->of.tag : "") != 0 ||
            strcmp(series->key.timing, known->of.cold_cache ? "cold" : "warm") != 0)
            continue;
        aisle fresh = {.series = series,
                       .same_version = strcmp(series->key.version, ours->version) == 0,
                       .same_rule = strcmp(series->key.rule, ours->rule) == 0};
        bool same_model = strcmp(a->backend, b->backend) == 0 && strcmp(a->model, b->model) == 0 &&
                          strcmp(a->architecture, b->architecture) == 0 &&
                          a->compute_units == b->compute_units;
        fresh.origin = !same_model ? KTUNE_ORIGIN_SIMILAR
                       : fresh.same_version && fresh.same_rule && strcmp(a->driver, b->driver) == 0
                           ? KTUNE_ORIGIN_NEAREST
                           : KTUNE_ORIGIN_STALE;
        TRY(stock_aisle(known, &fresh));
        if (fresh.shelf_count)
            TRY(ARRAY_PUSH(&known->aisles, fresh));
    }
    array_sort(known->aisles.items, known->aisles.count, sizeof(aisle), by_trust);
    return KTUNE_OK;
}

typedef struct digging {
    catalog *known;
    instance *filter; /* or NULL to take all */
    const shelf *from;
    size_t wanted;
    ARRAY(double) figures;
    ARRAY(uint32_t) configs;
} digging;

static ktune_status keep_candidate(void *context, const finalist *entry, bool *done)
{
    digging *state = context;
    const kernel *bound = state->known->of.bound;
    uint32_t config[KTUNE_MAX_PARAMETERS];
    bool fits = false;
    TRY(kernel_read_config(bound, entry->config, config, &fits));
    if (fits && state->filter)
        TRY(candidate_check(state->filter, config, &fits));
    if (!fits)
        return KTUNE_OK;
    for (uint32_t i = 0; i < bound->parameter_count; i++)
        TRY(ARRAY_PUSH(&state->configs, config[i]));
    TRY(ARRAY_PUSH(&state->figures, entry->time.time_ms));
    TRY(ARRAY_PUSH(&state->figures, entry->time.time_ms / entry->work));
    *done = state->figures.count == 2 * state->wanted;
    return KTUNE_OK;
}

/* Reads further down a study's order than the ranked table goes. */
static ktune_status dig(catalog *known, store *db, shelf *into, instance *filter, size_t wanted)
{
    digging state = {.known = known, .filter = filter, .wanted = wanted};
    ktune_status status = ranking_each(db, into->row->study, keep_candidate, &state);
    into->deep_figures =
        arena_copy(&known->table.memory, state.figures.items, state.figures.count * sizeof(double));
    into->deep_configs =
        arena_copy(&known->table.memory, state.configs.items, state.configs.count * sizeof(uint32_t));
    if (!status && (!into->deep_figures || !into->deep_configs))
        status = KTUNE_NO_MEMORY;
    into->deep_count = status ? 0 : state.figures.count / 2;
    free(state.figures.items);
    free(state.configs.items);
    return status;
}

/* The first `trusted` constraints are taken to hold for what was measured. */
static ktune_status dig_if_all_excluded(catalog *known, store *db, const aisle *within, shelf *checked,
                                        uint32_t trusted)
{
    const template *source = known->of.bound->source;
    uint32_t keyed = 0;
    for (uint32_t i = 0; i < source->size_count; i++)
        keyed |= (uint32_t)source->sizes[i].key << i;
    instance at;
    ktune_status status = instance_open(&at, known->of.bound, known->of.constraints, checked->sizes, keyed);
    /* A size that the template no longer allows is only ever borrowed from. */
    bool settled = status != KTUNE_OK;
    status = status == KTUNE_NO_MEMORY ? status : KTUNE_OK;
    at.firm.constraints += trusted;
    at.firm.constraint_count -= trusted;
    candidate next;
    for (size_t cursor = 0; !settled && !status && shelf_next(known, within, checked, &cursor, &next);)
        status = candidate_check(&at, next.config, &settled);
    if (!settled && !status)
        status = dig(known, db, checked, &at, RANKING_DEPTH);
    instance_close(&at);
    return status;
}

static ktune_status keep_failure(void *context, const finalist *entry, bool *done)
{
    digging *state = context;
    catalog *known = state->known;
    uint32_t config[KTUNE_MAX_PARAMETERS], key[KTUNE_MAX_PARAMETERS + 2 * KTUNE_MAX_SIZES];
    bool fits = false;
    *done = --state->wanted == 0;
    TRY(kernel_read_config(known->of.bound, entry->config, config, &fits));
    /* One that is among the leaders has succeeded since, as under a longer time limit. */
    candidate next;
    for (size_t cursor = 0; fits && shelf_next(known, known->aisles.items, state->from, &cursor, &next);)
        fits = memcmp(next.config, config, known->of.bound->parameter_count * sizeof *config) != 0;
    if (!fits)
        return KTUNE_OK;
    make_failure_key(known->of.bound, state->from->sizes, config, key);
    TRY(keyset_add(&known->failed, config, NULL));
    return keyset_add(&known->failed_at, key, NULL);
}

/* Sizes without a winner come first, since only there must a failure be known to be avoided. The rest of the
 * order only makes every copy of the facts agree. */
static bool is_read_sooner(const shelf *a, const shelf *b)
{
    int order = THREE_WAY(a->row->leader_bytes > 0, b->row->leader_bytes > 0);
    return (order ? order : strcmp(a->row->sizes, b->row->sizes)) < 0;
}

static ktune_status load_failures(catalog *known, store *db)
{
    const aisle *own = known->aisles.items;
    if (!known->aisles.count || own->origin != KTUNE_ORIGIN_NEAREST)
        return KTUNE_OK;
    const shelf *chosen[MAX_FAILED_SHELVES + 1];
    size_t count = 0;
    for (const shelf *next = own->shelves; next < own->shelves + own->shelf_count; next++) {
        if (!next->row->failures)
            continue;
        size_t at = count;
        for (; at > 0 && is_read_sooner(next, chosen[at - 1]); at--)
            chosen[at] = chosen[at - 1];
        chosen[at] = next;
        count = MINIMUM(count + 1, MAX_FAILED_SHELVES);
    }
    digging state = {.known = known, .wanted = RANKING_MAX_FAILURES};
    for (size_t i = 0; i < count && state.wanted; i++) {
        state.from = chosen[i];
        TRY(ranking_each_failure(db, chosen[i]->row->study, keep_failure, &state));
    }
    return KTUNE_OK;
}

static ktune_status deepen(catalog *known, store *db)
{
    bool restricted = known->of.constraints.count > known->of.bound->constraints.count;
    bool foreign_only = known->aisles.count && known->aisles.items[0].origin == KTUNE_ORIGIN_SIMILAR;
    size_t shelves = 0;
    for (size_t a = 0; a < known->aisles.count; a++)
        shelves += foreign_only || known->aisles.items[a].origin != KTUNE_ORIGIN_SIMILAR
                       ? known->aisles.items[a].shelf_count
                       : 0;
    uint32_t trusted = shelves > MAX_CHECKED_SHELVES ? known->of.bound->constraints.firm_count : 0;
    for (size_t a = 0; a < known->aisles.count && (restricted || shelves <= MAX_CHECKED_SHELVES); a++) {
        aisle *within = &known->aisles.items[a];
        for (size_t i = 0; i < within->shelf_count; i++) {
            shelf *next = &within->shelves[i];
            if (next->row->successes <= RANKING_DEPTH)
                continue;
            if (foreign_only)
                TRY(dig(known, db, next, NULL, MAXIMUM(MAX_POOLED / shelves, RANKING_DEPTH)));
            else if (within->origin != KTUNE_ORIGIN_SIMILAR)
                TRY(dig_if_all_excluded(known, db, within, next, trusted));
        }
    }
    return KTUNE_OK;
}

static ktune_status read_catalog(catalog *known, store *db)
{
    const kernel *bound = known->of.bound;
    TRY(rates_load(db, &bound->on, &known->speeds));
    TRY(ranking_load(db, bound->key.kernel, bound->key.settings, &known->table));
    TRY(add_aisles(known));
    TRY(deepen(known, db));
    return load_failures(known, db);
}

ktune_status catalog_load(catalog *known, const audience *of, store *db)
{
    const kernel *bound = of->bound;
    *known = (catalog){.of = *of,
                       .speeds = rates_assumed(&bound->on.facts),
                       .failed.width = bound->parameter_count,
                       .failed_at.width = bound->parameter_count + 2 * bound->source->size_count};
    if (!db)
        return KTUNE_OK;
    known->snapshot = snapshot_id(db);
    TRY(store_begin(db, STORE_READ));
    return store_end(db, read_catalog(known, db));
}

void catalog_free(catalog *known)
{
    ranking_free(&known->table);
    free(known->aisles.items);
    keyset_free(&known->failed);
    keyset_free(&known->failed_at);
    *known = (catalog){0};
}
