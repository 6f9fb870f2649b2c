/* Turns a formula's terms into Z3's, in the first of three ways that fits:
 * - a term with few outcomes becomes a list of choices, each worked out by the evaluator's own operators,
 *   which makes reals, strings and faults exact;
 * - any other integer term becomes arithmetic;
 * - what is left becomes a free unknown. That can only add solutions, so "unsatisfiable" stays true, and
 *   a false solution is caught by the evaluator and corrected with encode_correct. */
#ifndef SOLVER_SMT_ENCODE_H
#define SOLVER_SMT_ENCODE_H

#include "solver/formula.h"
#include "solver/smt/number.h"

typedef struct choice {
    value item;
    Z3_ast when;
} choice;

typedef struct encoded {
    Z3_ast truth; /* meaningless where the term faults; NULL until encoded */
    Z3_ast divides_by_zero, errs;
    smt_number number; /* made on demand */
    const choice *choices;
    uint32_t choice_count;
    bool unknown;
} encoded;

typedef struct encoder {
    arithmetic on;
    Z3_solver solver; /* the definitions are asserted in it */
    formula *graph;
    ARRAY(encoded) terms;
    smt_number variables[SYSTEM_MAX_VARIABLES]; /* the value if it is an integer, else its index */
    arena memory;
} encoder;

/* Set `on`, `solver` and `graph` first. Declares the variables. */
ktune_status encode_start(encoder *state);
void encode_free(encoder *state);

ktune_status encode_term(encoder *state, term_id id, encoded *result);
ktune_status encode_read(const encoder *state, Z3_model model, witness *point);
/* Asserts the actual values of the unknowns at this point. False if there are none. */
bool encode_correct(encoder *state, const witness *point);

#endif
