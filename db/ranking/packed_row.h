/* A row of the ranked table: a study's summary and its top configurations, in rank order. */
#ifndef DB_RANKING_PACKED_ROW_H
#define DB_RANKING_PACKED_ROW_H

#include "base/text.h"
#include "db/store/facts.h"

enum { RANKING_DEPTH = 8, RANKING_MAX_PAIRS = 255 };

typedef struct ranked_study {
    int64_t study;
    const char *sizes;
    bool partial; /* it has measurements that no finished sweep has seen */
    int64_t date; /* of its newest measurement */
    int64_t successes, failures;
    const unsigned char *top_configs; /* read with top_config_next */
    size_t top_config_bytes;
} ranked_study;

typedef struct ranked_series {
    series_key key;
    const char **pairs; /* the "name=value" texts that its top configurations are made of */
    size_t pair_count;
    ranked_study *studies;
    size_t study_count;
    int64_t number; /* in the database that it was loaded from */
} ranked_series;

typedef struct top_config {
    metrics metrics; /* only the median time and the work */
    uint32_t pair_count;
    uint32_t pairs[RANKING_MAX_PAIRS]; /* indices into the series' */
} top_config;

/* A row is packed as its summary, which is all but `study` and the top configurations, followed by each of
 * those. */
void ranking_pack_summary(const ranked_study *row, text *out);
void top_config_pack(const top_config *entry, text *out);

/* The row points into `packed`, which ends in a zero byte beyond its length. */
ranked_study ranking_unpack_row(int64_t study, const unsigned char *packed, size_t bytes);
/* Reads the configuration at `offset`, which starts at 0, and moves on. False after the last. */
bool top_config_next(const ranked_series *series, const ranked_study *row, size_t *offset,
                     top_config *result);
bool ranked_series_has_winner(const ranked_series *series);
void top_config_print(const ranked_series *series, const top_config *entry, text *out);
/* Hashes a row's contents, independently of how this file numbers its pairs. */
ktune_status ranked_study_hash(const ranked_series *series, const ranked_study *row, hash *state);

#endif
