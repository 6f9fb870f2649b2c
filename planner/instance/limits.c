#include "planner/instance/limits.h"

#include <string.h>

#include "device/backend.h"

typedef const expr *(*stage_measure)(const limit_builder *builder, const template_stage *stage, int axis);

const expr *limits_number(const limit_builder *builder, int64_t constant)
{
    return expr_constant(builder->memory, value_integer(constant));
}

bool limits_is_number(const expr *tree, int64_t constant)
{
    return tree && tree->op == OP_CONSTANT && tree->constant.kind == VALUE_INTEGER &&
           tree->constant.integer == constant;
}

const expr *limits_join(const limit_builder *builder, operation op, const expr *a, const expr *b)
{
    int64_t neutral = op == OP_MULTIPLY ? 1 : 0;
    if (op == OP_ADD || op == OP_MULTIPLY || op == OP_MAX) {
        if (limits_is_number(a, neutral))
            return b;
        if (limits_is_number(b, neutral))
            return a;
    }
    return expr_binary(builder->memory, op, a, b);
}

static const expr *or_zero(const limit_builder *builder, const expr *tree)
{
    return tree ? tree : limits_number(builder, 0);
}

static const expr *bytes_of(const limit_builder *builder, size_t argument)
{
    return limits_join(builder, OP_MULTIPLY, builder->template->arguments[argument].count,
                       argument_type_bytes(&builder->types[argument], builder->parameters, builder->memory));
}

static const expr *block_axis(const limit_builder *builder, const template_stage *stage, int axis)
{
    return limits_is_number(stage->block[axis], 1) ? limits_number(builder, 0) : stage->block[axis];
}

static const expr *grid_axis(const limit_builder *builder, const template_stage *stage, int axis)
{
    return limits_is_number(stage->grid[axis], 1) ? limits_number(builder, 0) : stage->grid[axis];
}

const expr *limits_threads(const limit_builder *builder, const template_stage *stage)
{
    return limits_join(builder, OP_MULTIPLY,
                       limits_join(builder, OP_MULTIPLY, stage->block[0], stage->block[1]), stage->block[2]);
}

static const expr *threads(const limit_builder *builder, const template_stage *stage, int axis)
{
    (void)axis;
    return limits_threads(builder, stage);
}

static const expr *grid_threads(const limit_builder *builder, const template_stage *stage, int axis)
{
    return limits_join(builder, OP_MULTIPLY, grid_axis(builder, stage, axis),
                       block_axis(builder, stage, axis));
}

static const expr *static_shared(const limit_builder *builder, const template_stage *stage, int axis)
{
    (void)axis;
    return or_zero(builder, stage->shared_bytes);
}

const expr *limits_shared_bytes(const limit_builder *builder, const template_stage *stage)
{
    const expr *sum = limits_join(builder, OP_ADD, or_zero(builder, stage->shared_bytes),
                                  or_zero(builder, stage->dynamic_shared_bytes));
    for (uint32_t i = 0; i < stage->arguments.count; i++)
        if (builder->template->arguments[stage->arguments.items[i]].kind == ARGUMENT_SHARED)
            sum = limits_join(builder, OP_ADD, sum, bytes_of(builder, stage->arguments.items[i]));
    return sum;
}

static const expr *all_shared(const limit_builder *builder, const template_stage *stage, int axis)
{
    (void)axis;
    return limits_shared_bytes(builder, stage);
}

static const expr *constant_memory(const limit_builder *builder, const template_stage *stage, int axis)
{
    const expr *sum = limits_number(builder, 0);
    (void)axis;
    for (uint32_t i = 0; i < stage->symbols.count; i++)
        sum = limits_join(builder, OP_ADD, sum, bytes_of(builder, stage->symbols.items[i]));
    return sum;
}

/* Without the padding between them, which only the compiled kernel shows. */
static const expr *scalar_bytes(const limit_builder *builder, const template_stage *stage, int axis)
{
    const expr *sum = limits_number(builder, 0);
    (void)axis;
    for (uint32_t i = 0; i < stage->arguments.count; i++) {
        uint8_t index = stage->arguments.items[i];
        if (builder->template->arguments[index].kind == ARGUMENT_SCALAR)
            sum = limits_join(
                builder, OP_ADD, sum,
                argument_type_bytes(&builder->types[index], builder->parameters, builder->memory));
    }
    return sum;
}

static const expr *registers(const limit_builder *builder, const template_stage *stage, int axis)
{
    (void)axis;
    if (!stage->registers || !stage->max_registers)
        return or_zero(builder, stage->registers);
    return expr_if(builder->memory, stage->max_registers,
                   limits_join(builder, OP_MIN, stage->registers, stage->max_registers), stage->registers);
}

/* Warps are assigned round-robin to the register file's partitions, and the fullest partition sets the limit.
 */
static const expr *block_registers(const limit_builder *builder, const template_stage *stage, int axis)
{
    const device_properties *properties = builder->device;
    if (!stage->registers)
        return limits_number(builder, 0);
    const expr *per_warp = limits_join(builder, OP_MULTIPLY, registers(builder, stage, axis),
                                       limits_number(builder, properties->warp_size));
    const expr *warps = limits_join(builder, OP_CEIL_DIVIDE, threads(builder, stage, axis),
                                    limits_number(builder, properties->warp_size));
    return limits_join(builder, OP_MULTIPLY,
                       limits_join(builder, OP_ROUND_UP, per_warp,
                                   limits_number(builder, MAXIMUM(properties->register_granularity, 1))),
                       limits_join(builder, OP_ROUND_UP, warps,
                                   limits_number(builder, MAXIMUM(properties->register_partitions, 1))));
}

static const expr *most_of_any_stage(const limit_builder *builder, stage_measure measure, int axis)
{
    const expr *most = limits_number(builder, 0);
    for (uint32_t i = 0; i < builder->template->stage_count; i++) {
        const template_stage *stage = &builder->template->stages.items[i];
        const expr *need = measure(builder, stage, axis);
        most = limits_join(builder, OP_MAX, most,
                           stage->when && !limits_is_number(need, 0)
                               ? expr_if(builder->memory, stage->when, need, limits_number(builder, 0))
                               : need);
    }
    return most;
}

ktune_status limits_require(constraint_list *list, const char *name, const expr *condition, bool from_device)
{
    return name && condition
               ? ARRAY_PUSH(list,
                            (constraint){.name = name, .condition = condition, .from_device = from_device})
               : KTUNE_NO_MEMORY;
}

static uint32_t find_property(const char *property)
{
    uint32_t index = 0;
    while (strcmp(property_table[index].name, property) != 0)
        index++;
    return index;
}

const expr *limits_property(const limit_builder *builder, const char *property)
{
    const char *name = arena_format(builder->memory, "device.%s", property);
    return name ? expr_variable(builder->memory, name, SLOT_DEVICE + find_property(property)) : NULL;
}

/* `need <= device.PROPERTY`, under the property's name. */
static ktune_status limit(const limit_builder *builder, constraint_list *list, const char *property,
                          const char *what, const expr *need)
{
    if (limits_is_number(need, 0) || property_number(builder->device, find_property(property)) == 0)
        return KTUNE_OK;
    const expr *most = limits_property(builder, property);
    return limits_require(list, most ? most->name : NULL,
                          limits_join(builder, OP_LESS_EQUAL, expr_named(builder->memory, need, what), most),
                          true);
}

static const expr *both(const limit_builder *builder, const expr *a, const expr *b)
{
    return limits_is_number(a, 1) ? b : expr_binary(builder->memory, OP_AND, a, b);
}

static ktune_status require_a_launch(const limit_builder *builder, constraint_list *list)
{
    const expr *all = limits_number(builder, 1);
    for (uint32_t i = 0; i < builder->template->stage_count; i++) {
        const template_stage *stage = &builder->template->stages.items[i];
        for (int axis = 0; axis < 6; axis++) {
            const expr *extent = axis < 3 ? stage->block[axis] : stage->grid[axis - 3];
            if (limits_is_number(extent, 1))
                continue;
            const expr *positive = limits_join(builder, OP_GREATER_EQUAL, extent, limits_number(builder, 1));
            all = both(builder, all,
                       stage->when ? expr_binary(builder->memory, OP_OR,
                                                 expr_unary(builder->memory, OP_NOT, stage->when), positive)
                                   : positive);
        }
    }
    return limits_is_number(all, 1) ? KTUNE_OK : limits_require(list, "launch.not_empty", all, false);
}

static ktune_status require_value_fits(const limit_builder *builder, constraint_list *list, uint32_t index)
{
    const template_argument *argument = &builder->template->arguments[index];
    const argument_type *type = &builder->types[index];
    const expr *all = limits_number(builder, 1);
    for (uint32_t i = 0; i < type->count; i++) {
        int64_t low = 0, high = 0;
        if (type->choices[i].kind == ELEMENT_REAL)
            continue;
        element_range(type->choices[i], &low, &high);
        const expr *fits =
            both(builder, limits_join(builder, OP_LESS_EQUAL, argument->value, limits_number(builder, high)),
                 limits_join(builder, OP_GREATER_EQUAL, argument->value, limits_number(builder, low)));
        if (type->parameter != ANY_VALUE)
            fits = expr_binary(builder->memory, OP_OR,
                               expr_unary(builder->memory, OP_NOT,
                                          argument_type_is(type, i, builder->parameters, builder->memory)),
                               fits);
        all = both(builder, all, fits);
    }
    return limits_is_number(all, 1)
               ? KTUNE_OK
               : limits_require(list, arena_format(builder->memory, "arguments.%s", argument->name), all,
                                false);
}

static ktune_status require_arguments_fit(const limit_builder *builder, constraint_list *list)
{
    const expr *total = limits_number(builder, 0), *largest = total;
    for (uint32_t i = 0; i < builder->template->argument_count; i++) {
        const template_argument *argument = &builder->template->arguments[i];
        if (argument_is_buffer(argument)) {
            total = limits_join(builder, OP_ADD, total, bytes_of(builder, i));
            largest = limits_join(builder, OP_MAX, largest, bytes_of(builder, i));
        } else if (argument->value && !argument->runtime && argument->value->op != OP_LIST &&
                   !argument->type.has_pointers) {
            TRY(require_value_fits(builder, list, i));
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
        {"max_grid_threads", "threads of the grid along x", grid_threads, 0},
        {"shared_bytes", "bytes of shared memory", all_shared, 0},
        {"static_shared_bytes", "bytes of static shared memory", static_shared, 0},
        {"constant_bytes", "bytes of constant memory", constant_memory, 0},
        {"max_argument_bytes", "bytes of scalar arguments", scalar_bytes, 0},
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

/* The most that the address of any of the caller's buffers needs. */
static const expr *alignment_needed(const limit_builder *builder)
{
    const kernel_template *template = builder->template;
    const expr *most = limits_number(builder, 1);
    for (uint32_t i = 0; i < template->argument_count; i++) {
        const template_argument *argument = &template->arguments[i];
        const template_tensor_map *map = argument->tensor_map;
        if (argument_is_data(argument) && argument->align)
            most = limits_join(builder, OP_MAX, most, argument->align);
        if (map && argument_is_data(&template->arguments[map->buffer]))
            most =
                limits_join(builder, OP_MAX, most,
                            expr_if(builder->memory, template_needs_tensor_map(template, i, builder->memory),
                                    limits_number(builder, TENSOR_MAP_ALIGNMENT), limits_number(builder, 1)));
    }
    return most;
}

static ktune_status name_value(const limit_builder *builder, const char *name, const expr *tree)
{
    named_expr entry = {.name = name, .tree = expr_named(builder->memory, tree, name)};
    return entry.tree ? ARRAY_PUSH(&builder->template->derived, entry) : KTUNE_NO_MEMORY;
}

ktune_status limits_name_needs(const limit_builder *builder)
{
    const expr *total = limits_number(builder, 0),
               *unit = limits_number(builder, limits_workspace_unit(builder->template, builder->device));
    for (uint32_t i = 0; i < builder->template->argument_count; i++) {
        const template_argument *argument = &builder->template->arguments[i];
        if (!argument_is_in_workspace(argument))
            continue;
        total = limits_join(builder, OP_ADD, total,
                            limits_join(builder, OP_ROUND_UP, bytes_of(builder, i), unit));
    }
    TRY(name_value(builder, "workspace_bytes", total));
    return name_value(builder, "alignment_bytes", alignment_needed(builder));
}
