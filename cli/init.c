#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/subject.h"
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

static ktune_status check_destination(options *given, const char *path)
{
    struct stat facts;
    const char *folder = file_beside(&given->memory, path, ".");
    if (folder && given->counts[FLAG_OUTPUT] && stat(folder, &facts) != 0)
        return FAIL(KTUNE_INVALID_ARGUMENT, "cannot write %s: there is no such folder", path);
    if (!given->counts[FLAG_OVERWRITE] && stat(path, &facts) == 0 && facts.st_size > 0)
        return FAIL(KTUNE_INVALID_ARGUMENT,
                    "%s exists; name another file with -o, or replace it with --overwrite", path);
    return KTUNE_OK;
}

/* All the items of a flag that may be repeated, and may have commas. */
static const char **split_all(options *given, flag which)
{
    text joined = {0};
    for (const char **typed = given->values[which]; *typed; typed++)
        text_join(&joined, ",", *typed);
    const char *all = text_keep(&joined, &given->memory);
    return all ? options_split(&given->memory, all) : NULL;
}

static ktune_status add_value(arena *memory, const char *typed, text *list)
{
    if (strstr(typed, ".."))
        return sizes_print_range(memory, typed, list);
    bool is_word = name_is_identifier(typed) && value_parse(memory, typed).kind == VALUE_STRING;
    text_format(list, is_word ? "'%s'" : "%s", typed);
    return KTUNE_OK;
}

/* "A=1,2,B=4..16:x2" gives "A=[1, 2]" and "B=[4, 8, 16]". A list such as "range(1, 5)" stays as it is. */
static ktune_status read_parameters(options *given, const char ***result)
{
    const char **items = *result = split_all(given, FLAG_PARAMETER);
    text list = {0};
    ktune_status status = items ? KTUNE_OK : KTUNE_NO_MEMORY;
    size_t count = 0;
    for (size_t i = 0; !status && items[i]; i++) {
        size_t name = name_length(items[i]);
        const char *first = items[i][name] == '=' && items[i][name + 1] ? items[i] + name + 1 : NULL;
        if (!first || *first == '[' || name_starts_with(first, "range(")) {
            items[count++] = items[i];
            continue;
        }
        text_format(&list, "%.*s=[", (int)name, items[i]);
        status = add_value(&given->memory, first, &list);
        for (; !status && items[i + 1] && !strchr(items[i + 1], '='); i++) {
            text_add(&list, ", ");
            status = add_value(&given->memory, items[i + 1], &list);
        }
        text_add(&list, "]");
        if (!(items[count++] = text_keep(&list, &given->memory)))
            status = KTUNE_NO_MEMORY;
    }
    if (items)
        items[count] = NULL;
    return status ? FAIL_AT(status, "--parameter: ") : KTUNE_OK;
}

static ktune_status read_lists(options *given, init_request *request)
{
    static const struct {
        flag which;
        bool has_commas;
    } flags[INIT_LIST_COUNT] = {[INIT_SOURCES] = {FLAG_SOURCE},
                                [INIT_LAUNCHES] = {FLAG_LAUNCHED_BY},
                                [INIT_FOLDERS] = {FLAG_INCLUDE},
                                [INIT_OPTIONS] = {FLAG_OPTION},
                                [INIT_BLOCK] = {FLAG_BLOCK, true},
                                [INIT_GRID] = {FLAG_GRID, true},
                                [INIT_SHARED_BYTES] = {FLAG_SHARED_BYTES},
                                [INIT_CONSTRAINTS] = {FLAG_WHERE},
                                [INIT_SIZES] = {FLAG_PROBLEM, true},
                                [INIT_SETTINGS] = {FLAG_SET},
                                [INIT_PARAMETERS] = {FLAG_PARAMETER},
                                [INIT_COUNTS] = {FLAG_ELEMENTS, true},
                                [INIT_SCALARS] = {FLAG_SCALAR, true},
                                [INIT_FILLS] = {FLAG_FILL, true},
                                [INIT_ACCESSES] = {FLAG_ACCESS, true},
                                [INIT_INPUTS] = {FLAG_INPUT},
                                [INIT_EXPECTED] = {FLAG_EXPECT}};
    const char **parameters = NULL;
    for (init_list list = 0; list < INIT_LIST_COUNT; list++) {
        flag which = flags[list].which;
        if (!(request->lists[list] = which == FLAG_SET        ? subject_settings(given)
                                     : flags[list].has_commas ? split_all(given, which)
                                                              : given->values[which]))
            return KTUNE_NO_MEMORY;
    }
    TRY(read_parameters(given, &parameters));
    request->lists[INIT_PARAMETERS] = parameters;
    return KTUNE_OK;
}

ktune_status command_init(options *given)
{
    const char *path = option_text(given, FLAG_OUTPUT);
    if (!path && !(path = init_default_path(&given->memory, given->operand)))
        return KTUNE_NO_MEMORY;
    path = strcmp(path, "-") == 0 ? NULL : path;
    if (path)
        TRY(check_destination(given, path));
    init_request request = {.source = given->operand,
                            .destination = path,
                            .entry = option_text(given, FLAG_ENTRY),
                            .reference = option_text(given, FLAG_REFERENCE)};
    TRY(read_lists(given, &request));
    bool as_json = given->counts[FLAG_JSON] > 0;
    json_writer report = {0};
    json_open_object(&report, NULL);
    json_open_list(&report, "notes");
    text content = {0};
    ktune_status status =
        init_template(&request, as_json ? &(logger){write_note, &report} : &terminal_log, &content);
    if (!status)
        status = write_result(&content, path, as_json ? &report : NULL);
    text_free(&content);
    text_free(&report.out);
    return status;
}
