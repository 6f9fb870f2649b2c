#include "planner/lookup/catalog.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "db/ranking/transaction.h"
#include "planner/lookup/goal_ranking.h"

enum { GOAL_DEPTH = 32 }; /* the candidates of one study, for a goal other than time */

/* These bound the time to open a kernel, whatever the size of the database. */
enum {
    /* Size entries whose top configurations are checked against the template. With more, only the caller's
       conditions are checked. */
    MAX_CHECKED_SIZES = 256,
    MAX_FAILED_SIZES = 32,
    /* Candidates from other devices, where this one has none. */
    MAX_POOLED = 32768
};

enum { SCAN_CHUNK = 512 };

double sizes_distance(const bound_kernel *kernel, const int64_t *a, const int64_t *b)
{
    double sum = 0;
    for (uint32_t i = 0; i < kernel->template->size_count; i++) {
        double factors = kernel->template->sizes[i].key && a[i] != b[i]
                             ? log2(fmax((double)a[i], 0.5) / fmax((double)b[i], 0.5))
                             : 0;
        sum += factors * factors + (kernel->template->sizes[i].key && a[i] != b[i] ? 1e-30 : 0);
    }
    return sum;
}

static float log_of_size(int64_t size)
{
    return log2f(size ? (float)size : 0.5F);
}

/* Equally near entries are ordered by size, the larger first, so that every copy of the facts agrees. */
static bool is_nearer(const bound_kernel *kernel, const size_entry *a, double a_distance, const size_entry *b,
                      double b_distance)
{
    for (uint32_t i = 0; i < kernel->template->size_count && a_distance == b_distance; i++)
        if (a->sizes[i] != b->sizes[i])
            return a->sizes[i] > b->sizes[i];
    return a_distance < b_distance;
}

size_t series_entry_nearest(const catalog *known, const series_entry *series, const int64_t *sizes,
                            const size_entry **nearest, size_t room)
{
    const bound_kernel *kernel = known->scope.kernel;
    double distances[32];
    float threshold = INFINITY;
    size_t count = 0;
    room = MINIMUM(room, COUNT_OF(distances));
    /* A scan in single precision, which the compiler vectorises, finds the few worth an exact comparison. */
    for (size_t first = 0; first < series->size_count; first += SCAN_CHUNK) {
        size_t length = MINIMUM(SCAN_CHUNK, series->size_count - first);
        float rough[SCAN_CHUNK] = {0};
        for (uint32_t d = 0; d < kernel->template->size_count; d++) {
            const float wanted = log_of_size(sizes[d]), *logs = series->logs + d * series->size_count + first;
            for (size_t i = 0; i < (kernel->template->sizes[d].key ? length : 0); i++)
                rough[i] += (logs[i] - wanted) * (logs[i] - wanted);
        }
        int close = 0;
        for (size_t i = 0; i < length; i++)
            close |= rough[i] <= threshold;
        for (size_t i = 0; close && i < length; i++) {
            if (rough[i] > threshold)
                continue;
            const size_entry *next = &series->sizes[first + i];
            double distance = sizes_distance(kernel, sizes, next->sizes);
            size_t at = count;
            for (; at > 0 && is_nearer(kernel, next, distance, nearest[at - 1], distances[at - 1]); at--) {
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

double device_similarity(const device_key *a, const device_key *b)
{
    if (device_key_same_backend(a, b) && strcmp(a->model, b->model) == 0)
        return 1;
    if (device_key_same_hardware(a, b))
        return 0.95;
    if (!*a->architecture || !*b->architecture)
        return 0.25;
    if ((strcmp(a->architecture, "cpu") == 0) != (strcmp(b->architecture, "cpu") == 0))
        return 0.01;
    if (!device_key_has_architecture(a) || !device_key_has_architecture(b))
        return 0.25;
    /* sm_86 is close to sm_89, less so to sm_75, and far from gfx90a. */
    size_t shared = common_prefix(a->architecture, b->architecture);
    double architecture = 0.1;
    if (strcmp(a->architecture, b->architecture) == 0)
        architecture = 0.9;
    else if (shared >= 3)
        architecture = shared > 3 ? 0.6 : 0.35;
    double ratio = (double)MAXIMUM(a->compute_units, 1) / (double)MAXIMUM(b->compute_units, 1);
    return architecture / (1 + 0.25 * fabs(log2(ratio)));
}

bool size_entry_next(const catalog *known, const series_entry *series, const size_entry *from, size_t *cursor,
                     candidate *result)
{
    const bound_kernel *kernel = known->scope.kernel;
    if (from->deep_count || !goal_is_time(&known->scope.goal)) {
        if (*cursor == from->deep_count)
            return false;
        *result = (candidate){.time_ms = from->deep_figures[2 * *cursor],
                              .score = from->deep_figures[2 * *cursor + 1]};
        memcpy(result->config, from->deep_configs + (*cursor)++ * kernel->parameter_count,
               kernel->parameter_count * sizeof(uint32_t));
        return true;
    }
    for (top_config entry; top_config_next(series->series, from->row, cursor, &entry);) {
        *result = (candidate){.time_ms = entry.metrics.time.time_ms,
                              .score = objective_score(known->goal, &entry.metrics)};
        uint64_t named = 0;
        bool listed = true;
        for (uint32_t i = 0; i < entry.pair_count && listed; i++) {
            struct pair_meaning pair = series->pairs[entry.pairs[i]];
            result->completed = result->completed || pair.parameter == ANY_VALUE;
            if (pair.parameter != ANY_VALUE) {
                listed = (result->config[pair.parameter] = pair.index) != ANY_VALUE;
                named |= 1ULL << pair.parameter;
            }
        }
        for (uint32_t i = 0; i < kernel->parameter_count; i++)
            result->completed |= !(named >> i & 1) && kernel->implied[i] == ANY_VALUE;
        if (listed && config_complete(kernel, named, result->config))
            return true;
    }
    return false;
}

static void make_failure_key(const bound_kernel *kernel, const int64_t *sizes, const uint32_t *config,
                             uint32_t *key)
{
    memcpy(key, config, kernel->parameter_count * sizeof *key);
    for (uint32_t i = 0; i < kernel->template->size_count; i++)
        memcpy(key + kernel->parameter_count + 2 * i,
               kernel->template->sizes[i].key ? &sizes[i] : &(int64_t){0}, sizeof *sizes);
}

bool catalog_failed_at(const catalog *known, const int64_t *sizes, const uint32_t *config)
{
    uint32_t key[KTUNE_MAX_PARAMETERS + 2 * KTUNE_MAX_SIZES];
    make_failure_key(known->scope.kernel, sizes, config, key);
    return keyset_has(&known->failed_at, key);
}

bool catalog_unmet_at(const catalog *known, const int64_t *sizes, const uint32_t *config)
{
    uint32_t key[KTUNE_MAX_PARAMETERS + 2 * KTUNE_MAX_SIZES];
    if (!known->unmet_at.count)
        return false;
    make_failure_key(known->scope.kernel, sizes, config, key);
    return keyset_has(&known->unmet_at, key);
}

ktune_status candidate_check(kernel_instance *instance, const uint32_t *config, bool *valid)
{
    instance_select(instance, config);
    *valid = true;
    for (uint32_t i = 0; i < instance->hard.constraint_count && *valid; i++) {
        value outcome = evaluate(&instance->values, instance->hard.constraints[i].condition);
        *valid = value_is_true(outcome);
        if (outcome.kind == VALUE_FAULT && outcome.integer == FAULT_MEMORY)
            return FAIL_MEMORY();
    }
    return KTUNE_OK;
}

static ktune_status fill_series_entry(catalog *known, series_entry *out)
{
    const bound_kernel *kernel = known->scope.kernel;
    const ranked_series *series = out->series;
    arena *memory = &known->table.memory;
    uint32_t width = kernel->template->size_count;
    int64_t *sizes = ARENA_NEW(memory, int64_t, series->study_count * width);
    out->pairs = ARENA_NEW(memory, struct pair_meaning, series->pair_count);
    out->sizes = ARENA_NEW(memory, size_entry, series->study_count);
    out->logs = ARENA_NEW(memory, float, series->study_count *width);
    if (!sizes || !out->pairs || !out->sizes || !out->logs)
        return KTUNE_NO_MEMORY;
    for (size_t i = 0; i < series->pair_count; i++)
        TRY(kernel_read_pair(kernel, series->pairs[i], strlen(series->pairs[i]), &out->pairs[i].parameter,
                             &out->pairs[i].index));
    for (size_t i = 0; i < series->study_count; i++) {
        const ranked_study *row = &series->studies[i];
        int64_t *own = sizes + out->size_count * width;
        if (kernel_read_sizes(kernel, row->sizes, own))
            out->sizes[out->size_count++] = (size_entry){.row = row, .sizes = own};
        out->date = MAXIMUM(out->date, row->date);
        out->complete = out->complete || !row->partial;
        out->has_winner = out->has_winner || row->successes > 0;
    }
    for (uint32_t d = 0; d < width; d++)
        for (size_t i = 0; i < out->size_count && kernel->template->sizes[d].key; i++)
            out->logs[d * out->size_count + i] = log_of_size(out->sizes[i].sizes[d]);
    return KTUNE_OK;
}

static int by_relevance(const void *left, const void *right)
{
    const series_entry *a = left, *b = right;
    int order = THREE_WAY(a->origin, b->origin);
    order = order ? order : THREE_WAY(b->same_version, a->same_version);
    order = order ? order : THREE_WAY(b->same_rule, a->same_rule);
    /* Data on which nothing was right, such as bad expected outputs, says little about the configurations. */
    order = order ? order : THREE_WAY(b->has_winner, a->has_winner);
    order = order ? order : THREE_WAY(b->complete, a->complete);
    order = order ? order : THREE_WAY(b->date, a->date);
    return order ? order : THREE_WAY(a->series, b->series); /* which are sorted by their keys */
}

bool size_entry_outranks(const series_entry *a_series, const size_entry *a, const series_entry *b_series,
                         const size_entry *b)
{
    if (a_series->origin != KTUNE_ORIGIN_NEAREST || b_series->origin != KTUNE_ORIGIN_NEAREST)
        return a_series < b_series;
    int order = THREE_WAY(b_series->has_winner, a_series->has_winner);
    order = order ? order : THREE_WAY(a->row->partial, b->row->partial);
    order = order ? order : THREE_WAY(b->row->date, a->row->date);
    return order ? order < 0 : a_series < b_series;
}

static ktune_status add_series_entries(catalog *known)
{
    const series_key *ours = &known->scope.kernel->key;
    for (size_t i = 0; i < known->table.series.count; i++) {
        const ranked_series *series = &known->table.series.items[i];
        if (strcmp(series->key.tag, known->scope.tag ? known->scope.tag : "") != 0 ||
            strcmp(series->key.timing, known->scope.cold_cache ? "cold" : "warm") != 0)
            continue;
        /* Another backend runs other code, whose figures do not show that a requirement is met here. */
        if (known->scope.goal.required && !device_key_same_backend(&series->key.device, &ours->device))
            continue;
        series_entry fresh = {.series = series,
                              .same_version = strcmp(series->key.version, ours->version) == 0,
                              .same_rule = strcmp(series->key.rule, ours->rule) == 0};
        bool is_current = fresh.same_version && fresh.same_rule &&
                          strcmp(series->key.device.driver, ours->device.driver) == 0;
        if (series_share_device_model(&series->key, ours))
            fresh.origin = is_current ? KTUNE_ORIGIN_NEAREST : KTUNE_ORIGIN_STALE;
        else
            fresh.origin = KTUNE_ORIGIN_SIMILAR;
        TRY(fill_series_entry(known, &fresh));
        if (fresh.size_count)
            TRY(ARRAY_PUSH(&known->series, fresh));
    }
    array_sort(known->series.items, known->series.count, sizeof(series_entry), by_relevance);
    return KTUNE_OK;
}

typedef struct deep_load {
    catalog *known;
    kernel_instance *filter; /* or NULL to take all */
    const series_entry *series;
    const size_entry *from;
    size_t wanted;
    ARRAY(double) figures;
    ARRAY(uint32_t) configs;
} deep_load;

static bool is_good_guess(const catalog *known, const series_entry *series, const uint32_t *config)
{
    return wrong_configs_judge_guess(&known->wrong, config, series->series) == VERDICT_NONE;
}

static ktune_status keep_candidate(void *context, const finalist *entry, bool *done)
{
    deep_load *state = context;
    const bound_kernel *kernel = state->known->scope.kernel;
    uint32_t config[KTUNE_MAX_PARAMETERS];
    bool fits = false;
    TRY(kernel_read_config(kernel, entry->config, config, &fits));
    if (fits && state->filter)
        TRY(candidate_check(state->filter, config, &fits));
    if (!fits)
        return KTUNE_OK;
    /* One that is no good as a guess may still be the answer at its own size, so the first few are kept. */
    bool is_guess = is_good_guess(state->known, state->series, config);
    if (!is_guess && state->figures.count / 2 >= RANKING_DEPTH)
        return KTUNE_OK;
    for (uint32_t i = 0; i < kernel->parameter_count; i++)
        TRY(ARRAY_PUSH(&state->configs, config[i]));
    TRY(ARRAY_PUSH(&state->figures, entry->metrics.time.time_ms));
    TRY(ARRAY_PUSH(&state->figures, objective_score(state->known->goal, &entry->metrics)));
    *done = is_guess && --state->wanted == 0;
    return KTUNE_OK;
}

/* Reads more of a study's ranking than the ranked table holds. */
static ktune_status load_deep_candidates(catalog *known, store *db, const series_entry *series,
                                         size_entry *into, kernel_instance *filter, size_t wanted)
{
    deep_load state = {.known = known, .filter = filter, .series = series, .wanted = wanted};
    ktune_status status = ranking_each(db, into->row->study, keep_candidate, &state);
    if (status)
        goto done;
    into->deep_figures =
        arena_copy(&known->table.memory, state.figures.items, state.figures.count * sizeof(double));
    into->deep_configs =
        arena_copy(&known->table.memory, state.configs.items, state.configs.count * sizeof(uint32_t));
    if (into->deep_figures && into->deep_configs)
        into->deep_count = state.figures.count / 2;
    else
        status = KTUNE_NO_MEMORY;
done:
    free(state.figures.items);
    free(state.configs.items);
    return status;
}

/* The first `unchecked` constraints are taken to hold for what was measured. */
static ktune_status load_deep_if_all_excluded(catalog *known, store *db, const series_entry *series,
                                              size_entry *checked, uint32_t unchecked)
{
    uint32_t keyed = template_keyed_sizes(known->scope.kernel->template);
    kernel_instance instance;
    ktune_status status =
        instance_open(&instance, known->scope.kernel, known->scope.constraints, checked->sizes, keyed);
    if (status) {
        /* A size that the template no longer allows only serves as a neighbour of other sizes. */
        status = status == KTUNE_NO_MEMORY ? status : KTUNE_OK;
        goto done;
    }
    instance.hard.constraints += unchecked;
    instance.hard.constraint_count -= unchecked;
    candidate next;
    for (size_t cursor = 0; size_entry_next(known, series, checked, &cursor, &next);) {
        bool valid = false;
        if (!is_good_guess(known, series, next.config))
            continue;
        if ((status = candidate_check(&instance, next.config, &valid)) || valid)
            goto done;
    }
    status = load_deep_candidates(known, db, series, checked, &instance, RANKING_DEPTH);
done:
    instance_close(&instance);
    return status;
}

static ktune_status keep_failure(void *context, const finalist *entry, bool *done)
{
    deep_load *state = context;
    catalog *known = state->known;
    uint32_t config[KTUNE_MAX_PARAMETERS], key[KTUNE_MAX_PARAMETERS + 2 * KTUNE_MAX_SIZES];
    bool fits = false;
    *done = --state->wanted == 0;
    TRY(kernel_read_config(known->scope.kernel, entry->config, config, &fits));
    /* One that is among the top configurations has succeeded since, as under a longer time limit. */
    candidate next;
    for (size_t cursor = 0; fits && size_entry_next(known, state->series, state->from, &cursor, &next);)
        fits = memcmp(next.config, config, known->scope.kernel->parameter_count * sizeof *config) != 0;
    if (!fits)
        return KTUNE_OK;
    make_failure_key(known->scope.kernel, state->from->sizes, config, key);
    TRY(keyset_add(&known->failed, config, NULL));
    return keyset_add(&known->failed_at, key, NULL);
}

/* Sizes without a winner come first, since only there must a failure be known to be avoided. The rest of the
 * order only makes every copy of the facts agree. */
static bool is_read_sooner(const size_entry *a, const size_entry *b)
{
    int order = THREE_WAY(a->row->top_config_bytes > 0, b->row->top_config_bytes > 0);
    return (order ? order : strcmp(a->row->sizes, b->row->sizes)) < 0;
}

typedef struct failed_size {
    const series_entry *series;
    const size_entry *entry;
} failed_size;

/* Whether lookups at its problem size prefer another study, whose verdicts then count in place of its own. */
static bool is_superseded(const catalog *known, failed_size own)
{
    for (size_t i = 0; i < known->series.count && known->series.items[i].origin == KTUNE_ORIGIN_NEAREST;
         i++) {
        const series_entry *other = &known->series.items[i];
        const size_entry *nearest = NULL;
        if (other != own.series && series_entry_nearest(known, other, own.entry->sizes, &nearest, 1) &&
            sizes_distance(known->scope.kernel, own.entry->sizes, nearest->sizes) == 0 &&
            size_entry_outranks(other, nearest, own.series, own.entry))
            return true;
    }
    return false;
}

/* Keeps `chosen` in the order of is_read_sooner, and returns its new length. */
static size_t choose_failed_size(const catalog *known, failed_size next, failed_size *chosen, size_t count)
{
    size_t at = count;
    while (at > 0 && is_read_sooner(next.entry, chosen[at - 1].entry))
        at--;
    if (at == MAX_FAILED_SIZES || is_superseded(known, next))
        return count;
    memmove(&chosen[at + 1], &chosen[at], (count - at) * sizeof *chosen);
    chosen[at] = next;
    return MINIMUM(count + 1, MAX_FAILED_SIZES);
}

static ktune_status load_failures(catalog *known, store *db)
{
    failed_size chosen[MAX_FAILED_SIZES + 1];
    size_t count = 0;
    for (size_t a = 0; a < known->series.count; a++) {
        const series_entry *own = &known->series.items[a];
        if (own->origin != KTUNE_ORIGIN_NEAREST || (a > 0 && !own->has_winner))
            break;
        for (const size_entry *next = own->sizes; next < own->sizes + own->size_count; next++)
            if (next->row->failures)
                count = choose_failed_size(known, (failed_size){own, next}, chosen, count);
    }
    deep_load state = {.known = known, .wanted = RANKING_MAX_FAILURES};
    for (size_t i = 0; i < count && state.wanted; i++) {
        state.series = chosen[i].series;
        state.from = chosen[i].entry;
        TRY(ranking_each_failure(db, state.from->row->study, keep_failure, &state));
    }
    return KTUNE_OK;
}

static ktune_status load_deep_entries(catalog *known, store *db)
{
    bool restricted = known->scope.constraints.count > known->scope.kernel->constraints.count;
    bool other_devices_only = known->series.count && known->series.items[0].origin == KTUNE_ORIGIN_SIMILAR;
    size_t sizes = 0;
    for (size_t a = 0; a < known->series.count; a++)
        sizes += other_devices_only || known->series.items[a].origin != KTUNE_ORIGIN_SIMILAR
                     ? known->series.items[a].size_count
                     : 0;
    uint32_t unchecked = sizes > MAX_CHECKED_SIZES ? known->scope.kernel->constraints.hard_count : 0;
    for (size_t a = 0; a < known->series.count && (restricted || sizes <= MAX_CHECKED_SIZES); a++) {
        series_entry *series = &known->series.items[a];
        for (size_t i = 0; i < series->size_count; i++) {
            size_entry *next = &series->sizes[i];
            if (next->row->successes <= RANKING_DEPTH)
                continue;
            if (other_devices_only)
                TRY(load_deep_candidates(known, db, series, next, NULL,
                                         MAXIMUM(MAX_POOLED / sizes, RANKING_DEPTH)));
            else if (series->origin != KTUNE_ORIGIN_SIMILAR)
                TRY(load_deep_if_all_excluded(known, db, series, next, unchecked));
        }
    }
    return KTUNE_OK;
}

static ktune_status keep_ranking(catalog *known, const goal_ranking *ranked, size_entry *into)
{
    size_t width = known->scope.kernel->parameter_count, count = MINIMUM(ranked->count, GOAL_DEPTH);
    double *figures = ARENA_NEW(&known->table.memory, double, 2 * count + 1);
    uint32_t *configs = ARENA_NEW(&known->table.memory, uint32_t, count * width + 1);
    if (!(into->deep_figures = figures) || !(into->deep_configs = configs))
        return KTUNE_NO_MEMORY;
    for (const goal_entry *next = ranked->items; into->deep_count < count; next++, into->deep_count++) {
        *figures++ = next->metrics.time.time_ms;
        *figures++ = goal_positive_score(next->score);
        memcpy(configs + into->deep_count * width, next->config, width * sizeof *configs);
    }
    return KTUNE_OK;
}

static ktune_status keep_unmet(catalog *known, const keyset *unmet, const size_entry *from)
{
    uint32_t key[KTUNE_MAX_PARAMETERS + 2 * KTUNE_MAX_SIZES];
    for (uint32_t i = 0; i < unmet->count; i++) {
        make_failure_key(known->scope.kernel, from->sizes, keyset_key(unmet, i), key);
        TRY(keyset_add(&known->unmet_at, key, NULL));
    }
    return KTUNE_OK;
}

/* The ranked table orders by time, so each study is ranked anew. One whose sizes the template now refuses has
 * none. */
static ktune_status load_for_goal(catalog *known, store *db)
{
    const lookup_scope *scope = &known->scope;
    goal_ranking ranked = {0};
    ktune_status status = KTUNE_OK;
    for (size_t a = 0; a < known->series.count; a++) {
        for (size_t i = 0; i < known->series.items[a].size_count && !status; i++) {
            size_entry *next = &known->series.items[a].sizes[i];
            kernel_instance instance;
            keyset unmet = {.width = scope->kernel->parameter_count};
            bool is_own = known->series.items[a].origin == KTUNE_ORIGIN_NEAREST;
            ranked.count = 0;
            if (!instance_open(&instance, scope->kernel, scope->constraints, next->sizes,
                               template_keyed_sizes(scope->kernel->template)))
                status =
                    goal_rank(&scope->goal, &instance, db, next->row->study, &ranked, is_own ? &unmet : NULL);
            instance_close(&instance);
            if (!status)
                status = keep_ranking(known, &ranked, next);
            if (!status)
                status = keep_unmet(known, &unmet, next);
            keyset_free(&unmet);
        }
    }
    free(ranked.items);
    return status;
}

static ktune_status read_catalog(catalog *known, store *db)
{
    const bound_kernel *kernel = known->scope.kernel;
    TRY(rates_load(db, &kernel->device, &known->speeds));
    TRY(ranking_load(db, kernel->key.kernel, kernel->key.settings, &known->table));
    TRY(wrong_configs_load(&known->wrong, kernel, db, &known->table));
    TRY(plan_set_load(&known->plans, kernel, known->scope.tag, db));
    TRY(add_series_entries(known));
    TRY(goal_is_time(&known->scope.goal) ? load_deep_entries(known, db) : load_for_goal(known, db));
    return load_failures(known, db);
}

ktune_status catalog_load(catalog *known, const lookup_scope *scope, store *db)
{
    const bound_kernel *kernel = scope->kernel;
    *known = (catalog){.scope = *scope,
                       .speeds = rates_assumed(&kernel->device.properties),
                       .failed.width = kernel->parameter_count,
                       .failed_at.width = kernel->parameter_count + 2 * kernel->template->size_count};
    known->unmet_at.width = known->failed_at.width;
    if (!db)
        return KTUNE_OK;
    known->goal = store_objective(db);
    known->snapshot = store_snapshot_id(db);
    TRY(store_begin(db, STORE_READ));
    return store_end(db, read_catalog(known, db));
}

void catalog_forget_studies(catalog *known)
{
    known->series.count = 0;
    keyset_free(&known->failed);
    keyset_free(&known->failed_at);
    keyset_free(&known->unmet_at);
}

void catalog_free(catalog *known)
{
    ranking_free(&known->table);
    free(known->series.items);
    keyset_free(&known->failed);
    keyset_free(&known->failed_at);
    keyset_free(&known->unmet_at);
    plan_set_free(&known->plans);
    wrong_configs_free(&known->wrong);
    *known = (catalog){0};
}
