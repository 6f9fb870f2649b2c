/* A stage's source, in the forms that compilers take. Each form holds all of the user's code that a compiler
 * may read, so the compiler needs none of the user's files, and all compiled code is hashed. */
#ifndef KERNELS_SOURCE_SOURCE_H
#define KERNELS_SOURCE_SOURCE_H

#include "kernels/source/flatten.h"
#include "kernels/source/tree.h"

typedef struct source_macro {
    bool in_flat, in_tree; /* that form may use it. Leaving out the others lets configurations share code */
    /* The outline declares the name itself, as a C++ template's parameter or otherwise. The macro then
     * follows the body, where only the entry sees it. */
    bool is_late;
    bool is_used_outside; /* by the entry, an option or a system header, whatever the code says */
    bool is_steady;       /* wherever the code can test it, it has the template's value */
    macro_reach outline;
} source_macro;

/* It has a flat text, a tree, or both. */
typedef struct stage_source {
    flat_source flat;
    stage_tree tree;
    stored_file module;  /* compiled code; the flat text is then empty */
    const char *outline; /* for reading declarations: the flat body, else the files joined */
    /* What results are stored under. It needs no compiler, so that every machine finds them. It is the flat
     * text's where there is one, so that an edit to main() keeps the kernel's results. */
    hash digest;
    bool tests_system; /* so the flat text may mean something else than the files do */
    stage_macros macros;
    const source_macro *uses; /* for each of those */
} stage_source;

/* The result lives as long as the template. `slots` is as for defines_list. */
ktune_status source_expand(kernel_template *template, const template_stage *stage,
                           const kernel_language *language, const value *slots, stage_source *result);

/* As join_files. */
ktune_status source_join(kernel_template *template, const template_stage *stage,
                         const kernel_language *language, text *out);

/* Whether `code` contains the name, alone or followed by an underscore as in NAME_value. Code that pastes
 * tokens, or includes a header that ktune did not read, may use any name. */
bool source_mentions(const char *code, const char *name);

#endif
