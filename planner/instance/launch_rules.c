#include "planner/instance/launch_rules.h"

#include <string.h>

#include "device/backend.h"

enum { MAX_BOX = 256, MAX_ELEMENT_STRIDE = 8 };
static const int64_t MAX_EXTENT = (int64_t)1 << 32, MAX_STRIDE_BYTES = ((int64_t)1 << 40) - 1;

/* The rules of one stage or tensor map. */
typedef struct rule_writer {
    const limit_builder *builder;
    constraint_list *list;
    const expr *when;            /* they apply; NULL for always */
    const char *prefix, *suffix; /* of their names */
} rule_writer;

/* `words` state it, in place of the text that a template's constraint has. */
static ktune_status add_rule(const rule_writer *writer, const char *name, const char *words,
                             const expr *condition)
{
    arena *memory = writer->builder->memory;
    if (writer->when && !(writer->when->op == OP_CONSTANT && value_is_true(writer->when->constant)))
        condition = expr_binary(memory, OP_OR, expr_unary(memory, OP_NOT, writer->when), condition);
    expr *stated = condition ? arena_copy(memory, condition, sizeof *condition) : NULL;
    if (stated) {
        stated->text = words;
        stated->length = (uint32_t)strlen(words);
    }
    return limits_require(writer->list, arena_format(memory, "%s%s%s", writer->prefix, name, writer->suffix),
                          stated, true);
}

static const expr *called(const limit_builder *builder, const char *what, const expr *tree)
{
    return expr_named(builder->memory, tree, what);
}

static const expr *with_number(const limit_builder *builder, const expr *tree, operation op, int64_t number)
{
    return limits_join(builder, op, tree, limits_number(builder, number));
}

static const expr *both(const limit_builder *builder, const expr *a, const expr *b)
{
    return limits_is_number(a, 1) ? b : expr_binary(builder->memory, OP_AND, a, b);
}

static const expr *within(const limit_builder *builder, const expr *tree, int64_t low, int64_t high)
{
    return both(builder, with_number(builder, tree, OP_GREATER_EQUAL, low),
                with_number(builder, tree, OP_LESS_EQUAL, high));
}

static const expr *is_multiple(const limit_builder *builder, const expr *tree, const expr *unit)
{
    return with_number(builder, limits_join(builder, OP_MODULO, tree, unit), OP_EQUAL, 0);
}

static const expr *product(const limit_builder *builder, const expr *const *factors, uint32_t count,
                           const char *what)
{
    const expr *all = limits_number(builder, 1);
    for (uint32_t i = 0; i < count; i++)
        all = limits_join(builder, OP_MULTIPLY, all, factors[i]);
    return expr_named(builder->memory, all, what);
}

/* ---- Stages ---- */

static ktune_status add_cluster_rules(const rule_writer *writer, const template_stage *stage)
{
    const limit_builder *builder = writer->builder;
    const expr *positive = limits_number(builder, 1), *whole = positive;
    for (int axis = 0; axis < 3; axis++) {
        const expr *extent = stage->cluster[axis];
        if (limits_is_number(extent, 1))
            continue;
        positive = both(builder, positive, with_number(builder, extent, OP_GREATER_EQUAL, 1));
        whole = both(builder, whole,
                     is_multiple(builder, called(builder, "the grid", stage->grid[axis]),
                                 with_number(builder, extent, OP_MAX, 1)));
    }
    const expr *fits =
        limits_join(builder, OP_LESS_EQUAL, product(builder, stage->cluster, 3, "blocks per cluster"),
                    with_number(builder, limits_property(builder, "max_cluster_blocks"), OP_MAX, 1));
    TRY(add_rule(writer, "device.max_cluster_blocks", "a cluster has no more blocks than the device allows",
                 both(builder, positive, fits)));
    return limits_is_number(whole, 1)
               ? KTUNE_OK
               : add_rule(writer, "launch.whole_clusters",
                          "each axis of the grid is a multiple of the cluster's", whole);
}

/* As occupancy_of, but for registers, which only the compiler knows. */
static const expr *resident_blocks(const limit_builder *builder, const template_stage *stage)
{
    const device_properties *device = builder->device;
    const expr *threads =
        with_number(builder, with_number(builder, limits_threads(builder, stage), OP_MAX, 1), OP_ROUND_UP,
                    device->warp_size);
    const expr *shared = with_number(
        builder, with_number(builder, limits_shared_bytes(builder, stage), OP_ADD, device->shared_reserved),
        OP_MAX, 1);
    const expr *most =
        limits_join(builder, OP_FLOOR_DIVIDE,
                    limits_number(builder, MAXIMUM(device->threads_per_unit, device->max_threads)), threads);
    if (device->blocks_per_unit)
        most = with_number(builder, most, OP_MIN, device->blocks_per_unit);
    if (device->shared_per_unit)
        most = limits_join(
            builder, OP_MIN, most,
            limits_join(builder, OP_FLOOR_DIVIDE, limits_number(builder, device->shared_per_unit),
                        with_number(builder, shared, OP_ROUND_UP, MAXIMUM(device->shared_granularity, 1))));
    return expr_named(builder->memory,
                      limits_join(builder, OP_MULTIPLY, most, limits_property(builder, "compute_units")),
                      "blocks that the device holds at once");
}

static ktune_status add_warp_rule(const rule_writer *writer, const template_stage *stage)
{
    const limit_builder *builder = writer->builder;
    const expr *wanted = called(builder, "the stage's warp_size", stage->warp_size);
    const expr *offered =
        expr_binary(builder->memory, OP_OR, with_number(builder, wanted, OP_EQUAL, 0),
                    limits_join(builder, OP_EQUAL, wanted, limits_property(builder, "warp_size")));
    for (int64_t size = builder->device->min_warp_size; size && size <= builder->device->max_warp_size;
         size *= 2)
        offered = expr_binary(builder->memory, OP_OR, offered, with_number(builder, wanted, OP_EQUAL, size));
    return add_rule(writer, "device.warp_size", "the device has warps of the size that the stage asks for",
                    offered);
}

static ktune_status add_stage_rules(rule_writer writer, const template_stage *stage)
{
    const limit_builder *builder = writer.builder;
    TRY(stage->cluster[0] ? add_cluster_rules(&writer, stage) : KTUNE_OK);
    TRY(stage->warp_size ? add_warp_rule(&writer, stage) : KTUNE_OK);
    if (!stage->cooperative)
        return KTUNE_OK;
    if (!(writer.when = stage->when ? both(builder, stage->when, stage->cooperative) : stage->cooperative))
        return KTUNE_NO_MEMORY;
    if (!builder->device->has_cooperative_launch)
        return add_rule(&writer, "device.has_cooperative_launch", "the device has cooperative launches",
                        limits_property(builder, "has_cooperative_launch"));
    return add_rule(&writer, "launch.co_resident",
                    "the device holds all blocks of a cooperative launch at once",
                    limits_join(builder, OP_LESS_EQUAL, product(builder, stage->grid, 3, "blocks"),
                                resident_blocks(builder, stage)));
}

/* ---- Tensor maps ---- */

static const expr *all_within(const limit_builder *builder, const char *what, const expr *list, int64_t high)
{
    const expr *all = limits_number(builder, 1);
    for (uint32_t i = 0; i < list->count; i++)
        all = both(builder, all, within(builder, called(builder, what, list->operands[i]), 1, high));
    return all;
}

static const expr *is_aligned(const limit_builder *builder, const expr *bytes)
{
    return is_multiple(builder, bytes, limits_number(builder, TENSOR_MAP_ALIGNMENT));
}

/* Whether it is 0, or `lowest` times 1, 2 or 4. */
static const expr *is_span(const limit_builder *builder, const expr *bytes, int64_t lowest)
{
    enum { SPANS = 4 };
    value *spans = ARENA_NEW(builder->memory, value, SPANS);
    value_list *list = ARENA_NEW(builder->memory, value_list, 1);
    if (!spans || !list)
        return NULL;
    for (int i = 0; i < SPANS; i++)
        spans[i] = value_integer(i ? lowest << (i - 1) : 0);
    *list = (value_list){.count = SPANS, .items = spans};
    return expr_binary(builder->memory, OP_IN, bytes, expr_constant(builder->memory, value_of_list(list)));
}

static ktune_status add_layout_rules(const rule_writer *writer, const template_tensor_map *map,
                                     const expr *width)
{
    const limit_builder *builder = writer->builder;
    uint32_t last = map->shape->count - 1;
    const expr *strides = limits_number(builder, 1);
    if (!limits_is_number(map->strides->operands[last], 1))
        strides = with_number(builder, called(builder, "the last stride", map->strides->operands[last]),
                              OP_EQUAL, 1);
    for (uint32_t axis = 0; axis < last; axis++) {
        const expr *bytes = called(builder, "a stride in bytes",
                                   limits_join(builder, OP_MULTIPLY, map->strides->operands[axis], width));
        strides =
            both(builder, strides,
                 both(builder, is_aligned(builder, bytes), within(builder, bytes, 0, MAX_STRIDE_BYTES)));
    }
    TRY(add_rule(writer, "extents", "each extent is from 1 to 2**32",
                 all_within(builder, "an extent", map->shape, MAX_EXTENT)));
    TRY(limits_is_number(strides, 1)
            ? KTUNE_OK
            : add_rule(writer, "strides",
                       "the last stride is 1, and the others are multiples of 16 bytes below 2**40",
                       strides));
    if (!map->offset)
        return KTUNE_OK;
    const expr *offset =
        called(builder, "the offset in bytes", limits_join(builder, OP_MULTIPLY, map->offset, width));
    return add_rule(
        writer, "offset", "the offset is a multiple of 16 bytes, and not negative",
        both(builder, is_aligned(builder, offset), with_number(builder, offset, OP_GREATER_EQUAL, 0)));
}

static ktune_status add_box_rules(const rule_writer *writer, const template_tensor_map *map,
                                  const expr *width)
{
    const limit_builder *builder = writer->builder;
    const expr *row = expr_named(
        builder->memory, limits_join(builder, OP_MULTIPLY, map->box->operands[map->box->count - 1], width),
        "bytes of a row of the box");
    const expr *bytes = row;
    for (uint32_t axis = 0; axis + 1 < map->box->count; axis++) {
        const expr *extent = map->box->operands[axis];
        if (map->element_strides)
            extent = limits_join(builder, OP_CEIL_DIVIDE, extent,
                                 with_number(builder, map->element_strides->operands[axis], OP_MAX, 1));
        bytes = limits_join(builder, OP_MULTIPLY, extent, bytes);
    }
    TRY(add_rule(writer, "box", "each axis of the box is from 1 to 256",
                 all_within(builder, "an axis of the box", map->box, MAX_BOX)));
    TRY(add_rule(writer, "box_rows", "a row of the box is a multiple of 16 bytes", is_aligned(builder, row)));
    TRY(add_rule(writer, "box_fits", "the box fits in a block's shared memory",
                 limits_join(builder, OP_LESS_EQUAL, expr_named(builder->memory, bytes, "bytes of the box"),
                             limits_property(builder, "shared_bytes"))));
    if (map->element_strides)
        TRY(add_rule(writer, "element_strides", "each element stride is from 1 to 8",
                     all_within(builder, "an element stride", map->element_strides, MAX_ELEMENT_STRIDE)));
    if (map->l2_promotion)
        TRY(add_rule(writer, "l2_promotion", "l2_promotion is 0, 64, 128 or 256",
                     is_span(builder, called(builder, "l2_promotion", map->l2_promotion), 64)));
    if (!map->swizzle)
        return KTUNE_OK;
    const expr *span = called(builder, "the swizzle", map->swizzle);
    const expr *fits = expr_if(builder->memory, with_number(builder, span, OP_NOT_EQUAL, 0),
                               limits_join(builder, OP_LESS_EQUAL, row, span),
                               expr_constant(builder->memory, value_boolean(true)));
    return add_rule(writer, "swizzle", "the swizzle is 0, or is 32, 64 or 128 and spans a row of the box",
                    both(builder, is_span(builder, span, 32), fits));
}

static ktune_status add_map_rules(const limit_builder *builder, constraint_list *list, uint32_t index)
{
    const template_argument *argument = &builder->template->arguments[index];
    const expr *width =
        argument_type_bytes(&builder->viewed_types[index], builder->parameters, builder->memory);
    const rule_writer writer = {builder, list,
                                template_needs_tensor_map(builder->template, index, builder->memory),
                                arena_format(builder->memory, "tensor_map.%s.", argument->name), ""};
    if (!writer.when || !writer.prefix)
        return KTUNE_NO_MEMORY;
    if (!builder->device->has_tensor_maps)
        return add_rule(&writer, "exists", "the device has tensor maps",
                        limits_property(builder, "has_tensor_maps"));
    TRY(add_layout_rules(&writer, argument->tensor_map, width));
    return add_box_rules(&writer, argument->tensor_map, width);
}

ktune_status launch_rules_check_type(const template_tensor_map *map, element_type element)
{
    if (element.lanes != 1 || element.has_pointers)
        return FAIL(KTUNE_INVALID_INPUT,
                    "the elements of a tensor map are single numbers, and never %s; give it a "
                    "\"type\" and a \"shape\" of its own",
                    element_name(element).text);
    if (map->fills_with_nan && (element.kind != ELEMENT_REAL || element.bytes == 1))
        return FAIL(KTUNE_INVALID_INPUT, "the copy engine has no NaN of the type %s",
                    element_name(element).text);
    return KTUNE_OK;
}

ktune_status launch_rules_add(const limit_builder *builder, constraint_list *list)
{
    const kernel_template *template = builder->template;
    if (!properties_have_limits(builder->device))
        return KTUNE_OK;
    for (uint32_t i = 0; i < template->stage_count; i++) {
        const template_stage *stage = &template->stages.items[i];
        const char *suffix = template->stage_count > 1 ? arena_format(builder->memory, "[%u]", i) : "";
        TRY(suffix ? add_stage_rules((rule_writer){builder, list, stage->when, "", suffix}, stage)
                   : KTUNE_NO_MEMORY);
    }
    for (uint32_t i = 0; i < template->argument_count; i++)
        if (template->arguments[i].tensor_map)
            TRY(add_map_rules(builder, list, i));
    return KTUNE_OK;
}
