/* A system's expressions as one graph of terms: constants are folded, common subexpressions are shared, and
 * each term has its bounds. Both engines start from here. */
#ifndef SOLVER_FORMULA_H
#define SOLVER_FORMULA_H

#include "base/array.h"
#include "base/keyset.h"
#include "solver/bounds.h"
#include "solver/system.h"

/* Terms are numbered, and operands come before their users. */
typedef uint32_t term_id;
typedef ARRAY(term_id) term_list;

enum { TERM_FALSE, TERM_TRUE };
enum { FORMULA_KEY_WORDS = 6 }; /* the width of `shared` */

typedef struct term {
    operation op;
    uint32_t count;
    term_id operands[3];
    uint32_t variable; /* OP_VARIABLE, OP_TABLE */
    value constant; /* OP_CONSTANT; for OP_TABLE, a list with an integer for each of the variable's values */
    const expr *tree;   /* OP_OPAQUE: a part that builds lists, and is left to the tree evaluator */
    uint64_t variables; /* a bit for each one that it depends on */
    bounds range;
} term;

/* The values of a variable that are still possible, as indices. */
typedef struct domain {
    uint32_t *indices;
    uint32_t count;
    term_id term;
} domain;

typedef struct formula {
    const constraint_system *system; /* borrowed */
    domain domains[SYSTEM_MAX_VARIABLES];
    ARRAY(term) terms;
    term_id *constraints;       /* one for each of the system's */
    bool failed;                /* memory ran out; whatever was made since is TERM_FALSE */
    bool may_be_costly, probed; /* it builds lists; system_probe_limit has run */
    arena memory;
    keyset shared;
    value *slots;
    expr_evaluator trees;
} formula;

void formula_free(formula *graph);
ktune_status formula_status(const formula *graph);

/* Valid until the next term is made. */
static inline const term *formula_term(const formula *graph, term_id id)
{
    return &graph->terms.items[id];
}

/* Adds a term as it is, unless the graph has its equal. */
term_id formula_add(formula *graph, term fresh);
term_id formula_constant(formula *graph, value constant);
term_id formula_make(formula *graph, operation op, term_id a, term_id b, term_id c);
term_id formula_binary(formula *graph, operation op, term_id a, term_id b);
term_id formula_table(formula *graph, uint32_t index, const uint32_t *entries);
/* True when variable `index` has the value that it has in `point`. */
term_id formula_is(formula *graph, uint32_t index, const witness *point);

/* Appends the parts of `id` that must each be true for it to be. */
ktune_status formula_conjuncts(formula *graph, term_id id, term_list *out);
value formula_evaluate(formula *graph, term_id id, const witness *point);
/* Evaluates an OP_OPAQUE term on the graph's slots. */
value formula_run_opaque(formula *graph, const term *opaque);

#endif
