#include "cli/findings.h"

#include <string.h>

#include "cli/output.h"
#include "solver/value_json.h"

enum { MAX_SHOWN_VALUES = 12 };

static void print_names(const constraint_system *question, const conflict *reason, text *out)
{
    for (uint32_t i = 0; i < reason->count; i++)
        text_format(out, "%s%s", i ? ", " : "", question->constraints[reason->members[i]].name);
    text_add(out, reason->minimal ? "\n" : " (fewer may be enough)\n");
}

static void print_point(const constraint_system *question, const witness *point, uint64_t variables,
                        text *out)
{
    const char *separator = "";
    for (uint32_t i = 0; i < question->variable_count; i++) {
        if (variables >> i & 1) {
            text_format(out, "%s%s=", separator, question->variables[i].name);
            value_print(witness_value(question, point, i), out);
            separator = ", ";
        }
    }
}

static void print_exclusions(const constraint_system *question, const exclusion_list *list, text *out)
{
    for (size_t i = 0; i < list->found.count; i++) {
        const exclusion *found = &list->found.items[i];
        const variable *entry = &question->variables[found->variable];
        text_format(out, "  %s = ", entry->name);
        for (uint32_t k = 0; k < MINIMUM(found->value_count, MAX_SHOWN_VALUES); k++) {
            text_add(out, k ? ", " : "");
            value_print(entry->values[found->values[k]], out);
        }
        if (found->value_count > MAX_SHOWN_VALUES)
            text_format(out, " and %u more", found->value_count - MAX_SHOWN_VALUES);
        text_add(out, ": ruled out by ");
        print_names(question, &found->reason, out);
    }
    if (!list->complete)
        text_add(out, "Time ran out, so more values may be ruled out.\n");
    else if (!list->found.count)
        text_add(out, "Every value of every parameter occurs in one of them.\n");
}

void findings_print_explanation(const constraint_system *question, const explanation *told, text *out)
{
    const diagnosis *found = &told->found;
    bool whole = told->given_count && told->given_count == question->variable_count;
    if (found->satisfiable == VERDICT_UNKNOWN) {
        text_add(out,
                 "Unknown: the solver reached its limit before it found a configuration or a conflict.\n");
    } else if (found->satisfiable == VERDICT_YES) {
        text_add(out, whole ? "This configuration is valid.\n" : "There are valid configurations.\n");
        if (!told->given_count)
            print_exclusions(question, &told->excluded, out);
    } else if (whole) {
        text_add(out, "This configuration is not valid:\n");
    } else {
        text_format(
            out, "No configuration%s is valid. In conflict: ", told->given_count ? " with that choice" : "");
        print_names(question, &found->reason, out);
        text_add(out, "To resolve it, change one of them:\n");
    }
    for (uint32_t i = 0; found->fixes && i < found->reason.count; i++) {
        text_add(out, "  ");
        fix_print(question, &found->fixes[i], out);
        text_add(out, "\n");
    }
    for (uint32_t i = 0; i < told->violation_count; i++)
        text_format(out, "  %s: %s\n", question->constraints[told->violations[i].constraint].name,
                    told->violations[i].detail);
    if (told->has_nearest && !(whole && found->satisfiable == VERDICT_YES)) {
        text_add(out,
                 found->satisfiable == VERDICT_YES ? "For example: " : "The nearest valid configuration: ");
        system_print(question, told->nearest, out);
        text_add(out, "\n");
    }
}

void findings_print_audit(const kernel_template *template, const constraint_system *question,
                          const audit *result, text *out)
{
    static const char *const words[] = {"refuted", "proved", "unknown"};
    text_add(out, template->claims.count ? "" : "The template has no claims.\n");
    for (size_t i = 0; i < template->claims.count; i++) {
        const proof *found = &result->proofs[i];
        text_format(out, "%-8s %s", words[found->holds], template->claims.items[i].name);
        if (found->holds == VERDICT_NO) {
            text_format(out, ": %s at ",
                        found->outcome.kind == VALUE_FAULT ? fault_text(found->outcome) : "false");
            print_point(question, &found->counterexample, UINT64_MAX, out);
        }
        text_add(out,
                 found->holds == VERDICT_UNKNOWN ? ": not decided; a longer --timeout may help\n" : "\n");
    }
    for (size_t i = 0; i < template->constraints.count; i++)
        if (result->never_binds[i] != VERDICT_NO)
            text_format(out,
                        result->never_binds[i] == VERDICT_YES ? "%s never binds: the rest implies it.\n"
                                                              : "Whether %s ever binds is unknown.\n",
                        question->constraints[i].name);
    if (result->unserved.exists == VERDICT_YES) {
        text_add(out,
                 system_ranges(question) ? "No configuration is valid at " : "No configuration is valid");
        print_point(question, &result->unserved.sizes, system_ranges(question), out);
        text_add(out, ", because of ");
        print_names(question, &result->unserved.reason, out);
    } else {
        text_add(out, result->unserved.exists == VERDICT_NO
                          ? "Every size has a valid configuration.\n"
                          : "Whether every size has a valid configuration is unknown.\n");
    }
}

static void write_verdict(json_writer *out, const char *key, verdict answer, verdict meaning_true)
{
    if (answer == VERDICT_UNKNOWN)
        json_write_string(out, key, NULL);
    else
        json_write_boolean(out, key, answer == meaning_true);
}

/* Empties the text. */
static void write_text(json_writer *out, const char *key, text *string)
{
    json_write_string(out, key, text_string(string));
    out->out.failed = out->out.failed || string->failed;
    text_free(string);
}

/* A NULL point gives null. */
static void write_point(json_writer *out, const char *key, const constraint_system *question,
                        const witness *point, uint64_t variables)
{
    if (!point) {
        json_write_string(out, key, NULL);
        return;
    }
    json_open_object(out, key);
    for (uint32_t i = 0; i < question->variable_count; i++)
        if (variables >> i & 1)
            value_write_json(out, question->variables[i].name, witness_value(question, point, i));
    json_close_object(out);
}

static void write_fix(json_writer *out, const constraint_system *question, const fix *change)
{
    text words = {0};
    json_open_object(out, NULL);
    json_write_string(out, "constraint", question->constraints[change->constraint].name);
    if (change->side) {
        expr_print(change->side, &words);
        write_text(out, "expression", &words);
        value_write_json(out, "needed", change->needed);
        value_write_json(out, "limit", change->limit);
    }
    write_verdict(out, "suffices", change->suffices, VERDICT_YES);
    fix_print(question, change, &words);
    write_text(out, "text", &words);
    json_close_object(out);
}

void findings_write_explanation(const constraint_system *question, const explanation *told, json_writer *out)
{
    const diagnosis *found = &told->found;
    json_open_object(out, NULL);
    write_verdict(out, "satisfiable", found->satisfiable, VERDICT_YES);
    write_conflict(out, "conflict", question, &found->reason);
    if (found->satisfiable == VERDICT_NO)
        json_write_boolean(out, "minimal", found->reason.minimal);
    json_open_list(out, "mends");
    for (uint32_t i = 0; found->fixes && i < found->reason.count; i++)
        write_fix(out, question, &found->fixes[i]);
    json_close_list(out);
    json_open_list(out, "broken");
    for (uint32_t i = 0; i < told->violation_count; i++) {
        json_open_object(out, NULL);
        json_write_string(out, "constraint", question->constraints[told->violations[i].constraint].name);
        json_write_string(out, "text", told->violations[i].detail);
        json_close_object(out);
    }
    json_close_list(out);
    witness nearest = {{0}, {0}};
    memcpy(nearest.at, told->nearest, sizeof nearest.at);
    if (told->given_count)
        write_point(out, "nearest", question, told->has_nearest ? &nearest : NULL, UINT64_MAX);
    else if (found->satisfiable == VERDICT_YES) {
        write_exclusions(out, question, &told->excluded);
        json_write_boolean(out, "complete", told->excluded.complete);
    }
    json_close_object(out);
}

void findings_write_audit(const kernel_template *template, const constraint_system *question,
                          const audit *result, json_writer *out)
{
    json_open_object(out, "claims");
    for (size_t i = 0; i < template->claims.count; i++) {
        const proof *found = &result->proofs[i];
        json_open_object(out, template->claims.items[i].name);
        write_verdict(out, "holds", found->holds, VERDICT_YES);
        write_point(out, "counterexample", question,
                    found->holds == VERDICT_NO ? &found->counterexample : NULL, UINT64_MAX);
        if (found->outcome.kind == VALUE_FAULT)
            json_write_string(out, "fault", fault_text(found->outcome));
        json_close_object(out);
    }
    json_close_object(out);
    for (verdict answer = VERDICT_YES; answer <= VERDICT_UNKNOWN; answer++) {
        json_open_list(out, answer == VERDICT_YES ? "never_bind" : "may_never_bind");
        for (size_t i = 0; i < template->constraints.count; i++)
            if (result->never_binds[i] == answer)
                json_write_string(out, NULL, question->constraints[i].name);
        json_close_list(out);
    }
    write_verdict(out, "every_size_served", result->unserved.exists, VERDICT_NO);
    if (result->unserved.exists == VERDICT_YES) {
        json_open_object(out, "unserved");
        write_point(out, "sizes", question, &result->unserved.sizes, system_ranges(question));
        write_conflict(out, "conflict", question, &result->unserved.reason);
        json_close_object(out);
    }
}
