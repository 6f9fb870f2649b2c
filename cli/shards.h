/* --shard, --shard-by and --final. */
#ifndef CLI_SHARDS_H
#define CLI_SHARDS_H

#include "cli/subject.h"
#include "tuner/sweep/sweep.h"

/* Sets the options that these flags stand for. Where sizes are divided, takes the other shards' away. */
ktune_status shards_read(options *given, subject *opened, sweep_options *settings);

#endif
