/* Works out problem sizes from the shapes of a caller's arrays, and checks those against a plan. */
#include <string.h>

#include "planner/api/handles.h"

/* `tree` must come to `wanted`. */
typedef struct equation {
    const expr *tree;
    int64_t wanted;
    const char *argument;
    bool is_stride;
} equation;

typedef struct inference {
    kernel_instance instance;
    uint32_t known; /* a bit for each size */
    equation equations[TEMPLATE_MAX_ARGUMENTS * 2 * KTUNE_MAX_RANK];
    size_t count;
} inference;

static void print_list(const int64_t *numbers, size_t count)
{
    error_append("(");
    for (size_t i = 0; i < count; i++)
        error_append("%s%lld", i ? ", " : "", (long long)numbers[i]);
    error_append(count == 1 ? ",)" : ")");
}

/* Starts an error message, which goes on with what is needed. */
static void refuse(const template_argument *argument, const char *what, const int64_t *numbers, size_t count)
{
    error_set("argument '%s' has the %s ", argument->name, what);
    print_list(numbers, count);
}

static void print_expressions(const expr *list)
{
    text out = {0};
    for (uint32_t i = 0; i < list->count; i++) {
        text_add(&out, i ? ", " : "");
        expr_print(list->operands[i], &out);
    }
    error_append("(%s%s)", text_string(&out), list->count == 1 ? "," : "");
    text_free(&out);
}

/* Also fails on a shape that no array can have. */
static ktune_status check_rank(const template_argument *argument, const ktune_shape *shape, int64_t *elements)
{
    if (shape->rank > KTUNE_MAX_RANK)
        return FAIL(KTUNE_INVALID_ARGUMENT, "argument '%s' has %zu axes, and the limit is %d", argument->name,
                    shape->rank, KTUNE_MAX_RANK);
    bool is_sound = true;
    *elements = 1;
    for (size_t i = 0; i < shape->rank && is_sound; i++)
        is_sound = shape->extents[i] >= 0 && !__builtin_mul_overflow(*elements, shape->extents[i], elements);
    if (is_sound && (!argument->shape || argument->shape->count == shape->rank))
        return KTUNE_OK;
    refuse(argument, "shape", shape->extents, shape->rank);
    if (is_sound) {
        error_append(", but needs ");
        print_expressions(argument->shape);
    }
    return KTUNE_INVALID_ARGUMENT;
}

static ktune_status evaluate_list(kernel_instance *instance, const template_argument *argument,
                                  const expr *list, int64_t *numbers)
{
    for (uint32_t i = 0; i < list->count; i++)
        TRY(instance_number(instance, list->operands[i], 0, INT64_MAX, argument->place,
                            list == argument->shape ? "shape" : "strides", &numbers[i]));
    return KTUNE_OK;
}

static ktune_status check_extents(kernel_instance *instance, const template_argument *argument,
                                  const ktune_shape *shape)
{
    int64_t wanted[KTUNE_MAX_RANK];
    TRY(evaluate_list(instance, argument, argument->shape, wanted));
    if (memcmp(wanted, shape->extents, shape->rank * sizeof *wanted) == 0)
        return KTUNE_OK;
    refuse(argument, "shape", shape->extents, shape->rank);
    error_append(", but needs ");
    print_expressions(argument->shape);
    error_append(" = ");
    print_list(wanted, shape->rank);
    return KTUNE_INVALID_ARGUMENT;
}

/* `span` gets the number of elements from the first to the last. Rows that overlap can only be read. */
static ktune_status check_strides(kernel_instance *instance, const template_argument *argument,
                                  const ktune_shape *shape, int64_t *span)
{
    int64_t wanted[KTUNE_MAX_RANK] = {0}, dense = 1, reach = 0;
    bool fits = true, overlaps = false;
    TRY(argument->strides ? evaluate_list(instance, argument, argument->strides, wanted) : KTUNE_OK);
    *span = 1;
    for (size_t i = shape->rank; i-- > 0; dense *= shape->extents[i]) {
        wanted[i] = argument->strides ? wanted[i] : dense;
        fits = fits && (shape->extents[i] == 1 || shape->strides[i] == wanted[i]) &&
               !__builtin_mul_overflow(shape->extents[i] - 1, wanted[i], &reach) &&
               !__builtin_add_overflow(*span, reach, span);
        overlaps = overlaps || (shape->extents[i] > 1 && !wanted[i]);
    }
    if (fits && !((overlaps || *span < dense) && argument_is_output(argument)))
        return KTUNE_OK;
    refuse(argument, "strides", shape->strides, shape->rank);
    error_append(fits ? " in elements, so its elements overlap, but it is written"
                      : " in elements, but needs ");
    if (!fits && argument->strides)
        print_expressions(argument->strides);
    else if (!fits)
        error_append("to be contiguous in row-major order");
    return KTUNE_INVALID_ARGUMENT;
}

static bool is_tuned(const expr *tree)
{
    return tree && expr_find_variable(tree, SLOT_PARAMETERS, KTUNE_MAX_PARAMETERS);
}

/* An array may lack a first axis whose size is implied to be 1, such as that of a batch. */
static bool has_optional_axis(const kernel_template *template, const template_argument *argument)
{
    const expr *first = argument->shape && argument->shape->count ? argument->shape->operands[0] : NULL;
    return first && first->op == OP_VARIABLE && first->slot - SLOT_SIZES < template->size_count &&
           template->sizes[first->slot - SLOT_SIZES].implied == 1;
}

typedef struct axis_list {
    expr list;
    const expr *axes[KTUNE_MAX_RANK];
} axis_list;

/* It points into itself. */
typedef struct given_buffer {
    const template_argument *argument; /* as the settings and the array's rank make it */
    const ktune_shape *shape;          /* NULL if it is left out */
    const expr *dropped;               /* the optional axis, if the array lacks it */
    uint32_t index;
    template_argument own;
    axis_list extents, strides;
} given_buffer;

static const expr *resolve_axes(const kernel_instance *instance, const expr *declared, bool drops,
                                axis_list *own)
{
    if (!declared)
        return NULL;
    own->list = (expr){.op = declared->op, .operands = own->axes};
    for (uint32_t i = drops; i < declared->count; i++)
        own->axes[own->list.count++] = evaluate_branch(instance->slots, SLOT_SIZES, declared->operands[i]);
    return &own->list;
}

static void resolve_given(const kernel_instance *instance, given_buffer *one)
{
    const template_argument *declared = &instance->kernel->template->arguments[one->index];
    if (one->shape && has_optional_axis(instance->kernel->template, declared) &&
        one->shape->rank < declared->shape->count) {
        int64_t size = instance->slots[declared->shape->operands[0]->slot].integer;
        one->dropped = size == 1 || size == KTUNE_DEFAULT_SIZE ? declared->shape->operands[0] : NULL;
    }
    one->own = *declared;
    one->own.shape = resolve_axes(instance, declared->shape, one->dropped, &one->extents);
    one->own.strides = resolve_axes(instance, declared->strides, one->dropped, &one->strides);
    one->argument = &one->own;
}

/* Pairs the buffers that the caller passes with their entries of `shapes`. The list ends with zeros. */
static const given_buffer *list_given(const kernel_instance *instance, const ktune_shape *const *shapes,
                                      given_buffer list[TEMPLATE_MAX_ARGUMENTS + 1])
{
    const kernel_template *template = instance->kernel->template;
    size_t count = 0;
    for (uint32_t i = 0; i < template->argument_count; i++) {
        if (argument_origin(&template->arguments[i]) != KTUNE_ARGUMENT_CALLER)
            continue;
        list[count] = (given_buffer){.shape = *shapes++, .index = i};
        if (argument_is_buffer(&template->arguments[i]))
            resolve_given(instance, &list[count++]);
    }
    list[count] = (given_buffer){0};
    return list;
}

/* ---- Inferring ---- */

static ktune_status add_equations(inference *state, const template_argument *argument,
                                  const ktune_shape *shape)
{
    int64_t elements = 0;
    TRY(check_rank(argument, shape, &elements));
    if (!argument->shape) /* past the condition that `null` puts around it */
        state->equations[state->count++] = (equation){
            argument->null ? argument->count->operands[2] : argument->count, elements, argument->name, false};
    for (size_t i = 0; argument->shape && i < shape->rank; i++) {
        state->equations[state->count++] =
            (equation){argument->shape->operands[i], shape->extents[i], argument->name, false};
        if (argument->strides && shape->extents[i] > 1)
            state->equations[state->count++] =
                (equation){argument->strides->operands[i], shape->strides[i], argument->name, true};
    }
    return KTUNE_OK;
}

static uint32_t unknown_sizes(const inference *state, const expr *tree)
{
    uint32_t unknown = 0;
    for (uint32_t i = 0; i < state->instance.kernel->template->size_count; i++)
        unknown |= (uint32_t)(expr_find_variable(tree, SLOT_SIZES + i, 1) != NULL) << i;
    return unknown & ~state->known;
}

/* What cannot be computed, as after an overflow, counts as too large. */
static int compare_at(inference *state, const equation *rule, uint32_t size, int64_t guess)
{
    int64_t found = 0;
    state->instance.slots[SLOT_SIZES + size] = value_integer(guess);
    return evaluate_whole(&state->instance.values, rule->tree, &found) ? 1 : THREE_WAY(found, rule->wanted);
}

/* By bisection, since extents grow with sizes. The size stays unknown unless exactly one value fits. */
static void solve(inference *state, const equation *rule, uint32_t size)
{
    const template_size *declared = &state->instance.kernel->template->sizes[size];
    int64_t low = declared->min, high = declared->max;
    while (low < high) {
        int64_t middle = low + (high - low) / 2;
        if (compare_at(state, rule, size, middle) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    if ((low == declared->max || compare_at(state, rule, size, low + 1)) &&
        !compare_at(state, rule, size, low)) {
        state->instance.sizes[size] = low;
        state->known |= 1U << size;
    }
}

static void solve_all(inference *state, bool with_parameters)
{
    for (uint32_t before = ~state->known; before != state->known;) {
        before = state->known;
        for (const equation *rule = state->equations; rule < state->equations + state->count; rule++) {
            uint32_t unknown = unknown_sizes(state, rule->tree);
            if (__builtin_popcount(unknown) == 1 && (with_parameters || !is_tuned(rule->tree)))
                solve(state, rule, (uint32_t)__builtin_ctz(unknown));
        }
    }
}

static const equation *first_unsolved(const inference *state)
{
    for (const equation *rule = state->equations; rule < state->equations + state->count; rule++)
        if (unknown_sizes(state, rule->tree))
            return rule;
    return NULL;
}

static ktune_status refuse_unsolved(const inference *state, const equation *rule)
{
    const template_size *sizes = state->instance.kernel->template->sizes;
    uint32_t unknown = unknown_sizes(state, rule->tree);
    const template_size *first = &sizes[__builtin_ctz(unknown)];
    if (!rule->wanted && !rule->is_stride && first->min > 0)
        return FAIL(KTUNE_INVALID_ARGUMENT, "argument '%s' is empty, but the size %s has a \"min\" of %lld",
                    rule->argument, first->name, (long long)first->min);
    text spelling = {0};
    expr_print(rule->tree, &spelling);
    error_set("argument '%s' needs %s to be %lld, ", rule->argument, text_string(&spelling),
              (long long)rule->wanted);
    text_free(&spelling);
    if (__builtin_popcount(unknown) > 1)
        error_append("which does not tell %s: give that size, or give the buffer a \"shape\"", first->name);
    else
        error_append("which no single %s from %lld to %lld gives", first->name, (long long)first->min,
                     (long long)first->max);
    return KTUNE_INVALID_ARGUMENT;
}

/* An array that no plan can take may give sizes for which there is no plan, to check it against. */
static ktune_status check_without_plan(kernel_instance *instance, const given_buffer *given)
{
    int64_t elements = 0, span = 0;
    for (; given->argument; given++) {
        const template_argument *argument = given->argument;
        const ktune_shape *shape = given->shape;
        if (!shape || !argument->shape || argument->null || is_tuned(argument->shape) ||
            is_tuned(argument->strides))
            continue;
        TRY(check_rank(argument, shape, &elements));
        TRY(check_extents(instance, argument, shape));
        TRY(elements ? check_strides(instance, argument, shape, &span) : KTUNE_OK);
    }
    return KTUNE_OK;
}

static ktune_status infer(inference *state, ktune_kernel *handle, const ktune_shape *const *shapes,
                          int64_t *sizes)
{
    const bound_kernel *kernel = handle->scope.kernel;
    given_buffer list[TEMPLATE_MAX_ARGUMENTS + 1];
    ktune_plan any;
    memcpy(state->instance.slots, kernel->slots, sizeof kernel->slots);
    for (uint32_t i = 0; i < handle->size_count; i++) {
        state->known |= (uint32_t)(sizes[i] != KTUNE_DEFAULT_SIZE) << i;
        state->instance.slots[SLOT_SIZES + i] = value_integer(state->instance.sizes[i] = sizes[i]);
    }
    for (const given_buffer *one = list_given(&state->instance, shapes, list); one->argument; one++) {
        TRY(one->shape ? add_equations(state, one->argument, one->shape) : KTUNE_OK);
        if (one->dropped)
            state->equations[state->count++] = (equation){one->dropped, 1, one->argument->name, false};
    }
    solve_all(state, false);
    /* A layout that the view pins is the same in every plan. */
    if (first_unsolved(state) && !handle->unpinned && plan_uncounted(handle, NULL, 0, &any) == KTUNE_OK) {
        for (uint32_t i = 0; i < kernel->parameter_count; i++)
            state->instance.slots[SLOT_PARAMETERS + i] = kernel->parameters[i].values[any.configuration[i]];
        solve_all(state, true);
    }
    if (first_unsolved(state))
        return handle->unpinned ? handle_refuse_unpinned(handle)
                                : refuse_unsolved(state, first_unsolved(state));
    memcpy(sizes, state->instance.sizes, handle->size_count * sizeof *sizes);
    instance_close(&state->instance);
    TRY(instance_open(&state->instance, kernel, handle->scope.constraints, sizes, state->known));
    memcpy(sizes, state->instance.sizes, handle->size_count * sizeof *sizes);
    return check_without_plan(&state->instance, list_given(&state->instance, shapes, list));
}

ktune_status ktune_infer_sizes(ktune_kernel *handle, const ktune_shape *const *shapes, int64_t *sizes)
{
    REQUIRE(handle);
    REQUIRE(shapes);
    REQUIRE(sizes);
    inference state = {.instance.kernel = handle->scope.kernel};
    state.instance.values.slots = state.instance.slots;
    ktune_status status = infer(&state, handle, shapes, sizes);
    instance_close(&state.instance);
    return status;
}

/* ---- Checking ---- */

/* A buffer whose length is tuned may be longer than one configuration needs. */
static ktune_status check_shape(kernel_instance *instance, const template_argument *argument,
                                const ktune_shape *shape)
{
    int64_t elements = 0, span = 0, count = 0;
    TRY(check_rank(argument, shape, &elements));
    TRY(argument->shape ? check_extents(instance, argument, shape) : KTUNE_OK);
    TRY(elements ? check_strides(instance, argument, shape, &span) : KTUNE_OK);
    TRY(instance_number(instance, argument->count, 0, INT64_MAX, argument->place, "count", &count));
    if (argument->shape && span != count)
        return FAIL(KTUNE_INVALID_INPUT, "%s: its shape spans %lld elements, but its count is %lld",
                    argument->place, (long long)span, (long long)count);
    if (span == count || (is_tuned(argument->count) && span > count))
        return KTUNE_OK;
    return FAIL(KTUNE_INVALID_ARGUMENT, "argument '%s' has %lld elements, but needs %lld", argument->name,
                (long long)span, (long long)count);
}

static ktune_status check_shapes(const ktune_plan *plan, kernel_instance *instance,
                                 const ktune_shape *const *shapes)
{
    const kernel_template *template = instance->kernel->template;
    given_buffer list[TEMPLATE_MAX_ARGUMENTS + 1];
    uint64_t used = 0;
    REQUIRE(shapes);
    for (uint32_t i = 0; i < plan->stage_count; i++)
        used |= stage_used(&template->stages.items[plan->stages[i].index]);
    for (const given_buffer *one = list_given(instance, shapes, list); one->argument; one++) {
        const template_argument *argument = one->argument;
        const ktune_shape *shape = one->shape;
        uint32_t index = one->index;
        bool is_null = false;
        TRY(instance_is_null(instance, index, &is_null));
        if (!shape && !is_null && used >> index & 1)
            return FAIL(KTUNE_INVALID_ARGUMENT, "argument '%s' is missing", argument->name);
        TRY(shape && !is_null ? check_shape(instance, argument, shape) : KTUNE_OK);
    }
    return KTUNE_OK;
}

ktune_status ktune_plan_check_shapes(const ktune_plan *plan, const ktune_shape *const *shapes)
{
    kernel_instance instance;
    ktune_status status = plan_instance(plan, &instance);
    if (!status)
        status = check_shapes(plan, &instance, shapes);
    instance_close(&instance);
    return status;
}
