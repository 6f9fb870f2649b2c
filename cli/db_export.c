#include "base/file.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "tuner/export/header.h"

static ktune_status write_header(const ranked_table *table, const char *path)
{
    text header = {0};
    size_t count = 0;
    ktune_status status = export_header(table, &header, &count);
    if (!status)
        status = path ? file_replace(path, header.data, header.length) : output_text(&header, stdout);
    if (!status && !count)
        log_write(&terminal_log, KTUNE_LOG_WARNING, "the database has no winners, so the header finds none");
    text_free(&header);
    return status;
}

ktune_status command_db_export(options *given)
{
    int format = 0;
    if (option_text(given, FLAG_FORMAT))
        TRY(name_choose(option_text(given, FLAG_FORMAT), (const char *[]){"header", NULL}, "format",
                        KTUNE_INVALID_ARGUMENT, &format));
    text path = {0};
    store *db = NULL;
    ranked_table table = {0};
    ktune_status status = store_choose_path(option_text(given, FLAG_DB), &path);
    if (!status)
        status = store_open(path.data, STORE_READ, &db);
    if (!status)
        status = ranking_load(db, NULL, NULL, &table);
    if (!status)
        status = write_header(&table, option_text(given, FLAG_OUTPUT));
    ranking_free(&table);
    store_close(db);
    text_free(&path);
    return status;
}
