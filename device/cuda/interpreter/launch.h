/* Runs a kernel of a PTX module on the host. */
#ifndef DEVICE_CUDA_INTERPRETER_LAUNCH_H
#define DEVICE_CUDA_INTERPRETER_LAUNCH_H

#include "device/counts.h"
#include "device/cuda/interpreter/module.h"
#include "device/finding.h"

/* An allocation in global memory. */
typedef struct ptx_region {
    uint64_t address;
    size_t bytes;
    char *data;
    const char *name; /* or NULL */
} ptx_region;

typedef struct ptx_texture {
    ktune_texture description;
    ptx_region texels; /* in rows of `pitch_bytes` */
} ptx_texture;

/* The memory around the module's own variables. */
typedef struct ptx_memory {
    /* The region that holds the address; else, if there is one, the region that it was likely meant for. */
    bool (*find)(void *context, uint64_t address, ptx_region *region);
    bool (*find_texture)(void *context, uint64_t handle, ptx_texture *texture); /* may be NULL */
    /* Called before bytes of a region are accessed, so that they can be made only then. May be NULL. */
    ktune_status (*prepare)(void *context, uint64_t address, size_t bytes);
    void *context;
} ptx_memory;

enum { PART_BLOCKS = 8, MAX_CLUSTER_BLOCKS = 16 };

typedef struct ptx_launch {
    ptx_module *module;
    const ptx_function *entry;
    uint32_t grid[3], block[3];
    size_t dynamic_shared_bytes;
    const char *parameters; /* `entry->parameter_bytes`, each at the offset of its slot */
    ptx_memory memory;
    uint64_t max_steps;  /* instructions of a warp; 0 for no limit */
    size_t max_bytes;    /* of registers, stacks, shared memory and what a check keeps; 0 for 2 GiB */
    int64_t registers;   /* of a thread, by ptxas; 0 if unknown */
    uint64_t seed;       /* of the order in which warps take turns */
    finding_list *found; /* or NULL */
    store_watch *watch;  /* likewise */
    bool runs_part;      /* only the clusters of PART_BLOCKS blocks, of a grid that has more */
    uint32_t cluster[3]; /* as in launch_description */
    bool is_cooperative;
} ptx_launch;

/* In blocks, and all 1 without clusters. KTUNE_OUT_OF_RESOURCES where the driver refuses the launch. */
ktune_status ptx_cluster_shape(const ptx_launch *launch, uint32_t shape[3]);

/* KTUNE_KERNEL_FAULT where a GPU would fault or hang; that is also a finding. KTUNE_UNDECIDED at an
 * instruction that it does not know, and at a limit. It adds its steps to `steps`. */
ktune_status ptx_run(const ptx_launch *launch, uint64_t *steps);
/* Likewise, and it also finds what a GPU lets pass: races, uses of uninitialised shared memory, and barriers
 * that not all threads reach. */
ktune_status ptx_run_checked(const ptx_launch *launch, uint64_t *steps);
/* Runs only a few warps of a few blocks, and a few iterations of long loops. It computes only what addresses
 * and branches depend on, so the buffers are of no use afterwards. */
ktune_status ptx_count(const ptx_launch *launch, launch_counts *counts, uint64_t *steps);

#endif
