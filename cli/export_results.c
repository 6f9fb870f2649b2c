#include "cli/export_results.h"

#include "base/file.h"
#include "cli/filters.h"
#include "cli/output.h"
#include "db/ranking/transaction.h"
#include "kernels/template/load.h"
#include "tuner/interop/export/formats.h"

/* The device need not be here: what names none that is, is taken for a name in the database. */
static ktune_status read_device(options *given, const char **name)
{
    device_info device;
    *name = option_text(given, FLAG_DEVICE);
    if (!*name || device_open(*name, &device))
        return KTUNE_OK;
    *name = arena_format(&given->memory, "%s/%s", device.properties.backend, device.properties.name);
    return *name ? KTUNE_OK : KTUNE_NO_MEMORY;
}

/* Likewise, what names no template is taken for a kernel's name. */
static ktune_status read_template(options *given, kernel_template **template, const char **name)
{
    *name = option_text(given, FLAG_TEMPLATE);
    ktune_status status = template_load(*name, NULL, template);
    if (status)
        return file_exists(*name) || status == KTUNE_NO_MEMORY ? status : KTUNE_OK;
    return (*name = arena_string(&given->memory, (*template)->name)) ? KTUNE_OK : KTUNE_NO_MEMORY;
}

static ktune_status read_filter(options *given, kernel_template **template, export_filter *filter)
{
    *filter = (export_filter){.only_cold = given->counts[FLAG_COLD_CACHE] > 0};
    if (given->counts[FLAG_DEVICE] > 1 || given->counts[FLAG_PROBLEM] > 1)
        return FAIL(KTUNE_INVALID_ARGUMENT,
                    "an export takes one --device and one --problem, or none for all");
    TRY(filters_read(given, &filter->studies));
    TRY(read_device(given, &filter->device));
    return given->counts[FLAG_TEMPLATE] ? read_template(given, template, &filter->studies.kernel) : KTUNE_OK;
}

/* Takes the template over where the format uses it. */
static ktune_status write_one_study(store *db, export_scope *chosen, kernel_template **template,
                                    result_format format, text *out)
{
    size_t passed_over = 0;
    TRY(scope_narrow(chosen, &passed_over));
    if (passed_over)
        log_write(&terminal_log, KTUNE_LOG_INFO,
                  "these are the newest %s results; %zu other sets, which differ in version, data, driver or "
                  "timing, are "
                  "left out",
                  chosen->studies.items[0].key->timing, passed_over);
    study_results study;
    json_writer json = {.out = *out};
    ktune_status status = study_load(db, chosen->studies.items[0], &terminal_log, &study);
    if (!status && format == RESULTS_T4) {
        export_t4(&study, &json);
    } else if (!status) {
        status = export_cache(&study, *template, &terminal_log, &json);
        *template = NULL;
    }
    *out = json.out;
    study_free(&study);
    return status;
}

ktune_status export_results(store *db, options *given, result_format format, text *out)
{
    kernel_template *template = NULL;
    export_filter filter;
    export_scope chosen = {0};
    ktune_status status = read_filter(given, &template, &filter);
    if (!status && !(status = store_begin(db, STORE_READ))) {
        status = scope_load(db, &filter, &chosen);
        if (!status)
            status = format == RESULTS_CSV ? export_csv(db, &chosen, out)
                                           : write_one_study(db, &chosen, &template, format, out);
        status = store_end(db, status);
    }
    scope_free(&chosen);
    template_free(template);
    return status;
}
