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
    system_assign(&instance->hard, config, instance->slots);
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

/* An absent condition holds. */
static ktune_status holds(kernel_instance *instance, const expr *condition, const char *place, bool *truth)
{
    value outcome = condition ? evaluate(&instance->values, condition) : value_boolean(true);
    *truth = value_is_true(outcome);
    if (outcome.kind != VALUE_FAULT)
        return KTUNE_OK;
    ktune_status status = evaluator_fail(&instance->values, outcome);
    return FAIL_AT(status, "%s: when: ", place);
}

ktune_status instance_bytes(kernel_instance *instance, uint32_t argument, size_t *bytes)
{
    const template_argument *declared = &instance->kernel->template->arguments[argument];
    int64_t count = 1;
    if (declared->count)
        TRY(instance_number(instance, declared->count, 0, MAX_COUNT, declared->place, "count", &count));
    *bytes = (size_t)count * element_bytes(instance->kernel->types[argument]);
    return KTUNE_OK;
}

ktune_status instance_stage(kernel_instance *instance, uint32_t index, bool *active, ktune_stage *shape)
{
    const template_stage *stage = &instance->kernel->template->stages.items[index];
    TRY(holds(instance, stage->when, stage->place, active));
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
    return KTUNE_OK;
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
    uint64_t unit =
        (uint64_t)MAXIMUM(WORKSPACE_ALIGNMENT, instance->kernel->device.properties.buffer_alignment);
    *total = 0;
    for (uint32_t i = 0; i < template->argument_count; i++) {
        const template_argument *argument = &template->arguments[i];
        if (argument->access != ACCESS_SCRATCH)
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

static ktune_status evaluate_define(kernel_instance *instance, const named_expr *define, value *result)
{
    *result = evaluate(&instance->values, define->tree);
    ktune_status status = result->kind == VALUE_FAULT ? evaluator_fail(&instance->values, *result) : KTUNE_OK;
    return status ? FAIL_AT(status, "%s: ", define->place) : KTUNE_OK;
}

/* Whether the macro of a parameter can make a difference: the source names it, or another macro's value does.
 */
static bool is_used(kernel_instance *instance, uint32_t index, uint32_t parameter)
{
    const kernel_template *template = instance->kernel->template;
    const template_stage *stage = &template->stages.items[index];
    const char *name = template->parameters[parameter].name;
    bool used = instance->kernel->sources[index].parameters >> parameter & 1;
    for (uint32_t slot = SLOT_SETTINGS; slot < SLOT_ELEMENT && !used; slot++)
        used =
            instance->slots[slot].kind == VALUE_STRING && source_mentions(instance->slots[slot].string, name);
    for (uint32_t i = 0; i < stage->define_count && !used; i++) {
        value item = evaluate(&instance->values, stage->defines[i].tree);
        used = item.kind == VALUE_STRING && source_mentions(item.string, name);
    }
    return used;
}

typedef enum macro_choice { MACROS_ALL, MACROS_BEFORE_BODY, MACROS_AFTER_BODY } macro_choice;

static bool is_chosen(macro_choice choice, uint64_t late, uint32_t number)
{
    return choice == MACROS_ALL || (late >> number & 1) == (choice == MACROS_AFTER_BODY);
}

/* Unused macros are left out, so that configurations can share a compiled stage. */
static ktune_status write_macros(kernel_instance *instance, uint32_t index, macro_choice choice, text *out)
{
    const kernel_template *template = instance->kernel->template;
    const template_stage *stage = &template->stages.items[index];
    const stage_source code = choice == MACROS_ALL ? (stage_source){0} : instance->kernel->sources[index];
    for (uint32_t i = 0; i < template->setting_count; i++)
        if (is_chosen(choice, code.late_settings, i))
            TRY(source_define(template->settings[i].name, instance->slots[SLOT_SETTINGS + i], out));
    /* A reference is the same for every configuration, unless its own `defines` say otherwise. */
    for (uint32_t i = 0; i < template->parameter_count && stage->role != ROLE_REFERENCE; i++)
        if (is_chosen(choice, code.late_parameters, i) &&
            (choice == MACROS_ALL || is_used(instance, index, i)))
            TRY(source_define(template->parameters[i].name, instance->slots[SLOT_PARAMETERS + i], out));
    for (uint32_t i = 0; i < stage->define_count && choice != MACROS_AFTER_BODY; i++) {
        value item;
        TRY(evaluate_define(instance, &stage->defines[i], &item));
        if (source_define(stage->defines[i].name, item, out))
            return FAIL_AT(KTUNE_INVALID_INPUT, "%s: ", stage->defines[i].place);
    }
    return text_status(out);
}

ktune_status instance_macros(kernel_instance *instance, uint32_t index, text *out)
{
    return write_macros(instance, index, MACROS_ALL, out);
}

static ktune_status write_source(kernel_instance *instance, uint32_t index, text *out)
{
    text_add(out, instance->kernel->sources[index].prelude);
    for (const char *part = instance->kernel->sources[index].body; *part;) {
        const char *again = strstr(part, SOURCE_MACROS_AGAIN);
        size_t length = again ? (size_t)(again - part) + strlen(SOURCE_MACROS_AGAIN) : strlen(part);
        TRY(write_macros(instance, index, MACROS_BEFORE_BODY, out));
        text_append(out, part, length);
        part += length;
    }
    return write_macros(instance, index, MACROS_AFTER_BODY, out);
}

static ktune_status refuse_device(const bound_kernel *kernel)
{
    const kernel_language *needs_device = NULL;
    error_set("%s has no source that can be compiled for '%s'", kernel->template->path, kernel->device.name);
    for (size_t i = 0; backends[i]; i++) {
        const kernel_language *language = language_named(backends[i]->language);
        if (!template_has_sources(kernel->template, language))
            continue;
        if (!backend_compiler(backends[i])->needs_device)
            return KTUNE_INVALID_ARGUMENT;
        needs_device = language;
    }
    if (needs_device)
        error_append("; %s is compiled only by the driver of a device that is present", needs_device->title);
    return KTUNE_INVALID_ARGUMENT;
}

ktune_status instance_request(kernel_instance *instance, uint32_t index, arena *memory,
                              compile_request *request)
{
    const template_stage *stage = &instance->kernel->template->stages.items[index];
    if (instance->kernel->template->unrunnable_reason)
        return FAIL(KTUNE_INVALID_INPUT, "%s", instance->kernel->template->unrunnable_reason);
    if (!instance->kernel->sources)
        return refuse_device(instance->kernel);
    const char **options = ARENA_NEW(memory, const char *, stage->option_count);
    *request = (compile_request){.entry = stage->entry,
                                 .options = options,
                                 .symbols = stage->symbol_names,
                                 .symbol_count = stage->symbols.count,
                                 .compiler = instance->kernel->compiler};
    if (!options)
        return KTUNE_NO_MEMORY;
    for (uint32_t i = 0; i < stage->option_count; i++) {
        bool wanted = false;
        TRY(holds(instance, stage->options[i].tree, stage->options[i].place, &wanted));
        /* The includes are expanded already, so the compiler needs no include path. */
        if (request->compiler->splits_options && source_is_folder_option(stage, i))
            continue;
        if (wanted && *stage->options[i].name)
            options[request->option_count++] = stage->options[i].name;
    }
    request->dynamic_shared = stage->dynamic_shared_bytes != NULL;
    for (uint32_t i = 0; i < stage->arguments.count; i++)
        request->dynamic_shared |=
            instance->kernel->template->arguments[stage->arguments.items[i]].kind == ARGUMENT_SHARED;
    TRY(instance_number(instance, stage->max_registers, 0, 4096, stage->place, "max_registers",
                        &request->max_registers));

    /* Macros are #define lines, because -D options would also rewrite NVRTC's built-in header. */
    text source = {0};
    ktune_status status = write_source(instance, index, &source);
    request->source = text_keep(&source, memory);
    TRY(status);
    return request->source ? KTUNE_OK : KTUNE_NO_MEMORY;
}

ktune_status instance_variant(kernel_instance *instance, uint32_t index, hash *state)
{
    const template_stage *stage = &instance->kernel->template->stages.items[index];
    int64_t cap = 0;
    TRY(instance_number(instance, stage->max_registers, 0, 4096, stage->place, "max_registers", &cap));
    hash_integer(state, cap << 8 | index);
    for (uint32_t i = 0; i < stage->option_count; i++) {
        bool wanted = false;
        TRY(holds(instance, stage->options[i].tree, stage->options[i].place, &wanted));
        hash_bytes(state, &wanted, 1);
    }
    for (uint32_t i = 0; i < stage->define_count; i++) {
        value item;
        TRY(evaluate_define(instance, &stage->defines[i], &item));
        if (item.kind == VALUE_STRING)
            hash_string(state, item.string);
        else
            hash_integer(state, item.integer);
    }
    return KTUNE_OK;
}
