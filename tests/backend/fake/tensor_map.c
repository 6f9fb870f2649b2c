/* cuTensorMapEncodeTiled, with each requirement of its comment in cuda.h. The numbers are that header's. */
#include "device/cuda/interpreter/tensor_map.h"

#include "tests/backend/fake/fake.h"

enum { FIRST_REAL = 6, FIRST_PACKED = 13, INTERLEAVE_32 = 2, SWIZZLE_32 = 1, SWIZZLE_128 = 3 };

static bool has_valid_axes(uint32_t rank, const uint64_t *extents, const uint64_t *strides,
                           const uint32_t *box, const uint32_t *steps, unsigned alignment)
{
    for (uint32_t i = 0; i < rank; i++) {
        if (!extents[i] || extents[i] > 1ULL << 32 || !box[i] || box[i] > 256 || !steps[i] || steps[i] > 8)
            return false;
        if (i + 1 < rank && (strides[i] % alignment || strides[i] >= 1ULL << 40))
            return false;
    }
    return true;
}

CUresult cuTensorMapEncodeTiled(CUtensorMap *result, CUtensorMapDataType type, uint32_t rank, void *address,
                                const uint64_t *extents, const uint64_t *strides, const uint32_t *box,
                                const uint32_t *steps, CUtensorMapInterleave interleave,
                                CUtensorMapSwizzle swizzle, CUtensorMapL2promotion promotion,
                                CUtensorMapFloatOOBfill fill)
{
    static const unsigned widths[FIRST_PACKED] = {1, 2, 4, 4, 8, 8, 2, 4, 8, 2, 4, 4, 4};
    ENTER(NEEDS_CONTEXT);
    if (fake_capability() < 90)
        return NOT_SUPPORTED;
    /* The packed types and the further swizzles are those of later devices. */
    if (!result || (uintptr_t)result % 64 || !extents || !strides || !box || !steps || type >= FIRST_PACKED ||
        interleave > INTERLEAVE_32 || swizzle > SWIZZLE_128 || promotion > 3 || fill > 1)
        return CUDA_INVALID_VALUE;
    unsigned alignment = interleave == INTERLEAVE_32 ? 32 : 16, span = swizzle ? 16U << swizzle : 0;
    if (rank < (interleave ? 3U : 1U) || rank > 5 || (uintptr_t)address % alignment ||
        !has_valid_axes(rank, extents, strides, box, steps, alignment) || (fill && type < FIRST_REAL) ||
        (interleave == INTERLEAVE_32 && swizzle != SWIZZLE_32))
        return CUDA_INVALID_VALUE;
    if (interleave)
        fake_violation("the interpreter has no interleaved maps");
    if (box[0] * widths[type] % 16 || (span && box[0] * widths[type] > span))
        return CUDA_INVALID_VALUE;
    ptx_tensor_map map = {.address = (uintptr_t)address,
                          .rank = (uint8_t)rank,
                          .swizzle_bytes = (uint8_t)span,
                          .fills_with_nan = (uint8_t)fill,
                          .element = (uint8_t)type};
    for (uint32_t i = 0; i < rank; i++) {
        if (i + 1 < rank)
            map.stride_bytes[i] = strides[i];
        map.extents[i] = extents[i];
        map.box[i] = (uint16_t)box[i];
        map.steps[i] = (uint8_t)steps[i];
    }
    ptx_tensor_map_write(&map, result);
    return 0;
}
