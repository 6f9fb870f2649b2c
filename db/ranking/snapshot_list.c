#include "db/ranking/snapshot_list.h"

#include <string.h>

#include "base/compression.h"
#include "base/number.h"
#include "db/store/sql.h"

/* Deflate's highest ratio. A list that claims more is corrupt. */
enum { MAX_COMPRESSION = 1032 };

/* Release 0.1.0 reads only the positive positions. */
static int64_t list_position(int64_t study, list_kind kind)
{
    return kind == LIST_WRONG ? -study : 2 * study + (kind == LIST_FAILED);
}

ktune_status snapshot_find_wrong_list(store *snapshot, int64_t from, int64_t *study)
{
    return sql_run(snapshot, study, "SELECT -max(position) FROM list WHERE position <= ?", "i",
                   list_position(from, LIST_WRONG));
}

ktune_status snapshot_list_add_line(text *lines, const finalist *entry)
{
    text_format(lines, "%s %s %s\n", number_shortest(entry->metrics.time.time_ms).text,
                number_shortest(entry->metrics.work).text, entry->config);
    return text_status(lines);
}

ktune_status snapshot_list_write(store *snapshot, int64_t study, list_kind kind, const text *lines)
{
    text packed = {0};
    ktune_status status = compression_pack(lines, COMPRESSION_USUAL, &packed);
    if (!status)
        status = sql_run(snapshot, NULL, "INSERT INTO list VALUES (?, ?, ?)", "iib",
                         list_position(study, kind), (int64_t)lines->length, packed.data, packed.length);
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

ktune_status snapshot_list_read(store *snapshot, int64_t study, list_kind kind, text *lines)
{
    sqlite3_stmt *rows = NULL;
    ktune_status status = sql_query(snapshot, &rows, "SELECT length, lines FROM list WHERE position = ?", "i",
                                    list_position(study, kind));
    while (sql_next(snapshot, rows, &status))
        status = inflate_list(snapshot, rows, lines);
    return status;
}

ktune_status snapshot_each(store *snapshot, int64_t study, list_kind kind, ranking_visitor visit,
                           void *context)
{
    text lines = {0};
    bool done = false;
    ktune_status status = snapshot_list_read(snapshot, study, kind, &lines);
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
