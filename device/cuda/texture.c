#include "device/cuda/texture.h"

#include <string.h>

static CUarray_format format_of(const ktune_texture *description)
{
    static const CUarray_format formats[][3] = {
        [KTUNE_CHANNEL_SIGNED] = {FORMAT_INT8, FORMAT_INT16, FORMAT_INT32},
        [KTUNE_CHANNEL_UNSIGNED] = {FORMAT_UINT8, FORMAT_UINT16, FORMAT_UINT32},
        [KTUNE_CHANNEL_FLOAT] = {0, FORMAT_HALF, FORMAT_FLOAT}};
    return formats[description->channel_kind][description->channel_bytes / 2];
}

static uint64_t max_extent(const ktune_texture *description, CUdevice device, int axis)
{
    static const int pitched[3] = {DEVICE_PITCHED_WIDTH, DEVICE_PITCHED_HEIGHT},
                     arrays[3][3] = {{DEVICE_ARRAY_1D_WIDTH},
                                     {DEVICE_ARRAY_2D_WIDTH, DEVICE_ARRAY_2D_HEIGHT},
                                     {DEVICE_ARRAY_3D_WIDTH, DEVICE_ARRAY_3D_HEIGHT, DEVICE_ARRAY_3D_DEPTH}};
    int last_axis = (description->extents[1] > 0) + (description->extents[2] > 0);
    if (description->memory != KTUNE_TEXTURE_LINEAR)
        return (uint64_t)cuda_attribute(
            device, description->memory == KTUNE_TEXTURE_PITCHED ? pitched[axis] : arrays[last_axis][axis],
            INT64_MAX);
    size_t most = SIZE_MAX;
    if (cuda.LinearTextureMaxWidth) /* from CUDA 11.1 on */
        cuda.LinearTextureMaxWidth(&most, format_of(description), description->channel_count, device);
    return most;
}

/* The driver would only say that some value is invalid. */
static ktune_status check_limits(const cuda_texture *texture, CUdevice device)
{
    static const char *const axes[] = {"width", "height", "depth"};
    const ktune_texture *description = &texture->description;
    for (int axis = 0; axis < 3 && description->extents[axis]; axis++) {
        unsigned long long extent = description->extents[axis], most = max_extent(description, device, axis);
        if (extent > most)
            return FAIL(KTUNE_INVALID_INPUT, "its %s is %llu, and the device allows %llu", axes[axis], extent,
                        most);
    }
    if (description->memory == KTUNE_TEXTURE_ARRAY)
        return KTUNE_OK;
    unsigned long long alignment = (uint64_t)cuda_attribute(device, DEVICE_TEXTURE_ALIGNMENT, 1),
                       unit = (uint64_t)cuda_attribute(device, DEVICE_PITCH_ALIGNMENT, 1),
                       most = (uint64_t)cuda_attribute(device, DEVICE_MAX_PITCH, INT64_MAX),
                       pitch = description->pitch_bytes;
    if (texture->buffer % alignment)
        return FAIL(KTUNE_INVALID_ARGUMENT, "it needs its buffer at a multiple of %llu bytes", alignment);
    if (description->memory == KTUNE_TEXTURE_PITCHED && (pitch % unit || pitch > most))
        return FAIL(KTUNE_INVALID_INPUT,
                    "its pitch is %llu bytes, and the device needs a multiple of %llu up to %llu; without a "
                    "\"pitch\", rows may have any length",
                    pitch, unit, most);
    return KTUNE_OK;
}

static ktune_status make_resource(cuda_texture *texture, CUDA_RESOURCE_DESC *resource)
{
    const ktune_texture *description = &texture->description;
    const uint64_t *extents = description->extents;
    memset(resource, 0, sizeof *resource);
    if (description->memory == KTUNE_TEXTURE_LINEAR) {
        resource->resType = TEXTURE_OF_LINEAR;
        resource->res.linear.devPtr = texture->buffer;
        resource->res.linear.format = format_of(description);
        resource->res.linear.numChannels = description->channel_count;
        resource->res.linear.sizeInBytes = description->pitch_bytes;
    } else if (description->memory == KTUNE_TEXTURE_PITCHED) {
        resource->resType = TEXTURE_OF_PITCHED;
        resource->res.pitch2D.devPtr = texture->buffer;
        resource->res.pitch2D.format = format_of(description);
        resource->res.pitch2D.numChannels = description->channel_count;
        resource->res.pitch2D.width = extents[0];
        resource->res.pitch2D.height = extents[1];
        resource->res.pitch2D.pitchInBytes = description->pitch_bytes;
    } else {
        CUDA_ARRAY3D_DESCRIPTOR shape = {.Width = extents[0],
                                         .Height = extents[1],
                                         .Depth = extents[2],
                                         .Format = format_of(description),
                                         .NumChannels = description->channel_count};
        TRY(cuda_check(cuda.ArrayCreate(&resource->res.array.hArray, &shape), "allocate a texture's array"));
        resource->resType = TEXTURE_OF_ARRAY;
        texture->array = resource->res.array.hArray;
        texture->array_bytes = description->pitch_bytes * MAXIMUM(extents[1], 1) * MAXIMUM(extents[2], 1);
    }
    return KTUNE_OK;
}

ktune_status cuda_texture_create(cuda_texture *texture)
{
    static const CUaddress_mode modes[] = {[KTUNE_ADDRESS_CLAMP] = TEXTURE_CLAMP,
                                           [KTUNE_ADDRESS_WRAP] = TEXTURE_WRAP,
                                           [KTUNE_ADDRESS_MIRROR] = TEXTURE_MIRROR,
                                           [KTUNE_ADDRESS_BORDER] = TEXTURE_BORDER};
    const ktune_texture *description = &texture->description;
    CUdevice device = 0;
    if (cuda.CtxGetDevice && cuda.CtxGetDevice(&device) == 0)
        TRY(check_limits(texture, device));
    CUDA_RESOURCE_DESC resource;
    TRY(make_resource(texture, &resource));
    CUDA_TEXTURE_DESC sampling = {.filterMode =
                                      description->linear_filter ? TEXTURE_INTERPOLATE : TEXTURE_POINT};
    for (int axis = 0; axis < 3; axis++)
        sampling.addressMode[axis] = modes[description->address_modes[axis]];
    if (description->channel_kind != KTUNE_CHANNEL_FLOAT && !description->normalized_read)
        sampling.flags |= TEXTURE_READ_AS_INTEGER;
    if (description->normalized_coordinates)
        sampling.flags |= TEXTURE_NORMALIZED_COORDINATES;
    CUtexObject handle = 0;
    TRY(cuda_check(cuda.TexObjectCreate(&handle, &resource, &sampling, NULL), "create a texture"));
    texture->handle = handle;
    return KTUNE_OK;
}

void cuda_texture_destroy(cuda_texture *texture)
{
    if (texture->handle)
        cuda.TexObjectDestroy(texture->handle);
    if (texture->array)
        cuda.ArrayDestroy(texture->array);
}

ktune_status cuda_texture_update(const cuda_texture *texture, CUstream stream)
{
    const ktune_texture *description = &texture->description;
    size_t rows = MAXIMUM(description->extents[1], 1);
    CUDA_MEMCPY3D copy = {.srcMemoryType = MEMORY_OF_DEVICE,
                          .srcDevice = texture->buffer,
                          .srcPitch = description->pitch_bytes,
                          .srcHeight = rows,
                          .dstMemoryType = MEMORY_OF_ARRAY,
                          .dstArray = texture->array,
                          .WidthInBytes = description->pitch_bytes,
                          .Height = rows,
                          .Depth = MAXIMUM(description->extents[2], 1)};
    return texture->array ? cuda_check(cuda.Memcpy3DAsync(&copy, stream), "copy a buffer to its texture")
                          : KTUNE_OK;
}
