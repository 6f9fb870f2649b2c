/* A formula compiled for depth-first search. Variables are bound in a chosen order, one per level, and each
 * term is computed, and each condition tested, at the first level that knows all of its variables. */
#ifndef SOLVER_PROGRAM_H
#define SOLVER_PROGRAM_H

#include "solver/formula.h"

typedef struct instruction {
    operation op;
    bool is_test; /* of register `target`; computes nothing */
    term_id target, a, b, c;
} instruction;

typedef struct level {
    uint32_t variable;
    const domain *values;
    size_t first, end; /* its instructions */
    /* The registers from earlier levels that this one or a later one reads. Two partial configurations that
     * agree on them have the same completions. */
    term_id *live;
    uint32_t live_count;
} level;

typedef enum step_outcome {
    STEP_FAILS,
    STEP_PASSES,
    STEP_ERRS /* passes, unless a test met an error */
} step_outcome;

typedef struct program {
    formula *graph; /* borrowed */
    level levels[SYSTEM_MAX_VARIABLES];
    uint32_t level_count;
    step_outcome start; /* of the conditions that have no variable */
    ARRAY(instruction) code;
    value *registers; /* one for each term */
    uint32_t config[SYSTEM_MAX_VARIABLES];
    uint64_t steps; /* work done so far */
} program;

/* Call program_free whatever the outcome. No variable may be a range. */
ktune_status program_compile(program *out, formula *graph);
void program_free(program *compiled);

/* Binds the variable of level `depth` to its value `index`, given the levels before it. */
step_outcome program_step(program *compiled, uint32_t depth, uint32_t index);
bool program_accepts(program *compiled, const uint32_t *config);

#endif
