/* One of several parts of a sweep, which work without hearing of each other. */
#ifndef TUNER_SEARCH_SHARD_H
#define TUNER_SEARCH_SHARD_H

#include "planner/instance/kernel.h"

enum { SHARD_MAX_COUNT = 100000 };

/* All zeros is the whole. */
typedef struct shard {
    uint32_t index, count;
} shard;

/* "i/N", or "slurm" for this task of a job array. */
ktune_status shard_parse(const char *typed, shard *result);

/* Goes by a hash of names and values, which no order of parameters, other value or constraint changes. */
bool shard_has_config(shard part, const bound_kernel *kernel, const uint32_t *config);

/* Deals things out in the order of their hashes, so that no shard has two more than another, and sets `kept`
 * for this shard's. Equal hashes go together. */
ktune_status shard_deal(shard part, const hash *things, size_t count, bool *kept);

#endif
