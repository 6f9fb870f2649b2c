#include "db/ranking/packed_row.h"

#include <string.h>

#include "base/array.h"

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

void ranking_pack_summary(const ranked_study *row, text *out)
{
    const int64_t figures[] = {row->partial, row->date, row->successes, row->failures};
    for (size_t i = 0; i < COUNT_OF(figures); i++)
        pack_number(out, (uint64_t)figures[i]);
    text_append(out, row->sizes, strlen(row->sizes) + 1);
}

void leader_pack(const leader *entry, text *out)
{
    pack_real(out, entry->metrics.time.time_ms);
    pack_real(out, entry->metrics.work);
    pack_number(out, entry->pair_count);
    for (uint32_t i = 0; i < entry->pair_count; i++)
        pack_number(out, entry->pairs[i]);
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
    result->metrics = (metrics){.time.time_ms = unpack_real(row, offset)};
    result->metrics.work = unpack_real(row, offset);
    uint64_t count = unpack_number(row, offset);
    for (result->pair_count = 0; count <= RANKING_MAX_PAIRS && result->pair_count < count;
         result->pair_count++) {
        uint64_t pair = unpack_number(row, offset);
        if (pair >= series->pair_count)
            return false;
        result->pairs[result->pair_count] = (uint32_t)pair;
    }
    return count <= RANKING_MAX_PAIRS && result->metrics.time.time_ms > 0 && result->metrics.work > 0;
}

void leader_print(const ranked_series *series, const leader *entry, text *out)
{
    for (uint32_t i = 0; i < entry->pair_count; i++)
        text_format(out, "%s%s", i ? "," : "", series->pairs[entry->pairs[i]]);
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

ktune_status ranked_study_hash(const ranked_series *series, const ranked_study *row, hash *state)
{
    const int64_t figures[] = {row->partial, row->date, row->successes, row->failures};
    text config = {0};
    leader entry;
    hash_string(state, row->sizes);
    for (size_t i = 0; i < COUNT_OF(figures); i++)
        hash_integer(state, figures[i]);
    for (size_t offset = 0; leader_next(series, row, &offset, &entry);) {
        text_truncate(&config, 0);
        leader_print(series, &entry, &config);
        hash_string(state, text_string(&config));
        hash_real(state, entry.metrics.time.time_ms);
        hash_real(state, entry.metrics.work);
    }
    ktune_status status = text_status(&config);
    text_free(&config);
    return status;
}
