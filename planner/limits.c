#include "planner/limits.h"

#include <string.h>

/* Any tree here is NULL once memory has run out, which `require` reports. */

typedef const expr *(*stage_measure)(kernel *bound, const template_stage *stage, int axis);

static const expr *number(kernel *bound, int64_t constant)
{
    return expr_constant(&bound->memory, value_integer(constant));
}

static bool is_number(const expr *tree, int64_t constant)
{
    return tree && tree->op == OP_CONSTANT && tree->constant.kind == VALUE_INTEGER &&
           tree->constant.integer == constant;
}

/* Leaves neutral operands out, so that a limit that nothing uses vanishes. Sizes are never negative. */
static const expr *join(kernel *bound, operation op, const expr *a, const expr *b)
{
    int64_t neutral = op == OP_MULTIPLY ? 1 : 0;
    if (op == OP_ADD || op == OP_MULTIPLY || op == OP_MAX) {
        if (is_number(a, neutral))
            return b;
        if (is_number(b, neutral))
            return a;
    }
    return expr_binary(&bound->memory, op, a, b);
}

static const expr *or_zero(kernel *bound, const expr *tree)
{
    return tree ? tree : number(bound, 0);
}

static const expr *bytes_of(kernel *bound, size_t argument)
{
    return join(bound, OP_MULTIPLY, bound->source->arguments[argument].count,
                number(bound, element_bytes(bound->types[argument])));
}

static const expr *block_axis(kernel *bound, const template_stage *stage, int axis)
{
    return is_number(stage->block[axis], 1) ? number(bound, 0) : stage->block[axis];
}

static const expr *grid_axis(kernel *bound, const template_stage *stage, int axis)
{
    return is_number(stage->grid[axis], 1) ? number(bound, 0) : stage->grid[axis];
}

static const expr *threads(kernel *bound, const template_stage *stage, int axis)
{
    (void)axis;
    return join(bound, OP_MULTIPLY, join(bound, OP_MULTIPLY, stage->block[0], stage->block[1]),
                stage->block[2]);
}

static const expr *static_shared(kernel *bound, const template_stage *stage, int axis)
{
    (void)axis;
    return or_zero(bound, stage->shared_bytes);
}

static const expr *all_shared(kernel *bound, const template_stage *stage, int axis)
{
    const expr *sum =
        join(bound, OP_ADD, static_shared(bound, stage, axis), or_zero(bound, stage->dynamic_shared_bytes));
    for (uint32_t i = 0; i < stage->arguments.count; i++)
        if (bound->source->arguments[stage->arguments.items[i]].access == ACCESS_LOCAL)
            sum = join(bound, OP_ADD, sum, bytes_of(bound, stage->arguments.items[i]));
    return sum;
}

static const expr *constant_memory(kernel *bound, const template_stage *stage, int axis)
{
    const expr *sum = number(bound, 0);
    (void)axis;
    for (uint32_t i = 0; i < stage->symbols.count; i++)
        sum = join(bound, OP_ADD, sum, bytes_of(bound, stage->symbols.items[i]));
    return sum;
}

static const expr *registers(kernel *bound, const template_stage *stage, int axis)
{
    (void)axis;
    if (!stage->registers || !stage->max_registers)
        return or_zero(bound, stage->registers);
    return expr_if(&bound->memory, stage->max_registers,
                   join(bound, OP_MIN, stage->registers, stage->max_registers), stage->registers);
}

/* Warps are dealt out to the partitions of the register file in turn, and the fullest one decides. */
static const expr *block_registers(kernel *bound, const template_stage *stage, int axis)
{
    const target *facts = &bound->on.facts;
    if (!stage->registers)
        return number(bound, 0);
    const expr *per_warp =
        join(bound, OP_MULTIPLY, registers(bound, stage, axis), number(bound, facts->warp_size));
    const expr *warps =
        join(bound, OP_CEIL_DIVIDE, threads(bound, stage, axis), number(bound, facts->warp_size));
    return join(bound, OP_MULTIPLY,
                join(bound, OP_ROUND_UP, per_warp, number(bound, MAXIMUM(facts->register_granularity, 1))),
                join(bound, OP_ROUND_UP, warps, number(bound, MAXIMUM(facts->register_partitions, 1))));
}

static const expr *most_of_any_stage(kernel *bound, stage_measure measure, int axis)
{
    const expr *most = number(bound, 0);
    for (uint32_t i = 0; i < bound->source->stage_count; i++) {
        const template_stage *stage = &bound->source->stages.items[i];
        const expr *need = measure(bound, stage, axis);
        most = join(bound, OP_MAX, most,
                    stage->when && !is_number(need, 0)
                        ? expr_if(&bound->memory, stage->when, need, number(bound, 0))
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
static ktune_status limit(kernel *bound, constraint_list *list, const char *property, const char *what,
                          const expr *need)
{
    uint32_t slot = 0;
    while (strcmp(target_properties[slot].name, property) != 0)
        slot++;
    if (is_number(need, 0) || target_get(&bound->on.facts, slot).integer == 0)
        return KTUNE_OK;
    const char *name = arena_format(&bound->memory, "device.%s", property);
    const expr *most = expr_variable(&bound->memory, name, SLOT_DEVICE + slot);
    return require(list, name, join(bound, OP_LESS_EQUAL, expr_named(&bound->memory, need, what), most),
                   true);
}

static const expr *both(kernel *bound, const expr *a, const expr *b)
{
    return is_number(a, 1) ? b : expr_binary(&bound->memory, OP_AND, a, b);
}

static ktune_status require_a_launch(kernel *bound, constraint_list *list)
{
    const expr *all = number(bound, 1);
    for (uint32_t i = 0; i < bound->source->stage_count; i++) {
        const template_stage *stage = &bound->source->stages.items[i];
        for (int axis = 0; axis < 6; axis++) {
            const expr *extent = axis < 3 ? stage->block[axis] : stage->grid[axis - 3];
            if (is_number(extent, 1))
                continue;
            const expr *positive = join(bound, OP_GREATER_EQUAL, extent, number(bound, 1));
            all = both(bound, all,
                       stage->when ? expr_binary(&bound->memory, OP_OR,
                                                 expr_unary(&bound->memory, OP_NOT, stage->when), positive)
                                   : positive);
        }
    }
    return is_number(all, 1) ? KTUNE_OK : require(list, "launch.not_empty", all, false);
}

static ktune_status require_arguments_fit(kernel *bound, constraint_list *list)
{
    const expr *total = number(bound, 0), *largest = total;
    for (uint32_t i = 0; i < bound->source->argument_count; i++) {
        const template_argument *argument = &bound->source->arguments[i];
        if (argument_is_buffer(argument)) {
            total = join(bound, OP_ADD, total, bytes_of(bound, i));
            largest = join(bound, OP_MAX, largest, bytes_of(bound, i));
        } else if (argument->value && !argument->runtime && argument->value->op != OP_LIST &&
                   bound->types[i].kind != ELEMENT_REAL) {
            int64_t low = 0, high = 0;
            element_range(bound->types[i], &low, &high);
            TRY(require(list, arena_format(&bound->memory, "arguments.%s", argument->name),
                        both(bound, join(bound, OP_LESS_EQUAL, argument->value, number(bound, high)),
                             join(bound, OP_GREATER_EQUAL, argument->value, number(bound, low))),
                        false));
        }
    }
    TRY(limit(bound, list, "max_buffer_bytes", "bytes of the largest buffer", largest));
    return limit(bound, list, "memory_bytes", "bytes of all buffers", total);
}

ktune_status limits_add_firm(kernel *bound, constraint_list *list)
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
    if (!target_has_limits(&bound->on.facts) || !bound->source->stage_count)
        return KTUNE_OK;
    for (size_t i = 0; i < COUNT_OF(limits); i++)
        TRY(limit(bound, list, limits[i].property, limits[i].what,
                  most_of_any_stage(bound, limits[i].measure, limits[i].axis)));
    TRY(require_a_launch(bound, list));
    return require_arguments_fit(bound, list);
}

ktune_status limits_add_estimated(kernel *bound, constraint_list *list)
{
    TRY(limit(bound, list, "max_registers", "registers per thread", most_of_any_stage(bound, registers, 0)));
    return limit(bound, list, "registers_per_unit", "registers of one resident block",
                 most_of_any_stage(bound, block_registers, 0));
}

ktune_status limits_name_workspace(kernel *bound)
{
    const expr *total = number(bound, 0),
               *unit = number(bound, MAXIMUM(WORKSPACE_ALIGNMENT, bound->on.facts.buffer_alignment));
    for (uint32_t i = 0; i < bound->source->argument_count; i++) {
        const template_argument *argument = &bound->source->arguments[i];
        if (argument->access != ACCESS_SCRATCH)
            continue;
        total = join(bound, OP_ADD, total, join(bound, OP_ROUND_UP, bytes_of(bound, i), unit));
    }
    named_expr entry = {.name = "workspace_bytes",
                        .tree = expr_named(&bound->memory, total, "workspace_bytes")};
    return entry.tree ? ARRAY_PUSH(&bound->source->derived, entry) : KTUNE_NO_MEMORY;
}
