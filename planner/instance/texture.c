#include "planner/instance/texture.h"

static ktune_status describe_texel(element_type texel, ktune_texture *result)
{
    bool is_real = texel.kind == ELEMENT_REAL;
    bool is_ieee = is_real && (texel.format->precision == 11 || texel.format->precision == 24);
    bool is_integer =
        (texel.kind == ELEMENT_SIGNED || texel.kind == ELEMENT_UNSIGNED) && texel.scalar_bytes <= 4;
    if (!(is_ieee || is_integer) || texel.lanes == 3 || texel.lanes > 4)
        return FAIL(
            KTUNE_INVALID_INPUT,
            "a texel has 1, 2 or 4 lanes of half, float, or integers of up to 32 bits, and is never %s; "
            "\"type\" reads the buffer as another type",
            element_name(texel).text);
    if (result->normalized_read && (is_real || texel.scalar_bytes > 2))
        return FAIL(KTUNE_INVALID_INPUT, "only integers of 8 or 16 bits can be read as \"normalized_float\"");
    if (result->linear_filter && !is_real && !result->normalized_read)
        return FAIL(KTUNE_INVALID_INPUT,
                    "integers are filtered only if they are read as \"normalized_float\"");
    result->channel_kind = is_real                        ? KTUNE_CHANNEL_FLOAT
                           : texel.kind == ELEMENT_SIGNED ? KTUNE_CHANNEL_SIGNED
                                                          : KTUNE_CHANNEL_UNSIGNED;
    result->channel_bytes = texel.scalar_bytes;
    result->channel_count = texel.lanes;
    return KTUNE_OK;
}

ktune_status texture_describe(kernel_instance *instance, uint32_t index, ktune_texture *result)
{
    static const char *const keys[] = {"width", "height", "depth"};
    const bound_kernel *kernel = instance->kernel;
    const char *place = kernel->template->arguments[index].place;
    const template_texture *texture = kernel->template->arguments[index].texture;
    element_type texel = argument_type_in(&kernel->viewed_types[index], instance->config);
    *result = texture->sampling;
    ktune_status status = describe_texel(texel, result);
    if (status)
        return FAIL_AT(status, "%s: ", place);
    size_t bytes = 0;
    int64_t extents[3], pitch = 0;
    TRY(instance_bytes(instance, texture->buffer, &bytes));
    for (int axis = 0; axis < 3; axis++)
        TRY(instance_number(instance, texture->extents[axis], 1, INT32_MAX, place, keys[axis],
                            &extents[axis]));
    int64_t available = (int64_t)(bytes / texel.bytes);
    extents[0] = extents[0] ? extents[0] : MAXIMUM(available, 1);
    TRY(instance_number(instance, texture->pitch, extents[0], INT32_MAX, place, "pitch", &pitch));
    pitch = pitch ? pitch : extents[0];
    int64_t rows = MAXIMUM(extents[1], 1) * MAXIMUM(extents[2], 1);
    if (rows > available / pitch)
        return FAIL(KTUNE_INVALID_INPUT, "%s: it has %.0f texels of %s, and %s holds only %lld", place,
                    (double)rows * (double)pitch, element_name(texel).text,
                    kernel->template->arguments[texture->buffer].name, (long long)available);
    for (int axis = 0; axis < 3; axis++)
        result->extents[axis] = (uint64_t)extents[axis];
    result->pitch_bytes = (uint64_t)pitch * texel.bytes;
    return KTUNE_OK;
}
