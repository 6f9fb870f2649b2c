/* Whole-number algebra. A quantity is a polynomial whose atoms are symbols, or operations that do not
 * multiply out, such as a division. Equal quantities are one object. NULL is an unknown value, and any
 * operation on it gives NULL, as does a quantity that grows too large. */
#ifndef TUNER_INIT_QUANTITY_H
#define TUNER_INIT_QUANTITY_H

#include "base/array.h"
#include "base/keyset.h"
#include "solver/value.h"
#include "tuner/init/symbol.h"

enum { QUANTITY_MAX_TERMS = 32, QUANTITY_MAX_DEGREE = 8 };

typedef struct quantity quantity;

typedef struct atom {
    operation op; /* OP_VARIABLE for a symbol */
    symbol *symbol;
    const quantity *operands[3];
    size_t order;
} atom;

typedef struct monomial {
    int64_t factor;
    size_t degree;
    const atom *atoms[QUANTITY_MAX_DEGREE];
} monomial;

struct quantity {
    size_t count, weight;
    bool varies; /* within a launch */
    monomial terms[];
};

/* Set `memory`, and `known.width` to HASH_WORDS. A failed allocation is remembered in `failed`. */
typedef struct algebra {
    arena *memory;
    keyset known;
    ARRAY(const void *) objects;
    symbol *symbols, *last, spare;
    bool failed;
} algebra;

void algebra_free(algebra *store);
/* Never NULL. */
symbol *symbol_add(algebra *store, const char *name, symbol_origin origin);
void symbol_add_value(symbol *name, int64_t number);

#define EACH_SYMBOL(name, store) for (symbol * (name) = (store)->symbols; name; (name) = (name)->next)
#define EACH_TERM(at, sum)                                                                                   \
    for (const monomial *(at) = (sum)->terms; (at) < (sum)->terms + (sum)->count; (at)++)

const quantity *quantity_number(algebra *store, int64_t number);
const quantity *quantity_symbol(algebra *store, symbol *name);
const quantity *quantity_of_atom(algebra *store, const atom *item);
const quantity *quantity_of_term(algebra *store, const monomial *item);
const quantity *quantity_add(algebra *store, const quantity *a, const quantity *b);
const quantity *quantity_offset(algebra *store, const quantity *a, int64_t number);
const quantity *quantity_subtract(algebra *store, const quantity *a, const quantity *b);
const quantity *quantity_multiply(algebra *store, const quantity *a, const quantity *b);
/* a / b, if that is exact and either b or the result is one term; else NULL. */
const quantity *quantity_quotient(algebra *store, const quantity *a, const quantity *b);
/* Any operator with two operands. */
const quantity *quantity_apply(algebra *store, operation op, const quantity *a, const quantity *b);
const quantity *quantity_not(algebra *store, const quantity *condition);
const quantity *quantity_if(algebra *store, const quantity *condition, const quantity *a, const quantity *b);

bool quantity_is_number(const quantity *sum, int64_t *number); /* `number` may be NULL */
/* The atom or the symbol that is all of the quantity, or NULL. */
const atom *quantity_as_atom(const quantity *sum);
symbol *quantity_as_symbol(const quantity *sum);
bool atom_varies(const atom *item);

/* The first symbol in the quantity that passes the test, or NULL. */
typedef bool symbol_test(const symbol *name, const void *context);
symbol *quantity_find(const quantity *sum, symbol_test *test, const void *context);
bool symbol_lacks_number(const symbol *name, const void *unused);
bool quantity_has(const quantity *sum, const symbol *name);
bool quantity_has_role(const quantity *sum, symbol_role role);
bool quantity_has_origin(const quantity *sum, symbol_origin origin);

/* With each symbol replaced by its alias. */
const quantity *quantity_resolve(algebra *store, const quantity *sum);
const quantity *quantity_replace(algebra *store, const quantity *sum, symbol *name, const quantity *with);
/* Its value at the symbols' numbers. */
value quantity_value(const quantity *sum);
int64_t quantity_estimate(const quantity *sum, int64_t otherwise);

/* A quantity as a sum of varying products, each with a coefficient that does not vary, and a rest. */
typedef struct linear_form {
    const quantity *indices[QUANTITY_MAX_TERMS], *coefficients[QUANTITY_MAX_TERMS], *rest;
    size_t count;
} linear_form;

linear_form quantity_split(algebra *store, const quantity *sum);

#endif
