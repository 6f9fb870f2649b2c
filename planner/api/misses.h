/* Counts of inexact lookups, kept in memory and appended to the miss log as one JSON object per line. */
#ifndef PLANNER_API_MISSES_H
#define PLANNER_API_MISSES_H

#include <stdatomic.h>

#include "base/keyset.h"
#include "base/log.h"
#include "planner/instance/instance.h"
#include "planner/lookup/lookup.h"

typedef struct miss_counts {
    keyset sizes;
    _Atomic uint64_t *counts; /* by number in `sizes`; NULL where nothing is logged */
    bool overflowed;
} miss_counts;

ktune_status misses_open(miss_counts *misses, uint32_t size_count, bool wanted);
void misses_free(miss_counts *misses);

/* Under the kernel's lock. `number` stays 0 if nothing is logged, or the table is full. */
ktune_status misses_register(miss_counts *misses, const kernel_instance *instance, uint32_t *number);

static inline void misses_count(miss_counts *misses, uint32_t number)
{
    atomic_fetch_add_explicit(&misses->counts[number - 1], 1, memory_order_relaxed);
}

/* What a line of the log needs, besides the sizes, to describe a lookup. */
typedef struct miss_subject {
    const lookup_scope *scope;
    const char *template; /* a built-in's name or an absolute path */
    const char *where;
} miss_subject;

/* Under the kernel's lock. Counts that could not be written are kept. */
ktune_status misses_write(miss_counts *misses, const miss_subject *subject, const char *path,
                          const logger *log);

#endif
