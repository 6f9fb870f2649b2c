#include "planner/instance.h"

#include <math.h>
#include <string.h>

#include "planner/limits.h"

static const int64_t MAX_COUNT = (int64_t)1 << 50;

ktune_status instance_open(instance *at, const kernel *bound, rules constraints, const int64_t *sizes,
                           uint32_t given)
{
    at->bound = bound;
    at->values = (evaluator){.slots = at->slots};
    memcpy(at->slots, bound->slots, sizeof at->slots);
    memset(at->sizes, 0, sizeof at->sizes);
    at->firm = (problem){bound->parameters, bound->parameter_count,
                         constraints.items, constraints.firm_count,
                         at->slots,         SLOT_COUNT};
    at->planned = at->firm;
    at->planned.constraint_count = constraints.count;
    for (uint32_t i = 0; i < bound->source->size_count; i++) {
        const template_size *size = &bound->source->sizes[i];
        if (!(given >> i & 1))
            TRY(instance_number(at, size->fallback, size->min, size->max, size->place, "the default",
                                &at->sizes[i]));
        else if ((at->sizes[i] = sizes[i]) < size->min || sizes[i] > size->max)
            return FAIL(KTUNE_INVALID_ARGUMENT, "the size %s of %s is %lld, but must be from %lld to %lld",
                        size->name, bound->source->name, (long long)sizes[i], (long long)size->min,
                        (long long)size->max);
        at->slots[SLOT_SIZES + i] = value_integer(at->sizes[i]);
    }
    return KTUNE_OK;
}

void instance_close(instance *at)
{
    evaluator_free(&at->values);
}

void instance_select(instance *at, const uint32_t *config)
{
    problem_assign(&at->firm, config, at->slots);
}

bool instance_accepts(instance *at, const uint32_t *config)
{
    instance_select(at, config);
    return !problem_first_broken(&at->firm, &at->values);
}

ktune_status instance_number(instance *at, const expr *tree, int64_t low, int64_t high, const char *place,
                             const char *what, int64_t *result)
{
    *result = 0;
    ktune_status status = tree ? evaluate_whole(&at->values, tree, result) : KTUNE_OK;
    if (tree && !status && (*result < low || *result > high))
        status = FAIL(KTUNE_INVALID_INPUT, "%lld is not from %lld to %lld", (long long)*result,
                      (long long)low, (long long)high);
    return status ? FAIL_AT(status, "%s: %s: ", place, what) : KTUNE_OK;
}

ktune_status instance_real(instance *at, const expr *tree, double otherwise, const char *place,
                           double *result)
{
    *result = otherwise;
    ktune_status status = tree ? evaluate_real(&at->values, tree, result) : KTUNE_OK;
    if (!status && !(*result >= 0 && isfinite(*result)))
        status =
            FAIL(KTUNE_INVALID_INPUT, "expected a finite number that is not negative, but got %g", *result);
    return status ? FAIL_AT(status, "%s: ", place) : KTUNE_OK;
}

ktune_status instance_work(instance *at, double *work)
{
    const template *source = at->bound->source;
    ktune_status status = instance_real(at, source->work, 1, "work", work);
    if (!status && *work == 0)
        status = FAIL(KTUNE_INVALID_INPUT, "work: must be above 0");
    return status ? FAIL_AT(status, "%s: ", source->path) : KTUNE_OK;
}

/* An absent condition holds. */
static ktune_status holds(instance *at, const expr *condition, const char *place, bool *truth)
{
    value outcome = condition ? evaluate(&at->values, condition) : value_boolean(true);
    *truth = value_is_true(outcome);
    if (outcome.kind != VALUE_FAULT)
        return KTUNE_OK;
    ktune_status status = evaluator_fail(&at->values, outcome);
    return FAIL_AT(status, "%s: when: ", place);
}

ktune_status instance_bytes(instance *at, uint32_t argument, size_t *bytes)
{
    const template_argument *declared = &at->bound->source->arguments[argument];
    int64_t count = 1;
    if (declared->count)
        TRY(instance_number(at, declared->count, 0, MAX_COUNT, declared->place, "count", &count));
    *bytes = (size_t)count * element_bytes(at->bound->types[argument]);
    return KTUNE_OK;
}

ktune_status instance_stage(instance *at, uint32_t index, bool *active, ktune_stage *shape)
{
    const template_stage *stage = &at->bound->source->stages.items[index];
    TRY(holds(at, stage->when, stage->place, active));
    if (!*active)
        return KTUNE_OK;
    *shape = (ktune_stage){.index = index};
    int64_t number = 0;
    for (int axis = 0; axis < 3; axis++) {
        TRY(instance_number(at, stage->block[axis], 1, UINT32_MAX, stage->place, "block", &number));
        shape->block[axis] = (uint32_t)number;
        TRY(instance_number(at, stage->grid[axis], 1, UINT32_MAX, stage->place, "grid", &number));
        shape->grid[axis] = (uint32_t)number;
    }
    TRY(instance_number(at, stage->dynamic_shared_bytes, 0, INT32_MAX, stage->place, "dynamic_shared_bytes",
                        &number));
    for (uint32_t i = 0; i < stage->arguments.count; i++) {
        size_t bytes = 0;
        if (at->bound->source->arguments[stage->arguments.items[i]].access == ACCESS_LOCAL)
            TRY(instance_bytes(at, stage->arguments.items[i], &bytes));
        number += (int64_t)bytes;
    }
    shape->dynamic_shared_bytes = (uint32_t)MINIMUM(number, UINT32_MAX);
    return KTUNE_OK;
}

ktune_status instance_alignment(instance *at, uint32_t argument, uint64_t *alignment)
{
    const template_argument *declared = &at->bound->source->arguments[argument];
    int64_t bytes = 0;
    /* Drivers promise no more than this of an allocation, and so of a workspace. */
    TRY(instance_number(at, declared->align, 1, WORKSPACE_ALIGNMENT, declared->place, "align", &bytes));
    if (bytes & (bytes - 1))
        return FAIL(KTUNE_INVALID_INPUT, "%s: align: %lld is not a power of two", declared->place,
                    (long long)bytes);
    *alignment = (uint64_t)MAXIMUM(bytes, 1);
    return KTUNE_OK;
}

ktune_status instance_workspace(instance *at, size_t *offsets, uint64_t *total)
{
    const template *source = at->bound->source;
    uint64_t unit = (uint64_t)MAXIMUM(WORKSPACE_ALIGNMENT, at->bound->on.facts.buffer_alignment);
    *total = 0;
    for (uint32_t i = 0; i < source->argument_count; i++) {
        const template_argument *argument = &source->arguments[i];
        if (argument->access != ACCESS_SCRATCH)
            continue;
        size_t bytes = 0;
        TRY(instance_bytes(at, i, &bytes));
        if (offsets)
            offsets[i] = *total;
        *total += (bytes + unit - 1) / unit * unit;
    }
    return KTUNE_OK;
}

ktune_status instance_plan(instance *at, ktune_plan *plan)
{
    const template *source = at->bound->source;
    plan->stage_count = 0;
    for (uint32_t i = 0; i < source->stage_count; i++) {
        bool active = false;
        if (source->stages.items[i].role == ROLE_RUN)
            TRY(instance_stage(at, i, &active, &plan->stages[plan->stage_count]));
        plan->stage_count += active;
    }
    plan->size_count = source->size_count;
    memcpy(plan->sizes, at->sizes, sizeof plan->sizes);
    return instance_workspace(at, NULL, &plan->workspace_bytes);
}

static ktune_status evaluate_define(instance *at, const named_expr *define, value *result)
{
    *result = evaluate(&at->values, define->tree);
    ktune_status status = result->kind == VALUE_FAULT ? evaluator_fail(&at->values, *result) : KTUNE_OK;
    return status ? FAIL_AT(status, "%s: ", define->place) : KTUNE_OK;
}

/* Whether the macro of a parameter can make a difference: the source names it, or another macro's value does.
 */
static bool is_used(instance *at, uint32_t index, uint32_t parameter)
{
    const template *source = at->bound->source;
    const template_stage *stage = &source->stages.items[index];
    const char *name = source->parameters[parameter].name;
    bool used = at->bound->sources[index].parameters >> parameter & 1;
    for (uint32_t slot = SLOT_SETTINGS; slot < SLOT_ELEMENT && !used; slot++)
        used = at->slots[slot].kind == VALUE_STRING && source_mentions(at->slots[slot].string, name);
    for (uint32_t i = 0; i < stage->define_count && !used; i++) {
        value item = evaluate(&at->values, stage->defines[i].tree);
        used = item.kind == VALUE_STRING && source_mentions(item.string, name);
    }
    return used;
}

typedef enum macro_choice { MACROS_ALL, MACROS_BEFORE_BODY, MACROS_AFTER_BODY } macro_choice;

static bool is_chosen(macro_choice choice, uint64_t late, uint32_t number)
{
    return choice == MACROS_ALL || (late >> number & 1) == (choice == MACROS_AFTER_BODY);
}

/* Leaving out what is not used lets configurations share a compiled stage. */
static ktune_status write_macros(instance *at, uint32_t index, macro_choice choice, text *out)
{
    const template *source = at->bound->source;
    const template_stage *stage = &source->stages.items[index];
    const stage_source code = choice == MACROS_ALL ? (stage_source){0} : at->bound->sources[index];
    for (uint32_t i = 0; i < source->setting_count; i++)
        if (is_chosen(choice, code.late_settings, i))
            TRY(source_define(source->settings[i].name, at->slots[SLOT_SETTINGS + i], out));
    /* A reference is the same for every configuration, unless its own `defines` say otherwise. */
    for (uint32_t i = 0; i < source->parameter_count && stage->role != ROLE_REFERENCE; i++)
        if (is_chosen(choice, code.late_parameters, i) && (choice == MACROS_ALL || is_used(at, index, i)))
            TRY(source_define(source->parameters[i].name, at->slots[SLOT_PARAMETERS + i], out));
    for (uint32_t i = 0; i < stage->define_count && choice != MACROS_AFTER_BODY; i++) {
        value item;
        TRY(evaluate_define(at, &stage->defines[i], &item));
        if (source_define(stage->defines[i].name, item, out))
            return FAIL_AT(KTUNE_INVALID_INPUT, "%s: ", stage->defines[i].place);
    }
    return text_status(out);
}

ktune_status instance_macros(instance *at, uint32_t index, text *out)
{
    return write_macros(at, index, MACROS_ALL, out);
}

static ktune_status write_source(instance *at, uint32_t index, text *out)
{
    text_add(out, at->bound->sources[index].prelude);
    for (const char *part = at->bound->sources[index].body; *part;) {
        const char *again = strstr(part, SOURCE_MACROS_AGAIN);
        size_t length = again ? (size_t)(again - part) + strlen(SOURCE_MACROS_AGAIN) : strlen(part);
        TRY(write_macros(at, index, MACROS_BEFORE_BODY, out));
        text_append(out, part, length);
        part += length;
    }
    return write_macros(at, index, MACROS_AFTER_BODY, out);
}

ktune_status instance_request(instance *at, uint32_t index, arena *memory, compile_request *request)
{
    const template_stage *stage = &at->bound->source->stages.items[index];
    if (at->bound->source->obstacle)
        return FAIL(KTUNE_INVALID_INPUT, "%s", at->bound->source->obstacle);
    if (!at->bound->sources)
        return FAIL(KTUNE_INVALID_ARGUMENT, "%s has no source that can be compiled for '%s'%s",
                    at->bound->source->path, at->bound->on.name,
                    template_speaks(at->bound->source, LANGUAGE_CUDA)
                        ? ""
                        : "; OpenCL is compiled only by the driver of a device that is present");
    const char **options = ARENA_NEW(memory, const char *, stage->option_count);
    *request = (compile_request){.entry = stage->entry,
                                 .options = options,
                                 .symbols = stage->symbol_names,
                                 .symbol_count = stage->symbols.count};
    if (!options)
        return KTUNE_NO_MEMORY;
    for (uint32_t i = 0; i < stage->option_count; i++) {
        bool wanted = false;
        TRY(holds(at, stage->options[i].tree, stage->options[i].place, &wanted));
        /* The includes are written out already, and OpenCL would split a folder's name at its blanks. */
        if (at->bound->on.backend->dialect == LANGUAGE_OPENCL && source_is_folder_option(stage, i))
            continue;
        if (wanted && *stage->options[i].name)
            options[request->option_count++] = stage->options[i].name;
    }
    request->dynamic_shared = stage->dynamic_shared_bytes != NULL;
    for (uint32_t i = 0; i < stage->arguments.count; i++)
        request->dynamic_shared |=
            at->bound->source->arguments[stage->arguments.items[i]].access == ACCESS_LOCAL;
    TRY(instance_number(at, stage->max_registers, 0, 4096, stage->place, "max_registers",
                        &request->max_registers));

    /* Lines and not -D options, which would rewrite NVRTC's own header too. */
    text source = {0};
    ktune_status status = write_source(at, index, &source);
    request->source = text_keep(&source, memory);
    return status ? status : request->source ? KTUNE_OK : KTUNE_NO_MEMORY;
}

ktune_status instance_variant(instance *at, uint32_t index, hash *state)
{
    const template_stage *stage = &at->bound->source->stages.items[index];
    int64_t cap = 0;
    TRY(instance_number(at, stage->max_registers, 0, 4096, stage->place, "max_registers", &cap));
    hash_integer(state, cap << 8 | index);
    for (uint32_t i = 0; i < stage->option_count; i++) {
        bool wanted = false;
        TRY(holds(at, stage->options[i].tree, stage->options[i].place, &wanted));
        hash_bytes(state, &wanted, 1);
    }
    for (uint32_t i = 0; i < stage->define_count; i++) {
        value item;
        TRY(evaluate_define(at, &stage->defines[i], &item));
        if (item.kind == VALUE_STRING)
            hash_string(state, item.string);
        else
            hash_integer(state, item.integer);
    }
    return KTUNE_OK;
}
