/* Finds accesses of two threads to one byte, of which one writes, with nothing to order them. */
#ifndef DEVICE_CUDA_INTERPRETER_RACES_H
#define DEVICE_CUDA_INTERPRETER_RACES_H

#include "device/cuda/interpreter/machine.h"

/* Start it as zeros. It takes the start of each block's notes. */
typedef struct race_finder {
    uint32_t now;
    ARRAY(struct watched_region) regions;
    ARRAY(uint32_t) released; /* by block: when one of its threads last made its writes public */
} race_finder;

size_t races_block_bytes(const ptx_machine *machine);
void races_close(race_finder *self, ptx_machine *machine);

/* Before each instruction. */
ktune_status races_note_step(race_finder *self, const ptx_step *step);
ktune_status races_note_access(race_finder *self, ptx_step *step, const ptx_access *access);
void races_pass_barrier(race_finder *self, ptx_block *block, const ptx_barrier *barrier);

#endif
