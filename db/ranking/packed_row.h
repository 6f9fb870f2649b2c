/* A row of the ranked table: a study's summary and its leaders, the first few configurations of its order. */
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
    const unsigned char *leaders; /* read with leader_next */
    size_t leader_bytes;
} ranked_study;

typedef struct ranked_series {
    series_key key;
    const char **pairs; /* the "name=value" texts that its leaders are made of */
    size_t pair_count;
    ranked_study *studies;
    size_t study_count;
} ranked_series;

typedef struct leader {
    metrics metrics; /* only the median time and the work */
    uint32_t pair_count;
    uint32_t pairs[RANKING_MAX_PAIRS]; /* indices into the series' */
} leader;

/* A row is packed as its summary, which is all but `study` and the leaders, and then each leader. */
void ranking_pack_summary(const ranked_study *row, text *out);
void leader_pack(const leader *entry, text *out);

/* The row points into `packed`, which ends in a zero byte beyond its length. */
ranked_study ranking_unpack_row(int64_t study, const unsigned char *packed, size_t bytes);
/* Reads the leader at `offset`, which starts at 0, and moves on. False after the last. */
bool leader_next(const ranked_series *series, const ranked_study *row, size_t *offset, leader *result);
void leader_print(const ranked_series *series, const leader *entry, text *out);
/* Hashes all that a row says, free of the numbers that one file gives to its pairs. */
ktune_status ranked_study_hash(const ranked_series *series, const ranked_study *row, hash *state);

#endif
