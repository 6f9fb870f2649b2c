#include "planner/instance/tensor_map.h"

static const int64_t MAX_ELEMENTS = (int64_t)1 << 50;

static ktune_status is_needed(kernel_instance *instance, uint32_t index, bool *needed)
{
    arena memory = {0};
    const kernel_template *template = instance->kernel->template;
    const expr *condition = template_needs_tensor_map(template, index, &memory);
    ktune_status status = condition
                              ? instance_holds(instance, condition, template->arguments[index].place, needed)
                              : KTUNE_NO_MEMORY;
    arena_free(&memory);
    return status;
}

/* `end` grows by the elements that the axis spans. */
static ktune_status describe_axis(kernel_instance *instance, const template_argument *argument, uint32_t axis,
                                  ktune_tensor_map *result, double *end)
{
    const template_tensor_map *map = argument->tensor_map;
    const char *place = argument->place;
    uint32_t listed = result->rank - 1 - axis;
    int64_t extent = 0, stride = 0, box = 0, step = 1;
    TRY(instance_number(instance, map->shape->operands[listed], 1, MAX_ELEMENTS, place, "shape", &extent));
    TRY(instance_number(instance, map->strides->operands[listed], 0, MAX_ELEMENTS, place, "strides",
                        &stride));
    TRY(instance_number(instance, map->box->operands[listed], 1, INT32_MAX, place, "box", &box));
    /* The driver is said to ignore the fastest axis's, and the PTX manual wants 1 there. */
    if (map->element_strides && axis)
        TRY(instance_number(instance, map->element_strides->operands[listed], 1, INT32_MAX, place,
                            "element_strides", &step));
    result->extents[axis] = (uint64_t)extent;
    result->stride_bytes[axis] = (uint64_t)stride * result->element_bytes;
    result->box[axis] = (uint32_t)box;
    result->element_strides[axis] = (uint32_t)step;
    *end += (double)(extent - 1) * (double)stride;
    return KTUNE_OK;
}

ktune_status tensor_map_describe(kernel_instance *instance, uint32_t index, ktune_tensor_map *result)
{
    const template_argument *all = instance->kernel->template->arguments, *argument = &all[index];
    const template_tensor_map *map = argument->tensor_map;
    element_type element = argument_type_in(&instance->kernel->viewed_types[index], instance->config);
    bool needed = false;
    *result = (ktune_tensor_map){0};
    TRY(is_needed(instance, index, &needed));
    if (!needed)
        return KTUNE_OK;
    int64_t offset = 0, swizzle = 0, promotion = 0;
    size_t bytes = 0;
    TRY(instance_number(instance, map->offset, 0, MAX_ELEMENTS, argument->place, "offset", &offset));
    TRY(instance_number(instance, map->swizzle, 0, 128, argument->place, "swizzle", &swizzle));
    TRY(instance_number(instance, map->l2_promotion, 0, 256, argument->place, "l2_promotion", &promotion));
    *result = (ktune_tensor_map){.offset = (uint64_t)offset * element.bytes,
                                 .scalar_type = element.format->sized_name,
                                 .element_bytes = element.bytes,
                                 .rank = map->shape->count,
                                 .swizzle_bytes = (uint32_t)swizzle,
                                 .l2_promotion_bytes = (uint32_t)promotion,
                                 .fills_with_nan = map->fills_with_nan};
    double end = (double)offset + 1;
    for (uint32_t axis = 0; axis < result->rank; axis++)
        TRY(describe_axis(instance, argument, axis, result, &end));
    TRY(instance_bytes(instance, map->buffer, &bytes));
    if (end * element.bytes > (double)bytes)
        return FAIL(KTUNE_INVALID_INPUT, "%s: it spans %.0f elements of %s, and %s holds only %zu",
                    argument->place, end, element_name(element).text, all[map->buffer].name,
                    bytes / element.bytes);
    return KTUNE_OK;
}
