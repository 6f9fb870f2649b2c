#include "db/store/calibration.h"

#include "db/store/insert.h"

static ktune_status insert_calibration(store *db, const device_key *device, stamp made, const char *rates)
{
    TRY(store_date_after_prunes(db, &made));
    return sql_run(db, NULL,
                   "INSERT INTO calibration (" SQL_STAMP ", " SQL_DEVICE
                   ", rates) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (id) DO NOTHING",
                   "htittttitt", SQL_STAMP_VALUES(&made), SQL_DEVICE_VALUES(device), rates);
}

ktune_status store_add_calibration(store *db, const device_key *device, const stamp *made, const char *rates)
{
    TRY(sql_begin(db, true));
    return sql_end(db, insert_calibration(db, device, *made, rates));
}

ktune_status store_find_calibration(store *db, const device_key *device, arena *memory, const char **rates)
{
    *rates = NULL;
    sqlite3_stmt *rows = NULL;
    ktune_status status = sql_query(db, &rows,
                                    "SELECT rates FROM calibration WHERE (" SQL_DEVICE
                                    ") = (?, ?, ?, ?, ?) ORDER BY date DESC, id DESC LIMIT 1",
                                    "tttit", SQL_DEVICE_VALUES(device));
    while (sql_next(db, rows, &status))
        status = (*rates = arena_string(memory, sql_text(rows, 0))) ? KTUNE_OK : KTUNE_NO_MEMORY;
    return status;
}
