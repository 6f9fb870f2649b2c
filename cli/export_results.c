#include "cli/export_results.h"

#include <string.h>

#include "base/file.h"
#include "cli/output.h"
#include "cli/sizes.h"
#include "tuner/export/formats.h"

/* Sizes may be written as expressions, such as 2**20. */
static ktune_status read_pairs(options *given, flag which, pair_list *result)
{
    text joined = {0};
    size_t count = 0;
    for (const char **typed = given->values[which]; *typed; typed++) {
        const char **items = options_split(&given->memory, *typed);
        joined.failed |= !items;
        for (; items && *items; items++, count++)
            text_join(&joined, ",", *items);
    }
    const char *pairs = text_keep(&joined, &given->memory);
    TRY(pairs ? pairs_parse(&given->memory, pairs, result) : KTUNE_NO_MEMORY);
    if (result->count != count)
        return FAIL(KTUNE_INVALID_ARGUMENT, "sizes and settings are written name=value, not '%s'", pairs);
    for (size_t i = 0; i < count && which == FLAG_PROBLEM; i++) {
        named_value *size = &result->items[i];
        int64_t number = 0;
        if (size->item.kind != VALUE_STRING)
            continue;
        if (sizes_read_number(&given->memory, size->item.string, strlen(size->item.string), &number))
            return FAIL_AT(KTUNE_INVALID_ARGUMENT, "--problem: %s: ", size->name);
        size->item = value_integer(number);
    }
    return KTUNE_OK;
}

/* The device need not be here: what names none that is, is taken for a name in the database. */
static ktune_status read_device(options *given, const char **name)
{
    device_info on;
    *name = option_text(given, FLAG_DEVICE);
    if (!*name || device_open(*name, &on))
        return KTUNE_OK;
    *name = arena_format(&given->memory, "%s/%s", on.facts.backend, on.facts.name);
    return *name ? KTUNE_OK : KTUNE_NO_MEMORY;
}

/* Likewise, what names no template is taken for a kernel's name. */
static ktune_status read_kernel(options *given, template **source, const char **name)
{
    *name = option_text(given, FLAG_TEMPLATE);
    ktune_status status = *name ? template_load(*name, NULL, source) : KTUNE_NOT_FOUND;
    if (status)
        return *name && (file_exists(*name) || status == KTUNE_NO_MEMORY) ? status : KTUNE_OK;
    return (*name = arena_string(&given->memory, (*source)->name)) ? KTUNE_OK : KTUNE_NO_MEMORY;
}

static ktune_status read_filter(options *given, template **source, export_filter *filter)
{
    *filter =
        (export_filter){.tag = option_text(given, FLAG_TAG), .only_cold = given->counts[FLAG_COLD_CACHE] > 0};
    if (given->counts[FLAG_DEVICE] > 1 || given->counts[FLAG_PROBLEM] > 1)
        return FAIL(KTUNE_INVALID_ARGUMENT,
                    "an export takes one --device and one --problem, or none for all");
    TRY(read_pairs(given, FLAG_SET, &filter->settings));
    TRY(read_pairs(given, FLAG_PROBLEM, &filter->sizes));
    TRY(read_device(given, &filter->device));
    return read_kernel(given, source, &filter->kernel);
}

/* Takes the template over where the format uses it. */
static ktune_status write_study(store *db, selection *chosen, template **source, result_format format,
                                text *out)
{
    size_t passed_over = 0;
    TRY(selection_narrow(chosen, &passed_over));
    if (passed_over)
        log_write(
            &terminal_log, KTUNE_LOG_INFO,
            "these are the newest %s results; %zu other sets, which differ in version, driver or timing, are "
            "left out",
            chosen->studies.items[0].key->timing, passed_over);
    study_results study;
    json_writer json = {.out = *out};
    ktune_status status = study_load(db, chosen->studies.items[0], &terminal_log, &study);
    if (!status && format == RESULTS_T4) {
        export_t4(&study, &json);
    } else if (!status) {
        status = export_cache(&study, *source, &terminal_log, &json);
        *source = NULL;
    }
    *out = json.out;
    study_free(&study);
    return status;
}

ktune_status export_results(store *db, options *given, result_format format, text *out)
{
    template *source = NULL;
    export_filter filter;
    selection chosen = {0};
    ktune_status status = read_filter(given, &source, &filter);
    if (!status && !(status = store_begin(db, STORE_READ))) {
        status = selection_load(db, &filter, &chosen);
        if (!status)
            status = format == RESULTS_CSV ? export_csv(db, &chosen, out)
                                           : write_study(db, &chosen, &source, format, out);
        status = store_end(db, status);
    }
    selection_free(&chosen);
    template_free(source);
    return status;
}
