/* Arrays and texture objects, and sampling as the programming guide defines it. A handle is an address here.
 */
#include <math.h>
#include <string.h>

#include "tests/backend/fake/fake.h"

struct cuda_array {
    CUDA_ARRAY3D_DESCRIPTOR shape;
    char data[];
};

typedef struct texture {
    CUDA_TEXTURE_DESC sampling;
    CUresourcetype kind;
    CUarray array;
    CUdeviceptr address;
    CUarray_format format;
    unsigned channels;
    size_t extents[3], pitch; /* an axis that it lacks has 1 */
} texture;

static size_t channel_bytes(CUarray_format format)
{
    if (format == FORMAT_UINT8 || format == FORMAT_INT8)
        return 1;
    if (format == FORMAT_UINT16 || format == FORMAT_INT16 || format == FORMAT_HALF)
        return 2;
    return format == FORMAT_UINT32 || format == FORMAT_INT32 || format == FORMAT_FLOAT ? 4 : 0;
}

/* 0 for a texel that does not exist. */
static size_t texel_bytes(CUarray_format format, unsigned channels)
{
    return channels == 3 || channels > 4 ? 0 : channel_bytes(format) * channels;
}

static texture describe_array(const CUDA_ARRAY3D_DESCRIPTOR *shape)
{
    return (texture){.format = shape->Format,
                     .channels = shape->NumChannels,
                     .extents = {shape->Width, shape->Height + !shape->Height, shape->Depth + !shape->Depth},
                     .pitch = shape->Width * texel_bytes(shape->Format, shape->NumChannels)};
}

static size_t total_bytes(const texture *view)
{
    return view->pitch * view->extents[1] * view->extents[2];
}

CUresult cuDeviceGetTexture1DLinearMaxWidth(size_t *width, CUarray_format format, unsigned channels,
                                            CUdevice device)
{
    ENTER(NEEDS_INIT);
    *width = (size_t)1 << 28;
    return device || !texel_bytes(format, channels) ? CUDA_INVALID_VALUE : 0;
}

CUresult cuArray3DCreate_v2(CUarray *array, const CUDA_ARRAY3D_DESCRIPTOR *shape)
{
    ENTER(NEEDS_HEALTHY_CONTEXT);
    fake_forbid_in_capture();
    texture view = describe_array(shape);
    if (!view.pitch || shape->Flags || (shape->Depth && !shape->Height))
        return CUDA_INVALID_VALUE;
    *array = object_create(OBJECT_ARRAY, sizeof **array + total_bytes(&view), NULL);
    (*array)->shape = *shape;
    return 0;
}

CUresult cuArrayDestroy(CUarray array)
{
    ENTER(NEEDS_CONTEXT);
    object_destroy(OBJECT_ARRAY, array);
    return 0;
}

static CUresult run_array_copy(const operation *self, double *microseconds)
{
    object_require(OBJECT_ARRAY, self->to);
    memcpy(((CUarray)self->to)->data, self->from, self->bytes);
    *microseconds = 1 + (double)self->bytes * 1e-6;
    return 0;
}

/* Only from dense rows on the device to a whole array. */
CUresult cuMemcpy3DAsync_v2(const CUDA_MEMCPY3D *copy, CUstream stream)
{
    ENTER(NEEDS_HEALTHY_CONTEXT);
    if (copy->srcMemoryType != MEMORY_OF_DEVICE || copy->dstMemoryType != MEMORY_OF_ARRAY)
        return NOT_SUPPORTED;
    object_require(OBJECT_ARRAY, copy->dstArray);
    texture view = describe_array(&copy->dstArray->shape);
    if (copy->WidthInBytes != view.pitch || copy->Height != view.extents[1] ||
        copy->Depth != view.extents[2] || copy->srcPitch != view.pitch || copy->srcHeight != copy->Height)
        return NOT_SUPPORTED;
    const void *from = fake_resolve(copy->srcDevice, total_bytes(&view));
    if (!from)
        fake_violation("the range is not inside one allocation");
    return fake_enqueue(
        stream,
        (operation){.run = run_array_copy, .to = copy->dstArray, .from = from, .bytes = total_bytes(&view)});
}

static CUresult describe_resource(const CUDA_RESOURCE_DESC *resource, texture *view)
{
    if (resource->resType == TEXTURE_OF_ARRAY) {
        object_require(OBJECT_ARRAY, resource->res.array.hArray);
        *view = describe_array(&resource->res.array.hArray->shape);
        view->array = resource->res.array.hArray;
        return 0;
    }
    /* The two kinds start with the same members. */
    *view = (texture){.address = resource->res.linear.devPtr,
                      .format = resource->res.linear.format,
                      .channels = resource->res.linear.numChannels,
                      .extents = {1, 1, 1}};
    size_t texel = texel_bytes(view->format, view->channels);
    if (!texel || view->address % FAKE_TEXTURE_ALIGNMENT)
        return CUDA_INVALID_VALUE;
    bool is_pitched = resource->resType == TEXTURE_OF_PITCHED;
    view->pitch = is_pitched ? resource->res.pitch2D.pitchInBytes : resource->res.linear.sizeInBytes;
    view->extents[0] = is_pitched ? resource->res.pitch2D.width : view->pitch / texel;
    view->extents[1] = is_pitched ? resource->res.pitch2D.height : 1;
    bool fits = is_pitched
                    ? view->pitch % FAKE_PITCH_ALIGNMENT == 0 && view->extents[0] * texel <= view->pitch
                    : resource->resType == TEXTURE_OF_LINEAR;
    return fits && fake_resolve(view->address, total_bytes(view)) ? 0 : CUDA_INVALID_VALUE;
}

CUresult cuTexObjectCreate(CUtexObject *handle, const CUDA_RESOURCE_DESC *resource,
                           const CUDA_TEXTURE_DESC *sampling, const CUDA_RESOURCE_VIEW_DESC *other_format)
{
    ENTER(NEEDS_HEALTHY_CONTEXT);
    fake_forbid_in_capture();
    texture view;
    if (other_format || resource->flags || describe_resource(resource, &view))
        return CUDA_INVALID_VALUE;
    if ((double)object_count(OBJECT_TEXTURE) >= fake_setting("FAKE_CUDA_MAX_TEXTURES", INFINITY))
        return CUDA_OUT_OF_MEMORY;
    view.kind = resource->resType;
    view.sampling = *sampling;
    *handle = (uintptr_t)memcpy(object_create(OBJECT_TEXTURE, sizeof view, NULL), &view, sizeof view);
    return 0;
}

CUresult cuTexObjectDestroy(CUtexObject handle)
{
    ENTER(NEEDS_CONTEXT);
    object_destroy(OBJECT_TEXTURE, (void *)(uintptr_t)handle);
    return 0;
}

static const texture *require_texture(CUtexObject handle, bool linear)
{
    const texture *view = (const void *)(uintptr_t)handle;
    object_require(OBJECT_TEXTURE, view);
    if (view->array)
        object_require(OBJECT_ARRAY, view->array);
    if ((view->kind == TEXTURE_OF_LINEAR) != linear)
        fake_violation("tex1Dfetch goes with linear memory, and only with it");
    return view;
}

static float read_channel(const texture *view, size_t x, size_t row, unsigned channel)
{
    const char *data = view->array ? view->array->data : fake_resolve(view->address, total_bytes(view));
    if (!data || channel >= view->channels)
        fake_violation("the texture's memory is gone, or lacks that channel");
    data += row * view->pitch + (x * view->channels + channel) * channel_bytes(view->format);
    if (view->format == FORMAT_UINT8 && !(view->sampling.flags & TEXTURE_READ_AS_INTEGER))
        return (float)*(const unsigned char *)data / 255;
    if (view->format != FORMAT_FLOAT)
        fake_violation("a kernel read this texture as floats, which it does not give");
    return *(const float *)data;
}

float fake_texture_fetch(CUtexObject handle, size_t index, unsigned channel)
{
    const texture *view = require_texture(handle, true);
    return index < view->extents[0] ? read_channel(view, index, 0, channel) : 0;
}

/* -1 for the border. */
static long address_along(const texture *view, int axis, long index)
{
    long extent = (long)view->extents[axis], folded = (index % (2 * extent) + 2 * extent) % (2 * extent);
    CUaddress_mode mode = view->sampling.addressMode[axis];
    bool normalized = view->sampling.flags & TEXTURE_NORMALIZED_COORDINATES;
    if (index >= 0 && index < extent)
        return index;
    if (mode == TEXTURE_BORDER)
        return -1;
    if (mode == TEXTURE_CLAMP || !normalized)
        return index < 0 ? 0 : extent - 1;
    return mode == TEXTURE_WRAP || folded < extent ? folded % extent : 2 * extent - 1 - folded;
}

float fake_texture_sample(CUtexObject handle, float x, float y, float z)
{
    const texture *view = require_texture(handle, false);
    const float given[] = {x, y, z};
    bool interpolates = view->sampling.filterMode == TEXTURE_INTERPOLATE;
    float sum = 0;
    for (int corner = 0; corner < (interpolates ? 8 : 1); corner++) {
        long at[3];
        float weight = 1;
        for (int axis = 0; axis < 3; axis++) {
            bool normalized = view->sampling.flags & TEXTURE_NORMALIZED_COORDINATES,
                 upper = corner >> axis & 1;
            float place =
                given[axis] * (normalized ? (float)view->extents[axis] : 1) - (interpolates ? 0.5F : 0);
            float fraction = interpolates ? place - floorf(place) : 0;
            at[axis] = address_along(view, axis, (long)floorf(place) + upper);
            weight *= upper ? fraction : 1 - fraction;
        }
        if (at[0] >= 0 && at[1] >= 0 && at[2] >= 0)
            sum += weight *
                   read_channel(view, (size_t)at[0], (size_t)at[2] * view->extents[1] + (size_t)at[1], 0);
    }
    return sum;
}

bool fake_find_texture(void *unused, uint64_t handle, ptx_texture *found)
{
    static const ktune_address_mode modes[] = {[TEXTURE_WRAP] = KTUNE_ADDRESS_WRAP,
                                               [TEXTURE_CLAMP] = KTUNE_ADDRESS_CLAMP,
                                               [TEXTURE_MIRROR] = KTUNE_ADDRESS_MIRROR,
                                               [TEXTURE_BORDER] = KTUNE_ADDRESS_BORDER};
    const texture *view = object_find(OBJECT_TEXTURE, (const void *)(uintptr_t)handle, &(size_t){0});
    (void)unused;
    if (!view)
        return false;
    require_texture(handle, view->kind == TEXTURE_OF_LINEAR);
    bool is_real = view->format == FORMAT_FLOAT || view->format == FORMAT_HALF;
    bool is_signed =
        view->format == FORMAT_INT8 || view->format == FORMAT_INT16 || view->format == FORMAT_INT32;
    char *data = view->array ? view->array->data : fake_resolve(view->address, total_bytes(view));
    *found =
        (ptx_texture){{.extents = {view->extents[0], view->extents[1], view->extents[2]},
                       .pitch_bytes = view->pitch,
                       .memory = view->array                       ? KTUNE_TEXTURE_ARRAY
                                 : view->kind == TEXTURE_OF_LINEAR ? KTUNE_TEXTURE_LINEAR
                                                                   : KTUNE_TEXTURE_PITCHED,
                       .channel_kind = is_real     ? KTUNE_CHANNEL_FLOAT
                                       : is_signed ? KTUNE_CHANNEL_SIGNED
                                                   : KTUNE_CHANNEL_UNSIGNED,
                       .channel_bytes = (uint32_t)channel_bytes(view->format),
                       .channel_count = view->channels,
                       .linear_filter = view->sampling.filterMode == TEXTURE_INTERPOLATE,
                       .normalized_coordinates = (view->sampling.flags & TEXTURE_NORMALIZED_COORDINATES) != 0,
                       .normalized_read = !is_real && channel_bytes(view->format) < 4 &&
                                          !(view->sampling.flags & TEXTURE_READ_AS_INTEGER)},
                      {fake_address_of(data), total_bytes(view), data, NULL}};
    for (int axis = 0; axis < 3; axis++)
        found->description.address_modes[axis] = modes[view->sampling.addressMode[axis]];
    return data;
}
