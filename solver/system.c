#include "solver/system.h"

#include <math.h>

#include "base/random.h"

enum { LIMIT_PROBES = 64 };

void system_assign(const constraint_system *system, const uint32_t *config, value *slots)
{
    for (uint32_t i = 0; i < system->variable_count; i++)
        slots[system->variables[i].slot] = system->variables[i].values[config[i]];
}

value *system_copy_slots(const constraint_system *system, arena *memory)
{
    return arena_copy(memory, system->slots, system->slot_count * sizeof(value));
}

ktune_status system_pin(const constraint_system *system, uint32_t index, uint32_t at, arena *memory,
                        constraint_system *result)
{
    variable *variables = arena_copy(memory, system->variables, system->variable_count * sizeof *variables);
    if (!variables)
        return KTUNE_NO_MEMORY;
    variables[index].values += at;
    variables[index].count = 1;
    *result = *system;
    result->variables = variables;
    return KTUNE_OK;
}

uint64_t system_ranges(const constraint_system *system)
{
    uint64_t ranges = 0;
    for (uint32_t i = 0; i < system->variable_count; i++)
        ranges |= (uint64_t)!system->variables[i].values << i;
    return ranges;
}

ktune_status system_fix_ranges(const constraint_system *system, const witness *point, arena *memory,
                               constraint_system *result)
{
    value *slots = system_copy_slots(system, memory);
    if (!slots)
        return KTUNE_NO_MEMORY;
    *result = *system;
    result->slots = slots;
    EACH_BIT (index, system_ranges(system)) {
        slots[system->variables[index].slot] = value_integer(point->number[index]);
        result->variable_count--;
    }
    return KTUNE_OK;
}

const constraint *system_first_violated(const constraint_system *system, expr_evaluator *state)
{
    for (uint32_t i = 0; i < system->constraint_count; i++)
        if (!value_is_true(evaluate(state, system->constraints[i].condition)))
            return &system->constraints[i];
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

void system_print(const constraint_system *system, const uint32_t *config, text *out)
{
    for (uint32_t i = 0; i < system->variable_count; i++) {
        text_format(out, "%s%s=", i ? ", " : "", system->variables[i].name);
        value_print(system->variables[i].values[config[i]], out);
    }
}

static ktune_status fail_at(const constraint_system *system, const uint32_t *config, const constraint *rule,
                            expr_evaluator *state, value outcome)
{
    text where = {0};
    system_print(system, config, &where);
    ktune_status status = evaluator_fail(state, outcome);
    error_prefix("%s: ", rule->place ? rule->place : rule->name);
    error_append(", with %s", text_string(&where));
    text_free(&where);
    return status;
}

static ktune_status probe_configs(const constraint_system *system, value *slots, expr_evaluator *state)
{
    random_state draws = random_seeded(0);
    uint64_t steps = 0;
    for (int probe = 0; probe < LIMIT_PROBES && steps < EXPR_MAX_STEPS; probe++) {
        uint32_t config[SYSTEM_MAX_VARIABLES];
        for (uint32_t i = 0; i < system->variable_count; i++) {
            if (!system->variables[i].count)
                return KTUNE_OK;
            config[i] = probe ? (uint32_t)random_below(&draws, system->variables[i].count) : 0;
        }
        system_assign(system, config, slots);
        value outcome = value_boolean(true);
        for (uint32_t i = 0; i < system->constraint_count && value_is_true(outcome); i++) {
            outcome = evaluate(state, system->constraints[i].condition);
            steps += state->steps;
            if (value_is_over_limit(outcome))
                return fail_at(system, config, &system->constraints[i], state, outcome);
        }
    }
    return KTUNE_OK;
}

ktune_status system_probe_limit(const constraint_system *system)
{
    arena memory = {0};
    witness least = {0};
    EACH_BIT (index, system_ranges(system))
        least.number[index] = system->variables[index].low;
    constraint_system fixed;
    expr_evaluator state = {0};
    ktune_status status = system_fix_ranges(system, &least, &memory, &fixed);
    if (status)
        goto done;
    value *slots = system_copy_slots(&fixed, &memory);
    state.slots = slots;
    status = slots ? probe_configs(&fixed, slots, &state) : KTUNE_NO_MEMORY;
done:
    evaluator_free(&state);
    arena_free(&memory);
    return status;
}

ktune_status system_fail(const constraint_system *system, const uint32_t *config)
{
    arena memory = {0};
    value *slots = system_copy_slots(system, &memory);
    if (!slots)
        return KTUNE_NO_MEMORY;
    system_assign(system, config, slots);
    expr_evaluator state = {.slots = slots};
    ktune_status status = FAIL_MEMORY(); /* the only fault that may not recur */
    for (uint32_t i = 0; i < system->constraint_count; i++) {
        const constraint *rule = &system->constraints[i];
        value outcome = evaluate(&state, rule->condition);
        if (value_is_error(outcome)) {
            status = fail_at(system, config, rule, &state, outcome);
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
