#include "db/ranking/ranking.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "db/ranking/hosts.h"
#include "db/snapshot/snapshot.h"
#include "db/store/sql.h"

/* Of the score of a round's best member: what a result that the round has not seen must beat. */
static const double CLEARLY_BETTER = 0.98;

static ktune_status collect_wrong(store *db, int64_t study, keyset *into)
{
    sqlite3_stmt *rows = NULL;
    ktune_status status =
        sql_query(db, &rows, "SELECT config FROM measurement WHERE study = ? AND status = ?", "ii", study,
                  (int64_t)TRIAL_WRONG);
    while (sql_next(db, rows, &status)) {
        hash config = hash_of_string(sql_text(rows, 0));
        status = keyset_add(into, &config, NULL);
    }
    return status;
}

typedef struct walk {
    ranking_visitor visit;
    void *context;
    keyset skipped;
    bool done;
} walk;

static ktune_status offer(walk *state, const finalist *entry)
{
    hash config = hash_of_string(entry->config);
    if (state->done || keyset_has(&state->skipped, &config))
        return KTUNE_OK;
    TRY(keyset_add(&state->skipped, &config, NULL));
    return state->visit(state->context, entry, &state->done);
}

static ktune_status offer_rows(store *db, walk *state, const char *sql, int64_t key, double factor)
{
    sqlite3_stmt *rows = NULL;
    ktune_status status = sql_query(db, &rows, sql, "i", key);
    while (!state->done && sql_next(db, rows, &status)) {
        timing time = {sqlite3_column_double(rows, 1), sqlite3_column_double(rows, 2),
                       sqlite3_column_double(rows, 3), sqlite3_column_int64(rows, 4)};
        status = offer(
            state, &(finalist){sql_text(rows, 0),
                               {.time = timing_scaled(time, factor), .work = sqlite3_column_double(rows, 5)},
                               NULL});
    }
    sqlite3_reset(rows);
    return status;
}

#define ENTRY_ROWS "SELECT config, time_ms, low_ms, high_ms, samples, work FROM measurement WHERE "

static ktune_status offer_members(walk *state, const final_round *last)
{
    for (size_t i = 0; i < last->member_count; i++)
        TRY(offer(state, &last->members[i]));
    return KTUNE_OK;
}

static ktune_status offer_corrected(store *db, walk *state, const compared_config *entry)
{
    return offer_rows(db, state, ENTRY_ROWS "serial = ?", entry->serial, entry->score / entry->measured);
}

static int compare_scores(const void *left, const void *right)
{
    const compared_config *a = *(const compared_config *const *)left,
                          *b = *(const compared_config *const *)right;
    return a->score != b->score ? THREE_WAY(a->score, b->score) : THREE_WAY(a, b);
}

/* The score below which a configuration goes before the round's members; 0 where none may. */
static ktune_status find_bar(store *db, int64_t study, const final_round *last,
                             const host_comparison *compared, double *bar)
{
    bool undecided = false;
    TRY(store_is_undecided(db, study, &undecided));
    *bar = undecided && last->member_count ? INFINITY : 0;
    for (size_t i = 0; i < last->member_count; i++) {
        const compared_config *member = hosts_find(compared, last->members[i].config);
        *bar = member ? fmin(*bar, CLEARLY_BETTER * member->score) : *bar;
    }
    return KTUNE_OK;
}

static ktune_status walk_hosts(store *db, int64_t study, walk *state, const final_round *last,
                               const host_comparison *compared, arena *memory)
{
    size_t count = compared->configs.count;
    double bar = 0;
    const compared_config **order = ARENA_NEW(memory, const compared_config *, count);
    TRY(order ? find_bar(db, study, last, compared, &bar) : KTUNE_NO_MEMORY);
    for (size_t i = 0; i < count; i++)
        order[i] = &compared->configs.items[i];
    array_sort(order, count, sizeof(const compared_config *), compare_scores);
    for (size_t i = 0; i < count && !state->done && order[i]->score < bar; i++)
        if (order[i]->linked)
            TRY(offer_corrected(db, state, order[i]));
    TRY(offer_members(state, last));
    for (size_t i = 0; i < count && !state->done; i++)
        TRY(offer_corrected(db, state, order[i]));
    return KTUNE_OK;
}

static ktune_status walk_study(store *db, int64_t study, walk *state, host_comparison *compared,
                               arena *memory)
{
    final_round last;
    TRY(collect_wrong(db, study, &state->skipped));
    TRY(store_last_round(db, study, memory, &last));
    TRY(hosts_compare(db, study, last.made.host, compared));
    if (compared->configs.count)
        return walk_hosts(db, study, state, &last, compared, memory);
    TRY(offer_members(state, &last));
    /* Ties go by id, so that every copy of the same facts has the same order. */
    return offer_rows(db, state, ENTRY_ROWS "study = ? AND status = 0 ORDER BY time_ms / work, config, id",
                      study, 1);
}

ktune_status ranking_each(store *db, int64_t study, ranking_visitor visit, void *context)
{
    if (*db->snapshot.text)
        return snapshot_each(db, study, false, visit, context);
    walk state = {visit, context, {.width = HASH_WORDS}, false};
    host_comparison compared = {0};
    arena memory = {0};
    ktune_status status = walk_study(db, study, &state, &compared, &memory);
    hosts_free(&compared);
    keyset_free(&state.skipped);
    arena_free(&memory);
    return status;
}

typedef struct winner_search {
    arena *memory;
    const char **config;
} winner_search;

static ktune_status keep_winner(void *context, const finalist *entry, bool *done)
{
    const winner_search *state = context;
    *done = true;
    return (*state->config = arena_string(state->memory, entry->config)) ? KTUNE_OK : KTUNE_NO_MEMORY;
}

ktune_status ranking_winner(store *db, int64_t study, arena *memory, const char **config)
{
    *config = NULL;
    return ranking_each(db, study, keep_winner, &(winner_search){memory, config});
}

ktune_status ranking_each_failure(store *db, int64_t study, ranking_visitor visit, void *context)
{
    if (*db->snapshot.text)
        return snapshot_each(db, study, true, visit, context);
    walk state = {visit, context, {.width = HASH_WORDS}, false};
    ktune_status status = offer_rows(
        db, &state, ENTRY_ROWS "study = ? AND status BETWEEN 1 AND 5 ORDER BY config, id", study, 1);
    keyset_free(&state.skipped);
    return status;
}

/* A row is one value, because SQLite takes longer over each column than ktune does over a whole row. It has
 * `partial`, the date, the successes and the failures, the sizes and a zero byte, and the leaders.
 * A leader is its time and its work, as the bits of doubles, the number of its pairs, and their numbers. Each
 * is a little-endian base-128 integer; the doubles have their bytes reversed first, which makes round ones
 * short. */
static void pack_number(text *out, uint64_t number)
{
    for (; number >= 128; number >>= 7)
        text_append(out, &(unsigned char){(unsigned char)(number | 128)}, 1);
    text_append(out, &(unsigned char){(unsigned char)number}, 1);
}

static void pack_real(text *out, double number)
{
    uint64_t bits = 0;
    memcpy(&bits, &number, sizeof bits);
    pack_number(out, __builtin_bswap64(bits));
}

static uint64_t unpack_number(const ranked_study *row, size_t *offset)
{
    uint64_t number = 0;
    for (int shift = 0; shift < 64 && *offset < row->leader_bytes; shift += 7) {
        unsigned char byte = row->leaders[(*offset)++];
        number |= (uint64_t)(byte & 127) << shift;
        if (byte < 128)
            return number;
    }
    return UINT64_MAX;
}

static double unpack_real(const ranked_study *row, size_t *offset)
{
    uint64_t bits = __builtin_bswap64(unpack_number(row, offset));
    double number = 0;
    memcpy(&number, &bits, sizeof number);
    return number;
}

bool leader_next(const ranked_series *series, const ranked_study *row, size_t *offset, leader *result)
{
    result->time_ms = unpack_real(row, offset);
    result->work = unpack_real(row, offset);
    uint64_t count = unpack_number(row, offset);
    for (result->pair_count = 0; count <= RANKING_MAX_PAIRS && result->pair_count < count;
         result->pair_count++) {
        uint64_t pair = unpack_number(row, offset);
        if (pair >= series->pair_count)
            return false;
        result->pairs[result->pair_count] = (uint32_t)pair;
    }
    return count <= RANKING_MAX_PAIRS && result->time_ms > 0 && result->work > 0;
}

void leader_print(const ranked_series *series, const leader *entry, text *out)
{
    for (uint32_t i = 0; i < entry->pair_count; i++)
        text_format(out, "%s%s", i ? "," : "", series->pairs[entry->pairs[i]]);
}

typedef struct packer {
    store *db;
    int64_t series;
    int count;
    text packed, pair;
} packer;

static ktune_status number_pair(packer *state, int64_t *number)
{
    TRY(text_status(&state->pair));
    TRY(sql_run(state->db, number, "SELECT number + 1 FROM pair WHERE series = ? AND pair = ?", "it",
                state->series, state->pair.data));
    if ((*number)-- > 0)
        return KTUNE_OK;
    return sql_run(state->db, number,
                   "INSERT INTO pair SELECT ?1, ?2, count(*) FROM pair WHERE series = ?1 RETURNING number",
                   "it", state->series, state->pair.data);
}

static ktune_status pack_leader(void *context, const finalist *entry, bool *done)
{
    packer *state = context;
    int64_t numbers[RANKING_MAX_PAIRS];
    size_t count = 0;
    for (const char *at = entry->config; *at && count < RANKING_MAX_PAIRS; at += *at == ',') {
        size_t length = pair_length(at);
        text_truncate(&state->pair, 0);
        text_append(&state->pair, at, length);
        TRY(number_pair(state, &numbers[count++]));
        at += length;
    }
    pack_real(&state->packed, entry->metrics.time.time_ms);
    pack_real(&state->packed, entry->metrics.work);
    pack_number(&state->packed, count);
    for (size_t i = 0; i < count; i++)
        pack_number(&state->packed, (uint64_t)numbers[i]);
    *done = ++state->count == RANKING_DEPTH;
    return text_status(&state->packed);
}

static ktune_status write_row(packer *state, int64_t study)
{
    store *db = state->db;
    bool partial = false;
    sqlite3_stmt *rows = NULL;
    TRY(sql_run(db, &state->series, "SELECT series FROM study WHERE study = ?", "i", study));
    TRY(store_is_partial(db, study, &partial));
    /* Copies of an imported measurement differ in their dates, but each import's completion is a fact. */
    ktune_status status =
        sql_query(db, &rows,
                  "SELECT coalesce(max(iif(" SQL_IS_IMPORTED ", NULL, date)),"
                  " (SELECT max(date) FROM completion WHERE study = ?1), max(date)),"
                  " sum(status = 0), sum(status != 0), (SELECT sizes FROM study WHERE study = ?1)"
                  " FROM measurement WHERE study = ?1 GROUP BY study",
                  "i", study);
    while (sql_next(db, rows, &status)) {
        pack_number(&state->packed, partial);
        for (int column = 0; column < 3; column++)
            pack_number(&state->packed, (uint64_t)sqlite3_column_int64(rows, column));
        text_format(&state->packed, "%s%c", sql_text(rows, 3), 0);
    }
    TRY(status ? status : text_status(&state->packed));
    int64_t position = state->series * ((int64_t)1 << 32) + study;
    if (!state->packed.length)
        return sql_run(db, NULL, "DELETE FROM ranking WHERE position = ?", "i", position);
    TRY(ranking_each(db, study, pack_leader, state));
    return sql_run(db, NULL, "INSERT OR REPLACE INTO ranking VALUES (?, ?)", "ib", position,
                   state->packed.data, state->packed.length);
}

ktune_status ranking_update(store *db, int64_t study)
{
    packer state = {.db = db};
    ktune_status status = write_row(&state, study);
    text_free(&state.packed);
    text_free(&state.pair);
    return status;
}

ktune_status ranking_rebuild(store *db)
{
    TRY(store_begin(db, STORE_WRITE));
    sqlite3_stmt *rows = NULL;
    ktune_status status = sql_script(db, "DELETE FROM ranking; DELETE FROM pair");
    if (!status)
        status = sql_query(db, &rows, "SELECT study FROM study", "");
    while (sql_next(db, rows, &status))
        status = keyset_add(&db->changed, &(int64_t){sqlite3_column_int64(rows, 0)}, NULL);
    return store_end(db, status);
}

static ktune_status load_pairs(store *db, int64_t number, arena *memory, ranked_series *series)
{
    int64_t count = 0;
    TRY(sql_run(db, &count, "SELECT count(*) FROM pair WHERE series = ?", "i", number));
    if (!(series->pairs = ARENA_NEW(memory, const char *, (size_t)count)))
        return KTUNE_NO_MEMORY;
    sqlite3_stmt *rows = NULL;
    ktune_status status = sql_query(
        db, &rows, "SELECT pair FROM pair WHERE series = ? ORDER BY number LIMIT ?", "ii", number, count);
    while (sql_next(db, rows, &status))
        status = (series->pairs[series->pair_count++] = arena_string(memory, sql_text(rows, 0)))
                     ? KTUNE_OK
                     : KTUNE_NO_MEMORY;
    return status;
}

ranked_study ranking_unpack_row(int64_t study, const unsigned char *packed, size_t bytes)
{
    ranked_study row = {.study = study, .leaders = packed, .leader_bytes = bytes};
    size_t offset = 0;
    row.partial = unpack_number(&row, &offset) != 0;
    row.date = (int64_t)unpack_number(&row, &offset);
    row.successes = (int64_t)(unpack_number(&row, &offset) & UINT32_MAX);
    row.failures = (int64_t)(unpack_number(&row, &offset) & UINT32_MAX);
    row.sizes = (const char *)packed + offset;
    offset = MINIMUM(offset + strlen(row.sizes) + 1, bytes);
    row.leaders += offset;
    row.leader_bytes -= offset;
    return row;
}

static ktune_status load_studies(store *db, int64_t number, arena *memory, ranked_series *series)
{
    int64_t count = 0;
    TRY(sql_run(db, &count, "SELECT count(*) FROM study WHERE series = ?", "i", number));
    if (!(series->studies = ARENA_NEW(memory, ranked_study, (size_t)count)))
        return KTUNE_NO_MEMORY;
    sqlite3_stmt *rows = NULL;
    ktune_status status = sql_query(db, &rows,
                                    "SELECT position, packed FROM ranking WHERE "
                                    "position BETWEEN ?1 << 32 AND (?1 << 32) + 4294967295 LIMIT ?2",
                                    "ii", number, count);
    while (sql_next(db, rows, &status)) {
        const void *stored = sqlite3_column_blob(rows, 1);
        size_t bytes = stored ? (size_t)sqlite3_column_bytes(rows, 1) : 0;
        const unsigned char *packed = arena_copy(memory, stored, bytes);
        if (packed)
            series->studies[series->study_count++] =
                ranking_unpack_row(sqlite3_column_int64(rows, 0) & UINT32_MAX, packed, bytes);
        status = packed ? KTUNE_OK : KTUNE_NO_MEMORY;
    }
    return status;
}

static ktune_status load_series(store *db, sqlite3_stmt *rows, ranked_table *table)
{
    ranked_series series = {.key.device.compute_units = sqlite3_column_int64(rows, 1)};
    series_key *key = &series.key;
    const char **fields[] = {&key->kernel,         &key->settings,     &key->version,
                             &key->device.backend, &key->device.model, &key->device.architecture,
                             &key->device.driver,  &key->compiler,     &key->tag,
                             &key->timing,         &key->rule,         &key->data};
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        if (!(*fields[i] = arena_string(&table->memory, sql_text(rows, (int)i + 2))))
            return KTUNE_NO_MEMORY;
    TRY(load_pairs(db, sqlite3_column_int64(rows, 0), &table->memory, &series));
    TRY(load_studies(db, sqlite3_column_int64(rows, 0), &table->memory, &series));
    return ARRAY_PUSH(&table->series, series);
}

#define SERIES_ROWS                                                                                          \
    "SELECT series, compute_units, kernel, settings, version, backend, model, architecture, driver, "        \
    "compiler, tag, timing, rule, data FROM series"
#define SERIES_ORDER " ORDER BY 3, 4, 6, 7, 8, 2, 9, 5, 10, 11, 12, 13, 14"

ktune_status ranking_load(store *db, const char *kernel, const char *settings, ranked_table *result)
{
    *result = (ranked_table){0};
    TRY(store_begin(db, STORE_READ));
    sqlite3_stmt *rows = NULL;
    ktune_status status =
        kernel ? sql_query(db, &rows, SERIES_ROWS " WHERE kernel = ? AND settings = ?" SERIES_ORDER, "tt",
                           kernel, settings)
               : sql_query(db, &rows, SERIES_ROWS SERIES_ORDER, "");
    while (sql_next(db, rows, &status))
        status = load_series(db, rows, result);
    return store_end(db, status);
}

void ranking_free(ranked_table *table)
{
    free(table->series.items);
    arena_free(&table->memory);
    *table = (ranked_table){0};
}
