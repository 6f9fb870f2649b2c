#include "cli/questions.h"

#include <stdlib.h>
#include <string.h>

#include "cli/findings.h"

enum { CLAIM_SECONDS = 10 };

static ktune_status read_pair(const kernel *bound, const char *pair, size_t length, arena *memory,
                              uint32_t *given)
{
    const char *names[KTUNE_MAX_PARAMETERS + 1] = {0};
    for (uint32_t i = 0; i < bound->parameter_count; i++)
        names[i] = bound->parameters[i].name;
    char *name = arena_copy(memory, pair, length), *typed = name ? strchr(name, '=') : NULL;
    if (!typed)
        return name ? FAIL(KTUNE_INVALID_ARGUMENT, "expected name=value, not '%s'", name) : KTUNE_NO_MEMORY;
    *typed++ = '\0';
    int index = 0;
    TRY(name_choose(name, names, "parameter", KTUNE_INVALID_ARGUMENT, &index));
    if (given[index] != ANY_VALUE)
        return FAIL(KTUNE_INVALID_ARGUMENT, "the parameter %s is given twice", name);
    const variable *entry = &bound->parameters[index];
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

static ktune_status read_pairs(const kernel *bound, const char *pairs, arena *memory, uint32_t *given)
{
    for (uint32_t i = 0; i < bound->parameter_count; i++)
        given[i] = ANY_VALUE;
    /* Spaces after commas let a printed configuration be pasted back. */
    for (const char *at = pairs; at && *at; at += strspn(at, ", ")) {
        size_t length = pair_length(at);
        TRY(read_pair(bound, at, length, memory, given));
        at += length;
    }
    return KTUNE_OK;
}

static ktune_status finish(json_writer *writer, ktune_status status, text *out)
{
    if (writer->out.length)
        text_format(out, "%s\n", text_string(&writer->out));
    status = status ? status : writer->out.failed ? FAIL_MEMORY() : text_status(out);
    text_free(&writer->out);
    return status;
}

ktune_status questions_explain(const instance *at, const char *pairs, const solver_options *options,
                               bool json, text *out, verdict *satisfiable)
{
    arena memory = {0};
    uint32_t given[PROBLEM_MAX_VARIABLES];
    explanation told = {0};
    json_writer writer = {0};
    ktune_status status = read_pairs(at->bound, pairs, &memory, given);
    if (!status)
        status = explain_problem(&at->firm, given, options, &memory, &told);
    if (!status && json)
        findings_write_explanation(&at->firm, &told, &writer);
    else if (!status)
        findings_print_explanation(&at->firm, &told, out);
    *satisfiable = told.found.satisfiable;
    free(told.excluded.found.items);
    arena_free(&memory);
    return finish(&writer, status, out);
}

ktune_status questions_check(const instance *at, uint32_t fixed, const solver_options *options, bool json,
                             text *out, verdict *holds)
{
    const template *source = at->bound->source;
    solver_options limits = *options;
    limits.seconds = limits.seconds > 0 ? limits.seconds : CLAIM_SECONDS;
    arena memory = {0};
    problem ranged;
    audit result = {.holds = VERDICT_UNKNOWN};
    json_writer writer = {0};
    const expr **claims = ARENA_NEW(&memory, const expr *, source->claims.count);
    ktune_status status =
        claims ? template_over_sizes(source, &at->firm, fixed, &memory, &ranged) : KTUNE_NO_MEMORY;
    for (size_t i = 0; i < source->claims.count && !status; i++) {
        const named_expr *claim = &source->claims.items[i];
        const expr *property =
            expr_find_variable(claims[i] = claim->tree, SLOT_DEVICE, TARGET_PROPERTY_COUNT);
        if (property && !target_has_limits(&at->bound->on.facts))
            status = FAIL(KTUNE_INVALID_INPUT,
                          "%s: %s has no value on the device '%s'; choose another, such as profile:h100",
                          claim->place, property->constant.string, at->bound->on.name);
    }
    if (!status)
        status = audit_run(&ranged, claims, source->claims.count, (uint32_t)source->constraints.count,
                           &limits, &memory, &result);
    if (!status && json)
        findings_write_audit(source, &ranged, &result, &writer);
    else if (!status)
        findings_print_audit(source, &ranged, &result, out);
    *holds = result.holds;
    arena_free(&memory);
    return finish(&writer, status, out);
}
