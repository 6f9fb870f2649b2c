#include "tuner/report/roster.h"

#include <stdlib.h>
#include <string.h>

ktune_status roster_open(roster *list, const site *place, const int64_t *sizes)
{
    memset(list, 0, sizeof *list);
    list->place = place;
    list->pairs.width = HASH_WORDS;
    list->configs.width = place->kernel->parameter_count;
    return site_instance(place, sizes, &list->instance);
}

void roster_close(roster *list)
{
    for (size_t i = 0; i < COUNT_OF(list->values); i++)
        free(list->values[i].items);
    free(list->meanings.items);
    free(list->rows.items);
    free(list->order.items);
    keyset_free(&list->pairs);
    keyset_free(&list->configs);
    causes_free(&list->failures);
    instance_close(&list->instance);
    arena_free(&list->memory);
}

/* The code is ANY_VALUE for a pair that the template does not have. */
static ktune_status learn_pair(roster *list, const char *pair, size_t length)
{
    const bound_kernel *kernel = list->place->kernel;
    struct pair_meaning meaning = {.index = ANY_VALUE};
    uint32_t index = 0;
    TRY(kernel_read_pair(kernel, pair, length, &meaning.parameter, &index));
    if (meaning.parameter == ANY_VALUE)
        return ARRAY_PUSH(&list->meanings, meaning);
    const template_choice *declared = &kernel->template->parameters[meaning.parameter];
    bool list_unknown =
        !list->place->described && expr_find_variable(declared->values, SLOT_DEVICE, PROPERTY_COUNT);
    if (index != ANY_VALUE || list_unknown) {
        size_t skipped = strlen(declared->name) + 1;
        roster_value fresh = {.printed = arena_copy(&list->memory, pair + skipped, length - skipped)};
        if (!fresh.printed || (fresh.item = value_parse(&list->memory, fresh.printed)).kind == VALUE_FAULT)
            return KTUNE_NO_MEMORY;
        meaning.index = (uint32_t)list->values[meaning.parameter].count;
        TRY(ARRAY_PUSH(&list->values[meaning.parameter], fresh));
    }
    return ARRAY_PUSH(&list->meanings, meaning);
}

static ktune_status read_codes(roster *list, const char *pairs, uint32_t *codes, bool *fits)
{
    size_t named = 0;
    memset(codes, 0, list->configs.width * sizeof *codes);
    *fits = true;
    for (const char *at = pairs; *at && *fits; at += *at == ',', named++) {
        size_t length = pair_length(at);
        hash key = hash_of_bytes(at, length);
        uint32_t number = 0;
        TRY(keyset_add(&list->pairs, &key, &number));
        if (number == list->meanings.count)
            TRY(learn_pair(list, at, length));
        struct pair_meaning meaning = list->meanings.items[number];
        if ((*fits = meaning.index != ANY_VALUE))
            codes[meaning.parameter] = meaning.index;
        at += length;
    }
    *fits = *fits && named == list->configs.width;
    for (size_t i = 0; i < list->configs.width; i++)
        *fits = *fits && list->values[i].count;
    return KTUNE_OK;
}

static void select_codes(roster *list, const uint32_t *codes)
{
    for (size_t i = 0; i < list->configs.width; i++)
        list->instance.slots[SLOT_PARAMETERS + i] = list->values[i].items[codes[i]].item;
}

void roster_select(roster *list, uint32_t row)
{
    select_codes(list, keyset_key(&list->configs, row));
}

ktune_status roster_find(roster *list, const char *pairs, uint32_t *row)
{
    uint32_t codes[KTUNE_MAX_PARAMETERS];
    bool fits = false;
    TRY(read_codes(list, pairs, codes, &fits));
    *row = fits && keyset_has(&list->configs, codes) ? keyset_find(&list->configs, codes) : ROSTER_NO_ROW;
    return KTUNE_OK;
}

/* Finds or makes the row of a configuration, unless the template rules it out. */
static ktune_status admit(roster *list, const char *pairs, uint32_t *row)
{
    uint32_t codes[KTUNE_MAX_PARAMETERS];
    bool fits = false;
    *row = ROSTER_NO_ROW;
    TRY(read_codes(list, pairs, codes, &fits));
    if (fits && !keyset_has(&list->configs, codes)) {
        select_codes(list, codes);
        fits = !system_first_violated(&list->instance.hard, &list->instance.values);
    }
    if (!fits)
        return KTUNE_OK;
    TRY(keyset_add(&list->configs, codes, row));
    return *row == list->rows.count ? ARRAY_PUSH(&list->rows, (roster_row){0}) : KTUNE_OK;
}

static uint32_t larger_amount(uint32_t known, int64_t stored)
{
    return (uint32_t)MINIMUM(MAXIMUM((int64_t)known, stored), INT32_MAX);
}

static ktune_status take_measurement(void *context, const measurement *fact)
{
    roster *list = context;
    uint32_t number = 0;
    TRY(admit(list, fact->config, &number));
    if (number == ROSTER_NO_ROW) {
        list->left_out++;
        return KTUNE_OK;
    }
    roster_row *row = &list->rows.items[number];
    row->registers = larger_amount(row->registers, fact->metrics.registers);
    row->shared_bytes = larger_amount(row->shared_bytes, fact->metrics.shared_bytes);
    row->spill_bytes = larger_amount(row->spill_bytes, fact->metrics.spill_bytes);
    row->timed_here = row->timed_here || fact->metrics.time.samples > 0;
    /* A wrong result is why a configuration cannot win, whatever it did afterwards. */
    if (fact->status == TRIAL_OK || row->wrong)
        return KTUNE_OK;
    row->failed = true;
    row->wrong = fact->status == TRIAL_WRONG;
    return causes_add(&list->failures, fact, &row->cause);
}

static ktune_status take_rank(void *context, const finalist *entry, bool *done)
{
    roster *list = context;
    uint32_t number = 0;
    *done = false;
    TRY(admit(list, entry->config, &number));
    if (number == ROSTER_NO_ROW || list->rows.items[number].ranked)
        return KTUNE_OK;
    roster_row *row = &list->rows.items[number];
    row->ranked = true;
    row->time = entry->metrics.time;
    row->work = entry->metrics.work;
    list->ranked_count++;
    return ARRAY_PUSH(&list->order, number);
}

static ktune_status take_winner(void *context, const finalist *entry, bool *done)
{
    const roster *list = context;
    TRY(take_rank(context, entry, done));
    *done = list->ranked_count > 0;
    return KTUNE_OK;
}

ktune_status roster_read_winner(roster *list, store *db, int64_t study)
{
    return ranking_each(db, study, take_winner, list);
}

ktune_status roster_read_all(roster *list, store *db, int64_t study)
{
    TRY(store_each_measurement(db, study, take_measurement, list));
    TRY(ranking_each(db, study, take_rank, list));
    for (uint32_t i = 0; i < list->rows.count; i++)
        if (list->rows.items[i].failed && !list->rows.items[i].ranked)
            TRY(ARRAY_PUSH(&list->order, i));
    return KTUNE_OK;
}
