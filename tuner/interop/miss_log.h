/* Reads the miss log that applications write, as a list of sweeps to run. */
#ifndef TUNER_INTEROP_MISS_LOG_H
#define TUNER_INTEROP_MISS_LOG_H

#include <stdbool.h>

#include "base/arena.h"
#include "base/array.h"
#include "base/log.h"

/* `settings` and `sizes` are lists of pairs. */
typedef struct miss {
    const char *template_name, *settings, *backend, *device, *where, *tag, *sizes;
    const char *objective, *require; /* empty for time, and for none */
    bool cold_cache;
    int64_t count;
    size_t first_seen;
} miss;

typedef ARRAY(miss) miss_list;

/* Adds up equal misses, and puts the most frequent first. A damaged line is skipped with a warning, since
 * a writer may have been killed. The caller frees `items`. */
ktune_status miss_log_read(const char *path, const logger *log, arena *memory, miss_list *result);

#endif
