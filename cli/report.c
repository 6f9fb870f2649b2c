#include "tuner/report/report.h"

#include <unistd.h>

#include "base/file.h"
#include "base/number.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/study_flags.h"
#include "cli/subject.h"
#include "planner/instance/goal.h"

static ktune_status print_summary(const kernel_template *template, const char *path,
                                  const report_summary *summary, bool as_json)
{
    json_writer result = {0};
    if (as_json) {
        json_open_object(&result, NULL);
        json_write_string(&result, "kernel", template->name);
        json_write_string(&result, "path", path);
        json_write_integer(&result, "studies", (int64_t)summary->studies);
        json_write_integer(&result, "configurations", (int64_t)summary->configurations);
        json_write_string(&result, "device_name", summary->device_name);
        json_open_object(&result, "problem");
        for (uint32_t i = 0; i < template->size_count; i++)
            json_write_integer(&result, template->sizes[i].name, summary->sizes[i]);
        json_close_object(&result);
        json_close_object(&result);
        return output_json(&result);
    }
    text_format(&result.out, "%s: %s on %s", path, template->name, summary->device_name);
    for (uint32_t i = 0; i < template->size_count; i++)
        text_format(&result.out, "%s%s=%lld", i ? ", " : " at ", template->sizes[i].name,
                    (long long)summary->sizes[i]);
    if (summary->studies > 1)
        text_format(&result.out, ", and %s more by device and size",
                    number_grouped((double)summary->studies - 1).text);
    return output_json(&result);
}

static ktune_status refuse_overwriting(const char *output, const char *input, const char *what)
{
    if (output && file_is_same(output, input))
        return FAIL(KTUNE_INVALID_ARGUMENT, "the page would replace %s, which is the %s", output, what);
    return KTUNE_OK;
}

static ktune_status build_page(report_request *request, text *page, report_summary *summary)
{
    ktune_status status = store_open(request->database, STORE_READ, &request->db);
    if (status && status != KTUNE_NOT_FOUND)
        return status;
    store_warn_if_networked(request->db, request->log);
    status = report_write(request, page, summary);
    if (summary->no_match) {
        ktune_status listed = study_flags_for_report(request->db, request->instance->kernel->key.kernel);
        status = listed ? listed : status;
    }
    store_close(request->db);
    return status;
}

static ktune_status run(subject *opened, options *given)
{
    const char *path = option_text(given, FLAG_OUTPUT), *tag = option_text(given, FLAG_TAG);
    if (opened->problems.count > 1 || given->counts[FLAG_DEVICE] > 1)
        return FAIL(KTUNE_INVALID_ARGUMENT,
                    "the page has every device and size; --device and --problem name the one to show first");
    if (!opened->database.data)
        TRY(store_choose_path(NULL, &opened->database));
    TRY(refuse_overwriting(path, opened->database.data, "database"));
    TRY(refuse_overwriting(path, opened->kernel->template->path, "template"));
    const char *require = NULL;
    tuning_goal goal;
    TRY(option_conjunction(given, FLAG_REQUIRE, &require));
    TRY(goal_refine(opened->kernel->template, &(tuning_goal){0}, option_text(given, FLAG_OBJECTIVE), require,
                    &given->memory, &goal));
    report_request request = {.database = opened->database.data,
                              .instance = &opened->instance,
                              .given = opened->problems.items[0].given,
                              .device = option_text(given, FLAG_DEVICE),
                              .conditions = given->values[FLAG_WHERE],
                              .objective = goal.objective,
                              .require = goal.require,
                              .tag = tag ? tag : "",
                              .cold_cache = given->counts[FLAG_COLD_CACHE] > 0,
                              .log = &terminal_log};
    report_summary summary;
    text page = {0};
    ktune_status status = build_page(&request, &page, &summary);
    if (status)
        goto done;
    if (!path) {
        status = output_text(&page, stdout);
        goto done;
    }
    if ((status = file_replace(path, page.data, page.length)))
        goto done;
    status = print_summary(opened->kernel->template, path, &summary, given->counts[FLAG_JSON] > 0);
done:
    text_free(&page);
    return status;
}

ktune_status command_report(options *given)
{
    if (!given->counts[FLAG_OUTPUT] && (given->counts[FLAG_JSON] || isatty(STDOUT_FILENO)))
        return FAIL(KTUNE_INVALID_ARGUMENT, "name a file for the page, as in: -o report.html");
    subject opened;
    ktune_status status = subject_open_on(&opened, given, given->operand, REPORT_FALLBACK_DEVICE);
    if (!status)
        status = run(&opened, given);
    subject_close(&opened);
    return status;
}
