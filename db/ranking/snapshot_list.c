#include "db/ranking/snapshot_list.h"

#include <string.h>

#include "base/compression.h"
#include "base/number.h"
#include "db/store/sql.h"

/* Deflate's highest ratio. A list that claims more is corrupt. */
enum { MAX_COMPRESSION = 1032 };

ktune_status snapshot_list_add_line(text *lines, const finalist *entry)
{
    text_format(lines, "%s %s %s\n", number_shortest(entry->metrics.time.time_ms).text,
                number_shortest(entry->metrics.work).text, entry->config);
    return text_status(lines);
}

ktune_status snapshot_list_write(store *snapshot, int64_t study, bool failures, const text *lines)
{
    text packed = {0};
    ktune_status status = compression_pack(lines, COMPRESSION_USUAL, &packed);
    if (!status)
        status = sql_run(snapshot, NULL, "INSERT INTO list VALUES (?, ?, ?)", "iib", 2 * study + failures,
                         (int64_t)lines->length, packed.data, packed.length);
    text_free(&packed);
    return status;
}

/* From a row of the length and the deflated lines. */
static ktune_status inflate_list(store *snapshot, sqlite3_stmt *rows, text *lines)
{
    size_t length = (size_t)sqlite3_column_int64(rows, 0);
    const void *packed = sqlite3_column_blob(rows, 1);
    size_t packed_length = (size_t)sqlite3_column_bytes(rows, 1);
    ktune_status status = packed && length <= packed_length * MAX_COMPRESSION
                              ? compression_unpack(packed, packed_length, length, lines)
                              : KTUNE_INVALID_INPUT;
    return status == KTUNE_INVALID_INPUT
               ? FAIL(KTUNE_DATABASE_FAILED, "the snapshot %s is damaged", snapshot->path)
               : status;
}

ktune_status snapshot_list_read(store *snapshot, int64_t study, bool failures, text *lines)
{
    sqlite3_stmt *rows = NULL;
    ktune_status status = sql_query(snapshot, &rows, "SELECT length, lines FROM list WHERE position = ?", "i",
                                    2 * study + failures);
    while (sql_next(snapshot, rows, &status))
        status = inflate_list(snapshot, rows, lines);
    return status;
}

ktune_status snapshot_each(store *snapshot, int64_t study, bool failures, ranking_visitor visit,
                           void *context)
{
    text lines = {0};
    bool done = false;
    ktune_status status = snapshot_list_read(snapshot, study, failures, &lines);
    for (char *line = lines.data, *end; !status && !done && line && (end = strchr(line, '\n'));
         line = end + 1) {
        *end = '\0';
        const char *at = line;
        finalist entry = {.metrics.time.time_ms = number_parse(at, &at)};
        entry.metrics.work = number_parse(at, &at);
        entry.config = at + (*at == ' ');
        status = visit(context, &entry, &done);
    }
    text_free(&lines);
    return status;
}
