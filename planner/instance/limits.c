#include "planner/instance/limits.h"

#include <string.h>

/* Any tree here is NULL once memory has run out, which `require` reports. */

typedef const expr *(*stage_measure)(bound_kernel *kernel, const template_stage *stage, int axis);

static const expr *number(bound_kernel *kernel, int64_t constant)
{
    return expr_constant(&kernel->memory, value_integer(constant));
}

static bool is_number(const expr *tree, int64_t constant)
{
    return tree && tree->op == OP_CONSTANT && tree->constant.kind == VALUE_INTEGER &&
           tree->constant.integer == constant;
}

/* Leaves neutral operands out, so that a limit that nothing uses vanishes. Sizes are never negative. */
static const expr *join(bound_kernel *kernel, operation op, const expr *a, const expr *b)
{
    int64_t neutral = op == OP_MULTIPLY ? 1 : 0;
    if (op == OP_ADD || op == OP_MULTIPLY || op == OP_MAX) {
        if (is_number(a, neutral))
            return b;
        if (is_number(b, neutral))
            return a;
    }
    return expr_binary(&kernel->memory, op, a, b);
}

static const expr *or_zero(bound_kernel *kernel, const expr *tree)
{
    return tree ? tree : number(kernel, 0);
}

static const expr *bytes_of(bound_kernel *kernel, size_t argument)
{
    return join(kernel, OP_MULTIPLY, kernel->template->arguments[argument].count,
                number(kernel, element_bytes(kernel->types[argument])));
}

static const expr *block_axis(bound_kernel *kernel, const template_stage *stage, int axis)
{
    return is_number(stage->block[axis], 1) ? number(kernel, 0) : stage->block[axis];
}

static const expr *grid_axis(bound_kernel *kernel, const template_stage *stage, int axis)
{
    return is_number(stage->grid[axis], 1) ? number(kernel, 0) : stage->grid[axis];
}

static const expr *threads(bound_kernel *kernel, const template_stage *stage, int axis)
{
    (void)axis;
    return join(kernel, OP_MULTIPLY, join(kernel, OP_MULTIPLY, stage->block[0], stage->block[1]),
                stage->block[2]);
}

static const expr *static_shared(bound_kernel *kernel, const template_stage *stage, int axis)
{
    (void)axis;
    return or_zero(kernel, stage->shared_bytes);
}

static const expr *all_shared(bound_kernel *kernel, const template_stage *stage, int axis)
{
    const expr *sum = join(kernel, OP_ADD, static_shared(kernel, stage, axis),
                           or_zero(kernel, stage->dynamic_shared_bytes));
    for (uint32_t i = 0; i < stage->arguments.count; i++)
        if (kernel->template->arguments[stage->arguments.items[i]].kind == ARGUMENT_SHARED)
            sum = join(kernel, OP_ADD, sum, bytes_of(kernel, stage->arguments.items[i]));
    return sum;
}

static const expr *constant_memory(bound_kernel *kernel, const template_stage *stage, int axis)
{
    const expr *sum = number(kernel, 0);
    (void)axis;
    for (uint32_t i = 0; i < stage->symbols.count; i++)
        sum = join(kernel, OP_ADD, sum, bytes_of(kernel, stage->symbols.items[i]));
    return sum;
}

static const expr *registers(bound_kernel *kernel, const template_stage *stage, int axis)
{
    (void)axis;
    if (!stage->registers || !stage->max_registers)
        return or_zero(kernel, stage->registers);
    return expr_if(&kernel->memory, stage->max_registers,
                   join(kernel, OP_MIN, stage->registers, stage->max_registers), stage->registers);
}

/* Warps are dealt out to the partitions of the register file in turn, and the fullest one decides. */
static const expr *block_registers(bound_kernel *kernel, const template_stage *stage, int axis)
{
    const device_properties *properties = &kernel->device.properties;
    if (!stage->registers)
        return number(kernel, 0);
    const expr *per_warp =
        join(kernel, OP_MULTIPLY, registers(kernel, stage, axis), number(kernel, properties->warp_size));
    const expr *warps =
        join(kernel, OP_CEIL_DIVIDE, threads(kernel, stage, axis), number(kernel, properties->warp_size));
    return join(
        kernel, OP_MULTIPLY,
        join(kernel, OP_ROUND_UP, per_warp, number(kernel, MAXIMUM(properties->register_granularity, 1))),
        join(kernel, OP_ROUND_UP, warps, number(kernel, MAXIMUM(properties->register_partitions, 1))));
}

static const expr *most_of_any_stage(bound_kernel *kernel, stage_measure measure, int axis)
{
    const expr *most = number(kernel, 0);
    for (uint32_t i = 0; i < kernel->template->stage_count; i++) {
        const template_stage *stage = &kernel->template->stages.items[i];
        const expr *need = measure(kernel, stage, axis);
        most = join(kernel, OP_MAX, most,
                    stage->when && !is_number(need, 0)
                        ? expr_if(&kernel->memory, stage->when, need, number(kernel, 0))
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
static ktune_status limit(bound_kernel *kernel, constraint_list *list, const char *property, const char *what,
                          const expr *need)
{
    uint32_t slot = 0;
    while (strcmp(property_table[slot].name, property) != 0)
        slot++;
    if (is_number(need, 0) || property_number(&kernel->device.properties, slot) == 0)
        return KTUNE_OK;
    const char *name = arena_format(&kernel->memory, "device.%s", property);
    const expr *most = expr_variable(&kernel->memory, name, SLOT_DEVICE + slot);
    return require(list, name, join(kernel, OP_LESS_EQUAL, expr_named(&kernel->memory, need, what), most),
                   true);
}

static const expr *both(bound_kernel *kernel, const expr *a, const expr *b)
{
    return is_number(a, 1) ? b : expr_binary(&kernel->memory, OP_AND, a, b);
}

static ktune_status require_a_launch(bound_kernel *kernel, constraint_list *list)
{
    const expr *all = number(kernel, 1);
    for (uint32_t i = 0; i < kernel->template->stage_count; i++) {
        const template_stage *stage = &kernel->template->stages.items[i];
        for (int axis = 0; axis < 6; axis++) {
            const expr *extent = axis < 3 ? stage->block[axis] : stage->grid[axis - 3];
            if (is_number(extent, 1))
                continue;
            const expr *positive = join(kernel, OP_GREATER_EQUAL, extent, number(kernel, 1));
            all = both(kernel, all,
                       stage->when ? expr_binary(&kernel->memory, OP_OR,
                                                 expr_unary(&kernel->memory, OP_NOT, stage->when), positive)
                                   : positive);
        }
    }
    return is_number(all, 1) ? KTUNE_OK : require(list, "launch.not_empty", all, false);
}

static ktune_status require_arguments_fit(bound_kernel *kernel, constraint_list *list)
{
    const expr *total = number(kernel, 0), *largest = total;
    for (uint32_t i = 0; i < kernel->template->argument_count; i++) {
        const template_argument *argument = &kernel->template->arguments[i];
        if (argument_is_buffer(argument)) {
            total = join(kernel, OP_ADD, total, bytes_of(kernel, i));
            largest = join(kernel, OP_MAX, largest, bytes_of(kernel, i));
        } else if (argument->value && !argument->runtime && argument->value->op != OP_LIST &&
                   kernel->types[i].kind != ELEMENT_REAL) {
            int64_t low = 0, high = 0;
            element_range(kernel->types[i], &low, &high);
            TRY(require(list, arena_format(&kernel->memory, "arguments.%s", argument->name),
                        both(kernel, join(kernel, OP_LESS_EQUAL, argument->value, number(kernel, high)),
                             join(kernel, OP_GREATER_EQUAL, argument->value, number(kernel, low))),
                        false));
        }
    }
    TRY(limit(kernel, list, "max_buffer_bytes", "bytes of the largest buffer", largest));
    return limit(kernel, list, "memory_bytes", "bytes of all buffers", total);
}

ktune_status limits_add_hard(bound_kernel *kernel, constraint_list *list)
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
    if (!properties_have_limits(&kernel->device.properties) || !kernel->template->stage_count)
        return KTUNE_OK;
    for (size_t i = 0; i < COUNT_OF(limits); i++)
        TRY(limit(kernel, list, limits[i].property, limits[i].what,
                  most_of_any_stage(kernel, limits[i].measure, limits[i].axis)));
    TRY(require_a_launch(kernel, list));
    return require_arguments_fit(kernel, list);
}

ktune_status limits_add_estimated(bound_kernel *kernel, constraint_list *list)
{
    TRY(limit(kernel, list, "max_registers", "registers per thread",
              most_of_any_stage(kernel, registers, 0)));
    return limit(kernel, list, "registers_per_unit", "registers of one resident block",
                 most_of_any_stage(kernel, block_registers, 0));
}

ktune_status limits_name_workspace(bound_kernel *kernel)
{
    const expr *total = number(kernel, 0),
               *unit =
                   number(kernel, MAXIMUM(WORKSPACE_ALIGNMENT, kernel->device.properties.buffer_alignment));
    for (uint32_t i = 0; i < kernel->template->argument_count; i++) {
        const template_argument *argument = &kernel->template->arguments[i];
        if (argument->access != ACCESS_SCRATCH)
            continue;
        total = join(kernel, OP_ADD, total, join(kernel, OP_ROUND_UP, bytes_of(kernel, i), unit));
    }
    named_expr entry = {.name = "workspace_bytes",
                        .tree = expr_named(&kernel->memory, total, "workspace_bytes")};
    return entry.tree ? ARRAY_PUSH(&kernel->template->derived, entry) : KTUNE_NO_MEMORY;
}
