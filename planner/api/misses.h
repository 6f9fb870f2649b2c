/* Counts of inexact lookups, kept in memory and appended to the miss log as one JSON object per line. */
#ifndef PLANNER_API_MISSES_H
#define PLANNER_API_MISSES_H

#include <stdatomic.h>

#include "base/keyset.h"
#include "planner/instance/instance.h"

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

/* Takes the kernel's lock. Counts that could not be written are kept. */
ktune_status misses_write(ktune_kernel *handle);

#endif
