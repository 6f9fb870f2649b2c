#include "db/store/shards.h"

#include "db/store/sql.h"

static const char unlike_shards[] =
    "WITH related AS (SELECT *, (backend, model, architecture, compute_units, driver, compiler) ="
    "  (?6, ?7, ?8, ?9, ?10, ?11) AS alike FROM series"
    "  WHERE (kernel, settings, tag, timing) = (?1, ?2, ?3, ?4) AND (version = ?5 OR backend != ?6)),"
    " sharded AS (SELECT * FROM related CROSS JOIN study USING (series) CROSS JOIN round USING (study)"
    "  WHERE generation = ?13)"
    "SELECT study, model, driver, compiler, host,"
    " NOT EXISTS (SELECT 1 FROM related CROSS JOIN study USING (series) WHERE alike AND sizes = theirs.sizes)"
    "  AND EXISTS (SELECT 1 FROM sharded AS ours WHERE alike AND NOT EXISTS"
    "   (SELECT 1 FROM study WHERE series = theirs.series AND sizes = ours.sizes)) AS complements"
    " FROM sharded AS theirs WHERE NOT alike AND (sizes = ?12 OR complements) ORDER BY date DESC";

ktune_status shards_find_unlike(store *db, const study_key *key, text *description)
{
    const series_key *ours = &key->series;
    const device_key *device = &ours->device;
    sqlite3_stmt *rows = NULL;
    bool found = false;
    ktune_status status =
        sql_query(db, &rows, unlike_shards, "ttttttttittti", ours->kernel, ours->settings, ours->tag,
                  ours->timing, ours->version, device->backend, device->model, device->architecture,
                  device->compute_units, device->driver, ours->compiler, key->sizes, (int64_t)ROUND_OF_SHARD);
    while (!found && sql_next(db, rows, &status)) {
        found = sqlite3_column_int(rows, 5);
        if (!found)
            status = store_is_partial(db, sqlite3_column_int64(rows, 0), &found);
    }
    if (found) {
        text_format(description, "%s on %s", sql_text(rows, 1), sql_text(rows, 4));
        if (*sql_text(rows, 2))
            text_format(description, ", driver %s", sql_text(rows, 2));
        if (*sql_text(rows, 3))
            text_format(description, ", compiler %s", sql_text(rows, 3));
    }
    sql_stop(db, rows);
    TRY(status);
    return text_status(description);
}
