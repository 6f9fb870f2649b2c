#include "planner/instance/pointers.h"

/* An expression sees argument k as the integer (FIRST_BASE + k) * SPAN. No buffer has half a span of
 * elements, and the sum or the difference of two bases is no base, so the result tells the buffer and the
 * element. */
static const int64_t SPAN = (int64_t)1 << 52, FIRST_BASE = (int64_t)2 * TEMPLATE_MAX_ARGUMENTS;

typedef struct pointer_walk {
    kernel_instance *instance;
    const template_argument *holder;
    int64_t counts[TEMPLATE_MAX_ARGUMENTS]; /* of the targets' elements; -1 for one that is null */
    pointer_visitor visit;
    void *context;
} pointer_walk;

static ktune_status measure_targets(pointer_walk *walk)
{
    const bound_kernel *kernel = walk->instance->kernel;
    EACH_BIT (target, walk->holder->targets) {
        size_t bytes = 0;
        bool is_null = false;
        if (!kernel->template->arguments[target].texture)
            TRY(instance_bytes(walk->instance, (uint32_t)target, &bytes));
        TRY(instance_is_null(walk->instance, (uint32_t)target, &is_null));
        walk->counts[target] = is_null ? -1 : (int64_t)(bytes / instance_type(walk->instance, target).bytes);
        walk->instance->slots[SLOT_ARGUMENTS + target] = value_integer((FIRST_BASE + target) * SPAN);
    }
    return KTUNE_OK;
}

static ktune_status locate(pointer_walk *walk, const expr *tree, found_pointer *pointer)
{
    const bound_kernel *kernel = walk->instance->kernel;
    value result = evaluate(&walk->instance->values, tree);
    if (result.kind == VALUE_FAULT)
        return evaluator_fail(&walk->instance->values, result);
    if (result.kind == VALUE_REAL)
        return FAIL(KTUNE_INVALID_INPUT, "a pointer's offset must be an integer; divide with //");
    if (result.kind == VALUE_INTEGER && !result.integer)
        return KTUNE_OK;
    int64_t target = result.kind == VALUE_INTEGER ? (result.integer / (SPAN / 2) + 1) / 2 - FIRST_BASE : -1;
    if (target < 0 || target >= TEMPLATE_MAX_ARGUMENTS || !(walk->holder->targets >> target & 1))
        return FAIL(KTUNE_INVALID_INPUT, "a pointer is a buffer plus a number of elements, or 0 for null");
    int64_t element = result.integer - (FIRST_BASE + target) * SPAN, count = walk->counts[target];
    const template_argument *named = &kernel->template->arguments[target];
    if (count < 0)
        return KTUNE_OK;
    if (element && named->texture)
        return FAIL(KTUNE_INVALID_INPUT, "%s is a texture, so it takes no offset", named->name);
    if (element < 0 || element > count)
        return FAIL(KTUNE_INVALID_INPUT, "it points to %s[%lld], outside its %lld elements", named->name,
                    (long long)element, (long long)count);
    pointer->target = (int)target;
    pointer->offset = (uint64_t)element * instance_type(walk->instance, target).bytes;
    return KTUNE_OK;
}

static ktune_status visit_field(pointer_walk *walk, const element_field *field, const expr *tree,
                                size_t bytes)
{
    for (size_t i = 0, count = element_field_scalars(field, bytes); i < count; i++) {
        found_pointer pointer = {.at = element_field_offset(field, i), .target = POINTER_NULL};
        const expr *item = NULL;
        TRY(instance_select_item(walk->instance, field, tree, i, count, &item));
        ktune_status status = locate(walk, item, &pointer);
        if (status)
            return FAIL_AT(status, "at i = %zu: ", i);
        if (walk->visit)
            TRY(walk->visit(walk->context, &pointer));
    }
    return KTUNE_OK;
}

static ktune_status visit_fields(pointer_walk *walk, uint32_t index)
{
    const template_argument *holder = walk->holder;
    element_type type = instance_type(walk->instance, index);
    size_t bytes = 0;
    TRY(instance_bytes(walk->instance, index, &bytes));
    TRY(measure_targets(walk));
    for (uint32_t k = 0; k < element_field_count(type); k++) {
        element_field field = element_field_at(type, k);
        if (!field.type.has_pointers)
            continue;
        ktune_status status =
            visit_field(walk, &field, argument_part(holder, argument_contents(holder), k), bytes);
        if (status)
            return instance_locate_field(status, holder, &field);
    }
    return KTUNE_OK;
}

ktune_status pointers_visit(kernel_instance *instance, uint32_t index, pointer_visitor visit, void *context)
{
    const template_argument *holder = &instance->kernel->template->arguments[index];
    if (!argument_sets_pointers(holder))
        return KTUNE_OK;
    pointer_walk walk = {.instance = instance, .holder = holder, .visit = visit, .context = context};
    ktune_status status = visit_fields(&walk, index);
    EACH_BIT (target, holder->targets)
        instance->slots[SLOT_ARGUMENTS + target] = value_fault(FAULT_UNSET);
    return status;
}
