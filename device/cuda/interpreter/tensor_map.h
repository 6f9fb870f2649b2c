/* The interpreter's own encoding of a tensor map. The driver's is opaque. */
#ifndef DEVICE_CUDA_INTERPRETER_TENSOR_MAP_H
#define DEVICE_CUDA_INTERPRETER_TENSOR_MAP_H

#include "device/cuda/interpreter/form.h"

enum { MAP_BYTES = 128, MAP_ALIGNMENT = 64, MAP_MAX_RANK = 5 };

/* The fastest axis is the first. */
typedef struct ptx_tensor_map {
    uint64_t address;
    uint64_t stride_bytes[MAP_MAX_RANK - 1]; /* from the second axis on */
    uint64_t extents[MAP_MAX_RANK];
    uint16_t box[MAP_MAX_RANK];
    uint8_t steps[MAP_MAX_RANK];
    uint8_t rank, swizzle_bytes, fills_with_nan;
    uint8_t element; /* as CUtensorMapDataType numbers it */
} ptx_tensor_map;

/* `description` must be one that the driver takes. It writes MAP_BYTES, at any alignment. */
void ptx_tensor_map_describe(const ktune_tensor_map *description, uint64_t address, void *bytes);
void ptx_tensor_map_write(const ptx_tensor_map *map, void *bytes);
/* False for bytes that are no map, or one that breaks the copy engine's rules. */
bool ptx_tensor_map_read(const void *bytes, ptx_tensor_map *map);
const ptx_type *ptx_tensor_map_type(const ptx_tensor_map *map);

#endif
