#include "db/store/plans.h"

#include <string.h>

#include "db/store/round_members.h"
#include "db/store/sql.h"

bool series_holds_plans(const series_key *key)
{
    return strcmp(key->timing, TIMING_OF_PLANS) == 0;
}

ktune_status plans_may_exist(store *db, bool *may)
{
    int64_t has_table = 0;
    TRY(sql_run(db, &has_table, "SELECT 1 FROM sqlite_master WHERE name = 'round'", ""));
    *may = has_table != 0;
    return KTUNE_OK;
}

static ktune_status visit_row(sqlite3_stmt *row, device_key device, plan_visitor visit, void *context)
{
    arena memory = {0};
    final_round plan = {.made.date = sqlite3_column_int64(row, 3), .generation = ROUND_OF_PLAN};
    char *lines = arena_string(&memory, sql_text(row, 4));
    device.model = sql_text(row, 0);
    device.compute_units = sqlite3_column_int64(row, 1);
    ktune_status status = lines ? round_members_read(lines, &memory, &plan) : KTUNE_NO_MEMORY;
    if (!status)
        status = visit(context, &device, sql_text(row, 2), &plan);
    arena_free(&memory);
    return status;
}

ktune_status plans_each(store *db, const series_key *key, plan_visitor visit, void *context)
{
    sqlite3_stmt *rows = NULL;
    bool may = false;
    TRY(plans_may_exist(db, &may));
    if (!may)
        return KTUNE_OK;
    ktune_status status = sql_query(
        db, &rows,
        "SELECT model, compute_units, sizes, date, members FROM series CROSS JOIN study USING (series)"
        " CROSS JOIN round USING (study) WHERE (kernel, settings, tag, timing, version, backend, "
        "architecture) ="
        " (?, ?, ?, '" TIMING_OF_PLANS "', ?, ?, ?) AND generation = ? ORDER BY date DESC, id DESC",
        "tttttti", key->kernel, key->settings, key->tag, key->version, key->device.backend,
        key->device.architecture, (int64_t)ROUND_OF_PLAN);
    while (sql_next(db, rows, &status))
        status = visit_row(rows, key->device, visit, context);
    return status;
}
