/* What the solver is asked about: variables, their values, and named conditions on them. */
#ifndef SOLVER_PROBLEM_H
#define SOLVER_PROBLEM_H

#include "solver/evaluate.h"

enum { PROBLEM_MAX_VARIABLES = 64 };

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

/* A problem borrows everything, so a variation is a copy with one field changed.
 * A configuration is an array of uint32_t: for each variable, the index of its value. */
typedef struct problem {
    const variable *variables;
    uint32_t variable_count;
    const constraint *constraints;
    uint32_t constraint_count;
    const value *slots; /* the values of every name that is not a variable */
    uint32_t slot_count;
} problem;

/* A configuration that may also have ranges among its variables: for those it holds the number itself. */
typedef struct witness {
    uint32_t at[PROBLEM_MAX_VARIABLES];
    int64_t number[PROBLEM_MAX_VARIABLES];
} witness;

typedef enum verdict { VERDICT_NO, VERDICT_YES, VERDICT_UNKNOWN } verdict;

static inline value witness_value(const problem *question, const witness *point, size_t index)
{
    const variable *entry = &question->variables[index];
    return entry->values ? entry->values[point->at[index]] : value_integer(point->number[index]);
}

/* Writes a configuration's values into a copy of the problem's slots. */
void problem_assign(const problem *question, const uint32_t *config, value *slots);
/* A copy of the slots for that purpose, in an arena. */
value *problem_copy_slots(const problem *question, arena *memory);
/* The problem with variable `index` held to its value number `at`, which becomes number 0, in `memory`. */
ktune_status problem_pin(const problem *question, uint32_t index, uint32_t at, arena *memory,
                         problem *result);
/* A bit for each variable that is a range. */
uint64_t problem_ranges(const problem *question);
/* The problem without its ranges, which must stand last, at the point's numbers, in `memory`. */
ktune_status problem_fix_ranges(const problem *question, const witness *point, arena *memory,
                                problem *result);
/* The first constraint that the evaluator's slots do not meet, or NULL. */
const constraint *problem_first_broken(const problem *question, expr_evaluator *state);
/* The index of a value among a variable's, or ANY_VALUE. */
uint32_t variable_find(const variable *entry, value wanted);
/* Appends "did you mean" to the error message, if one of its strings is close to `typed`. */
void variable_suggest(const variable *entry, const char *typed);
/* "A=1, B='x'" */
void problem_print(const problem *question, const uint32_t *config, text *out);
/* Reports the constraint that meets an error, such as an overflow, at this configuration. */
ktune_status problem_fail(const problem *question, const uint32_t *config);
/* Tries a few configurations, with each range at its lowest, and fails if the first constraint that one does
 * not meet is past the limit of steps. Success proves nothing. */
ktune_status problem_probe_limit(const problem *question);

/* Increasing, and logarithmic for whole numbers: 0, 1, 2, 4 map to 0, 1, 2, 3. */
double log_magnitude(double number);

/* The cost of moving a variable from one value to another: 0 if they are the same or `from` is
 * ANY_VALUE, else 100, plus 100 for each factor of two between them. */
uint32_t variable_distance(const variable *entry, uint32_t from, uint32_t to);

#endif
