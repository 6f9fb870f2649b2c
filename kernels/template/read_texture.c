/* An argument that is a texture object. */
#include "kernels/template/reader.h"

static ktune_status read_source(reader *state, const cJSON *node, template_texture *texture)
{
    const cJSON *member = json_member(node, "texture"), *type = json_member(node, "type");
    const char *name = NULL;
    TRY(reader_string(state, member, &name));
    TRY(reader_find_argument(state, member, name, &texture->buffer));
    const template_argument *buffer = &state->out->arguments[texture->buffer];
    if (!argument_is_buffer(buffer) || buffer->type.has_pointers)
        return JSON_FAIL(&state->document, member, "'%s' is not a buffer of numbers", name);
    if (type)
        return reader_type(state, type, &texture->texel);
    texture->texel = buffer->type;
    return KTUNE_OK;
}

static ktune_status read_extents(reader *state, const cJSON *node, template_texture *texture)
{
    static const char *const keys[] = {"width", "height", "depth"};
    const cJSON *pitch = json_member(node, "pitch"), *needed = NULL;
    for (int axis = 0; axis < 3; axis++) {
        TRY(reader_expr(state, json_member(node, keys[axis]), SCOPE_CONFIG, &texture->extents[axis]));
        if (axis && texture->extents[axis])
            TRY(reader_require(state, node, keys[axis - 1], &needed));
    }
    if (pitch && (!texture->extents[1] || texture->extents[2]))
        return JSON_FAIL(&state->document, pitch,
                         "only a texture with a width and a height, and no depth, has a pitch");
    texture->sampling.memory = pitch                 ? KTUNE_TEXTURE_PITCHED
                               : texture->extents[0] ? KTUNE_TEXTURE_ARRAY
                                                     : KTUNE_TEXTURE_LINEAR;
    return reader_expr(state, pitch, SCOPE_CONFIG, &texture->pitch);
}

/* One word for all axes, or a list with one for each. */
static ktune_status read_address_modes(reader *state, const cJSON *node, template_texture *texture)
{
    static const char *const words[] = {[KTUNE_ADDRESS_CLAMP] = "clamp",
                                        [KTUNE_ADDRESS_WRAP] = "wrap",
                                        [KTUNE_ADDRESS_MIRROR] = "mirror",
                                        [KTUNE_ADDRESS_BORDER] = "border",
                                        NULL};
    size_t axes = 0;
    while (axes < 3 && texture->extents[axes])
        axes++;
    bool is_list = cJSON_IsArray(node);
    if (is_list && json_count(node) != axes)
        return JSON_FAIL(&state->document, node, "expected one mode, or a list of %zu: one for each axis",
                         axes);
    const cJSON *item = is_list ? json_first(node) : node;
    for (size_t axis = 0; item && axis < axes; axis++, item = is_list ? item->next : item) {
        int word = 0;
        TRY(reader_word(state, item, words, "address mode", &word));
        texture->sampling.address_modes[axis] = (ktune_address_mode)word;
    }
    return KTUNE_OK;
}

static ktune_status read_sampling(reader *state, const cJSON *node, template_texture *texture)
{
    const cJSON *address = json_member(node, "address_mode"), *filter = json_member(node, "filter_mode"),
                *coordinates = json_member(node, "normalized_coordinates");
    int linear = 0, normalized_read = 0;
    bool normalized_coordinates = false;
    if (!texture->extents[0] && (address || filter || coordinates))
        return JSON_FAIL(
            &state->document,
            address  ? address
            : filter ? filter
                     : coordinates,
            "needs a \"width\": without one, the texture is only read by index, with tex1Dfetch");
    TRY(reader_word(state, filter, (const char *[]){"point", "linear", NULL}, "filter mode", &linear));
    TRY(reader_word(state, json_member(node, "read_mode"),
                    (const char *[]){"element", "normalized_float", NULL}, "read mode", &normalized_read));
    TRY(reader_flag(state, coordinates, &normalized_coordinates));
    texture->sampling.linear_filter = (uint32_t)linear;
    texture->sampling.normalized_read = (uint32_t)normalized_read;
    texture->sampling.normalized_coordinates = normalized_coordinates;
    return read_address_modes(state, address, texture);
}

ktune_status reader_read_texture(reader *state, const cJSON *node, template_argument *argument)
{
    TRY(json_check_keys(&state->document, node,
                        (const char *[]){"texture", "type", "width", "height", "depth", "pitch",
                                         "address_mode", "filter_mode", "normalized_coordinates", "read_mode",
                                         NULL}));
    TRY(read_source(state, node, argument->texture));
    TRY(read_extents(state, node, argument->texture));
    argument->targets = 1ULL << argument->texture->buffer;
    return read_sampling(state, node, argument->texture);
}
