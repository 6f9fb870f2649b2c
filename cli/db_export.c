#include "base/file.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "tuner/export/header.h"

/* To the file that -o names, else to standard output. */
static ktune_status deliver(text *content, const options *given)
{
    const char *path = option_text(given, FLAG_OUTPUT);
    TRY(text_status(content));
    return path ? file_replace(path, content->data, content->length) : output_text(content, stdout);
}

static ktune_status write_header(store *db, options *given)
{
    ranked_table table = {0};
    text header = {0};
    size_t count = 0;
    ktune_status status = ranking_load(db, NULL, NULL, &table);
    if (!status)
        status = export_header(&table, &header, &count);
    if (!status)
        status = deliver(&header, given);
    if (!status && !count)
        log_write(&terminal_log, KTUNE_LOG_WARNING, "the database has no winners, so the header finds none");
    text_free(&header);
    ranking_free(&table);
    return status;
}

/* The first is the default. */
static const struct format {
    const char *name;
    ktune_status (*write)(store *db, options *given);
} formats[] = {
    {"header", write_header},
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
    text path = {0};
    store *db = NULL;
    ktune_status status = store_choose_path(option_text(given, FLAG_DB), &path);
    if (!status)
        status = store_open(path.data, STORE_READ, &db);
    if (!status)
        status = chosen->write(db, given);
    store_close(db);
    text_free(&path);
    return status;
}
