#include "db/upkeep/health.h"

#include <stdlib.h>
#include <string.h>

#include "db/ranking/transaction.h"
#include "db/snapshot/snapshot.h"
#include "db/store/schema.h"

static ktune_status add_defect(health *found, const char *kind, bool repairable, const char *message)
{
    size_t listed = 0;
    for (size_t i = 0; i < found->defects.count; i++)
        listed += strcmp(found->defects.items[i].kind, kind) == 0;
    found->count++;
    found->repairable += repairable;
    if (listed == HEALTH_MAX_OF_A_KIND)
        return KTUNE_OK;
    defect fresh = {kind, arena_string(&found->memory, message), repairable};
    return fresh.message ? ARRAY_PUSH(&found->defects, fresh) : KTUNE_NO_MEMORY;
}

/* Turns an error that the file's damage caused into a defect. Others, such as a full disk, stay errors. */
static ktune_status record_damage(store *db, ktune_status status, const char *kind, health *found)
{
    int code = db->last_failure;
    bool is_damage = code == SQLITE_CORRUPT || code == SQLITE_NOTADB || code == SQLITE_ERROR ||
                     code == SQLITE_CONSTRAINT || code == SQLITE_OK;
    return status == KTUNE_DATABASE_FAILED && is_damage ? add_defect(found, kind, false, error_message())
                                                        : status;
}

/* The quick check leaves out only whether the indexes agree with their tables. A row that breaks a CHECK is
 * left to the rules below, which name its id. */
#define SQLITE_FINDINGS(pragma)                                                                              \
    "SELECT " pragma " FROM pragma_" pragma " WHERE " pragma " != 'ok' AND " pragma                          \
    " NOT LIKE 'CHECK constraint%'"

#define IS_ID(column) "(typeof(" column ") = 'blob' AND length(" column ") = 16)"
#define IS_POSITIVE(column) "(typeof(" column ") = 'real' AND " column " > 0 AND " column " < 1e300)"
#define ARE_PAIRS(column) "(typeof(" column ") = 'text' AND (" column " = '' OR " column " GLOB '?*=?*'))"
#define FACTS_WHERE(table, condition, message)                                                               \
    "SELECT '" table " ' || lower(hex(id)) || ' " message "' FROM " table " AS fact WHERE " condition
#define BAD_STAMP(table)                                                                                     \
    FACTS_WHERE(table, "NOT (" IS_ID("id") " AND typeof(host) = 'text' AND typeof(date) = 'integer')",       \
                "has a malformed id, host or date")
#define HAS_TOMBSTONE                                                                                        \
    "EXISTS (SELECT 1 FROM tombstone WHERE target = fact.id OR (target_host = fact.host AND fact.date"       \
    " BETWEEN since AND until))"
#define STILL_HERE(table) FACTS_WHERE(table, HAS_TOMBSTONE, "has a tombstone, but is still there")
#define APPLY_TOMBSTONES(table) "DELETE FROM " table " AS fact WHERE " HAS_TOMBSTONE ";"

/* Each row of its query is a defect. */
typedef struct rule {
    const char *kind;
    bool repairable;
    const char *sql;
} rule;

static const rule intact_file = {"file", false, SQLITE_FINDINGS("quick_check")};

static const rule rules[] = {
    {"index", true, SQLITE_FINDINGS("integrity_check")},
    {"reference", false,
     "SELECT printf('row %d of the table %s belongs to a %s that is missing', rowid, \"table\", parent)"
     " FROM pragma_foreign_key_check WHERE \"table\" != 'pair'"},
    {"fact", false, BAD_STAMP("measurement")},
    {"fact", false, BAD_STAMP("round")},
    {"fact", false, BAD_STAMP("completion")},
    {"fact", false, BAD_STAMP("calibration")},
    {"fact", false, BAD_STAMP("tombstone")},
    {"fact", false, FACTS_WHERE("measurement", "status NOT IN (0, 1, 2, 3, 4, 5)", "has an unknown status")},
    {"fact", false, FACTS_WHERE("measurement", "NOT " ARE_PAIRS("config"), "has a malformed configuration")},
    {"fact", false,
     FACTS_WHERE("measurement", "status = 0 AND NOT (" IS_POSITIVE("time_ms") " AND " IS_POSITIVE("work") ")",
                 "is ok, but its time or its work is not a positive number")},
    {"fact", false,
     FACTS_WHERE("round", "typeof(generation) != 'integer' OR members NOT GLOB '[0-9]* * * * *' || char(10)",
                 "has a malformed generation or members")},
    {"fact", false,
     FACTS_WHERE("completion", "typeof(measurements) != 'integer' OR measurements < 0",
                 "has a malformed count")},
    {"fact", false, FACTS_WHERE("calibration", "NOT " ARE_PAIRS("rates"), "has malformed rates")},
    {"fact", false,
     FACTS_WHERE(
         "tombstone",
         "NOT (" IS_ID("target") " OR (typeof(target_host) = 'text' AND coalesce(since <= until, 0)))",
         "names neither an id nor a host and a period")},
    {"withdrawn", true, STILL_HERE("measurement")},
    {"withdrawn", true, STILL_HERE("round")},
    {"withdrawn", true, STILL_HERE("completion")},
    {"withdrawn", true, STILL_HERE("calibration")},
};

static ktune_status apply_rule(store *db, const rule *checked, health *found)
{
    sqlite3_stmt *rows = NULL;
    ktune_status status = sql_query(db, &rows, checked->sql, "");
    while (sql_next(db, rows, &status))
        status = add_defect(found, checked->kind, checked->repairable, sql_text(rows, 0));
    return record_damage(db, status, "file", found);
}

static ktune_status check_object(store *db, const char *type, const char *name, health *found)
{
    int64_t present = 0;
    TRY(sql_run(db, &present, "SELECT 1 FROM sqlite_master WHERE type = ? AND name = ?", "tt", type, name));
    if (present)
        return KTUNE_OK;
    const char *message = arena_format(&found->memory, "the %s %s is missing", type, name);
    return message ? add_defect(found, "schema", false, message) : KTUNE_NO_MEMORY;
}

static ktune_status check_schema(store *db, health *found)
{
    store *fresh = NULL;
    sqlite3_stmt *rows = NULL;
    TRY(store_open(":memory:", STORE_WRITE, &fresh));
    ktune_status status =
        sql_query(fresh, &rows, "SELECT type, name FROM sqlite_master WHERE sql NOTNULL", "");
    while (sql_next(fresh, rows, &status))
        status = check_object(db, sql_text(rows, 0), sql_text(rows, 1), found);
    store_close(fresh);
    return status;
}

static ktune_status add_ranking_defect(const series_key *key, const char *sizes, health *found)
{
    const char *message =
        arena_format(&found->memory, "the cached ranking of %s on %s%s%s does not match its facts",
                     key->kernel, key->device.model, *sizes ? " at " : "", sizes);
    return message ? add_defect(found, "ranking", true, message) : KTUNE_NO_MEMORY;
}

/* Both have their studies by rising number. */
static ktune_status compare_series(const ranked_series *cached, const ranked_series *rebuilt, health *found)
{
    size_t next = 0;
    for (size_t i = 0; i < rebuilt->study_count; i++) {
        const ranked_study *row = &rebuilt->studies[i];
        hash expected = hash_start(), actual = hash_start();
        for (; next < cached->study_count && cached->studies[next].study < row->study; next++)
            TRY(add_ranking_defect(&cached->key, cached->studies[next].sizes, found));
        if (next < cached->study_count && cached->studies[next].study == row->study)
            TRY(ranked_study_hash(cached, &cached->studies[next++], &actual));
        TRY(ranked_study_hash(rebuilt, row, &expected));
        if (memcmp(&expected, &actual, sizeof expected) != 0)
            TRY(add_ranking_defect(&rebuilt->key, row->sizes, found));
    }
    for (; next < cached->study_count; next++)
        TRY(add_ranking_defect(&cached->key, cached->studies[next].sizes, found));
    return KTUNE_OK;
}

static ktune_status check_ranking(store *copy, health *found)
{
    ranked_table cached = {0}, rebuilt = {0};
    ktune_status status = ranking_load(copy, NULL, NULL, &cached);
    if (status)
        goto done;
    if ((status = ranking_rebuild(copy)))
        goto done;
    if ((status = ranking_load(copy, NULL, NULL, &rebuilt)))
        goto done;
    for (size_t i = 0; i < MINIMUM(cached.series.count, rebuilt.series.count); i++)
        if ((status = compare_series(&cached.series.items[i], &rebuilt.series.items[i], found)))
            goto done;
done:
    ranking_free(&cached);
    ranking_free(&rebuilt);
    return status;
}

/* Where the file or its schema is damaged, the other checks would only report the same damage. */
static ktune_status check_database(store *copy, health *found)
{
    TRY(apply_rule(copy, &intact_file, found));
    if (!found->count) {
        TRY(schema_upgrade(copy));
        TRY(check_schema(copy, found));
    }
    if (found->count)
        return KTUNE_OK;
    for (size_t i = 0; i < COUNT_OF(rules); i++)
        TRY(apply_rule(copy, &rules[i], found));
    TRY(sql_script(copy, "REINDEX"));
    return check_ranking(copy, found);
}

static ktune_status check_snapshot(store *db, health *found)
{
    hash_text id, wrong_checksum;
    TRY(apply_rule(db, &intact_file, found));
    if (found->count)
        return KTUNE_OK;
    TRY(snapshot_compute_id(db, &id, &wrong_checksum));
    bool has_wrong_results = strcmp(wrong_checksum.text, db->wrong_checksum.text) == 0;
    return strcmp(id.text, store_snapshot_id(db).text) == 0 &&
                   (has_wrong_results || store_lacks_wrong_results(db))
               ? KTUNE_OK
               : add_defect(found, "snapshot", false, "the contents do not match the id; export it again");
}

ktune_status health_check(store *db, health *result)
{
    *result = (health){0};
    if (*store_snapshot_id(db).text)
        return record_damage(db, check_snapshot(db, result), "snapshot", result);
    store *copy = NULL;
    TRY(store_copy_to_scratch(db, &copy));
    ktune_status status = record_damage(copy, check_database(copy, result), "file", result);
    store_close(copy);
    return status;
}

static ktune_status repair(store *db)
{
    int64_t findings = 0;
    TRY(sql_run(db, &findings, "SELECT count(*) FROM (" SQLITE_FINDINGS("quick_check") ")", ""));
    if (findings)
        return FAIL(KTUNE_DATABASE_FAILED, "%s is damaged beyond what can be rebuilt", db->path);
    TRY(sql_script(db, "REINDEX;" APPLY_TOMBSTONES("measurement") APPLY_TOMBSTONES("round")
                           APPLY_TOMBSTONES("completion") APPLY_TOMBSTONES("calibration")));
    return ranking_rebuild(db);
}

ktune_status health_repair(store *db)
{
    TRY(store_begin(db, STORE_WRITE));
    return store_end(db, repair(db));
}

void health_free(health *found)
{
    free(found->defects.items);
    arena_free(&found->memory);
    *found = (health){0};
}
