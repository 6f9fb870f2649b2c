#include "db/snapshot/snapshot.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "db/ranking/measured.h"
#include "db/ranking/transaction.h"
#include "db/store/plans.h"
#include "db/store/schema.h"

#define CURRENT_CALIBRATIONS                                                                                 \
    "FROM calibration AS c WHERE id = (SELECT id FROM calibration WHERE (backend, model, architecture,"      \
    " compute_units, driver) = (c.backend, c.model, c.architecture, c.compute_units, c.driver)"              \
    " ORDER BY date DESC, id DESC LIMIT 1)"

#define CURRENT_PLANS                                                                                        \
    "FROM round AS r WHERE study IN (SELECT study FROM series CROSS JOIN study USING (series)"               \
    " WHERE timing = '" TIMING_OF_PLANS "')"                                                                 \
    " AND id = (SELECT id FROM round WHERE study = r.study ORDER BY date DESC, id DESC LIMIT 1)"
#define PLANNED_STUDIES "SELECT * FROM study WHERE study IN (SELECT study " CURRENT_PLANS ")"

/* These keep their definitions, so that the same statements read a database and a snapshot. */
static const struct copied_table {
    const char *name, *rows;
} copied_tables[] = {
    {"series", "SELECT * FROM series WHERE series IN (SELECT position >> 32 FROM ranking) OR series IN "
               "(SELECT series FROM (" PLANNED_STUDIES "))"},
    {"study", "SELECT * FROM study WHERE (series << 32) + study IN (SELECT position FROM ranking) "
              "UNION " PLANNED_STUDIES},
    {"ranking", "SELECT * FROM ranking"},
    {"pair", "SELECT * FROM pair WHERE series IN (SELECT position >> 32 FROM ranking)"},
    {"calibration", "SELECT * " CURRENT_CALIBRATIONS},
    {"round", "SELECT * " CURRENT_PLANS},
};

static ktune_status copy_row(sqlite3_stmt *row, sqlite3_stmt *insert, store *into)
{
    for (int i = 0; i < sqlite3_column_count(row); i++)
        if (sqlite3_bind_value(insert, i + 1, sqlite3_column_value(row, i)) != SQLITE_OK)
            return sql_fail(into);
    ktune_status status = KTUNE_OK;
    sql_next(into, insert, &status);
    return status;
}

static ktune_status copy_rows(store *db, const struct copied_table *table, store *into)
{
    sqlite3_stmt *rows = NULL, *insert = NULL;
    TRY(sql_query(db, &rows, table->rows, ""));
    int columns = sqlite3_column_count(rows);
    text sql = {0};
    text_format(&sql, "INSERT INTO %s VALUES (", table->name);
    for (int i = 1; i <= columns; i++)
        text_add(&sql, i < columns ? "?, " : "?)");
    ktune_status status = text_status(&sql);
    if (status)
        goto done;
    if (sqlite3_prepare_v2(into->connection, sql.data, -1, &insert, NULL) != SQLITE_OK) {
        status = sql_fail(into);
        goto done;
    }
    while (sql_next(db, rows, &status))
        status = copy_row(rows, insert, into);
done:
    sqlite3_finalize(insert);
    text_free(&sql);
    return status;
}

static ktune_status copy_table(store *db, const struct copied_table *table, store *into)
{
    sqlite3_stmt *rows = NULL;
    ktune_status status = sql_query(
        db, &rows, "SELECT sql FROM sqlite_master WHERE type = 'table' AND name = ?", "t", table->name);
    while (sql_next(db, rows, &status))
        status = sql_script(into, sql_text(rows, 0));
    TRY(status);
    return copy_rows(db, table, into);
}

typedef struct list_builder {
    list_kind kind;
    text lines;
    int64_t count, depth;
    keyset pairs; /* the hashes of those listed */
} list_builder;

/* Beyond `depth`, it lists only a configuration that has a new value of some parameter. A lookup that fixes
 * one parameter, such as a layout, thus finds its winner at any depth. */
static ktune_status list_correct(void *context, const finalist *entry, bool *done)
{
    list_builder *list = context;
    uint32_t known = list->pairs.count;
    for (const char *at = entry->config; *at; at += *at == ',') {
        size_t length = pair_length(at);
        hash pair = hash_of_bytes(at, length);
        TRY(keyset_add(&list->pairs, &pair, NULL));
        at += length;
    }
    *done = false;
    return list->count++ < list->depth || list->pairs.count > known
               ? snapshot_list_add_line(&list->lines, list->kind, entry)
               : KTUNE_OK;
}

static ktune_status list_failure(void *context, const finalist *entry, bool *done)
{
    list_builder *list = context;
    *done = ++list->count == RANKING_MAX_FAILURES;
    return snapshot_list_add_line(&list->lines, list->kind, entry);
}

static ktune_status list_all(void *context, const finalist *entry, bool *done)
{
    list_builder *list = context;
    *done = false;
    list->count++;
    return snapshot_list_add_line(&list->lines, list->kind, entry);
}

static ktune_status add_list(store *db, int64_t study, list_kind kind, int64_t depth, store *into)
{
    static const struct {
        ktune_status (*each)(store *db, int64_t study, ranking_visitor visit, void *context);
        ranking_visitor add;
    } kinds[] = {[LIST_CORRECT] = {ranking_each, list_correct},
                 [LIST_FAILED] = {ranking_each_failure, list_failure},
                 [LIST_WRONG] = {ranking_each_wrong, list_all},
                 [LIST_MEASURED] = {ranking_each_with_readings, list_all}};
    list_builder list = {.kind = kind, .depth = depth, .pairs.width = HASH_WORDS};
    ktune_status status = kinds[kind].each(db, study, kinds[kind].add, &list);
    if (!status && list.count)
        status = snapshot_list_write(into, study, kind, &list.lines);
    text_free(&list.lines);
    keyset_free(&list.pairs);
    return status;
}

static int by_sizes(const void *left, const void *right)
{
    const ranked_study *a = left, *b = right;
    return strcmp(a->sizes, b->sizes);
}

static ktune_status hash_series(store *snapshot, ranked_series *series, hash *state, hash *wrong)
{
    array_sort(series->studies, series->study_count, sizeof *series->studies, by_sizes);
    for (size_t i = 0; i < series->study_count; i++) {
        const ranked_study *row = &series->studies[i];
        hash_string(state, hash_hex(study_key_hash(&(study_key){series->key, row->sizes})).text);
        TRY(ranked_study_hash(series, row, state));
        for (list_kind kind = 0; kind < LIST_KIND_COUNT; kind++) {
            text lines = {0};
            ktune_status status = snapshot_list_read(snapshot, row->study, kind, &lines);
            if (kind != LIST_MEASURED || lines.length) /* so that other snapshots keep their ids */
                hash_string(kind == LIST_WRONG ? wrong : state, text_string(&lines));
            text_free(&lines);
            TRY(status);
        }
    }
    return KTUNE_OK;
}

static ktune_status hash_calibrations(store *snapshot, hash *state)
{
    sqlite3_stmt *rows = NULL;
    ktune_status status = sql_query(
        snapshot, &rows, "SELECT " SQL_DEVICE ", rates FROM calibration ORDER BY 1, 2, 3, 4, 5", "");
    while (sql_next(snapshot, rows, &status))
        for (int i = 0; i < sqlite3_column_count(rows); i++)
            hash_string(state, sql_text(rows, i));
    return status;
}

static ktune_status hash_plans(store *snapshot, hash *state)
{
    sqlite3_stmt *rows = NULL;
    bool may = false;
    TRY(plans_may_exist(snapshot, &may));
    ktune_status status =
        may ? sql_query(snapshot, &rows, "SELECT hex(id) || members FROM round ORDER BY id", "") : KTUNE_OK;
    while (may && sql_next(snapshot, rows, &status))
        hash_string(state, sql_text(rows, 0));
    return status;
}

ktune_status snapshot_compute_id(store *snapshot, hash_text *id, hash_text *wrong_checksum)
{
    hash state = hash_start(), wrong = hash_start();
    ranked_table table;
    ktune_status status = ranking_load(snapshot, NULL, NULL, &table);
    for (size_t i = 0; i < table.series.count && !status; i++)
        status = hash_series(snapshot, &table.series.items[i], &state, &wrong);
    ranking_free(&table);
    TRY(status);
    TRY(hash_calibrations(snapshot, &state));
    TRY(hash_plans(snapshot, &state));
    *id = hash_hex(state);
    *wrong_checksum = hash_hex(wrong);
    return KTUNE_OK;
}

static ktune_status fill(store *db, int64_t depth, store *into, snapshot_image *result)
{
    TRY(ranking_refresh(db));
    TRY(sql_script(into, "PRAGMA page_size = 1024; "
                         "CREATE TABLE snapshot (id TEXT NOT NULL, wrong_checksum TEXT NOT NULL);"
                         "CREATE TABLE list (position INTEGER PRIMARY KEY, length INTEGER NOT NULL,"
                         " lines BLOB NOT NULL)"));
    TRY(schema_mark_snapshot(into));
    for (size_t i = 0; i < COUNT_OF(copied_tables); i++)
        TRY(copy_table(db, &copied_tables[i], into));
    sqlite3_stmt *rows = NULL;
    ktune_status status = sql_query(into, &rows, "SELECT study FROM study", "");
    for (; sql_next(into, rows, &status); result->studies++)
        for (list_kind kind = 0; kind < LIST_KIND_COUNT && !status; kind++)
            status = add_list(db, sqlite3_column_int64(rows, 0), kind, depth, into);
    return status;
}

static ktune_status add_id_and_serialize(store *built, snapshot_image *result)
{
    hash_text wrong_checksum;
    TRY(snapshot_compute_id(built, &result->id, &wrong_checksum));
    TRY(sql_run(built, NULL, "INSERT INTO snapshot VALUES (?, ?)", "tt", result->id.text,
                wrong_checksum.text));
    sqlite3_int64 length = 0;
    unsigned char *bytes = sqlite3_serialize(built->connection, "main", &length, 0);
    if (!bytes)
        return FAIL_MEMORY();
    text_append(&result->bytes, bytes, (size_t)length);
    sqlite3_free(bytes);
    return text_status(&result->bytes);
}

ktune_status snapshot_build(store *db, int64_t depth, snapshot_image *result)
{
    *result = (snapshot_image){0};
    store *into = NULL;
    TRY(store_open_scratch(":memory:", db, &into));
    ktune_status status = store_begin(db, STORE_READ);
    if (status)
        goto done;
    if ((status = store_end(db, fill(db, MAXIMUM(depth, RANKING_DEPTH), into, result))))
        goto done;
    status = add_id_and_serialize(into, result);
done:
    store_close(into);
    return status;
}

ktune_status snapshot_check_replaceable(const char *path)
{
    unsigned char header[SCHEMA_HEADER_BYTES];
    struct stat entry;
    FILE *file = stat(path, &entry) == 0 && S_ISREG(entry.st_mode) ? fopen(path, "rbe") : NULL;
    bool has_header = file && fread(header, sizeof header, 1, file) == 1;
    if (file)
        fclose(file);
    static const char *const descriptions[] = {[KIND_FOREIGN] = "another program's SQLite file",
                                               [KIND_NEWER] = "a file of a newer ktune",
                                               [KIND_DATABASE] = "a ktune database"};
    file_kind kind = has_header ? schema_kind(header) : KIND_BLANK;
    if (kind == KIND_BLANK || kind == KIND_SNAPSHOT)
        return KTUNE_OK;
    return FAIL(KTUNE_INVALID_ARGUMENT, "%s is %s, and is not overwritten", path, descriptions[kind]);
}
