/* Follows the structure of C or C++ that is not preprocessed, a token at a time. */
#ifndef KERNELS_SOURCE_STRUCTURE_H
#define KERNELS_SOURCE_STRUCTURE_H

#include "kernels/source/tokens.h"

/* The public members describe the place of the next token. */
typedef struct code_walk {
    code_span all;
    const code_token *before; /* the last token outside a directive */
    /* The first token of the declaration outside any function or struct. NULL between two; the caller sets
     * it. */
    const code_token *declaration;
    const code_token *header_end; /* of the last `template <...>` */
    int conditionals;             /* open #ifs, apart from the guards of headers */
    int parentheses;
    int function_depth;   /* braces from a function's own on; 0 outside any */
    bool in_constant;     /* the statement declares constants or enumerators */
    bool is_compile_time; /* and they are constexpr, or enumerators */

    bool in_enum, opens_namespace, is_broken;
    int braces, namespaces, open_ifs;
    bool is_guard[CODE_MAX_NESTING];
} code_walk;

/* The tokens go into `memory`. */
ktune_status structure_start(arena *memory, const char *code, code_walk *walk);
/* The directive that starts at `at`, which is empty if none does. */
code_span structure_take_directive(code_walk *walk, const code_token *at);
/* Returns whether the token ends the declaration. */
bool structure_take_token(code_walk *walk, const code_token *at);
/* At the end: whether every bracket was closed, and none too often. */
bool structure_is_balanced(const code_walk *walk);

#endif
