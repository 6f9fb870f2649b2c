/* Finds accesses of two threads to one byte, of which one writes, with nothing to order them. */
#ifndef DEVICE_CUDA_INTERPRETER_RACES_H
#define DEVICE_CUDA_INTERPRETER_RACES_H

#include "device/cuda/interpreter/order.h"

/* It takes the start of each block's notes. */
typedef struct race_finder {
    order_tracker order;
    size_t order_bytes; /* in a block's notes */
    ARRAY(struct watched_region) regions;
} race_finder;

race_finder races_open(const ptx_machine *machine);
size_t races_block_bytes(const ptx_machine *machine);
void races_close(race_finder *self, ptx_machine *machine);

ktune_status races_note_access(race_finder *self, ptx_step *step, const ptx_access *access);
ktune_status races_note_span(race_finder *self, ptx_step *step, const ptx_span *span);
/* When the last thread of a block has exited. Other blocks must have finished with its shared memory. */
void races_note_block_end(const race_finder *self, const ptx_machine *machine, const ptx_block *block);

#endif
