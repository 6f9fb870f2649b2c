/* A device as a template sees it: the `device.*` names of expressions. */
#ifndef DEVICE_PROPERTIES_H
#define DEVICE_PROPERTIES_H

#include "solver/value.h"

enum { PROPERTY_TEXT = 128 };

/* A limit of 0 is unknown, and constrains nothing. A unit is a multiprocessor, a compute unit or a core. */
typedef struct device_properties {
    char backend[PROPERTY_TEXT]; /* "cuda", "opencl", "replay" or "none" */
    char name[PROPERTY_TEXT], vendor[PROPERTY_TEXT], arch[PROPERTY_TEXT], driver[PROPERTY_TEXT];
    int64_t is_cpu, has_double, has_shuffle, has_async_copy, has_forward_progress;
    int64_t compute_capability; /* 90 for sm_90; 0 off CUDA */
    int64_t compute_units, warp_size;
    int64_t vector_width; /* floats in one thread's arithmetic instruction */
    int64_t max_threads, max_block[3], max_grid[3];
    int64_t shared_bytes, static_shared_bytes, constant_bytes; /* per block */
    int64_t max_registers;                                     /* per thread, of 32 bits */
    int64_t threads_per_unit, blocks_per_unit, shared_per_unit, registers_per_unit;
    int64_t shared_reserved, shared_granularity;       /* per block */
    int64_t register_granularity, register_partitions; /* per warp; per unit */
    int64_t memory_bytes, max_buffer_bytes, cache_bytes, buffer_alignment;
    int64_t clock_mhz, peak_gflops, peak_gigabytes_per_second;
} device_properties;

typedef struct property_entry {
    const char *name; /* without "device." */
    value_kind kind;
    size_t offset;
} property_entry;

enum { PROPERTY_COUNT = 40 };
extern const property_entry property_table[PROPERTY_COUNT];

value property_get(const device_properties *device,
                   size_t property); /* a string is borrowed from the target */
/* The value must be of the property's kind. */
void property_set(device_properties *device, size_t property, value item);
void property_set_text(char field[PROPERTY_TEXT], const char *string);
bool properties_backend_is(const device_properties *device, const char *backend);
/* Whether its limits are known. `none` and a recording have none, and no `device.*` values. */
bool properties_have_limits(const device_properties *device);

#endif
