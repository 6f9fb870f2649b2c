/* Expressions: parsed once into an immutable tree, which the evaluator and both engines read. */
#ifndef SOLVER_EXPR_H
#define SOLVER_EXPR_H

#include "base/hash.h"
#include "base/name.h"
#include "solver/value.h"

enum {
    EXPR_MAX_LENGTH = 65536,  /* bytes of text */
    EXPR_MAX_NESTING = 64,    /* brackets and prefix operators */
    EXPR_MAX_DEPTH = 512,     /* levels of the tree, with named expressions written out */
    EXPR_MAX_WEIGHT = 100000, /* nodes of the tree, likewise */
    EXPR_MAX_LOCALS = 8,      /* nested `for` clauses */
    EXPR_MAX_LIST = 1 << 20,  /* items of a stored list, with those of the lists in it */
    EXPR_MAX_STEPS = 4000000
};

typedef struct expr {
    operation op;
    uint32_t count;
    const struct expr *const *operands;
    value constant;
    uint32_t slot;    /* of a variable; the nesting level of a local or a comprehension */
    const char *name; /* of a variable, or of the named expression that this node stands for */
    const char *text; /* where it was written; not terminated; may be NULL */
    uint32_t length;
    uint32_t weight, depth;
} expr;

/* Resolves names. `resolve` returns a tree, or NULL with the error message set. */
typedef struct expr_scope {
    const expr *(*resolve)(void *context, const char *name);
    void *context;
} expr_scope;

/* On failure, `offset` is the byte of `source` at fault. */
ktune_status expr_parse(arena *memory, const char *source, const expr_scope *scope, const expr **result,
                        size_t *offset);
bool expr_is_keyword(const char *name);

/* These return NULL if memory runs out or an operand is NULL, so calls nest. */
expr *expr_constant(arena *memory, value constant);
expr *expr_variable(arena *memory, const char *name, uint32_t slot);
expr *expr_make(arena *memory, operation op, uint32_t count, const expr *const *operands);
expr *expr_unary(arena *memory, operation op, const expr *a);
expr *expr_binary(arena *memory, operation op, const expr *a, const expr *b);
expr *expr_if(arena *memory, const expr *condition, const expr *then, const expr *otherwise);
/* The same tree under a name. */
expr *expr_named(arena *memory, const expr *tree, const char *name);

/* The first variable of the tree whose slot is in [first, first + count), or NULL. `tree` may be NULL. */
const expr *expr_find_variable(const expr *tree, uint32_t first, uint32_t count);
/* Hashes the structure, ignoring spacing and the names of named expressions. `tree` may be NULL. */
void expr_hash(const expr *tree, hash *state);
/* Its name if it has one, else its text. */
void expr_print(const expr *tree, text *out);

#endif
