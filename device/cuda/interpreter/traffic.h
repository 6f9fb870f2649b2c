/* What one request of a warp costs in the banks and the caches. */
#ifndef DEVICE_CUDA_INTERPRETER_TRAFFIC_H
#define DEVICE_CUDA_INTERPRETER_TRAFFIC_H

#include "device/cuda/interpreter/machine.h"

typedef struct bank_passes {
    unsigned needed, ideal; /* the second without conflicts */
} bank_passes;

/* Over 32 banks of 4 bytes, for accesses of `bytes` each. Lanes at one address share a pass, unless it is an
 * atomic. */
bank_passes traffic_bank_passes(const ptx_access *access, unsigned bytes);
/* How many different addresses its lanes have, and the most lanes at one. */
unsigned traffic_addresses(const ptx_access *access, unsigned *most);

enum { SECTORS_IN_LINE = 4 };

typedef struct sector_list {
    uint64_t items[WARP_SIZE]; /* ascending */
    unsigned count, lines;
} sector_list;

void traffic_sectors(const ptx_access *access, sector_list *result);

enum { REMEMBERED_SECTORS = 1 << 15 };

/* A time, in the bytes that a block has fetched. */
typedef struct fetch_time {
    double run, all; /* without and with those of skipped iterations, which lie between windows */
    uint32_t window; /* see loops_window */
} fetch_time;

/* The sectors that a block has read, and when. Start it as zeros. */
typedef struct sector_memory {
    fetch_time now;
    uint32_t era; /* raise it to forget all */
    struct remembered_sector {
        uint64_t sector;
        float run, all;
        uint32_t window, era;
    } entries[REMEMBERED_SECTORS];
} sector_memory;

/* The bytes that were fetched since the sector was last read; negative if it never was. */
double traffic_recall(sector_memory *memory, uint64_t sector);

#endif
