#include "db/ranking/snapshot_list.h"

#include <math.h>
#include <string.h>

#include "base/compression.h"
#include "base/number.h"
#include "db/store/sql.h"

/* Deflate's highest ratio. A list that claims more is corrupt. */
enum { MAX_COMPRESSION = 1032 };

/* Release 0.1.0 reads only the positions of the first two kinds. */
static int64_t list_position(int64_t study, list_kind kind)
{
    if (kind == LIST_MEASURED)
        return ((int64_t)1 << 40) + study;
    return kind == LIST_WRONG ? -study : 2 * study + (kind == LIST_FAILED);
}

static metric_id metrics_in_line(list_kind kind)
{
    return kind == LIST_MEASURED ? METRIC_COUNT : METRIC_WORK + 1;
}

ktune_status snapshot_has_list(store *snapshot, int64_t study, list_kind kind, bool *has)
{
    int64_t found = 0;
    TRY(sql_run(snapshot, &found, "SELECT 1 FROM list WHERE position = ?", "i", list_position(study, kind)));
    *has = found != 0;
    return KTUNE_OK;
}

ktune_status snapshot_find_wrong_list(store *snapshot, int64_t from, int64_t *study)
{
    return sql_run(snapshot, study, "SELECT -max(position) FROM list WHERE position <= ?", "i",
                   list_position(from, LIST_WRONG));
}

ktune_status snapshot_list_add_line(text *lines, list_kind kind, const finalist *entry)
{
    for (metric_id i = 0; i < metrics_in_line(kind); i++) {
        double figure = i == METRIC_ERROR && !entry->metrics.has_error ? -1 : metrics_get(&entry->metrics, i);
        text_format(lines, "%s ", isinf(figure) ? "inf" : number_shortest(figure).text);
    }
    text_format(lines, "%s\n", entry->config);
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
        finalist entry = {0};
        for (metric_id i = 0; i < metrics_in_line(kind); i++) {
            double figure = number_parse(at, &at);
            if (figure >= 0)
                metrics_set(&entry.metrics, i, figure);
        }
        entry.config = at + (*at == ' ');
        status = visit(context, &entry, &done);
    }
    text_free(&lines);
    return status;
}
