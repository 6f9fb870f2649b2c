#include <string.h>

#include "base/file.h"
#include "base/number.h"
#include "cli/commands.h"
#include "cli/export_results.h"
#include "cli/output.h"
#include "db/snapshot/snapshot.h"
#include "kernels/template/load.h"
#include "tuner/interop/export/header.h"

/* To the file that -o names, else to standard output. */
static ktune_status write_output(text *content, const options *given)
{
    const char *path = option_text(given, FLAG_OUTPUT);
    TRY(text_status(content));
    return path ? file_replace(path, content->data, content->length) : output_text(content, stdout);
}

/* Without a template, the goal has only the names of what a sweep measures. */
static ktune_status read_header_request(options *given, kernel_template **template, header_request *request)
{
    static const kernel_template no_names;
    const char *require = NULL;
    if (given->counts[FLAG_TEMPLATE])
        TRY(template_load(option_text(given, FLAG_TEMPLATE), NULL, template));
    *request = (header_request){.kernel = *template ? (*template)->name : NULL,
                                .template = *template ? *template : &no_names};
    TRY(option_conjunction(given, FLAG_REQUIRE, &require));
    ktune_status status =
        goal_refine(request->template, &(tuning_goal){0}, option_text(given, FLAG_OBJECTIVE), require,
                    &given->memory, &request->goal);
    if (status == KTUNE_INVALID_INPUT && !*template)
        error_append("; for the names of a template, give it with --template");
    return status;
}

static ktune_status write_header(store *db, options *given)
{
    text header = {0};
    kernel_template *template = NULL;
    header_request request;
    ktune_status status = read_header_request(given, &template, &request);
    if (status || (status = export_header(db, &request, &terminal_log, &header)))
        goto done;
    status = write_output(&header, given);
done:
    template_free(template);
    text_free(&header);
    return status;
}

static ktune_status write_results(store *db, options *given, result_format format)
{
    text content = {0};
    ktune_status status = export_results(db, given, format, &content);
    if (!status)
        status = write_output(&content, given);
    text_free(&content);
    return status;
}

static ktune_status write_t4(store *db, options *given)
{
    return write_results(db, given, RESULTS_T4);
}

static ktune_status write_cache(store *db, options *given)
{
    return write_results(db, given, RESULTS_CACHE);
}

static ktune_status write_csv(store *db, options *given)
{
    return write_results(db, given, RESULTS_CSV);
}

static ktune_status print_snapshot(const char *path, const snapshot_image *image, bool as_json)
{
    json_writer result = {0};
    if (as_json) {
        json_open_object(&result, NULL);
        json_write_string(&result, "path", path);
        json_write_string(&result, "snapshot", image->id.text);
        json_write_integer(&result, "studies", image->studies);
        json_write_integer(&result, "bytes", (int64_t)image->bytes.length);
        json_close_object(&result);
    } else {
        text_format(&result.out, "%s: snapshot %s, %s bytes", path, image->id.text,
                    number_grouped((double)image->bytes.length).text);
    }
    return output_json(&result);
}

static ktune_status write_snapshot(store *db, options *given)
{
    const char *path = option_text(given, FLAG_OUTPUT), *typed = option_text(given, FLAG_DEPTH);
    int64_t depth = typed ? INT64_MAX : SNAPSHOT_DEFAULT_DEPTH;
    if (!path)
        return FAIL(KTUNE_INVALID_ARGUMENT, "a snapshot is a file, so it needs -o FILE");
    if (typed && strcmp(typed, "all") != 0)
        TRY(option_integer(given, FLAG_DEPTH, RANKING_DEPTH, INT32_MAX, &depth));
    snapshot_image image;
    ktune_status status = snapshot_build(db, depth, &image);
    if (status)
        goto done;
    if ((status = write_output(&image.bytes, given)))
        goto done;
    if ((status = print_snapshot(path, &image, given->counts[FLAG_JSON] > 0)))
        goto done;
    if (!image.studies)
        log_write(&terminal_log, KTUNE_LOG_WARNING,
                  "the database has no measurements, so the snapshot has no winners");
done:
    text_free(&image.bytes);
    return status;
}

/* The first is the default. */
static const struct format {
    const char *name;
    ktune_status (*write)(store *db, options *given);
    bool selects; /* takes the SELECTION_FLAGS */
} formats[] = {
    {"header", write_header, false}, {"snapshot", write_snapshot, false},
    {"t4", write_t4, true},          {"cache", write_cache, true},
    {"csv", write_csv, true},
};

static ktune_status choose_format(const char *typed, const struct format **chosen)
{
    const char *names[COUNT_OF(formats) + 1] = {0};
    int index = 0;
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        names[i] = formats[i].name;
    if (typed)
        TRY(name_choose(typed, names, "format", KTUNE_INVALID_ARGUMENT, &index));
    *chosen = &formats[index];
    return KTUNE_OK;
}

ktune_status command_db_export(options *given)
{
    const struct format *chosen = NULL;
    TRY(choose_format(option_text(given, FLAG_FORMAT), &chosen));
    bool has_goal = given->counts[FLAG_OBJECTIVE] || given->counts[FLAG_REQUIRE];
    if (has_goal && chosen->write != write_header)
        return FAIL(KTUNE_INVALID_ARGUMENT,
                    "--objective and --require go with --format header; the format %s holds the results for "
                    "every objective",
                    chosen->name);
    EACH_FLAG (i, (flag_set){{SELECTION_FLAGS}})
        if (given->counts[i] && !chosen->selects && !(chosen->write == write_header && i == FLAG_TEMPLATE))
            return FAIL(KTUNE_INVALID_ARGUMENT,
                        "the format %s holds the whole database; to export a selection, give --format t4, "
                        "cache or csv",
                        chosen->name);
    if (chosen->write != write_snapshot && (given->counts[FLAG_DEPTH] || given->counts[FLAG_JSON]))
        return FAIL(KTUNE_INVALID_ARGUMENT, "--depth and --json go with --format snapshot");
    store *db = NULL;
    TRY(store_open_chosen(option_text(given, FLAG_DB), STORE_READ, &db));
    store_warn_if_networked(db, &terminal_log);
    ktune_status status = chosen->write(db, given);
    store_close(db);
    return status;
}
