#include "cli/export_results.h"

#include "base/file.h"
#include "cli/filters.h"
#include "cli/output.h"
#include "cli/study_flags.h"
#include "db/ranking/transaction.h"
#include "kernels/template/load.h"
#include "tuner/interop/export/formats.h"

/* The device need not be present: a name that opens no device is taken for a stored device name. */
static ktune_status read_device(options *given, const char **name)
{
    device_info device;
    *name = option_text(given, FLAG_DEVICE);
    if (!*name || device_open(*name, &device))
        return KTUNE_OK;
    *name = arena_format(&given->memory, "%s/%s", device.properties.backend, device.properties.name);
    return *name ? KTUNE_OK : KTUNE_NO_MEMORY;
}

/* Likewise, a name that loads no template is taken for a kernel's name. */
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

/* Takes ownership of the template if the format uses it. */
static ktune_status write_one_study(store *db, export_scope *chosen, kernel_template **template,
                                    result_format format, text *out)
{
    size_t left_out = 0;
    ktune_status status = scope_narrow(chosen, &left_out);
    if (status) {
        error_append("; choose among:");
        study_flags_for_export(chosen);
        return status;
    }
    if (left_out)
        log_write(&terminal_log, KTUNE_LOG_INFO,
                  "these are the newest %s results; %zu other sets, which differ in version, data, driver or "
                  "timing, are left out",
                  chosen->studies.items[0].key->timing, left_out);
    study_results study;
    json_writer json = {.out = *out};
    if ((status = study_load(db, chosen->studies.items[0], *template, &terminal_log, &study)))
        goto done;
    if (format == RESULTS_T4) {
        export_t4(&study, &json);
    } else {
        status = export_cache(&study, *template, &terminal_log, &json);
        *template = NULL;
    }
done:
    *out = json.out;
    study_free(&study);
    return status;
}

static ktune_status write_selection(store *db, const export_filter *filter, kernel_template **template,
                                    result_format format, text *out)
{
    export_scope chosen;
    ktune_status status = scope_load(db, filter, &chosen);
    if (status == KTUNE_NOT_FOUND && chosen.studies.count) {
        error_append("; the database has:");
        study_flags_for_export(&chosen);
    }
    if (status)
        goto done;
    if (format == RESULTS_CSV)
        status = export_csv(db, &chosen, *template, out);
    else
        status = write_one_study(db, &chosen, template, format, out);
done:
    scope_free(&chosen);
    return status;
}

ktune_status export_results(store *db, options *given, result_format format, text *out)
{
    kernel_template *template = NULL;
    export_filter filter;
    ktune_status status = read_filter(given, &template, &filter);
    if (status)
        goto done;
    if ((status = store_begin(db, STORE_READ)))
        goto done;
    status = store_end(db, write_selection(db, &filter, &template, format, out));
done:
    template_free(template);
    return status;
}
