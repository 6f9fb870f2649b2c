/* An argument that is a tensor map. */
#include "kernels/template/reader.h"

static ktune_status read_source(reader *state, const cJSON *node, template_tensor_map *map)
{
    const cJSON *member = json_member(node, "tensor_map"), *type = json_member(node, "type");
    const char *name = NULL;
    if (!cJSON_IsString(member))
        return JSON_FAIL(&state->document, member,
                         "expected the name of a buffer; \"box\" and \"swizzle\" stand beside this key");
    TRY(reader_string(state, member, &name));
    TRY(reader_find_argument(state, member, name, &map->buffer));
    const template_argument *buffer = &state->out->arguments[map->buffer];
    if (!argument_is_buffer(buffer) || buffer->type.has_pointers)
        return JSON_FAIL(&state->document, member, "'%s' is not a buffer of numbers", name);
    if (type)
        return reader_type(state, type, &map->element);
    map->element = buffer->type;
    return KTUNE_OK;
}

static const expr *dense_strides(arena *memory, const expr *shape)
{
    const expr *strides[KTUNE_MAX_MAP_RANK], *step = expr_constant(memory, value_integer(1));
    for (uint32_t axis = shape->count; axis-- > 0;) {
        if (!(strides[axis] = step))
            return NULL;
        step = axis + 1 == shape->count ? shape->operands[axis]
                                        : expr_binary(memory, OP_MULTIPLY, shape->operands[axis], step);
    }
    return expr_make(memory, OP_LIST, shape->count, strides);
}

static ktune_status read_axes(reader *state, const cJSON *node, const char *key, uint32_t rank,
                              const expr **list)
{
    const cJSON *member = json_member(node, key);
    TRY(reader_extents(state, member, KTUNE_MAX_MAP_RANK, list));
    if (member && (*list)->count != rank)
        return JSON_FAIL(&state->document, member, "has %u entries, and the shape has %u", (*list)->count,
                         rank);
    return KTUNE_OK;
}

static ktune_status read_shape(reader *state, const cJSON *node, template_tensor_map *map)
{
    const template_argument *buffer = &state->out->arguments[map->buffer];
    const cJSON *shape = json_member(node, "shape");
    TRY(reader_extents(state, shape, KTUNE_MAX_MAP_RANK, &map->shape));
    if (!shape) {
        map->shape = buffer->shape;
        map->strides = buffer->strides;
    }
    if (!map->shape || !map->shape->count || map->shape->count > KTUNE_MAX_MAP_RANK)
        return JSON_FAIL(&state->document, shape ? shape : node,
                         "a tensor map needs a \"shape\" of 1 to %d axes: its own, or that of %s",
                         KTUNE_MAX_MAP_RANK, buffer->name);
    TRY(read_axes(state, node, "strides", map->shape->count, &map->strides));
    if (!map->strides)
        map->strides = dense_strides(&state->out->memory, map->shape);
    return map->strides ? KTUNE_OK : KTUNE_NO_MEMORY;
}

ktune_status reader_read_tensor_map(reader *state, const cJSON *node, template_argument *argument)
{
    template_tensor_map *map = argument->tensor_map;
    const cJSON *box = NULL;
    int fill = 0;
    TRY(json_check_keys(&state->document, node,
                        (const char *[]){"tensor_map", "type", "shape", "strides", "offset", "box",
                                         "element_strides", "swizzle", "l2_promotion", "out_of_bounds",
                                         NULL}));
    TRY(read_source(state, node, map));
    TRY(read_shape(state, node, map));
    TRY(reader_require(state, node, "box", &box));
    TRY(read_axes(state, node, "box", map->shape->count, &map->box));
    TRY(read_axes(state, node, "element_strides", map->shape->count, &map->element_strides));
    TRY(reader_expr(state, json_member(node, "offset"), SCOPE_CONFIG, &map->offset));
    TRY(reader_expr(state, json_member(node, "swizzle"), SCOPE_CONFIG, &map->swizzle));
    TRY(reader_expr(state, json_member(node, "l2_promotion"), SCOPE_CONFIG, &map->l2_promotion));
    TRY(reader_word(state, json_member(node, "out_of_bounds"), (const char *[]){"zero", "nan", NULL}, "fill",
                    &fill));
    map->fills_with_nan = fill;
    argument->targets = 1ULL << map->buffer;
    return KTUNE_OK;
}
