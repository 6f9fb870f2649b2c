#include "db/ranking/packed_row.h"

#include <string.h>

#include "base/array.h"

/* A row is one blob, because SQLite takes longer to read a column than ktune takes to unpack a row. It holds
 * `partial`, the date, the counts of successes and failures, the zero-terminated sizes, and the top
 * configurations. Each of those is its time, its work, the number of its pairs, and their indices.
 * Numbers are little-endian base-128 integers. A double is stored as its bits with the bytes reversed, which
 * makes round values short. */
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

void top_config_pack(const top_config *entry, text *out)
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
    for (int shift = 0; shift < 64 && *offset < row->top_config_bytes; shift += 7) {
        unsigned char byte = row->top_configs[(*offset)++];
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

bool top_config_next(const ranked_series *series, const ranked_study *row, size_t *offset, top_config *result)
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

bool ranked_series_has_winner(const ranked_series *series)
{
    for (size_t i = 0; i < series->study_count; i++)
        if (series->studies[i].top_config_bytes)
            return true;
    return false;
}

void top_config_print(const ranked_series *series, const top_config *entry, text *out)
{
    for (uint32_t i = 0; i < entry->pair_count; i++)
        text_format(out, "%s%s", i ? "," : "", series->pairs[entry->pairs[i]]);
}

ranked_study ranking_unpack_row(int64_t study, const unsigned char *packed, size_t bytes)
{
    ranked_study row = {.study = study, .top_configs = packed, .top_config_bytes = bytes};
    size_t offset = 0;
    row.partial = unpack_number(&row, &offset) != 0;
    row.date = (int64_t)unpack_number(&row, &offset);
    row.successes = (int64_t)(unpack_number(&row, &offset) & UINT32_MAX);
    row.failures = (int64_t)(unpack_number(&row, &offset) & UINT32_MAX);
    row.sizes = (const char *)packed + offset;
    offset = MINIMUM(offset + strlen(row.sizes) + 1, bytes);
    row.top_configs += offset;
    row.top_config_bytes -= offset;
    return row;
}

ktune_status ranked_study_hash(const ranked_series *series, const ranked_study *row, hash *state)
{
    const int64_t figures[] = {row->partial, row->date, row->successes, row->failures};
    text config = {0};
    top_config entry;
    hash_string(state, row->sizes);
    for (size_t i = 0; i < COUNT_OF(figures); i++)
        hash_integer(state, figures[i]);
    for (size_t offset = 0; top_config_next(series, row, &offset, &entry);) {
        text_truncate(&config, 0);
        top_config_print(series, &entry, &config);
        hash_string(state, text_string(&config));
        hash_real(state, entry.metrics.time.time_ms);
        hash_real(state, entry.metrics.work);
    }
    ktune_status status = text_status(&config);
    text_free(&config);
    return status;
}
