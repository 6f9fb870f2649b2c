#include "solver/problem.h"

#include <math.h>

#include "base/random.h"

enum { LIMIT_PROBES = 64 };

void problem_assign(const problem *question, const uint32_t *config, value *slots)
{
    for (uint32_t i = 0; i < question->variable_count; i++)
        slots[question->variables[i].slot] = question->variables[i].values[config[i]];
}

value *problem_copy_slots(const problem *question, arena *memory)
{
    return arena_copy(memory, question->slots, question->slot_count * sizeof(value));
}

ktune_status problem_pin(const problem *question, uint32_t index, uint32_t at, arena *memory, problem *result)
{
    variable *variables =
        arena_copy(memory, question->variables, question->variable_count * sizeof *variables);
    if (!variables)
        return KTUNE_NO_MEMORY;
    variables[index].values += at;
    variables[index].count = 1;
    *result = *question;
    result->variables = variables;
    return KTUNE_OK;
}

uint64_t problem_ranges(const problem *question)
{
    uint64_t ranges = 0;
    for (uint32_t i = 0; i < question->variable_count; i++)
        ranges |= (uint64_t)!question->variables[i].values << i;
    return ranges;
}

ktune_status problem_fix_ranges(const problem *question, const witness *point, arena *memory, problem *result)
{
    value *slots = problem_copy_slots(question, memory);
    if (!slots)
        return KTUNE_NO_MEMORY;
    *result = *question;
    result->slots = slots;
    EACH_BIT (index, problem_ranges(question)) {
        slots[question->variables[index].slot] = value_integer(point->number[index]);
        result->variable_count--;
    }
    return KTUNE_OK;
}

const constraint *problem_first_broken(const problem *question, expr_evaluator *state)
{
    for (uint32_t i = 0; i < question->constraint_count; i++)
        if (!value_is_true(evaluate(state, question->constraints[i].condition)))
            return &question->constraints[i];
    return NULL;
}

uint32_t variable_find(const variable *entry, value wanted)
{
    for (uint32_t i = 0; i < entry->count; i++)
        if (value_equal(entry->values[i], wanted))
            return i;
    return ANY_VALUE;
}

void variable_suggest(const variable *entry, const char *typed)
{
    suggestion nearest = {.typed = typed};
    for (uint32_t i = 0; i < entry->count; i++)
        if (entry->values[i].kind == VALUE_STRING)
            suggestion_offer(&nearest, entry->values[i].string);
    suggestion_append(&nearest);
}

void problem_print(const problem *question, const uint32_t *config, text *out)
{
    for (uint32_t i = 0; i < question->variable_count; i++) {
        text_format(out, "%s%s=", i ? ", " : "", question->variables[i].name);
        value_print(question->variables[i].values[config[i]], out);
    }
}

static ktune_status fail_at(const problem *question, const uint32_t *config, const constraint *rule,
                            expr_evaluator *state, value outcome)
{
    text where = {0};
    problem_print(question, config, &where);
    ktune_status status = evaluator_fail(state, outcome);
    error_prefix("%s: ", rule->place ? rule->place : rule->name);
    error_append(", with %s", text_string(&where));
    text_free(&where);
    return status;
}

static ktune_status probe_configs(const problem *question, value *slots, expr_evaluator *state)
{
    random_state draws = random_seeded(0);
    uint64_t steps = 0;
    for (int probe = 0; probe < LIMIT_PROBES && steps < EXPR_MAX_STEPS; probe++) {
        uint32_t config[PROBLEM_MAX_VARIABLES];
        for (uint32_t i = 0; i < question->variable_count; i++) {
            if (!question->variables[i].count)
                return KTUNE_OK;
            config[i] = probe ? (uint32_t)random_below(&draws, question->variables[i].count) : 0;
        }
        problem_assign(question, config, slots);
        value outcome = value_boolean(true);
        for (uint32_t i = 0; i < question->constraint_count && value_is_true(outcome); i++) {
            outcome = evaluate(state, question->constraints[i].condition);
            steps += state->steps;
            if (value_is_over_limit(outcome))
                return fail_at(question, config, &question->constraints[i], state, outcome);
        }
    }
    return KTUNE_OK;
}

ktune_status problem_probe_limit(const problem *question)
{
    arena memory = {0};
    witness least = {0};
    EACH_BIT (index, problem_ranges(question))
        least.number[index] = question->variables[index].low;
    problem fixed;
    ktune_status status = problem_fix_ranges(question, &least, &memory, &fixed);
    value *slots = status ? NULL : problem_copy_slots(&fixed, &memory);
    expr_evaluator state = {.slots = slots};
    status = slots ? probe_configs(&fixed, slots, &state) : KTUNE_NO_MEMORY;
    evaluator_free(&state);
    arena_free(&memory);
    return status;
}

ktune_status problem_fail(const problem *question, const uint32_t *config)
{
    arena memory = {0};
    value *slots = problem_copy_slots(question, &memory);
    if (!slots)
        return KTUNE_NO_MEMORY;
    problem_assign(question, config, slots);
    expr_evaluator state = {.slots = slots};
    ktune_status status = FAIL_MEMORY(); /* the one fault that does not repeat */
    for (uint32_t i = 0; i < question->constraint_count; i++) {
        const constraint *rule = &question->constraints[i];
        value outcome = evaluate(&state, rule->condition);
        if (value_is_error(outcome)) {
            status = fail_at(question, config, rule, &state, outcome);
            break;
        }
    }
    evaluator_free(&state);
    arena_free(&memory);
    return status;
}

double log_magnitude(double number)
{
    return copysign(fabs(number) >= 1 ? log2(fabs(number)) + 1 : fabs(number), number);
}

uint32_t variable_distance(const variable *entry, uint32_t from, uint32_t to)
{
    if (from == to || from == ANY_VALUE)
        return 0;
    value a = entry->values[from], b = entry->values[to];
    double factors = value_is_number(a) && value_is_number(b)
                         ? fabs(log_magnitude(value_as_real(a)) - log_magnitude(value_as_real(b)))
                         : 1;
    return 100 + (uint32_t)lround(100 * fmin(factors, 128));
}
