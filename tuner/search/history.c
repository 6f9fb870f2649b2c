#include "tuner/search/history.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "planner/lookup/catalog.h"

enum { PREDICTOR_POINTS = 128, CHUNK = 256 };

static const double PREDICTOR_EFFORT = 4e7;
static const double ANALYSIS_WEIGHT = 0.6;
static const double MIN_WEIGHT = 0.02; /* relative to the greatest */

static double weight_of(const search *so_far, const series_key *other, const int64_t *sizes)
{
    const series_key *own = &so_far->key->series;
    double weight = device_similarity(&own->device, &other->device) /
                    (1 + sizes_distance(so_far->instance->kernel, so_far->instance->sizes, sizes) / 2);
    /* Another backend's version always differs, and its similarity allows for that. */
    const char *version =
        device_key_same_backend(&own->device, &other->device) ? other->version : own->version;
    const char *fields[][2] = {{own->version, version}, {own->tag, other->tag}, {own->timing, other->timing}};
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        weight *= strcmp(fields[i][0], fields[i][1]) == 0 ? 1 : 0.7;
    return weight;
}

/* Keeps the studies with the greatest weights, in order. */
static void insert_by_weight(history *past, past_study next)
{
    size_t at = past->count;
    for (; at > 0 && past->items[at - 1].weight < next.weight; at--)
        if (at < MAX_PAST_STUDIES)
            past->items[at] = past->items[at - 1];
    if (at < MAX_PAST_STUDIES)
        past->items[at] = next;
    past->count = MINIMUM(past->count + 1, MAX_PAST_STUDIES);
}

static ktune_status choose_studies(history *past, const search *so_far)
{
    const bound_kernel *kernel = so_far->instance->kernel;
    int64_t own = 0;
    ranked_table table;
    TRY(store_find_study(so_far->db, so_far->key, &own));
    ktune_status status = ranking_load(so_far->db, kernel->key.kernel, kernel->key.settings, &table);
    for (size_t s = 0; s < table.series.count && !status; s++) {
        const ranked_series *series = &table.series.items[s];
        for (size_t i = 0; i < series->study_count; i++) {
            const ranked_study *row = &series->studies[i];
            int64_t sizes[KTUNE_MAX_SIZES];
            double confidence = (double)row->successes / ((double)row->successes + 5);
            if (row->study != own && row->top_config_bytes && kernel_read_sizes(kernel, row->sizes, sizes))
                insert_by_weight(
                    past, (past_study){.weight = confidence * weight_of(so_far, &series->key, sizes),
                                       .study = row->study,
                                       .shares_failures =
                                           device_key_same_backend(&series->key.device, &kernel->key.device),
                                       .configs.width = kernel->parameter_count});
        }
    }
    ranking_free(&table);
    return status;
}

typedef struct reading {
    const bound_kernel *kernel;
    past_study *into;
    bool failures;
} reading;

static ktune_status take_entry(void *context, const finalist *entry, bool *done)
{
    const reading *state = context;
    past_study *into = state->into;
    uint32_t config[KTUNE_MAX_PARAMETERS];
    bool fits = false;
    *done = false;
    TRY(kernel_read_config(state->kernel, entry->config, config, &fits));
    if (!fits || keyset_has(&into->configs, config))
        return KTUNE_OK;
    costed next = {entry->metrics.time.time_ms > 0 && !state->failures
                       ? objective_score(&objective_time, &entry->metrics)
                       : INFINITY,
                   into->configs.count};
    TRY(keyset_add(&into->configs, config, NULL));
    TRY(ARRAY_PUSH(&into->order, next));
    return ARRAY_PUSH(&into->speeds,
                      isfinite(next.cost) ? (float)fmin(into->order.items[0].cost / next.cost, 1) : 0);
}

static void past_study_free(past_study *earlier)
{
    keyset_free(&earlier->configs);
    free(earlier->order.items);
    free(earlier->speeds.items);
    free(earlier->predictor);
    free(earlier->points);
}

/* An analysis is like a study on a similar device. */
static ktune_status read_analysis(const cheapest *analysed, past_study *into)
{
    for (size_t i = 0; i < analysed->order.count + analysed->configs.count; i++) {
        bool is_ranked = i < analysed->order.count;
        const uint32_t *config =
            is_ranked ? cheapest_at(analysed, i) : keyset_key(&analysed->configs, i - analysed->order.count);
        costed next = {is_ranked ? analysed->order.items[i].cost : INFINITY, into->configs.count};
        if (keyset_has(&into->configs, config))
            continue;
        TRY(keyset_add(&into->configs, config, NULL));
        TRY(ARRAY_PUSH(&into->order, next));
        TRY(ARRAY_PUSH(&into->speeds, (float)(analysed->order.items[0].cost / next.cost)));
    }
    return KTUNE_OK;
}

ktune_status history_load(history *past, const search *so_far)
{
    *past = (history){0};
    TRY(so_far->db ? choose_studies(past, so_far) : KTUNE_OK);
    if (so_far->analysed && so_far->analysed->order.count)
        insert_by_weight(past, (past_study){.weight = ANALYSIS_WEIGHT, .configs.width = so_far->taken.width});
    for (size_t i = 0; i < past->count; i++) {
        if (!past->items[i].study && so_far->analysed) {
            TRY(read_analysis(so_far->analysed, &past->items[i]));
            continue;
        }
        TRY(ranking_each(so_far->db, past->items[i].study, take_entry,
                         &(reading){so_far->instance->kernel, &past->items[i], false}));
        if (past->items[i].shares_failures)
            TRY(ranking_each_failure(so_far->db, past->items[i].study, take_entry,
                                     &(reading){so_far->instance->kernel, &past->items[i], true}));
    }
    size_t kept = 0;
    for (size_t i = 0; i < past->count; i++) {
        past_study *next = &past->items[i];
        if (next->order.count && isfinite(next->order.items[0].cost) &&
            (!kept || next->weight >= MIN_WEIGHT * past->items[0].weight))
            past->items[kept++] = *next;
        else
            past_study_free(next);
    }
    past->count = kept;
    return KTUNE_OK;
}

void history_free(history *past)
{
    for (size_t i = 0; i < past->count; i++)
        past_study_free(&past->items[i]);
}

/* Half of the training points are the study's fastest, and half are spread evenly over the rest. */
static ktune_status fit_predictor(past_study *earlier, const feature_set *features)
{
    gaussian_process *process = earlier->predictor = malloc(sizeof *process);
    if (!process || !(earlier->points = calloc(PREDICTOR_POINTS, MAX_FEATURES * sizeof(float))))
        return FAIL_MEMORY();
    gp_start(process, features->count, 0);
    size_t total = earlier->order.count, half = PREDICTOR_POINTS / 2;
    for (size_t i = 0; i < MINIMUM(total, PREDICTOR_POINTS); i++) {
        size_t rank = i < half || total <= PREDICTOR_POINTS ? i : half + (i - half) * (total - half) / half;
        const uint32_t *config = keyset_key(&earlier->configs, rank);
        float *point = earlier->points + i * MAX_FEATURES;
        double predicted = 0;
        /* Features cannot be computed for a configuration that is invalid here. */
        if (!space_contains(features->so_far->valid, config))
            continue;
        TRY(features_of(features, config, point, &predicted));
        process->points[process->count] = point;
        process->targets[process->count++] = earlier->speeds.items[rank];
    }
    gp_learn(process, process->count, PREDICTOR_EFFORT);
    gp_condition(process, NULL);
    return KTUNE_OK;
}

ktune_status past_study_predict(past_study *earlier, const feature_set *features, const keyset *configs,
                                size_t first, float *const *points, size_t count, size_t column)
{
    for (size_t i = 0; i < count;) {
        float *unknown[CHUNK], predictions[CHUNK];
        size_t waiting = 0;
        for (; i < count && waiting < CHUNK; i++) {
            uint32_t number = keyset_find(&earlier->configs, keyset_key(configs, first + i));
            if (number == KEYSET_ABSENT)
                unknown[waiting++] = points[i];
            else
                points[i][column] = earlier->speeds.items[number];
        }
        if (waiting && !earlier->predictor)
            TRY(fit_predictor(earlier, features));
        if (waiting)
            gp_predict(earlier->predictor, (const float *const *)unknown, waiting, predictions, NULL);
        for (size_t k = 0; k < waiting; k++)
            unknown[k][column] = fminf(fmaxf(predictions[k], 0), 1);
    }
    return KTUNE_OK;
}
