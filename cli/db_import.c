#include "cli/commands.h"
#include "cli/output.h"
#include "cli/sharing.h"
#include "cli/subject.h"
#include "tuner/interop/import.h"

static ktune_status print_summary(const subject *opened, const import_summary *summary, bool as_json)
{
    json_writer result = {0};
    if (as_json) {
        json_open_object(&result, NULL);
        write_subject(&result, &opened->instance);
        json_write_integer(&result, "results", (int64_t)summary->results);
        json_write_integer(&result, "added", (int64_t)summary->added);
        json_write_integer(&result, "pruned", (int64_t)summary->pruned);
        json_close_object(&result);
    } else {
        describe_subject(&opened->instance, &result.out);
        text_format(&result.out, ": %zu results, of which %zu are new", summary->results, summary->added);
        if (summary->pruned)
            text_format(&result.out, "; %zu were pruned, and are not imported again without --retry",
                        summary->pruned);
    }
    return output_json(&result);
}

static ktune_status run(subject *opened, options *given)
{

    import_summary summary;
    store *db = NULL;
    if (opened->problems.count > 1 || given->counts[FLAG_DEVICE] > 1)
        return FAIL(KTUNE_INVALID_ARGUMENT, "a file holds the results of one device at one size");
    if (!opened->database.data)
        TRY(store_choose_path(NULL, &opened->database));
    series_key series;
    TRY(import_series(opened->kernel, option_text(given, FLAG_TAG), given->counts[FLAG_COLD_CACHE] > 0,
                      &given->memory, &series));
    TRY(store_open(opened->database.data, STORE_WRITE, &db));
    ktune_status status =
        import_recording(db, &opened->instance, opened->problems.items[0].given, &series, given->operand,
                         given->counts[FLAG_RETRY] > 0, &terminal_log, &summary);
    store_close(db);
    TRY(status);
    return print_summary(opened, &summary, given->counts[FLAG_JSON] > 0);
}

static ktune_status import_file(options *given)
{
    if (!given->counts[FLAG_TEMPLATE])
        return FAIL(KTUNE_INVALID_ARGUMENT,
                    "`ktune db import` needs --template T, to know the kernel and its parameters");
    const char *device_name = given->counts[FLAG_DEVICE]
                                  ? option_text(given, FLAG_DEVICE)
                                  : arena_format(&given->memory, "replay:%s", given->operand);
    if (!device_name)
        return KTUNE_NO_MEMORY;
    subject opened;
    ktune_status status = subject_open_on(&opened, given, option_text(given, FLAG_TEMPLATE), device_name);
    if (!status)
        status = run(&opened, given);
    subject_close(&opened);
    return status;
}

ktune_status command_db_import(options *given)
{
    return sharing_run(given, import_file);
}
