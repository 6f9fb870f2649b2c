#include "db/store/succession.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/name.h"
#include "db/store/round_members.h"

/* A record is a round with a member for each rival, whose "configuration" is this and the rival's id. Its
 * median is the record's sequence number, and its bounds are the rival's sequence number and measurements. */
#define RIVAL_PREFIX "revision="

#define GROUP "kernel, settings, tag, timing, backend, model, architecture, compute_units"
#define REVISION "version, rule, driver"
#define SAME_AS(columns, parameter)                                                                          \
    "(" columns ") = (SELECT " columns " FROM series WHERE series = " parameter ")"
#define MEASUREMENTS_OF_GROUP                                                                                \
    " FROM series CROSS JOIN study USING (series) CROSS JOIN measurement USING (study) WHERE " SAME_AS(      \
        GROUP, "?1")

hash revision_id(const series_key *key)
{
    hash id = hash_of_string(key->version);
    hash_string(&id, key->rule);
    hash_string(&id, key->device.driver);
    return id;
}

bool series_may_be_rivals(const series_key *a, const series_key *b)
{
    return strcmp(a->kernel, b->kernel) == 0 && strcmp(a->settings, b->settings) == 0 &&
           strcmp(a->tag, b->tag) == 0 && strcmp(a->timing, b->timing) == 0 &&
           series_share_device_model(a, b);
}

static revision *find_revision(const succession *loaded, hash id)
{
    for (size_t i = 0; i < loaded->revisions.count; i++)
        if (hash_equal(loaded->revisions.items[i].id, id))
            return &loaded->revisions.items[i];
    return NULL;
}

/* Any node may have written the figure. */
static int64_t as_count(double figure)
{
    return (int64_t)fmin(fmax(figure, 0), 1e15);
}

static ktune_status read_record(succession *loaded, revision *by, const char *members, arena *memory)
{
    final_round record = {0};
    char *lines = arena_string(memory, members);
    TRY(lines ? round_members_read(lines, memory, &record) : KTUNE_NO_MEMORY);
    for (size_t i = 0; i < record.member_count; i++) {
        const finalist *member = &record.members[i];
        sighting seen = {.by = by->id,
                         .sequence = as_count(member->metrics.time.low_ms),
                         .measurements = as_count(member->metrics.time.high_ms)};
        if (!name_starts_with(member->config, RIVAL_PREFIX) ||
            !hash_parse(member->config + strlen(RIVAL_PREFIX), &seen.of))
            continue;
        by->sequence = MAXIMUM(by->sequence, as_count(member->metrics.time.time_ms));
        loaded->sequence = MAXIMUM(loaded->sequence, by->sequence);
        TRY(ARRAY_PUSH(&loaded->sightings, seen));
    }
    return KTUNE_OK;
}

static ktune_status read_records(store *db, succession *loaded, revision *by)
{
    arena memory = {0};
    sqlite3_stmt *rows = NULL;
    ktune_status status =
        sql_query(db, &rows,
                  "SELECT members FROM series CROSS JOIN study USING (series) CROSS JOIN round USING (study)"
                  " WHERE " SAME_AS(GROUP ", " REVISION, "?1") " AND generation = ?2",
                  "ii", by->series, (int64_t)ROUND_OF_SUCCESSION);
    while (sql_next(db, rows, &status))
        status = read_record(loaded, by, sql_text(rows, 0), &memory);
    arena_free(&memory);
    return status;
}

ktune_status succession_load(store *db, const series_key *key, succession *result)
{
    *result = (succession){0};
    sqlite3_stmt *rows = NULL;
    ktune_status status =
        sql_query(db, &rows,
                  "SELECT " REVISION ", min(series) FROM series WHERE (" GROUP ") = (?, ?, ?, ?, ?, ?, ?, ?)"
                  " GROUP BY " REVISION,
                  "ttttttti", key->kernel, key->settings, key->tag, key->timing, key->device.backend,
                  key->device.model, key->device.architecture, key->device.compute_units);
    while (sql_next(db, rows, &status)) {
        series_key found = {
            .version = sql_text(rows, 0), .rule = sql_text(rows, 1), .device.driver = sql_text(rows, 2)};
        revision next = {
            .id = revision_id(&found), .series = sqlite3_column_int64(rows, 3), .measurements = -1};
        status = ARRAY_PUSH(&result->revisions, next);
    }
    TRY(status);
    for (size_t i = 0; i < result->revisions.count && result->revisions.count > 1; i++)
        TRY(read_records(db, result, &result->revisions.items[i]));
    return KTUNE_OK;
}

void succession_free(succession *loaded)
{
    free(loaded->revisions.items);
    free(loaded->sightings.items);
    *loaded = (succession){0};
}

static ktune_status count_measurements(store *db, revision *counted)
{
    if (counted->measurements >= 0)
        return KTUNE_OK;
    return sql_run(db, &counted->measurements,
                   "SELECT count(*)" MEASUREMENTS_OF_GROUP " AND " SAME_AS(REVISION, "?1"), "i",
                   counted->series);
}

/* Whether a record of `by` has seen all that there is of the counted rival. A record's sequence number is
 * above all that it has seen, so this never holds both ways. */
static bool has_seen_all(const succession *loaded, hash by, const revision *rival)
{
    for (size_t i = 0; i < loaded->sightings.count; i++) {
        const sighting *seen = &loaded->sightings.items[i];
        if (hash_equal(seen->by, by) && hash_equal(seen->of, rival->id) &&
            seen->sequence >= rival->sequence && seen->measurements >= rival->measurements)
            return true;
    }
    return false;
}

static bool has_seen_any(const succession *loaded, hash by, hash of)
{
    return has_seen_all(loaded, by, &(revision){.id = of});
}

/* Each host's dates are compared only with its own. In case its clock was set back, the order of arrival
 * must agree, if none of its results came from a remote. */
#define IS_OLDER SAME_AS(REVISION, "?1")
#define IS_NEWER SAME_AS(REVISION, "?2")
static const char every_host_moved_on[] =
    "WITH measured AS (SELECT host, date, serial, source, " IS_OLDER " AS is_older" MEASUREMENTS_OF_GROUP
    " AND (is_older OR " IS_NEWER "))"
    " SELECT NOT EXISTS (SELECT 1 FROM measured GROUP BY host HAVING max(is_older) AND NOT coalesce("
    "  max(iif(is_older, NULL, date)) > max(iif(is_older, date, NULL)) AND"
    "  (count(source) OR max(iif(is_older, NULL, serial)) > max(iif(is_older, serial, NULL))), 0))";

ktune_status succession_supersedes(store *db, succession *loaded, const series_key *newer,
                                   const series_key *older, bool *supersedes)
{
    const revision *ours = find_revision(loaded, revision_id(newer));
    revision *rival = find_revision(loaded, revision_id(older));
    int64_t moved_on = 0;
    *supersedes = false;
    if (!ours || !rival || ours == rival)
        return KTUNE_OK;
    TRY(count_measurements(db, rival));
    if (!has_seen_any(loaded, ours->id, rival->id) && !has_seen_any(loaded, rival->id, ours->id))
        TRY(sql_run(db, &moved_on, every_host_moved_on, "ii", rival->series, ours->series));
    *supersedes = moved_on || has_seen_all(loaded, ours->id, rival);
    return KTUNE_OK;
}

static ktune_status list_rivals(store *db, succession *loaded, hash ours, arena *memory, final_round *record)
{
    finalist *members = ARENA_NEW(memory, finalist, loaded->revisions.count);
    size_t count = 0;
    bool is_needed = false;
    if (!members)
        return KTUNE_NO_MEMORY;
    for (size_t i = 0; i < loaded->revisions.count; i++) {
        revision *rival = &loaded->revisions.items[i];
        if (hash_equal(rival->id, ours))
            continue;
        TRY(count_measurements(db, rival));
        if (!rival->measurements)
            continue;
        is_needed = is_needed || !has_seen_all(loaded, ours, rival);
        members[count] =
            (finalist){.config = arena_format(memory, RIVAL_PREFIX "%s", hash_hex(rival->id).text),
                       .metrics = {.time = {.time_ms = (double)loaded->sequence + 1,
                                            .low_ms = (double)rival->sequence,
                                            .high_ms = (double)rival->measurements},
                                   .work = 1}};
        if (!members[count++].config)
            return KTUNE_NO_MEMORY;
    }
    record->members = members;
    record->member_count = is_needed ? count : 0;
    return KTUNE_OK;
}

ktune_status succession_make_record(store *db, const series_key *key, arena *memory, final_round *record)
{
    *record = (final_round){.generation = ROUND_OF_SUCCESSION};
    succession loaded;
    ktune_status status = succession_load(db, key, &loaded);
    if (!status)
        status = list_rivals(db, &loaded, revision_id(key), memory, record);
    succession_free(&loaded);
    return status;
}
