/* A constraint system, the solver's input: variables, their values, and named conditions on them. */
#ifndef SOLVER_SYSTEM_H
#define SOLVER_SYSTEM_H

#include "solver/evaluate.h"

enum { SYSTEM_MAX_VARIABLES = 64 };

/* Stands for "no preference" where a configuration is a target. */
#define ANY_VALUE UINT32_MAX

/* Loops `index` over the set bits of a 64-bit mask. */
#define EACH_BIT(index, mask)                                                                                \
    for (uint64_t rest_##index = (mask), (index) = 0;                                                        \
         rest_##index && ((index) = (uint64_t)__builtin_ctzll(rest_##index), 1);                             \
         rest_##index &= rest_##index - 1)

typedef struct variable {
    const char *name;
    uint32_t slot;
    uint32_t count;
    /* Distinct scalars. NULL makes it a range: every integer from `low` to `high`, which only Z3 handles. */
    const value *values;
    int64_t low, high;
} variable;

typedef struct constraint {
    const char *name;
    const char *place; /* for error messages; may be NULL */
    const expr *condition;
    bool from_device; /* added by the device, or naming one of its properties */
} constraint;

/* A system borrows everything, so a variation is a copy with one field changed.
 * A configuration is an array of uint32_t: for each variable, the index of its value. */
typedef struct constraint_system {
    const variable *variables;
    uint32_t variable_count;
    const constraint *constraints;
    uint32_t constraint_count;
    const value *slots; /* the values of every name that is not a variable */
    uint32_t slot_count;
} constraint_system;

/* A configuration that may also have ranges among its variables: for those it holds the number itself. */
typedef struct witness {
    uint32_t at[SYSTEM_MAX_VARIABLES];
    int64_t number[SYSTEM_MAX_VARIABLES];
} witness;

typedef enum verdict { VERDICT_NO, VERDICT_YES, VERDICT_UNKNOWN } verdict;

static inline value witness_value(const constraint_system *system, const witness *point, size_t index)
{
    const variable *entry = &system->variables[index];
    return entry->values ? entry->values[point->at[index]] : value_integer(point->number[index]);
}

/* Writes a configuration's values into a copy of the system's slots. */
void system_assign(const constraint_system *system, const uint32_t *config, value *slots);
/* A copy of the slots for that purpose, in an arena. */
value *system_copy_slots(const constraint_system *system, arena *memory);
/* The system with variable `index` fixed at its value number `at`, which becomes number 0, in `memory`. */
ktune_status system_pin(const constraint_system *system, uint32_t index, uint32_t at, arena *memory,
                        constraint_system *result);
/* A bit for each variable that is a range. */
uint64_t system_ranges(const constraint_system *system);
/* The system without its ranges, which must come last and are fixed at the point's numbers, in `memory`. */
ktune_status system_fix_ranges(const constraint_system *system, const witness *point, arena *memory,
                               constraint_system *result);
/* The first constraint that the evaluator's slots do not meet, or NULL. */
const constraint *system_first_violated(const constraint_system *system, expr_evaluator *state);
/* The index of a value among a variable's, or ANY_VALUE. */
uint32_t variable_find(const variable *entry, value wanted);
/* Appends "did you mean" to the error message, if one of its strings is close to `typed`. */
void variable_suggest(const variable *entry, const char *typed);
/* "A=1, B='x'" */
void system_print(const constraint_system *system, const uint32_t *config, text *out);
/* Reports the constraint that causes an error, such as an overflow, at this configuration. */
ktune_status system_fail(const constraint_system *system, const uint32_t *config);
/* Tries a few configurations, with each range at its lowest, and fails if the first constraint that one does
 * not meet exceeds the step limit. Success proves nothing. */
ktune_status system_probe_limit(const constraint_system *system);

/* Increasing, and logarithmic for whole numbers: 0, 1, 2, 4 map to 0, 1, 2, 3. */
double log_magnitude(double number);

/* The cost of moving a variable from one value to another: 0 if they are the same or `from` is
 * ANY_VALUE, else 100, plus 100 for each factor of two between them. */
uint32_t variable_distance(const variable *entry, uint32_t from, uint32_t to);

#endif
