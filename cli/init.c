#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "tuner/init/init.h"

static void write_note(void *context, ktune_log_level severity, const char *message)
{
    json_open_object(context, NULL);
    json_write_boolean(context, "warning", severity == KTUNE_LOG_WARNING);
    json_write_string(context, "message", message);
    json_close_object(context);
}

/* `path` is NULL where the template goes to standard output. */
static ktune_status write_result(text *content, const char *path, json_writer *report)
{
    if (path)
        TRY(file_replace(path, content->data, content->length));
    if (!report && !path)
        return output_text(content, stdout);
    if (!report) {
        const char *quote = strchr(path, ' ') ? "\"" : "";
        log_write(&terminal_log, KTUNE_LOG_INFO,
                  "wrote %s. Check the guesses, and then run: ktune tune %s%s%s", path, quote, path, quote);
        return KTUNE_OK;
    }
    json_close_list(report);
    json_write_string(report, "file", path);
    json_write_string(report, "text", text_string(content));
    json_close_object(report);
    return output_json(report);
}

static ktune_status check_destination(const char *path)
{
    struct stat facts;
    if (stat(path, &facts) == 0 && facts.st_size > 0)
        return FAIL(KTUNE_INVALID_ARGUMENT,
                    "%s exists; name another file with -o, or replace it with --overwrite", path);
    return KTUNE_OK;
}

ktune_status command_init(options *given)
{
    const char *path = option_text(given, FLAG_OUTPUT);
    if (!path && !(path = init_default_path(&given->memory, given->operand)))
        return KTUNE_NO_MEMORY;
    path = strcmp(path, "-") == 0 ? NULL : path;
    if (path && !given->counts[FLAG_OVERWRITE])
        TRY(check_destination(path));
    bool as_json = given->counts[FLAG_JSON] > 0;
    json_writer report = {0};
    json_open_object(&report, NULL);
    json_open_list(&report, "notes");
    text content = {0};
    init_request request = {.source = given->operand,
                            .destination = path,
                            .entry = option_text(given, FLAG_ENTRY),
                            .include_folders = given->values[FLAG_INCLUDE]};
    ktune_status status =
        init_template(&request, as_json ? &(logger){write_note, &report} : &terminal_log, &content);
    if (!status)
        status = write_result(&content, path, as_json ? &report : NULL);
    text_free(&content);
    text_free(&report.out);
    return status;
}
