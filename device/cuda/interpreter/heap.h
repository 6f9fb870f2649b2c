/* An interpreter's global memory. Its buffers lie far apart, so that an access beyond one never reaches
 * another. */
#ifndef DEVICE_CUDA_INTERPRETER_HEAP_H
#define DEVICE_CUDA_INTERPRETER_HEAP_H

#include "device/cuda/interpreter/launch.h"
#include "device/interpreter.h"

/* All zeros is empty. */
typedef struct ptx_heap {
    ARRAY(struct ptx_allocation) allocations;
} ptx_heap;

void heap_free(ptx_heap *heap);
/* `source` is NULL for a buffer that starts as NaNs. */
ktune_status heap_allocate(ptx_heap *heap, size_t bytes, const buffer_source *source, uint64_t *address);
void heap_release(ptx_heap *heap, uint64_t address);
void heap_name(ptx_heap *heap, uint64_t address, const char *name);
/* The host's pointer to a range, which it makes if need be. */
ktune_status heap_reach(ptx_heap *heap, uint64_t address, size_t bytes, char **data);
ktune_status heap_fill(ptx_heap *heap, uint64_t address, unsigned char byte, size_t bytes);

/* Its handle is an address too, for heap_release. */
ktune_status heap_add_texture(ptx_heap *heap, const ktune_texture *description, uint64_t buffer,
                              uint64_t *handle);
/* Makes the copy that an array reads. */
ktune_status heap_update_texture(ptx_heap *heap, uint64_t handle);

ptx_memory heap_memory(ptx_heap *heap);

#endif
