/* A device's identity and limits, and a table of them by name. */
#ifndef DEVICE_PROPERTIES_H
#define DEVICE_PROPERTIES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { PROPERTY_TEXT = 128 };

/* A limit of 0 is unknown, and constrains nothing. A unit is an SM, a compute unit or a CPU core. */
typedef struct device_properties {
    char backend[PROPERTY_TEXT]; /* a backend's name, "replay" or "none" */
    char name[PROPERTY_TEXT], vendor[PROPERTY_TEXT], arch[PROPERTY_TEXT], driver[PROPERTY_TEXT];
    int64_t is_cpu, has_double, has_shuffle, has_async_copy, has_forward_progress;
    int64_t has_cooperative_launch, has_tensor_maps;
    int64_t emulates_gpu; /* a CPU whose driver runs a warp's threads in vector lanes, so GPU code suits it */
    int64_t compute_capability; /* 90 for sm_90; 0 on other backends */
    int64_t compute_units, warp_size;
    int64_t min_warp_size, max_warp_size; /* that a kernel may ask for; 0 where it has no choice */
    int64_t vector_width;                 /* floats in one thread's arithmetic instruction */
    int64_t max_threads, max_block[3], max_grid[3];
    int64_t max_grid_threads;                                  /* along x: its blocks times their threads */
    int64_t max_cluster_blocks;                                /* 0 on a device without clusters */
    int64_t shared_bytes, static_shared_bytes, constant_bytes; /* per block */
    int64_t max_argument_bytes;                                /* of the scalars of one launch */
    int64_t max_registers;                                     /* per thread, of 32 bits */
    int64_t threads_per_unit, blocks_per_unit, shared_per_unit, registers_per_unit;
    int64_t shared_reserved, shared_granularity;       /* per block */
    int64_t register_granularity, register_partitions; /* per warp; per unit */
    int64_t memory_bytes, max_buffer_bytes, cache_bytes, buffer_alignment;
    int64_t clock_mhz, peak_gflops, peak_gigabytes_per_second;
    int64_t peak_tensor_gflops; /* of dense products of halves with float sums; 0 without tensor cores */
} device_properties;

typedef enum property_kind { PROPERTY_STRING, PROPERTY_FLAG, PROPERTY_NUMBER } property_kind;

typedef struct property_entry {
    const char *name; /* without "device." */
    property_kind kind;
    size_t offset;
} property_entry;

enum { PROPERTY_COUNT = 49 };
extern const property_entry property_table[PROPERTY_COUNT];

/* `property` is an index into the table. A flag is a number, 0 or 1. */
const char *property_string(const device_properties *device, size_t property);
int64_t property_number(const device_properties *device, size_t property);
void property_set_string(device_properties *device, size_t property, const char *string);
void property_set_number(device_properties *device, size_t property, int64_t number);
/* Cuts the string to fit, and trims its blanks. */
void property_set_text(char field[PROPERTY_TEXT], const char *string);
bool properties_backend_is(const device_properties *device, const char *backend);
/* Whether its limits are known. `none` and a recording have none, and no `device.*` values. */
bool properties_have_limits(const device_properties *device);

#endif
