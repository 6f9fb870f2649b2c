#include "device/cuda/interpreter/tensor_map.h"

#include <string.h>

#include "base/array.h"

enum { MAX_BOX = 256, MAX_STEP = 8, GRAIN = 16 };

static const char SIGNATURE[] = "tensor map";
_Static_assert(sizeof(ptx_tensor_map) + sizeof SIGNATURE <= MAP_BYTES, "both fit");

static const struct {
    const char *type, *scalar_type;
} elements[] = {{"u8", ""},         {"u16", ""},          {"u32", ""},        {"s32", "int32"},
                {"u64", ""},        {"s64", "int64"},     {"f16", "float16"}, {"f32", "float32"},
                {"f64", "float64"}, {"bf16", "bfloat16"}, {"f32", ""},        {"tf32", ""},
                {"tf32", ""}};

const ptx_type *ptx_tensor_map_type(const ptx_tensor_map *map)
{
    const char *name = elements[map->element].type;
    return ptx_type_named(name, strlen(name));
}

void ptx_tensor_map_write(const ptx_tensor_map *map, void *bytes)
{
    memset(bytes, 0, MAP_BYTES);
    memcpy(bytes, map, sizeof *map);
    memcpy((char *)bytes + sizeof *map, SIGNATURE, sizeof SIGNATURE);
}

void ptx_tensor_map_describe(const ktune_tensor_map *description, uint64_t address, void *bytes)
{
    ptx_tensor_map map;
    memset(&map, 0, sizeof map);
    map.address = address;
    map.rank = (uint8_t)description->rank;
    map.swizzle_bytes = (uint8_t)description->swizzle_bytes;
    map.fills_with_nan = description->fills_with_nan != 0;
    map.element = (uint8_t)(description->element_bytes / 2);
    for (size_t i = 0; i < COUNT_OF(elements); i++)
        if (strcmp(description->scalar_type, elements[i].scalar_type) == 0)
            map.element = (uint8_t)i;
    for (uint32_t axis = 0; axis < description->rank; axis++) {
        if (axis)
            map.stride_bytes[axis - 1] = description->stride_bytes[axis];
        map.extents[axis] = description->extents[axis];
        map.box[axis] = (uint16_t)description->box[axis];
        map.steps[axis] = (uint8_t)description->element_strides[axis];
    }
    ptx_tensor_map_write(&map, bytes);
}

bool ptx_tensor_map_read(const void *bytes, ptx_tensor_map *map)
{
    memcpy(map, bytes, sizeof *map);
    if (memcmp((const char *)bytes + sizeof *map, SIGNATURE, sizeof SIGNATURE) != 0 || !map->rank ||
        map->rank > MAP_MAX_RANK || map->element >= COUNT_OF(elements) || map->address % GRAIN)
        return false;
    for (int axis = 0; axis < map->rank; axis++)
        if (!map->box[axis] || map->box[axis] > MAX_BOX || !map->steps[axis] || map->steps[axis] > MAX_STEP ||
            (axis && map->stride_bytes[axis - 1] % GRAIN))
            return false;
    unsigned row = map->box[0] * ptx_tensor_map_type(map)->bits / 8U, span = map->swizzle_bytes;
    return row % GRAIN == 0 && (!span || ((span == 32 || span == 64 || span == 128) && row <= span));
}
