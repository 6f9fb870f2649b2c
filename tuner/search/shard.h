/* One of several parts of a sweep, which need not communicate. */
#ifndef TUNER_SEARCH_SHARD_H
#define TUNER_SEARCH_SHARD_H

#include "planner/instance/kernel.h"

/* All zeros is the whole. */
typedef struct shard {
    uint32_t index, count;
} shard;

/* Goes by a hash of names and values, which no order of parameters, other value or constraint changes. */
bool shard_has_config(shard part, const bound_kernel *kernel, const uint32_t *config);

/* Gives the items to the shards in turn, in the order of their hashes, so that no shard has two more than
 * another, and sets `kept` for this shard's. Equal hashes go together. */
ktune_status shard_divide(shard part, const hash *items, size_t count, bool *kept);

#endif
