/* --shard, --shard-by and --final. */
#ifndef CLI_SHARDS_H
#define CLI_SHARDS_H

#include "cli/options.h"
#include "ktune_tune.h"

/* Sets the options that these flags stand for. */
ktune_status shards_read(const options *given, ktune_tune_options *settings);

#endif
