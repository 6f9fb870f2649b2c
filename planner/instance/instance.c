#include "planner/instance/instance.h"

#include <math.h>
#include <string.h>

#include "planner/instance/limits.h"

static const int64_t MAX_COUNT = (int64_t)1 << 50;

ktune_status instance_open(kernel_instance *instance, const bound_kernel *kernel, constraint_set constraints,
                           const int64_t *sizes, uint32_t given)
{
    instance->kernel = kernel;
    instance->values = (expr_evaluator){.slots = instance->slots};
    memcpy(instance->slots, kernel->slots, sizeof instance->slots);
    memset(instance->sizes, 0, sizeof instance->sizes);
    memset(instance->config, 0, sizeof instance->config);
    instance->hard = (constraint_system){kernel->parameters,     kernel->parameter_count, constraints.items,
                                         constraints.hard_count, instance->slots,         SLOT_COUNT};
    instance->planned = instance->hard;
    instance->planned.constraint_count = constraints.count;
    for (uint32_t i = 0; i < kernel->template->size_count; i++) {
        const template_size *size = &kernel->template->sizes[i];
        if (!(given >> i & 1))
            TRY(instance_number(instance, size->fallback, size->min, size->max, size->place, "the default",
                                &instance->sizes[i]));
        else if ((instance->sizes[i] = sizes[i]) < size->min || sizes[i] > size->max)
            return FAIL(KTUNE_INVALID_ARGUMENT, "the size %s of %s is %lld, but must be from %lld to %lld",
                        size->name, kernel->template->name, (long long)sizes[i], (long long)size->min,
                        (long long)size->max);
        instance->slots[SLOT_SIZES + i] = value_integer(instance->sizes[i]);
    }
    return KTUNE_OK;
}

void instance_close(kernel_instance *instance)
{
    evaluator_free(&instance->values);
}

void instance_select(kernel_instance *instance, const uint32_t *config)
{
    memmove(instance->config, config, instance->kernel->parameter_count * sizeof *config);
    system_assign(&instance->hard, config, instance->slots);
}

void instance_select_for_stage(kernel_instance *instance, const uint32_t *config, uint32_t stage)
{
    uint32_t precise[KTUNE_MAX_PARAMETERS];
    bool differs = stage >= instance->kernel->template->stage_count &&
                   kernel_make_precise(instance->kernel, config, precise);
    instance_select(instance, differs ? precise : config);
}

bool instance_accepts(kernel_instance *instance, const uint32_t *config)
{
    instance_select(instance, config);
    return !system_first_violated(&instance->hard, &instance->values);
}

ktune_status instance_number(kernel_instance *instance, const expr *tree, int64_t low, int64_t high,
                             const char *place, const char *what, int64_t *result)
{
    *result = 0;
    if (!tree)
        return KTUNE_OK;
    ktune_status status = evaluate_whole(&instance->values, tree, result);
    if (status)
        return FAIL_AT(status, "%s: %s: ", place, what);
    if (*result < low || *result > high)
        return FAIL(KTUNE_INVALID_INPUT, "%s: %s: %lld is not from %lld to %lld", place, what,
                    (long long)*result, (long long)low, (long long)high);
    return KTUNE_OK;
}

ktune_status instance_real(kernel_instance *instance, const expr *tree, double otherwise, const char *place,
                           double *result)
{
    *result = otherwise;
    ktune_status status = tree ? evaluate_real(&instance->values, tree, result) : KTUNE_OK;
    if (status)
        return FAIL_AT(status, "%s: ", place);
    if (!(*result >= 0 && isfinite(*result)))
        return FAIL(KTUNE_INVALID_INPUT, "%s: expected a finite number that is not negative, but got %g",
                    place, *result);
    return KTUNE_OK;
}

ktune_status instance_work(kernel_instance *instance, double *work)
{
    const kernel_template *template = instance->kernel->template;
    ktune_status status = instance_real(instance, template->work, 1, "work", work);
    if (status)
        return FAIL_AT(status, "%s: ", template->path);
    if (*work == 0)
        return FAIL(KTUNE_INVALID_INPUT, "%s: work: must be above 0", template->path);
    return KTUNE_OK;
}

static ktune_status decide(kernel_instance *instance, const expr *condition, const char *place,
                           const char *key, bool *truth)
{
    value outcome = condition ? evaluate(&instance->values, condition) : value_boolean(true);
    *truth = value_is_true(outcome);
    if (outcome.kind != VALUE_FAULT)
        return KTUNE_OK;
    ktune_status status = evaluator_fail(&instance->values, outcome);
    return FAIL_AT(status, "%s: %s: ", place, key);
}

ktune_status instance_holds(kernel_instance *instance, const expr *condition, const char *place, bool *truth)
{
    return decide(instance, condition, place, "when", truth);
}

bool instance_is_verified(kernel_instance *instance)
{
    const expr *condition = instance->kernel->is_verified;
    return !condition || value_is_true(evaluate(&instance->values, condition));
}

ktune_status instance_is_null(kernel_instance *instance, uint32_t argument, bool *is_null)
{
    const template_argument *declared = &instance->kernel->template->arguments[argument];
    if (declared->texture)
        return instance_is_null(instance, declared->texture->buffer, is_null);
    if (declared->tensor_map)
        return instance_is_null(instance, declared->tensor_map->buffer, is_null);
    *is_null = false;
    return declared->null ? decide(instance, declared->null, declared->place, "null", is_null) : KTUNE_OK;
}

ktune_status instance_select_item(kernel_instance *instance, const element_field *field, const expr *tree,
                                  size_t i, size_t count, const expr **item)
{
    instance->slots[SLOT_ELEMENT] = value_integer((int64_t)i);
    *item = tree;
    if (tree->op != OP_LIST)
        return KTUNE_OK;
    size_t each = element_field_scalars(field, field->stride);
    if (tree->count != count && tree->count != each)
        return FAIL(KTUNE_INVALID_INPUT, "the list has %u values, and the %s has %zu", tree->count,
                    count == each ? "type" : "buffer", count);
    *item = tree->operands[i % tree->count];
    return KTUNE_OK;
}

ktune_status instance_locate_field(ktune_status status, const template_argument *argument,
                                   const element_field *field)
{
    return FAIL_AT(status, "%s: %s%s%s: ", argument->place,
                   argument->value || argument->is_table ? "value" : "fill", field->name ? "." : "",
                   field->name ? field->name : "");
}

ktune_status instance_bytes(kernel_instance *instance, uint32_t argument, size_t *bytes)
{
    const template_argument *declared = &instance->kernel->template->arguments[argument];
    int64_t count = 1;
    if (declared->count)
        TRY(instance_number(instance, declared->count, 0, MAX_COUNT, declared->place, "count", &count));
    *bytes = (size_t)count * element_bytes(instance_type(instance, argument));
    return KTUNE_OK;
}

static ktune_status find_attributes(kernel_instance *instance, const template_stage *stage,
                                    ktune_stage *shape)
{
    int64_t blocks[3] = {1, 1, 1};
    bool is_cooperative = false;
    for (int axis = 0; axis < 3 && stage->cluster[0]; axis++)
        TRY(instance_number(instance, stage->cluster[axis], 1, UINT16_MAX, stage->place, "cluster",
                            &blocks[axis]));
    for (int axis = 0; axis < 3 && blocks[0] * blocks[1] * blocks[2] > 1; axis++)
        shape->cluster[axis] = (uint16_t)blocks[axis];
    if (stage->cooperative)
        TRY(decide(instance, stage->cooperative, stage->place, "cooperative", &is_cooperative));
    shape->cooperative = is_cooperative;
    return KTUNE_OK;
}

ktune_status instance_stage(kernel_instance *instance, uint32_t index, bool *active, ktune_stage *shape)
{
    const template_stage *stage = &instance->kernel->template->stages.items[index];
    TRY(instance_holds(instance, stage->when, stage->place, active));
    if (!*active)
        return KTUNE_OK;
    *shape = (ktune_stage){.index = index};
    int64_t number = 0;
    for (int axis = 0; axis < 3; axis++) {
        TRY(instance_number(instance, stage->block[axis], 1, UINT32_MAX, stage->place, "block", &number));
        shape->block[axis] = (uint32_t)number;
        TRY(instance_number(instance, stage->grid[axis], 1, UINT32_MAX, stage->place, "grid", &number));
        shape->grid[axis] = (uint32_t)number;
    }
    TRY(instance_number(instance, stage->dynamic_shared_bytes, 0, INT32_MAX, stage->place,
                        "dynamic_shared_bytes", &number));
    for (uint32_t i = 0; i < stage->arguments.count; i++) {
        size_t bytes = 0;
        if (instance->kernel->template->arguments[stage->arguments.items[i]].kind == ARGUMENT_SHARED)
            TRY(instance_bytes(instance, stage->arguments.items[i], &bytes));
        number += (int64_t)bytes;
    }
    shape->dynamic_shared_bytes = (uint32_t)MINIMUM(number, UINT32_MAX);
    return find_attributes(instance, stage, shape);
}

ktune_status instance_alignment(kernel_instance *instance, uint32_t argument, uint64_t *alignment)
{
    const template_argument *declared = &instance->kernel->template->arguments[argument];
    int64_t bytes = 0;
    /* Drivers guarantee no larger alignment for an allocation, and so for a workspace. */
    TRY(instance_number(instance, declared->align, 1, WORKSPACE_ALIGNMENT, declared->place, "align", &bytes));
    if (bytes & (bytes - 1))
        return FAIL(KTUNE_INVALID_INPUT, "%s: align: %lld is not a power of two", declared->place,
                    (long long)bytes);
    *alignment = (uint64_t)MAXIMUM(bytes, 1);
    return KTUNE_OK;
}

ktune_status instance_workspace(kernel_instance *instance, size_t *offsets, uint64_t *total)
{
    const kernel_template *template = instance->kernel->template;
    uint64_t unit = (uint64_t)limits_workspace_unit(template, &instance->kernel->device.properties);
    *total = 0;
    for (uint32_t i = 0; i < template->argument_count; i++) {
        const template_argument *argument = &template->arguments[i];
        if (!argument_is_in_workspace(argument))
            continue;
        size_t bytes = 0;
        TRY(instance_bytes(instance, i, &bytes));
        if (offsets)
            offsets[i] = *total;
        *total += (bytes + unit - 1) / unit * unit;
    }
    return KTUNE_OK;
}

ktune_status instance_plan(kernel_instance *instance, ktune_plan *plan)
{
    const kernel_template *template = instance->kernel->template;
    plan->stage_count = 0;
    for (uint32_t i = 0; i < template->stage_count; i++) {
        bool active = false;
        if (template->stages.items[i].role == ROLE_RUN)
            TRY(instance_stage(instance, i, &active, &plan->stages[plan->stage_count]));
        plan->stage_count += active;
    }
    plan->size_count = template->size_count;
    memcpy(plan->sizes, instance->sizes, sizeof plan->sizes);
    return instance_workspace(instance, NULL, &plan->workspace_bytes);
}
