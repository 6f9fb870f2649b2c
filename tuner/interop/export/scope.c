#include "tuner/interop/export/scope.h"

#include <stdlib.h>
#include <string.h>

#include "base/name.h"

enum { MAX_CHOICES_SHOWN = 20 };

static bool names_device(const char *typed, const device_key *device)
{
    size_t length = strlen(device->backend);
    return strcmp(typed, device->model) == 0 ||
           (strncmp(typed, device->backend, length) == 0 && typed[length] == '/' &&
            strcmp(typed + length + 1, device->model) == 0);
}

/* By what a filter can tell apart. */
static int compare_choices(const selected_study *a, const selected_study *b)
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
    int order = compare_choices(a, b);
    order = order ? order : strcmp(b->key->timing, a->key->timing); /* "warm" before "cold" */
    order = order ? order : THREE_WAY(b->row->successes > 0, a->row->successes > 0);
    order = order ? order : THREE_WAY(b->row->date, a->row->date);
    return order ? order : THREE_WAY(b->row->study, a->row->study);
}

void scope_add_flag(text *out, const char *flag, const char *operand)
{
    bool plain = *operand != '\0';
    for (const char *at = operand; *at; at++)
        plain = plain && (name_is_part(*at) || strchr("=,./-", *at));
    text_format(out, " %s %s", flag, plain ? "" : "'");
    for (const char *at = operand; *at; at++)
        text_append(out, *at == '\'' ? "'\\''" : at, *at == '\'' ? 4 : 1);
    text_add(out, plain ? "" : "'");
}

static void describe_choice(const selected_study *study, bool any_tag, text *out)
{
    text device = {0};
    text_format(&device, "%s/%s", study->key->device.backend, study->key->device.model);
    text_add(out, "\n ");
    scope_add_flag(out, "--template", study->key->kernel);
    scope_add_flag(out, "--device", text_string(&device));
    if (*study->key->settings)
        scope_add_flag(out, "--set", study->key->settings);
    if (*study->row->sizes)
        scope_add_flag(out, "--problem", study->row->sizes);
    if (any_tag)
        scope_add_flag(out, "--tag", study->key->tag);
    text_free(&device);
}

/* Each as the flags that select it. */
static void append_choices(const export_scope *chosen)
{
    const selected_study *studies = chosen->studies.items;
    text lines = {0};
    size_t count = 0;
    bool any_tag = false;
    for (size_t i = 0; i < chosen->studies.count; i++)
        any_tag |= *studies[i].key->tag != '\0';
    for (size_t i = 0; i < chosen->studies.count; i++)
        if ((i == 0 || compare_choices(&studies[i - 1], &studies[i]) != 0) && count++ < MAX_CHOICES_SHOWN)
            describe_choice(&studies[i], any_tag, &lines);
    if (count > MAX_CHOICES_SHOWN)
        text_format(&lines, "\n  and %zu more, which `ktune db list` shows", count - MAX_CHOICES_SHOWN);
    error_append("%s", text_string(&lines));
    text_free(&lines);
}

static ktune_status gather(store *db, const export_filter *filter, export_scope *result)
{
    *result = (export_scope){0};
    TRY(selection_load(db, &filter->studies, &result->table));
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
    error_set(result->studies.count ? "no results match; the database has:" : "the database has no results");
    append_choices(result);
    return KTUNE_NOT_FOUND;
}

ktune_status scope_narrow(export_scope *chosen, size_t *passed_over)
{
    *passed_over = chosen->studies.count - 1;
    if (compare_choices(&chosen->studies.items[0], &chosen->studies.items[*passed_over]) != 0) {
        error_set("this format holds one kernel on one device at one size; choose among:");
        append_choices(chosen);
        return KTUNE_INVALID_ARGUMENT;
    }
    chosen->studies.count = 1;
    return KTUNE_OK;
}

void scope_free(export_scope *chosen)
{
    free(chosen->studies.items);
    ranking_free(&chosen->table);
}
