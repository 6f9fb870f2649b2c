#include "cli/study_flags.h"

#include <string.h>

#include "base/name.h"

enum { EXPORT_CHOICES_SHOWN = 20, REPORT_CHOICES_SHOWN = 6 };

/* Appends " --flag operand", quoted for a shell where that is needed. */
static void add_flag(text *out, const char *flag, const char *operand)
{
    bool plain = *operand != '\0';
    for (const char *at = operand; *at; at++)
        plain = plain && (name_is_part(*at) || strchr("=,./-", *at));
    text_format(out, " %s %s", flag, plain ? "" : "'");
    for (const char *at = operand; *at; at++)
        text_append(out, *at == '\'' ? "'\\''" : at, *at == '\'' ? 4 : 1);
    text_add(out, plain ? "" : "'");
}

static void describe_export_choice(const selected_study *study, bool any_tag, text *out)
{
    text device = {0};
    text_format(&device, "%s/%s", study->key->device.backend, study->key->device.model);
    text_add(out, "\n ");
    add_flag(out, "--template", study->key->kernel);
    add_flag(out, "--device", text_string(&device));
    if (*study->key->settings)
        add_flag(out, "--set", study->key->settings);
    if (*study->row->sizes)
        add_flag(out, "--problem", study->row->sizes);
    if (any_tag)
        add_flag(out, "--tag", study->key->tag);
    text_free(&device);
}

void study_flags_for_export(const export_scope *scope)
{
    const selected_study *studies = scope->studies.items;
    text lines = {0};
    size_t count = 0;
    bool any_tag = false;
    for (size_t i = 0; i < scope->studies.count; i++)
        any_tag |= *studies[i].key->tag != '\0';
    for (size_t i = 0; i < scope->studies.count; i++)
        if ((i == 0 || scope_compare(&studies[i - 1], &studies[i]) != 0) && count++ < EXPORT_CHOICES_SHOWN)
            describe_export_choice(&studies[i], any_tag, &lines);
    if (count > EXPORT_CHOICES_SHOWN)
        text_format(&lines, "\n  and %zu more, which `ktune db list` shows", count - EXPORT_CHOICES_SHOWN);
    error_append("%s", text_string(&lines));
    text_free(&lines);
}

static void append_report_choice(const series_key *key, const char *sizes, bool is_first)
{
    text flags = {0};
    text_format(&flags, "--device '%s'", key->device.model);
    if (*sizes)
        add_flag(&flags, "--problem", sizes);
    if (*key->settings)
        add_flag(&flags, "--set", key->settings);
    if (*key->tag)
        add_flag(&flags, "--tag", key->tag);
    text_add(&flags, strcmp(key->timing, "cold") == 0 ? " --cold-cache" : "");
    error_append("%s\n  %s", is_first ? "; it has results for:" : "", text_string(&flags));
    text_free(&flags);
}

ktune_status study_flags_for_report(store *db, const char *kernel)
{
    ranked_table all = {0};
    size_t count = 0;
    ktune_status status = KTUNE_OK;
    if (db && (status = ranking_load(db, NULL, NULL, &all)))
        goto done;
    for (size_t i = 0; i < all.series.count; i++) {
        const ranked_series *series = &all.series.items[i];
        const series_key *key = &series->key;
        for (size_t k = 0; k < series->study_count; k++)
            if (strcmp(key->kernel, kernel) == 0 && count++ < REPORT_CHOICES_SHOWN)
                append_report_choice(key, series->studies[k].sizes, count == 1);
    }
    if (count > REPORT_CHOICES_SHOWN)
        error_append("\n  and %zu more, which `ktune db list` shows", count - REPORT_CHOICES_SHOWN);
    if (!count)
        error_append("; `ktune tune` and `ktune db import` add some");
done:
    ranking_free(&all);
    return status;
}
