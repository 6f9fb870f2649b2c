#include "planner/instance/signature_check.h"

#include "kernels/source/compiled_signature.h"
#include "planner/instance/parameters.h"
#include "planner/instance/request.h"

static bool is_written(const code_unit *unit, const char *word)
{
    CODE_EACH (at, unit->code.written)
        if (code_is(at, word))
            return true;
    return false;
}

/* If the name might exist under other macros, the check is left to the compiler. */
static ktune_status refuse_missing_entry(const code_unit *unit, const code_entry *entry, const char *typed)
{
    suggestion nearest = {.typed = entry->full_name};
    const char *elsewhere = NULL;
    for (size_t i = 0; i < unit->kernels.count; i++) {
        const code_kernel *other = &unit->kernels.items[i];
        if (strcmp(other->full_name, entry->full_name) == 0)
            return KTUNE_OK;
        elsewhere = strcmp(other->name, entry->name) == 0 ? other->full_name : elsewhere;
        suggestion_offer(&nearest, other->full_name);
    }
    bool is_named = unit->code.skips_code && is_written(unit, entry->name);
    CODE_EACH (at, unit->code.tokens)
        is_named = is_named || (code_is(at, entry->name) && code_in(at + 1, "( <"));
    bool may_be_pasted = unit->code.skips_code && !nearest.best && is_written(unit, "##");
    bool may_be_included =
        unit->code.lacks_header && (!unit->kernels.count || strstr(entry->full_name, "::"));
    bool is_computed = !strstr(typed, entry->name) || name_ends_with(typed, ")");
    if (elsewhere ? unit->opens_namespaces || unit->code.skips_code
                  : is_named || may_be_pasted || may_be_included || is_computed)
        return KTUNE_OK;
    nearest.best = elsewhere ? elsewhere : nearest.best;
    error_set("the source has no kernel of this name");
    for (size_t i = 0; !nearest.best && i < unit->kernels.count; i++)
        error_append("%s%s", i ? ", " : "; it has ", unit->kernels.items[i].full_name);
    suggestion_append(&nearest);
    return KTUNE_INVALID_INPUT;
}

/* Signed and unsigned integers of one width are compatible. */
static bool scalars_fit(element_type a, element_type b)
{
    return element_same_scalar(a, b) ||
           (a.kind != ELEMENT_REAL && b.kind != ELEMENT_REAL && a.scalar_bytes == b.scalar_bytes);
}

/* Whether a type consists only of scalars compatible with `scalar`, as float4 and struct {float x, y;} do for
 * float. */
static bool is_made_of(element_type type, element_type scalar)
{
    for (uint32_t i = 0; i < element_field_count(type); i++)
        if (!scalars_fit(element_field_at(type, i).type, scalar))
            return false;
    return true;
}

/* The first field of `a` for which `b` has no compatible scalar at the same offset, or NULL. */
static const element_field *mismatched_field(element_type a, element_type b)
{
    const element_field *other = b.fields, *end = b.fields + b.field_count;
    size_t next = 0;
    for (const element_field *field = a.fields; field < a.fields + a.field_count; field++) {
        for (size_t i = 0; i < element_field_scalars(field, a.bytes); i++) {
            size_t offset = element_field_offset(field, i);
            while (other < end && element_field_offset(other, next) < offset)
                other += !(next = (next + 1) % element_field_scalars(other, b.bytes));
            if (other == end || element_field_offset(other, next) != offset ||
                !scalars_fit(field->type, other->type))
                return field;
        }
    }
    return NULL;
}

/* A buffer may be read in wider or narrower vectors of its scalars, and bytes may hold any struct. */
static ktune_status compare_types(element_type taken, element_type passed, bool by_value)
{
    if (taken.kind == ELEMENT_STRUCT && passed.kind == ELEMENT_STRUCT) {
        const element_field *mismatched = mismatched_field(passed, taken);
        if (mismatched)
            return FAIL(KTUNE_INVALID_INPUT, "its field %s, %s at byte %u, is not in the kernel's struct",
                        mismatched->name, element_name(mismatched->type).text, mismatched->offset);
    } else if (taken.kind == ELEMENT_STRUCT ? passed.scalar_bytes > 1 && !is_made_of(taken, passed)
                                            : !is_made_of(passed, taken)) {
        return FAIL(KTUNE_INVALID_INPUT, "the types differ");
    }
    bool whole = by_value || (taken.kind == ELEMENT_STRUCT && passed.kind == ELEMENT_STRUCT);
    return whole && taken.bytes != passed.bytes
               ? FAIL(KTUNE_INVALID_INPUT, "they have %u and %u bytes", taken.bytes, passed.bytes)
               : KTUNE_OK;
}

/* Whether this is the argument's only use in any stage, so that nothing else could write it. */
static bool is_passed_once(const kernel_template *template, const template_stage *stage, uint8_t argument)
{
    size_t uses = 0;
    for (uint32_t s = 0; s < template->stage_count; s++) {
        const template_stage *other = &template->stages.items[s];
        for (uint32_t i = 0; i < other->arguments.count; i++)
            uses += other->arguments.items[i] == argument;
        for (uint32_t i = 0; i < other->reached.count; i++)
            uses += template->arguments[other->reached.items[i]].targets >> argument & 1;
        uses += memchr(other->clear.items, argument, other->clear.count) != NULL;
    }
    return uses == 1 && stage->role != ROLE_REFERENCE;
}

/* To the compiler, a texture object is an unsigned integer of 64 bits. */
static bool may_be_texture(const bound_kernel *kernel, const code_type *taken)
{
    return kernel->device.backend->borrow_texture && taken->element.lanes == 1 &&
           element_same_scalar(taken->element, element_pointer());
}

static ktune_status compare_argument(const kernel_instance *instance, const template_stage *stage,
                                     uint8_t index, const code_type *taken)
{
    const template_argument *passed = &instance->kernel->template->arguments[index];
    bool by_value = passed->kind == ARGUMENT_SCALAR;
    if (passed->tensor_map)
        return taken->pointers
                   ? FAIL(KTUNE_INVALID_INPUT,
                          "a tensor map is passed by value, as `const __grid_constant__ CUtensorMap`")
               : taken->known && taken->element.bytes && taken->element.bytes != TENSOR_MAP_BYTES
                   ? FAIL(KTUNE_INVALID_INPUT, "the types differ")
                   : KTUNE_OK;
    if (taken->pointers && by_value && passed->type.has_pointers && !passed->type.record)
        return KTUNE_OK;
    if (taken->pointers && by_value)
        return FAIL(KTUNE_INVALID_INPUT, "a pointer needs a buffer, with a \"count\"");
    if (!taken->pointers && taken->known && !by_value)
        return FAIL(KTUNE_INVALID_INPUT, "a scalar needs a \"value\"%s",
                    may_be_texture(instance->kernel, taken) ? ", and a texture object a \"texture\"" : "");
    if (passed->texture)
        return !taken->known || may_be_texture(instance->kernel, taken)
                   ? KTUNE_OK
                   : FAIL(KTUNE_INVALID_INPUT, "the types differ");
    if (taken->pointers && taken->space && (taken->space == SPACE_LOCAL) != (passed->kind == ARGUMENT_SHARED))
        return FAIL(KTUNE_INVALID_INPUT, "\"access\": \"local\" goes with __local, and only with it");
    if (passed->reinterpret || taken->pointers > 1 || !taken->known)
        return KTUNE_OK;
    if (taken->is_const && argument_is_output(passed) &&
        is_passed_once(instance->kernel->template, stage, index))
        return FAIL(KTUNE_INVALID_INPUT, "the kernel cannot write it, so its \"access\" is \"in\"");
    /* Scratch memory is never filled or compared, and stages often share it. */
    if (!taken->element.bytes || passed->access == ACCESS_SCRATCH ||
        compare_types(taken->element, instance_type(instance, index), by_value) == KTUNE_OK)
        return KTUNE_OK;
    error_append(". If that is meant, give the argument \"reinterpret\": true");
    return KTUNE_INVALID_INPUT;
}

/* The compiler knows the size even of a type whose members are not known. */
static ktune_status compare_sizes(const kernel_instance *instance, uint8_t index, const code_type *taken,
                                  const compiled_parameter *compiled)
{
    const template_argument *passed = &instance->kernel->template->arguments[index];
    uint32_t ours = instance_type(instance, index).bytes,
             theirs = taken->pointers ? compiled->pointee_bytes : compiled->bytes;
    if (!taken->pointers && passed->kind != ARGUMENT_SCALAR)
        ours = sizeof(uint64_t);
    else if (taken->pointers &&
             (!passed->type.record || passed->reinterpret || passed->access == ACCESS_SCRATCH ||
              taken->known || taken->pointers > 1 || !theirs))
        return KTUNE_OK;
    return ours == theirs ? KTUNE_OK : FAIL(KTUNE_INVALID_INPUT, "they have %u and %u bytes", theirs, ours);
}

static void describe_parameter(const code_variable *parameter, text *out)
{
    static const char *const spaces[] = {"", "__global ", "__constant ", "__local "};
    const code_type *type = &parameter->type;
    bool plain = type->known && type->element.lanes;
    text_format(out, "%s%s%s %s%s", spaces[type->space], type->is_const && type->pointers ? "const " : "",
                plain        ? element_name(type->element).text
                : type->name ? type->name
                             : "?",
                type->pointers && !(type->name && strchr(type->name, '*')) ? "*" : "",
                parameter->name ? parameter->name : "");
}

static ktune_status refuse_argument(const kernel_instance *instance, uint8_t index, size_t position,
                                    const code_variable *parameter)
{
    static const char *const buffers[] = {[ACCESS_IN] = "an \"in\" buffer",
                                          [ACCESS_OUT] = "an \"out\" buffer",
                                          [ACCESS_INOUT] = "an \"inout\" buffer",
                                          [ACCESS_SCRATCH] = "a scratch buffer"};
    static const char *const others[] = {[ARGUMENT_SCALAR] = "a scalar", [ARGUMENT_SHARED] = "local memory"};
    const template_argument *passed = &instance->kernel->template->arguments[index];
    text taken = {0};
    describe_parameter(parameter, &taken);
    const char *kind = argument_is_buffer(passed) ? buffers[passed->access] : others[passed->kind];
    element_text plain = element_name(instance_type(instance, index));
    const char *type = passed->type.record ? passed->type.record->name : plain.text;
    if (passed->texture) {
        kind = "a texture";
        type = instance->kernel->template->arguments[passed->texture->buffer].name;
    }
    if (passed->tensor_map) {
        kind = "a tensor map";
        type = instance->kernel->template->arguments[passed->tensor_map->buffer].name;
    }
    error_prefix("argument %zu ('%s'): the kernel takes `%s`, and the stage passes %s of %s: ", position + 1,
                 passed->name, text_string(&taken), passed->is_table ? "a table" : kind, type);
    text_free(&taken);
    return KTUNE_INVALID_INPUT;
}

static ktune_status refuse_count(const parameter_list *passed, const signature *taken)
{
    text sides = {0};
    text_format(&sides, "the kernel takes %zu arguments (", taken->count);
    for (size_t i = 0; i < taken->count; i++) {
        text_add(&sides, i ? ", " : "");
        describe_parameter(&taken->parameters[i], &sides);
    }
    text_format(&sides, "), and the stage passes %u (", passed->count);
    for (uint32_t i = 0; i < passed->count; i++)
        text_format(&sides, "%s%s%s", i ? ", " : "", passed->items[i].derived ? "and its " : "",
                    passed->items[i].name);
    error_set("%s)", text_string(&sides));
    text_free(&sides);
    return KTUNE_INVALID_INPUT;
}

static ktune_status compare_arguments(const kernel_instance *instance, const template_stage *stage,
                                      const signature *taken, const compiled_parameter *compiled)
{
    parameter_list all, passed = {0};
    stage_list_parameters(instance->kernel->template, stage, &all);
    for (uint32_t i = 0; i < all.count; i++)
        if (all.items[i].kind != ARGUMENT_SHARED || instance->kernel->language->shared_is_parameter)
            passed.items[passed.count++] = all.items[i];
    if (passed.count != taken->count)
        return refuse_count(&passed, taken);
    for (uint32_t i = 0; i < passed.count; i++) {
        const stage_parameter *parameter = &passed.items[i];
        if (!parameter->derived &&
            (compare_argument(instance, stage, parameter->argument, &taken->parameters[i].type) ||
             (compiled &&
              compare_sizes(instance, parameter->argument, &taken->parameters[i].type, &compiled[i]))))
            return refuse_argument(instance, parameter->argument, i, &taken->parameters[i]);
    }
    return KTUNE_OK;
}

/* False for a source that exceeds the parser's limits, and may still compile. */
static bool read_source(kernel_instance *instance, uint32_t index, const compile_request *request,
                        code_unit *unit, code_entry *entry)
{
    text options = {0}, outline = {0};
    for (size_t i = 0; i < request->option_count; i++)
        text_format(&options, "%s ", request->options[i]);
    *unit = (code_unit){.scope = {.code = &unit->code, .language = instance->kernel->language}};
    bool read = (request->source || !request_outline(instance, index, &outline)) &&
                !signature_scan(request->source ? request->source : text_string(&outline),
                                text_string(&options), instance->kernel->language, unit) &&
                !signature_find(unit, request->entry, entry);
    text_free(&options);
    text_free(&outline);
    return read;
}

static ktune_status check_unit(const kernel_instance *instance, const template_stage *stage, code_unit *unit,
                               const code_entry *entry, const compile_report *report)
{
    signature taken = {.uncertain = true};
    if (entry && entry->found && signature_read(unit, entry->found, entry->template_arguments, &taken))
        taken = (signature){.uncertain = true};
    if (report && report->parameters)
        TRY(signature_take_compiled(unit, report, &taken));
    else if (!report && entry && !entry->found)
        return refuse_missing_entry(unit, entry, stage->entry);
    /* A template that is only used for planning need not describe its arguments. */
    if (taken.uncertain ||
        (!instance->kernel->template->argument_count && instance->kernel->device.kind != DEVICE_PRESENT))
        return KTUNE_OK;
    return compare_arguments(instance, stage, &taken, report ? report->parameters : NULL);
}

ktune_status signature_check(kernel_instance *instance, uint32_t index, const compile_request *request)
{
    const template_stage *stage = &instance->kernel->template->stages.items[index];
    code_unit unit;
    code_entry entry;
    bool read = read_source(instance, index, request, &unit, &entry);
    ktune_status status = check_unit(instance, stage, &unit, read ? &entry : NULL, request->report);
    signature_free(&unit);
    return status ? FAIL_AT(status, "%s: %s: ", stage->place, stage->entry) : KTUNE_OK;
}

static ktune_status refuse_ambiguous_entry(const char *log, const char *typed)
{
    if (!strstr(log, "entry(1): error: cannot determine which instance of"))
        return KTUNE_OK;
    if (strstr(log, "which instance of function template"))
        return FAIL(KTUNE_INVALID_INPUT,
                    "the kernel is a C++ template; give all its arguments, as in k<float, BLOCK>");
    return FAIL(KTUNE_INVALID_INPUT,
                "several kernels have this name; choose one with a cast, as in (void (*)(float *, int))%s",
                typed);
}

ktune_status signature_check_entry(kernel_instance *instance, uint32_t index, const compile_request *request)
{
    const template_stage *stage = &instance->kernel->template->stages.items[index];
    code_unit unit;
    code_entry entry;
    text message = {0};
    text_add(&message, error_message());
    ktune_status status = read_source(instance, index, request, &unit, &entry) && !entry.found
                              ? refuse_missing_entry(&unit, &entry, request->entry)
                              : KTUNE_OK;
    signature_free(&unit);
    if (!status && !(status = refuse_ambiguous_entry(text_string(&message), stage->entry)))
        error_set("%s", text_string(&message));
    text_free(&message);
    return status ? FAIL_AT(status, "%s: %s: ", stage->place, stage->entry) : KTUNE_OK;
}
