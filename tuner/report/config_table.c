#include "tuner/report/config_table.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "db/ranking/measured.h"
#include "planner/lookup/goal_ranking.h"

ktune_status config_table_open(config_table *table, const stored_device *target, const int64_t *sizes)
{
    memset(table, 0, sizeof *table);
    table->target = target;
    table->pairs.width = HASH_WORDS;
    table->configs.width = target->kernel->parameter_count;
    return stored_device_instance(target, sizes, &table->instance);
}

void config_table_close(config_table *table)
{
    for (size_t i = 0; i < COUNT_OF(table->values); i++)
        free(table->values[i].items);
    free(table->meanings.items);
    free(table->rows.items);
    free(table->order.items);
    keyset_free(&table->pairs);
    keyset_free(&table->configs);
    causes_free(&table->failures);
    instance_close(&table->instance);
    arena_free(&table->memory);
}

/* The code is ANY_VALUE for a pair that the template does not have. */
static ktune_status add_pair(config_table *table, const char *pair, size_t length)
{
    const bound_kernel *kernel = table->target->kernel;
    struct pair_meaning meaning = {.index = ANY_VALUE};
    uint32_t index = 0;
    TRY(kernel_read_pair(kernel, pair, length, &meaning.parameter, &index));
    if (meaning.parameter == ANY_VALUE)
        return ARRAY_PUSH(&table->meanings, meaning);
    const template_choice *declared = &kernel->template->parameters[meaning.parameter];
    bool list_unknown =
        !table->target->described && expr_find_variable(declared->values, SLOT_DEVICE, PROPERTY_COUNT);
    if (index != ANY_VALUE || list_unknown) {
        size_t skipped = strlen(declared->name) + 1;
        parameter_value fresh = {.printed = arena_copy(&table->memory, pair + skipped, length - skipped)};
        if (!fresh.printed || (fresh.item = value_parse(&table->memory, fresh.printed)).kind == VALUE_FAULT)
            return KTUNE_NO_MEMORY;
        meaning.index = (uint32_t)table->values[meaning.parameter].count;
        TRY(ARRAY_PUSH(&table->values[meaning.parameter], fresh));
    }
    return ARRAY_PUSH(&table->meanings, meaning);
}

/* `named` has a bit for each parameter that has its code. */
static ktune_status read_pairs(config_table *table, const char *pairs, uint32_t *codes, uint64_t *named,
                               bool *fits)
{
    for (const char *at = pairs; *at && *fits; at += *at == ',') {
        size_t length = pair_length(at);
        hash key = hash_of_bytes(at, length);
        uint32_t number = 0;
        TRY(keyset_add(&table->pairs, &key, &number));
        if (number == table->meanings.count)
            TRY(add_pair(table, at, length));
        struct pair_meaning meaning = table->meanings.items[number];
        if ((*fits = meaning.index != ANY_VALUE)) {
            codes[meaning.parameter] = meaning.index;
            *named |= 1ULL << meaning.parameter;
        }
        at += length;
    }
    return KTUNE_OK;
}

static ktune_status read_codes(config_table *table, const char *pairs, uint32_t *codes, bool *fits)
{
    const bound_kernel *kernel = table->target->kernel;
    uint64_t named = 0;
    memset(codes, 0, table->configs.width * sizeof *codes);
    *fits = true;
    TRY(read_pairs(table, pairs, codes, &named, fits));
    for (uint32_t i = 0; i < kernel->parameter_count && *fits; i++) {
        if (named >> i & 1 || !(*fits = kernel->implied[i] != ANY_VALUE))
            continue;
        text pair = {0};
        text_format(&pair, "%s=", kernel->parameters[i].name);
        value_print(kernel->parameters[i].values[kernel->implied[i]], &pair);
        ktune_status status = pair.failed ? FAIL_MEMORY() : read_pairs(table, pair.data, codes, &named, fits);
        text_free(&pair);
        TRY(status);
    }
    return KTUNE_OK;
}

static void select_codes(config_table *table, const uint32_t *codes)
{
    for (size_t i = 0; i < table->configs.width; i++)
        table->instance.slots[SLOT_PARAMETERS + i] = table->values[i].items[codes[i]].item;
}

void config_table_select(config_table *table, uint32_t row)
{
    select_codes(table, keyset_key(&table->configs, row));
}

ktune_status config_table_find(config_table *table, const char *pairs, uint32_t *row)
{
    uint32_t codes[KTUNE_MAX_PARAMETERS];
    bool fits = false;
    TRY(read_codes(table, pairs, codes, &fits));
    *row = fits && keyset_has(&table->configs, codes) ? keyset_find(&table->configs, codes) : NO_CONFIG_ROW;
    return KTUNE_OK;
}

/* Finds or makes the row of a configuration, unless the template rules it out. */
static ktune_status find_or_add_row(config_table *table, const char *pairs, uint32_t *row)
{
    uint32_t codes[KTUNE_MAX_PARAMETERS];
    bool fits = false;
    *row = NO_CONFIG_ROW;
    TRY(read_codes(table, pairs, codes, &fits));
    if (fits && !keyset_has(&table->configs, codes)) {
        select_codes(table, codes);
        fits = !system_first_violated(&table->instance.hard, &table->instance.values);
    }
    if (!fits)
        return KTUNE_OK;
    TRY(keyset_add(&table->configs, codes, row));
    return *row == table->rows.count ? ARRAY_PUSH(&table->rows, (config_row){0}) : KTUNE_OK;
}

static ktune_status take_measurement(void *context, const measurement *fact)
{
    config_table *table = context;
    uint32_t number = 0;
    TRY(find_or_add_row(table, fact->config, &number));
    if (number == NO_CONFIG_ROW) {
        table->left_out++;
        return KTUNE_OK;
    }
    config_row *row = &table->rows.items[number];
    for (metric_id i = 0; i < METRIC_COUNT; i++)
        if (metric_table[i].is_count)
            row->counts[i] = (uint32_t)fmin(fmax(row->counts[i], metrics_get(&fact->metrics, i)), INT32_MAX);
    row->timed_here = row->timed_here || fact->metrics.time.samples > 0;
    /* A wrong result stays the cause of failure, whatever happened afterwards. */
    if (fact->status == TRIAL_OK || row->wrong)
        return KTUNE_OK;
    row->failed = true;
    row->wrong = fact->status == TRIAL_WRONG;
    return causes_add(&table->failures, fact, &row->cause);
}

static ktune_status take_rank(void *context, const finalist *entry, bool *done)
{
    config_table *table = context;
    uint32_t number = 0;
    *done = false;
    TRY(find_or_add_row(table, entry->config, &number));
    if (number == NO_CONFIG_ROW || table->rows.items[number].ranked)
        return KTUNE_OK;
    config_row *row = &table->rows.items[number];
    row->ranked = true;
    row->metrics = entry->metrics;
    row->score = objective_score(table->target->known.goal, &entry->metrics);
    table->ranked_count++;
    return ARRAY_PUSH(&table->order, number);
}

static ktune_status take_winner(void *context, const finalist *entry, bool *done)
{
    const config_table *table = context;
    TRY(take_rank(context, entry, done));
    *done = table->ranked_count > 0;
    return KTUNE_OK;
}

/* An entry's `place` is its row's position before the sort, so that ties go as in a lookup. */
static ktune_status order_by_goal(config_table *table)
{
    const tuning_goal *goal = &table->target->goal;
    goal_ranking meeting = {0};
    uint32_t *before = ARENA_NEW(&table->memory, uint32_t, table->ranked_count + 1);
    ktune_status status = before ? KTUNE_OK : KTUNE_NO_MEMORY;
    for (size_t i = 0; i < table->ranked_count && !status; i++) {
        config_row *row = &table->rows.items[before[i] = table->order.items[i]];
        config_table_select(table, before[i]);
        if (!isnan(row->goal_score = goal_score(goal, &table->instance, &row->metrics)))
            status = ARRAY_PUSH(&meeting, (goal_entry){.score = row->goal_score, .place = i});
    }
    if (status)
        goto done;
    goal_ranking_sort(goal, &meeting);
    size_t next = table->meeting_count = meeting.count;
    for (size_t i = 0; i < meeting.count; i++)
        table->order.items[i] = before[meeting.items[i].place];
    for (size_t i = 0; i < table->ranked_count; i++)
        if (isnan(table->rows.items[before[i]].goal_score))
            table->order.items[next++] = before[i];
done:
    free(meeting.items);
    return status;
}

static ktune_status read_ranking(config_table *table, store *db, int64_t study)
{
    TRY(ranking_each_measured(db, study, take_rank, table));
    table->meeting_count = table->ranked_count;
    table->median_row = table->ranked_count ? table->order.items[table->ranked_count / 2] : NO_CONFIG_ROW;
    return goal_is_time(&table->target->goal) ? KTUNE_OK : order_by_goal(table);
}

ktune_status config_table_read_winner(config_table *table, store *db, int64_t study)
{
    if (!goal_is_time(&table->target->goal))
        return read_ranking(table, db, study);
    TRY(ranking_each(db, study, take_winner, table));
    table->meeting_count = table->ranked_count;
    return KTUNE_OK;
}

static ktune_status take_round(void *context, const final_round *fact)
{
    if (fact->generation == ROUND_OF_TIME_SPENT)
        time_spent_add_stored(context, fact);
    return KTUNE_OK;
}

ktune_status config_table_read_all(config_table *table, store *db, int64_t study)
{
    TRY(store_each_measurement(db, study, take_measurement, table));
    TRY(read_ranking(table, db, study));
    TRY(store_each_round(db, study, take_round, &table->spent));
    for (uint32_t i = 0; i < table->rows.count; i++)
        if (table->rows.items[i].failed && !table->rows.items[i].ranked)
            TRY(ARRAY_PUSH(&table->order, i));
    return KTUNE_OK;
}
