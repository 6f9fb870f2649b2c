#include "cli/questions.h"

#include <stdlib.h>
#include <string.h>

#include "cli/findings.h"

enum { CLAIM_SECONDS = 10 };

static ktune_status read_pair(const bound_kernel *kernel, const char *pair, size_t length, arena *memory,
                              uint32_t *given)
{
    const char *names[KTUNE_MAX_PARAMETERS + 1] = {0};
    for (uint32_t i = 0; i < kernel->parameter_count; i++)
        names[i] = kernel->parameters[i].name;
    char *name = arena_copy(memory, pair, length), *typed = name ? strchr(name, '=') : NULL;
    if (!typed)
        return name ? FAIL(KTUNE_INVALID_ARGUMENT, "expected name=value, not '%s'", name) : KTUNE_NO_MEMORY;
    *typed++ = '\0';
    int index = 0;
    TRY(name_choose(name, names, "parameter", KTUNE_INVALID_ARGUMENT, &index));
    if (given[index] != ANY_VALUE)
        return FAIL(KTUNE_INVALID_ARGUMENT, "the parameter %s is given twice", name);
    const variable *entry = &kernel->parameters[index];
    given[index] = variable_find(entry, value_parse(memory, typed));
    if (given[index] != ANY_VALUE)
        return KTUNE_OK;
    text known = {0};
    value_print(value_of_list(&(value_list){.count = entry->count, .items = entry->values}), &known);
    error_set("the parameter %s cannot be %s; its values are %s", name, typed, text_string(&known));
    text_free(&known);
    variable_suggest(entry, typed);
    return KTUNE_INVALID_ARGUMENT;
}

ktune_status questions_read_config(const bound_kernel *kernel, const char *pairs, arena *memory,
                                   uint32_t *given)
{
    for (uint32_t i = 0; i < kernel->parameter_count; i++)
        given[i] = ANY_VALUE;
    /* Spaces after commas let a printed configuration be pasted back. */
    for (const char *at = pairs; at && *at; at += strspn(at, ", ")) {
        size_t length = pair_length(at);
        TRY(read_pair(kernel, at, length, memory, given));
        at += length;
    }
    return KTUNE_OK;
}

/* Moves the JSON, if there is any, to `out`. */
static ktune_status append_json(json_writer *writer, text *out)
{
    if (writer->out.length)
        text_format(out, "%s\n", text_string(&writer->out));
    out->failed |= writer->out.failed;
    text_free(&writer->out);
    return text_status(out);
}

ktune_status questions_explain(const kernel_instance *instance, const char *pairs,
                               const solver_options *options, bool json, text *out, verdict *satisfiable)
{
    arena memory = {0};
    uint32_t given[SYSTEM_MAX_VARIABLES];
    explanation result = {0};
    json_writer writer = {0};
    ktune_status status = questions_read_config(instance->kernel, pairs, &memory, given);
    if (status || (status = explain_system(&instance->hard, given, options, &memory, &result)))
        goto done;
    if (json)
        findings_write_explanation(&instance->hard, &result, &writer);
    else
        findings_print_explanation(&instance->hard, &result, out);
    status = append_json(&writer, out);
done:
    *satisfiable = result.found.satisfiable;
    free(result.excluded.found.items);
    arena_free(&memory);
    return status;
}

static ktune_status list_claims(const bound_kernel *kernel, arena *memory, const expr ***result)
{
    const kernel_template *template = kernel->template;
    const expr **claims = *result = ARENA_NEW(memory, const expr *, template->claims.count);
    if (!claims)
        return KTUNE_NO_MEMORY;
    for (size_t i = 0; i < template->claims.count; i++) {
        const named_expr *claim = &template->claims.items[i];
        const expr *property = expr_find_variable(claim->tree, SLOT_DEVICE, PROPERTY_COUNT);
        if (property && !properties_have_limits(&kernel->device.properties))
            return FAIL(KTUNE_INVALID_INPUT,
                        "%s: %s has no value on the device '%s'; choose another, such as profile:h100",
                        claim->place, property->constant.string, kernel->device.name);
        claims[i] = claim->tree;
    }
    return KTUNE_OK;
}

ktune_status questions_check(const kernel_instance *instance, uint32_t fixed, const solver_options *options,
                             bool json, json_writer *out, verdict *holds)
{
    const kernel_template *template = instance->kernel->template;
    solver_options limits = *options;
    limits.seconds = limits.seconds > 0 ? limits.seconds : CLAIM_SECONDS;
    arena memory = {0};
    constraint_system ranged;
    audit result = {.holds = VERDICT_UNKNOWN};
    const expr **claims = NULL;
    ktune_status status = template_over_sizes(template, &instance->hard, fixed, &memory, &ranged);
    if (status || (status = list_claims(instance->kernel, &memory, &claims)))
        goto done;
    status = audit_run(&ranged, claims, template->claims.count, (uint32_t) template->constraints.count,
                       &limits, &memory, &result);
    if (status)
        goto done;
    if (json)
        findings_write_audit(template, &ranged, &result, out);
    else
        findings_print_audit(template, &ranged, &result, &out->out);
done:
    *holds = result.holds;
    arena_free(&memory);
    return status;
}
