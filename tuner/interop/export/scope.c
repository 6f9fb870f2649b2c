#include "tuner/interop/export/scope.h"

#include <stdlib.h>
#include <string.h>

static bool names_device(const char *typed, const device_key *device)
{
    size_t length = strlen(device->backend);
    return strcmp(typed, device->model) == 0 ||
           (strncmp(typed, device->backend, length) == 0 && typed[length] == '/' &&
            strcmp(typed + length + 1, device->model) == 0);
}

int scope_compare(const selected_study *a, const selected_study *b)
{
    const char *fields[][2] = {{a->key->kernel, b->key->kernel},
                               {a->key->settings, b->key->settings},
                               {a->key->device.backend, b->key->device.backend},
                               {a->key->device.model, b->key->device.model},
                               {a->key->tag, b->key->tag},
                               {a->row->sizes, b->row->sizes}};
    int order = 0;
    for (size_t i = 0; i < COUNT_OF(fields) && !order; i++)
        order = strverscmp(fields[i][0], fields[i][1]);
    return order;
}

static int by_choice_then_preference(const void *left, const void *right)
{
    const selected_study *a = left, *b = right;
    int order = scope_compare(a, b);
    order = order ? order : strcmp(b->key->timing, a->key->timing); /* "warm" before "cold" */
    order = order ? order : THREE_WAY(b->row->successes > 0, a->row->successes > 0);
    order = order ? order : THREE_WAY(b->row->date, a->row->date);
    return order ? order : THREE_WAY(b->row->study, a->row->study);
}

static ktune_status gather(store *db, const export_filter *filter, export_scope *result)
{
    *result = (export_scope){0};
    TRY(selection_load(db, &filter->studies, false, &result->table, NULL));
    for (size_t i = 0; i < result->table.series.count; i++) {
        const ranked_series *series = &result->table.series.items[i];
        const series_key *key = &series->key;
        bool wanted = (!filter->device || names_device(filter->device, &key->device)) &&
                      (!filter->only_cold || strcmp(key->timing, "cold") == 0);
        for (size_t k = 0; wanted && k < series->study_count; k++)
            if (series->studies[k].successes + series->studies[k].failures > 0)
                TRY(ARRAY_PUSH(&result->studies, (selected_study){key, &series->studies[k]}));
    }
    array_sort(result->studies.items, result->studies.count, sizeof *result->studies.items,
               by_choice_then_preference);
    return KTUNE_OK;
}

ktune_status scope_load(store *db, const export_filter *filter, export_scope *result)
{
    TRY(gather(db, filter, result));
    if (result->studies.count)
        return KTUNE_OK;
    scope_free(result);
    TRY(gather(db, &(export_filter){0}, result));
    return FAIL(KTUNE_NOT_FOUND, "%s",
                result->studies.count ? "no results match" : "the database has no results");
}

ktune_status scope_narrow(export_scope *chosen, size_t *left_out)
{
    *left_out = chosen->studies.count - 1;
    if (scope_compare(&chosen->studies.items[0], &chosen->studies.items[*left_out]) != 0)
        return FAIL(KTUNE_INVALID_ARGUMENT, "this format holds one kernel on one device at one size");
    chosen->studies.count = 1;
    return KTUNE_OK;
}

void scope_free(export_scope *chosen)
{
    free(chosen->studies.items);
    ranking_free(&chosen->table);
}
