#include "db/sync/batch.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "db/store/insert.h"

#define STAMP "extra, id, host, date, ktune_version"
#define STAMP_TYPES "htit"
#define DEVICE "backend, model, architecture, compute_units, driver"
#define STUDY_KEY ", kernel, settings, version, " DEVICE ", compiler, tag, timing, rule, data, sizes"
#define STUDY_KEY_TYPES "ttttttittttttt"
/* CROSS keeps SQLite from starting anywhere but at the serial. */
#define STUDY_JOIN " CROSS JOIN study USING (study) CROSS JOIN series USING (series)"

/* In place of a letter: any kind that is not known. Its records are kept whole, and passed on. */
enum { LATER_KIND = 0 };

typedef struct fact_kind {
    char letter;
    const char *types; /* of the fields before the study's key */
    /* Whether the fields after the stamp make sense together. May be NULL. */
    bool (*is_valid)(const record_field *fields);
    bool has_study;
    const char *select, *insert, *set_source, *newest, *nonce;
} fact_kind;

#define STATEMENTS(table, columns, marks, key, join, study)                                                  \
    "SELECT serial, " STAMP columns key " FROM " table join                                                  \
    " WHERE serial > ? AND source IS NOT ? ORDER BY serial",                                                 \
        "INSERT INTO " table " (source, " study STAMP columns ") VALUES (nullif(?1, 0), " marks              \
        ") ON CONFLICT (id) DO NOTHING",                                                                     \
        "UPDATE " table " SET source = ? WHERE id = ? AND serial > ?",                                       \
        "SELECT serial, nonce FROM " table " ORDER BY serial DESC LIMIT 1",                                  \
        "SELECT nonce = ? FROM " table " WHERE serial = ?"
#define OF_STUDY(table, columns, marks)                                                                      \
    true, STATEMENTS(table, columns, "?2, ?3, ?, ?, ?, ?" marks, STUDY_KEY, STUDY_JOIN, "study, ")
#define OF_NO_STUDY(table, columns, marks)                                                                   \
    false, STATEMENTS(table, columns, "?3, ?, ?, ?, ?" marks, "", "", "")

_Static_assert(METRIC_COLUMN_COUNT == 5, "a measurement's record has these; other metrics travel in `extra`");

static bool is_positive(const record_field *field)
{
    return field->real > 0 && isfinite(field->real);
}

static bool is_valid_measurement(const record_field *fields)
{
    int64_t status = fields[1].integer;
    return status == TRIAL_OK ? is_positive(&fields[2]) && is_positive(&fields[3])
                              : status > 0 && status < TRIAL_STATUS_COUNT && !isnan(fields[3].real);
}

/* There must be room for higher generations. */
static bool is_valid_round(const record_field *fields)
{
    return fields[0].integer < INT64_MAX / 2;
}

static bool is_valid_tombstone(const record_field *fields)
{
    bool has_period =
        fields[2].type != 'n' && fields[3].type != 'n' && fields[2].integer <= fields[3].integer;
    return fields[1].type == 'n' ? fields[0].type != 'n' : fields[0].type == 'n' && has_period;
}

/* In the order in which they are sent, so that an interrupted sync leaves no deleted fact visible, and no
 * final round without its measurements. */
/* clang-format off */
static const fact_kind kinds[BATCH_KINDS] = {
    {'T', STAMP_TYPES "HTII", is_valid_tombstone,
     OF_NO_STUDY("tombstone", ", target, target_host, since, until", ", ?, ?, ?, ?")},
    {'M', STAMP_TYPES "tiDdDDIDDIIIT", is_valid_measurement,
     OF_STUDY("measurement", ", config, status, time_ms, work, low_ms, high_ms, samples, timeout_ms, "
              "compile_timeout_ms, registers, shared_bytes, spill_bytes, message",
              ", ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?")},
    {'R', STAMP_TYPES "it", is_valid_round, OF_STUDY("round", ", generation, members", ", ?, ?")},
    {'E', STAMP_TYPES "i", NULL, OF_STUDY("completion", ", measurements", ", ?")},
    {'C', STAMP_TYPES "tttitt", NULL, OF_NO_STUDY("calibration", ", " DEVICE ", rates", ", ?, ?, ?, ?, ?, ?")},
    {LATER_KIND, STAMP_TYPES, NULL, OF_NO_STUDY("later_fact", "", "")},
};
/* clang-format on */

static ktune_status find_newest(store *db, const fact_kind *kind, int64_t *serial, int64_t *nonce)
{
    sqlite3_stmt *rows = NULL;
    *serial = *nonce = 0;
    ktune_status status = sql_query(db, &rows, kind->newest, "");
    while (sql_next(db, rows, &status)) {
        *serial = sqlite3_column_int64(rows, 0);
        *nonce = sqlite3_column_int64(rows, 1);
    }
    return status;
}

ktune_status batch_take_checkpoint(store *db, batch_checkpoint *checkpoint)
{
    for (size_t i = 0; i < BATCH_KINDS; i++)
        TRY(find_newest(db, &kinds[i], &checkpoint->position.serials[i], &checkpoint->nonces[i]));
    return KTUNE_OK;
}

ktune_status batch_has_checkpoint(store *db, const batch_checkpoint *checkpoint, bool *intact)
{
    int64_t found = 1;
    for (size_t i = 0; i < BATCH_KINDS && found; i++)
        if (checkpoint->position.serials[i])
            TRY(sql_run(db, &found, kinds[i].nonce, "ii", checkpoint->nonces[i],
                        checkpoint->position.serials[i]));
    *intact = found != 0;
    return KTUNE_OK;
}

static ktune_status collect_kind(store *db, const fact_kind *kind, int64_t source, int64_t *serial,
                                 text *batch)
{
    sqlite3_stmt *rows = NULL;
    ktune_status status = sql_query(db, &rows, kind->select, "ii", *serial, source);
    while (batch->length < BATCH_BYTES && sql_next(db, rows, &status)) {
        *serial = sqlite3_column_int64(rows, 0);
        const char *bytes = sqlite3_column_blob(rows, 1);
        byte_span extra = {bytes ? bytes : "", bytes ? (size_t)sqlite3_column_bytes(rows, 1) : 0};
        if (kind->letter == LATER_KIND)
            batch_add_record(batch, extra);
        else
            record_write(batch, kind->letter, rows, 2, extra);
        status = text_status(batch);
    }
    sql_stop(db, rows);
    if (status || batch->length >= BATCH_BYTES)
        return status;
    int64_t newest = 0, nonce = 0;
    TRY(find_newest(db, kind, &newest, &nonce));
    *serial = MAXIMUM(*serial, newest);
    return KTUNE_OK;
}

ktune_status batch_collect(store *db, int64_t source, batch_position *position, text *batch)
{
    /* Each page is read once, so the cache of batch_apply would only cost memory. */
    TRY(sql_script(db, "PRAGMA cache_size = -2000"));
    for (size_t i = 0; i < BATCH_KINDS; i++)
        TRY(collect_kind(db, &kinds[i], source, &position->serials[i], batch));
    return KTUNE_OK;
}

typedef struct batch_import {
    store *db;
    int64_t source;
    const batch_position *pushed;
    batch_counts *counts;
    pruned_facts *pruned;
    byte_span last_key; /* facts come in long runs of one study */
    int64_t study;
} batch_import;

/* Takes the key from `rest`. `study` becomes 0 if it is malformed. */
static ktune_status enter_study(batch_import *state, byte_span *rest)
{
    byte_span *last = &state->last_key;
    if (state->study && rest->length >= last->length && memcmp(rest->data, last->data, last->length) == 0) {
        *rest = (byte_span){rest->data + last->length, rest->length - last->length};
        return KTUNE_OK;
    }
    record_field part[sizeof STUDY_KEY_TYPES];
    *last = *rest;
    state->study = 0;
    if (!record_read(rest, STUDY_KEY_TYPES, part))
        return KTUNE_OK;
    last->length -= rest->length;
    device_key device = {part[3].bytes, part[4].bytes, part[5].bytes, part[7].bytes, part[6].integer};
    study_key key = {{part[0].bytes, part[1].bytes, part[2].bytes, device, part[8].bytes, part[9].bytes,
                      part[10].bytes, part[11].bytes, part[12].bytes},
                     part[13].bytes};
    return store_touch_study(state->db, &key, &state->study);
}

enum {
    FIELD_ID,
    FIELD_HOST,
    FIELD_DATE,
    STAMP_FIELDS = sizeof STAMP_TYPES - 1,
    FIELD_SAMPLES = 10,
    FIELD_TIMEOUT
};

/* A prune of a period is the better example, since it takes facts that its author never saw. */
static void describe_prune(pruned_facts *pruned, const tombstone *fact)
{
    if (fact->host)
        snprintf(pruned->cause, sizeof pruned->cause, "%.255s pruned the results of %.255s up to %s",
                 fact->made.host, fact->host, clock_date_text(fact->until).text);
    else if (!*pruned->cause)
        snprintf(pruned->cause, sizeof pruned->cause, "%.255s pruned them at %s", fact->made.host,
                 clock_date_text(fact->made.date).text);
}

static ktune_status apply_tombstone_record(batch_import *state, const record_field *stamped)
{
    const record_field *fields = stamped + STAMP_FIELDS;
    tombstone fact = {.made = {.host = stamped[FIELD_HOST].bytes, .date = stamped[FIELD_DATE].integer},
                      .host = fields[1].bytes,
                      .since = fields[2].integer,
                      .until = fields[3].integer};
    int64_t deleted = 0;
    if (!fact.host)
        batch_take_hash(&(byte_span){fields[0].bytes, sizeof(hash)}, &fact.target);
    TRY(store_apply_tombstone(state->db, &fact, &deleted));
    state->pruned->deleted += deleted;
    if (deleted)
        describe_prune(state->pruned, &fact);
    return KTUNE_OK;
}

static bool is_import(const record_field *fields)
{
    return fields[FIELD_SAMPLES].type != 'n' && !fields[FIELD_SAMPLES].integer &&
           fields[FIELD_TIMEOUT].type != 'n' && fields[FIELD_TIMEOUT].real == 0;
}

/* For a fact that was not added: either it is here already, or the trigger has rejected it. */
static ktune_status note_if_refused(batch_import *state, const fact_kind *kind, const record_field *fields)
{
    bool is_refused = false, by_period = false;
    hash id;
    batch_take_hash(&(byte_span){fields[FIELD_ID].bytes, sizeof id}, &id);
    sqlite3_stmt *rows = NULL;
    ktune_status status = sql_query(state->db, &rows,
                                    "SELECT " SQL_STAMP ", target_host, until FROM tombstone"
                                    " WHERE target = ? OR (target_host = ? AND ? BETWEEN since AND until)",
                                    "hti", id, fields[FIELD_HOST].bytes, fields[FIELD_DATE].integer);
    while (sql_next(state->db, rows, &status)) {
        tombstone fact = {.made = sql_stamp(rows),
                          .host = (const char *)sqlite3_column_text(rows, 4),
                          .until = sqlite3_column_int64(rows, 5)};
        describe_prune(state->pruned, &fact);
        is_refused = true;
        by_period = by_period || fact.host;
    }
    TRY(status);
    state->pruned->refused += is_refused;
    /* store_apply_tombstone never sees such an import, whose copies from other hosts must still be deleted.
     */
    return by_period && kind->letter == 'M' && is_import(fields)
               ? store_delete_import(state->db, id, &state->pruned->deleted)
               : KTUNE_OK;
}

static ktune_status insert_fact(batch_import *state, const fact_kind *kind, const record_field *fields,
                                byte_span extra)
{
    store *db = state->db;
    sqlite3_stmt *statement = NULL;
    TRY(sql_query(db, &statement, kind->insert, "iib", state->source, state->study,
                  extra.length ? extra.data : NULL, extra.length));
    ktune_status status = record_bind(statement, 4, fields, strlen(kind->types)) ? sql_fail(db) : KTUNE_OK;
    sql_next(db, statement, &status);
    TRY(status);
    if (sqlite3_changes(db->connection)) {
        state->counts->added++;
        state->counts->later += kind->letter == LATER_KIND;
        return kind->letter == 'T' ? apply_tombstone_record(state, fields) : KTUNE_OK;
    }
    if (kind->letter != 'T' && kind->letter != LATER_KIND)
        TRY(note_if_refused(state, kind, fields));
    if (!state->source)
        return KTUNE_OK;
    return sql_run(db, NULL, kind->set_source, "ibi", state->source, fields[0].bytes, sizeof(hash),
                   state->pushed->serials[kind - kinds]);
}

static const fact_kind *take_kind(byte_span *record)
{
    uint64_t letter = 0;
    batch_take_word(record, 1, &letter);
    const fact_kind *kind = kinds;
    while (kind->letter != LATER_KIND && (uint64_t)kind->letter != letter)
        kind++;
    return letter >= 'A' && letter <= 'Z' ? kind : NULL;
}

static ktune_status apply_record(batch_import *state, byte_span record)
{
    record_field fields[RECORD_MAX_FIELDS];
    byte_span rest = record;
    const fact_kind *kind = take_kind(&rest);
    bool valid = kind && record_read(&rest, kind->types, fields) &&
                 (!kind->is_valid || kind->is_valid(fields + strlen(STAMP_TYPES)));
    if (valid && kind->has_study)
        TRY(enter_study(state, &rest));
    if (valid && (!kind->has_study || state->study))
        return insert_fact(state, kind, fields, kind->letter == LATER_KIND ? record : rest);
    state->counts->malformed++;
    return KTUNE_OK;
}

ktune_status batch_apply(store *db, int64_t source, const batch_position *pushed, const text *batch,
                         batch_counts *counts)
{
    pruned_facts unreported = {0};
    batch_import state = {.db = db,
                          .source = source,
                          .pushed = pushed,
                          .counts = counts,
                          .pruned = counts->pruned ? counts->pruned : &unreported};
    byte_span rest = {text_string(batch), batch->length}, record;
    /* Ids are random, so a large batch touches every page of their index. */
    TRY(sql_script(db, "PRAGMA cache_size = -65536"));
    while (batch_take_record(&rest, &record))
        TRY(apply_record(&state, record));
    return KTUNE_OK;
}
