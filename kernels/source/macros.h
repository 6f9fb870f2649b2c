/* The macros of a source, and their expansion. */
#ifndef KERNELS_SOURCE_MACROS_H
#define KERNELS_SOURCE_MACROS_H

#include "base/keyset.h"
#include "kernels/source/tokens.h"

typedef struct code_macro {
    code_span parameters, body;
    bool defined, takes_arguments;
    bool uncertain; /* the compiler may define it differently */
    bool in_use;
} code_macro;

/* Set `memory`, and `names.width` to HASH_WORDS. */
typedef struct macro_table {
    arena *memory;
    keyset names;
    ARRAY(code_macro) macros;
    size_t steps;
    int nesting;
    bool next_uncertain; /* code that the compiler may see was skipped before the next token */
} macro_table;

void macro_table_free(macro_table *table);
/* NULL for a name that was never set. Valid until the next macro_set. */
code_macro *macro_find(const macro_table *table, const char *name);
/* The macro borrows its tokens. */
ktune_status macro_set(macro_table *table, const char *name, code_macro macro);
/* Appends the tokens with their macros expanded. Fails past the limits on depth and steps. */
ktune_status macro_expand(macro_table *table, code_span input, code_list *out);

#endif
