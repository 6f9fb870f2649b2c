#include "planner/instance/limits.h"

#include <string.h>

#include "device/backend.h"

/* An expression is NULL after a failed allocation, which `require` reports. */

typedef const expr *(*stage_measure)(const limit_builder *builder, const template_stage *stage, int axis);

static const expr *number(const limit_builder *builder, int64_t constant)
{
    return expr_constant(builder->memory, value_integer(constant));
}

static bool is_number(const expr *tree, int64_t constant)
{
    return tree && tree->op == OP_CONSTANT && tree->constant.kind == VALUE_INTEGER &&
           tree->constant.integer == constant;
}

/* Drops identity operands, so that an unused limit adds no constraint. Sizes are never negative. */
static const expr *join(const limit_builder *builder, operation op, const expr *a, const expr *b)
{
    int64_t neutral = op == OP_MULTIPLY ? 1 : 0;
    if (op == OP_ADD || op == OP_MULTIPLY || op == OP_MAX) {
        if (is_number(a, neutral))
            return b;
        if (is_number(b, neutral))
            return a;
    }
    return expr_binary(builder->memory, op, a, b);
}

static const expr *or_zero(const limit_builder *builder, const expr *tree)
{
    return tree ? tree : number(builder, 0);
}

static const expr *bytes_of(const limit_builder *builder, size_t argument)
{
    return join(builder, OP_MULTIPLY, builder->template->arguments[argument].count,
                number(builder, element_bytes(builder->types[argument])));
}

static const expr *block_axis(const limit_builder *builder, const template_stage *stage, int axis)
{
    return is_number(stage->block[axis], 1) ? number(builder, 0) : stage->block[axis];
}

static const expr *grid_axis(const limit_builder *builder, const template_stage *stage, int axis)
{
    return is_number(stage->grid[axis], 1) ? number(builder, 0) : stage->grid[axis];
}

static const expr *threads(const limit_builder *builder, const template_stage *stage, int axis)
{
    (void)axis;
    return join(builder, OP_MULTIPLY, join(builder, OP_MULTIPLY, stage->block[0], stage->block[1]),
                stage->block[2]);
}

static const expr *static_shared(const limit_builder *builder, const template_stage *stage, int axis)
{
    (void)axis;
    return or_zero(builder, stage->shared_bytes);
}

static const expr *all_shared(const limit_builder *builder, const template_stage *stage, int axis)
{
    const expr *sum = join(builder, OP_ADD, static_shared(builder, stage, axis),
                           or_zero(builder, stage->dynamic_shared_bytes));
    for (uint32_t i = 0; i < stage->arguments.count; i++)
        if (builder->template->arguments[stage->arguments.items[i]].kind == ARGUMENT_SHARED)
            sum = join(builder, OP_ADD, sum, bytes_of(builder, stage->arguments.items[i]));
    return sum;
}

static const expr *constant_memory(const limit_builder *builder, const template_stage *stage, int axis)
{
    const expr *sum = number(builder, 0);
    (void)axis;
    for (uint32_t i = 0; i < stage->symbols.count; i++)
        sum = join(builder, OP_ADD, sum, bytes_of(builder, stage->symbols.items[i]));
    return sum;
}

static const expr *registers(const limit_builder *builder, const template_stage *stage, int axis)
{
    (void)axis;
    if (!stage->registers || !stage->max_registers)
        return or_zero(builder, stage->registers);
    return expr_if(builder->memory, stage->max_registers,
                   join(builder, OP_MIN, stage->registers, stage->max_registers), stage->registers);
}

/* Warps are assigned round-robin to the register file's partitions, and the fullest partition sets the limit.
 */
static const expr *block_registers(const limit_builder *builder, const template_stage *stage, int axis)
{
    const device_properties *properties = builder->device;
    if (!stage->registers)
        return number(builder, 0);
    const expr *per_warp =
        join(builder, OP_MULTIPLY, registers(builder, stage, axis), number(builder, properties->warp_size));
    const expr *warps =
        join(builder, OP_CEIL_DIVIDE, threads(builder, stage, axis), number(builder, properties->warp_size));
    return join(
        builder, OP_MULTIPLY,
        join(builder, OP_ROUND_UP, per_warp, number(builder, MAXIMUM(properties->register_granularity, 1))),
        join(builder, OP_ROUND_UP, warps, number(builder, MAXIMUM(properties->register_partitions, 1))));
}

static const expr *most_of_any_stage(const limit_builder *builder, stage_measure measure, int axis)
{
    const expr *most = number(builder, 0);
    for (uint32_t i = 0; i < builder->template->stage_count; i++) {
        const template_stage *stage = &builder->template->stages.items[i];
        const expr *need = measure(builder, stage, axis);
        most = join(builder, OP_MAX, most,
                    stage->when && !is_number(need, 0)
                        ? expr_if(builder->memory, stage->when, need, number(builder, 0))
                        : need);
    }
    return most;
}

static ktune_status require(constraint_list *list, const char *name, const expr *condition, bool from_device)
{
    return name && condition
               ? ARRAY_PUSH(list,
                            (constraint){.name = name, .condition = condition, .from_device = from_device})
               : KTUNE_NO_MEMORY;
}

/* `need <= device.PROPERTY`, under the property's name. */
static ktune_status limit(const limit_builder *builder, constraint_list *list, const char *property,
                          const char *what, const expr *need)
{
    uint32_t slot = 0;
    while (strcmp(property_table[slot].name, property) != 0)
        slot++;
    if (is_number(need, 0) || property_number(builder->device, slot) == 0)
        return KTUNE_OK;
    const char *name = arena_format(builder->memory, "device.%s", property);
    const expr *most = expr_variable(builder->memory, name, SLOT_DEVICE + slot);
    return require(list, name, join(builder, OP_LESS_EQUAL, expr_named(builder->memory, need, what), most),
                   true);
}

static const expr *both(const limit_builder *builder, const expr *a, const expr *b)
{
    return is_number(a, 1) ? b : expr_binary(builder->memory, OP_AND, a, b);
}

static ktune_status require_a_launch(const limit_builder *builder, constraint_list *list)
{
    const expr *all = number(builder, 1);
    for (uint32_t i = 0; i < builder->template->stage_count; i++) {
        const template_stage *stage = &builder->template->stages.items[i];
        for (int axis = 0; axis < 6; axis++) {
            const expr *extent = axis < 3 ? stage->block[axis] : stage->grid[axis - 3];
            if (is_number(extent, 1))
                continue;
            const expr *positive = join(builder, OP_GREATER_EQUAL, extent, number(builder, 1));
            all = both(builder, all,
                       stage->when ? expr_binary(builder->memory, OP_OR,
                                                 expr_unary(builder->memory, OP_NOT, stage->when), positive)
                                   : positive);
        }
    }
    return is_number(all, 1) ? KTUNE_OK : require(list, "launch.not_empty", all, false);
}

static ktune_status require_arguments_fit(const limit_builder *builder, constraint_list *list)
{
    const expr *total = number(builder, 0), *largest = total;
    for (uint32_t i = 0; i < builder->template->argument_count; i++) {
        const template_argument *argument = &builder->template->arguments[i];
        if (argument_is_buffer(argument)) {
            total = join(builder, OP_ADD, total, bytes_of(builder, i));
            largest = join(builder, OP_MAX, largest, bytes_of(builder, i));
        } else if (argument->value && !argument->runtime && argument->value->op != OP_LIST &&
                   builder->types[i].kind != ELEMENT_REAL && !argument->type.has_pointers) {
            int64_t low = 0, high = 0;
            element_range(builder->types[i], &low, &high);
            TRY(require(list, arena_format(builder->memory, "arguments.%s", argument->name),
                        both(builder, join(builder, OP_LESS_EQUAL, argument->value, number(builder, high)),
                             join(builder, OP_GREATER_EQUAL, argument->value, number(builder, low))),
                        false));
        }
    }
    TRY(limit(builder, list, "max_buffer_bytes", "bytes of the largest buffer", largest));
    return limit(builder, list, "memory_bytes", "bytes of all buffers", total);
}

ktune_status limits_add_hard(const limit_builder *builder, constraint_list *list)
{
    static const struct {
        const char *property, *what;
        stage_measure measure;
        int axis;
    } limits[] = {
        {"max_threads", "threads per block", threads, 0},
        {"max_block_x", "threads along x", block_axis, 0},
        {"max_block_y", "threads along y", block_axis, 1},
        {"max_block_z", "threads along z", block_axis, 2},
        {"max_grid_x", "blocks along x", grid_axis, 0},
        {"max_grid_y", "blocks along y", grid_axis, 1},
        {"max_grid_z", "blocks along z", grid_axis, 2},
        {"shared_bytes", "bytes of shared memory", all_shared, 0},
        {"static_shared_bytes", "bytes of static shared memory", static_shared, 0},
        {"constant_bytes", "bytes of constant memory", constant_memory, 0},
    };
    if (!properties_have_limits(builder->device) || !builder->template->stage_count)
        return KTUNE_OK;
    for (size_t i = 0; i < COUNT_OF(limits); i++)
        TRY(limit(builder, list, limits[i].property, limits[i].what,
                  most_of_any_stage(builder, limits[i].measure, limits[i].axis)));
    TRY(require_a_launch(builder, list));
    return require_arguments_fit(builder, list);
}

ktune_status limits_add_estimated(const limit_builder *builder, constraint_list *list)
{
    TRY(limit(builder, list, "max_registers", "registers per thread",
              most_of_any_stage(builder, registers, 0)));
    return limit(builder, list, "registers_per_unit", "registers of one resident block",
                 most_of_any_stage(builder, block_registers, 0));
}

int64_t limits_workspace_unit(const kernel_template *template, const device_properties *device)
{
    int64_t unit = MAXIMUM(WORKSPACE_ALIGNMENT, device->buffer_alignment);
    uint64_t textured = template_textured_in_place(template);
    EACH_BIT (index, textured)
        if (argument_is_in_workspace(&template->arguments[index]))
            unit = MAXIMUM(unit, TEXTURE_ALIGNMENT);
    return unit;
}

ktune_status limits_name_workspace(const limit_builder *builder)
{
    const expr *total = number(builder, 0),
               *unit = number(builder, limits_workspace_unit(builder->template, builder->device));
    for (uint32_t i = 0; i < builder->template->argument_count; i++) {
        const template_argument *argument = &builder->template->arguments[i];
        if (!argument_is_in_workspace(argument))
            continue;
        total = join(builder, OP_ADD, total, join(builder, OP_ROUND_UP, bytes_of(builder, i), unit));
    }
    named_expr entry = {.name = "workspace_bytes",
                        .tree = expr_named(builder->memory, total, "workspace_bytes")};
    return entry.tree ? ARRAY_PUSH(&builder->template->derived, entry) : KTUNE_NO_MEMORY;
}
