#include "device/cuda/launch.h"

#include <string.h>

enum {
    DEFAULT_STACK_BYTES =
        1024, /* that a context reserves for each thread; a launch that needs more gets it */
    PORTABLE_CLUSTER_BLOCKS = 8
};

static CUresult launch_clusters(CUfunction entry, CUstream stream, const launch_description *request,
                                unsigned shared, void **parameters)
{
    const uint32_t *grid = request->grid, *block = request->block, *cluster = request->cluster;
    struct cuda_launch_attribute attributes[] = {
        {LAUNCH_CLUSTER, .value.clusterDim = {cluster[0], cluster[1], cluster[2]}},
        {LAUNCH_COOPERATIVE, .value.cooperative = 1}};
    const struct cuda_launch config = {grid[0],  grid[1], grid[2], block[0],   block[1],
                                       block[2], shared,  stream,  attributes, request->cooperative ? 2 : 1};
    if (!cuda.LaunchKernelEx)
        return CUDA_INVALID_CLUSTER;
    CUresult result = cluster[0] * cluster[1] * cluster[2] > PORTABLE_CLUSTER_BLOCKS
                          ? cuda.FuncSetAttribute(entry, FUNCTION_ALLOWS_LARGE_CLUSTERS, 1)
                          : 0;
    return result ? result : cuda.LaunchKernelEx(&config, entry, parameters, NULL);
}

static CUresult enqueue(CUfunction entry, CUstream stream, const launch_description *request)
{
    const uint32_t *grid = request->grid, *block = request->block;
    void *parameters[LAUNCH_MAX_ARGUMENTS];
    unsigned shared = (unsigned)launch_list_values(request, parameters);
    if (request->cluster[0])
        return launch_clusters(entry, stream, request, shared, parameters);
    if (request->cooperative)
        return cuda.LaunchCooperativeKernel(entry, grid[0], grid[1], grid[2], block[0], block[1], block[2],
                                            shared, stream, parameters);
    return cuda.LaunchKernel(entry, grid[0], grid[1], grid[2], block[0], block[1], block[2], shared, stream,
                             parameters, NULL);
}

ktune_status cuda_launch(CUfunction entry, int64_t stack_bytes, CUstream stream,
                         const launch_description *request)
{
    CUresult result = enqueue(entry, stream, request);
    ktune_status status = cuda_check(result, "launch the kernel");
    /* This is how the driver refuses a block above the launch bounds, or too much shared memory. */
    if (result == CUDA_INVALID_VALUE)
        return KTUNE_OUT_OF_RESOURCES;
    /* Without a large stack, the memory has gone to something other than this kernel. */
    if (result != CUDA_OUT_OF_MEMORY || stack_bytes <= DEFAULT_STACK_BYTES)
        return status;
    error_append("; it needs %lld bytes of stack for each thread that the device can hold",
                 (long long)stack_bytes);
    return KTUNE_OUT_OF_RESOURCES;
}

/* The copy engine only moves the other types, so an unsigned integer of their width stands for them. */
static CUtensorMapDataType data_type_of(const ktune_tensor_map *description)
{
    static const struct {
        const char *name;
        CUtensorMapDataType code;
    } known[] = {{"int32", MAP_OF_INT32},     {"int64", MAP_OF_INT64},     {"float16", MAP_OF_FLOAT16},
                 {"float32", MAP_OF_FLOAT32}, {"float64", MAP_OF_FLOAT64}, {"bfloat16", MAP_OF_BFLOAT16}};
    static const CUtensorMapDataType by_width[] = {
        [1] = MAP_OF_UINT8, [2] = MAP_OF_UINT16, [4] = MAP_OF_UINT32, [8] = MAP_OF_UINT64};
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (strcmp(description->scalar_type, known[i].name) == 0)
            return known[i].code;
    return by_width[description->element_bytes];
}

ktune_status cuda_make_tensor_map(const ktune_tensor_map *description, uint64_t address, void *map)
{
    static const CUtensorMapSwizzle swizzles[] = {MAP_SWIZZLE_NONE, MAP_SWIZZLE_32,
                                                  MAP_SWIZZLE_64, [4] = MAP_SWIZZLE_128};
    static const CUtensorMapL2promotion promotions[] = {MAP_PROMOTION_NONE, MAP_PROMOTION_64,
                                                        MAP_PROMOTION_128, [4] = MAP_PROMOTION_256};
    struct cuda_tensor_map aligned = {{0}};
    _Static_assert(sizeof aligned == TENSOR_MAP_BYTES, "it is passed as it is");
    if (!cuda.TensorMapEncodeTiled)
        return FAIL(KTUNE_OUT_OF_RESOURCES, "tensor maps need the driver of CUDA 12 or later");
    CUresult result = cuda.TensorMapEncodeTiled(
        &aligned, data_type_of(description), description->rank, (void *)(uintptr_t)address,
        description->extents, description->stride_bytes + 1, description->box, description->element_strides,
        MAP_NOT_INTERLEAVED, swizzles[description->swizzle_bytes / 32],
        promotions[description->l2_promotion_bytes / 64],
        description->fills_with_nan ? MAP_FILL_NAN : MAP_FILL_ZERO);
    memcpy(map, &aligned, sizeof aligned);
    ktune_status status = cuda_check(result, "make a tensor map");
    return result == CUDA_INVALID_VALUE ? KTUNE_OUT_OF_RESOURCES : status;
}
