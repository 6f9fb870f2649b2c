#include "cli/commands.h"
#include "cli/output.h"
#include "db/upkeep/health.h"

typedef struct check_result {
    health found;
    int64_t repaired;
    hash_text snapshot;
} check_result;

static void write_check_result(const char *path, const check_result *outcome, json_writer *json)
{
    const health *found = &outcome->found;
    json_open_object(json, NULL);
    json_write_string(json, "path", path);
    json_write_string(json, "snapshot", *outcome->snapshot.text ? outcome->snapshot.text : NULL);
    json_write_boolean(json, "ok", !found->count);
    json_write_integer(json, "found", found->count);
    json_write_integer(json, "repaired", outcome->repaired);
    json_open_list(json, "problems");
    for (size_t i = 0; i < found->defects.count; i++) {
        json_open_object(json, NULL);
        json_write_string(json, "kind", found->defects.items[i].kind);
        json_write_string(json, "message", found->defects.items[i].message);
        json_write_boolean(json, "repairable", found->defects.items[i].repairable);
        json_close_object(json);
    }
    json_close_list(json);
    json_close_object(json);
}

static void describe_check_result(const char *path, const check_result *outcome, text *out)
{
    const health *found = &outcome->found;
    text_format(out, "%s: ", path);
    if (*outcome->snapshot.text)
        text_format(out, "snapshot %s, ", outcome->snapshot.text);
    if (found->count)
        text_format(out, "%lld problem%s", (long long)found->count, found->count == 1 ? "" : "s");
    else
        text_add(out, "ok");
    if (outcome->repaired)
        text_format(out, ", after repairing %lld", (long long)outcome->repaired);
    for (size_t i = 0; i < found->defects.count; i++)
        text_format(out, "\n  %s: %s", found->defects.items[i].kind, found->defects.items[i].message);
    if (found->repairable)
        text_format(out, "\n`ktune db check --repair` repairs %lld", (long long)found->repairable);
    if (found->count > found->repairable && !*outcome->snapshot.text)
        text_add(
            out,
            "\n`ktune db prune --id ID` deletes a malformed fact. Replace a damaged file from a backup, or "
            "by a sync into a new one");
}

static ktune_status check(const char *path, check_result *outcome)
{
    store *db = NULL;
    TRY(store_open(path, STORE_LOOK_UP, &db));
    store_warn_if_networked(db, &terminal_log);
    outcome->snapshot = store_snapshot_id(db);
    ktune_status status = health_check(db, &outcome->found);
    store_close(db);
    return status;
}

static ktune_status repair(const char *path, check_result *outcome)
{
    store *db = NULL;
    TRY(store_open(path, STORE_WRITE, &db));
    ktune_status status = health_repair(db);
    store_close(db);
    TRY(status);
    outcome->repaired = outcome->found.repairable;
    health_free(&outcome->found);
    return check(path, outcome);
}

ktune_status command_db_check(options *given)
{
    text path = {0};
    check_result outcome = {0};
    json_writer result = {0};
    ktune_status status = store_choose_path(option_text(given, FLAG_DB), &path);
    if (status)
        goto done;
    if ((status = check(path.data, &outcome)))
        goto done;
    if (given->counts[FLAG_REPAIR] && outcome.found.repairable && (status = repair(path.data, &outcome)))
        goto done;
    if (given->counts[FLAG_JSON])
        write_check_result(path.data, &outcome, &result);
    else
        describe_check_result(path.data, &outcome, &result.out);
    if ((status = output_json(&result)))
        goto done;
    if (outcome.found.count) /* the problems are printed already, so there is no message */
        status = FAIL(KTUNE_DATABASE_FAILED, "%s", "");
done:
    health_free(&outcome.found);
    text_free(&path);
    return status;
}
