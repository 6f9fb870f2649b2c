/* The names that an #include with a macro can stand for. No #if is evaluated, so every definition of a macro
 * counts, and so does every value that the template may give it. */
#ifndef KERNELS_SOURCE_COMPUTED_H
#define KERNELS_SOURCE_COMPUTED_H

#include "kernels/source/defines.h"
#include "kernels/source/include_path.h"
#include "kernels/source/lines.h"
#include "kernels/source/macros.h"

typedef struct macro_definitions {
    const char *name;
    ARRAY(code_macro) all;
    bool reached; /* by the operand in hand */
    bool used;    /* by any so far */
} macro_definitions;

/* Set `names.width` to HASH_WORDS, and leave the rest zero. */
typedef struct include_macros {
    arena memory;
    keyset names;
    ARRAY(macro_definitions) macros;
} include_macros;

typedef ARRAY(include_name) include_names;

/* Adds the template's macros and those of the stage's options. `slots` is as for defines_list. */
ktune_status computed_add_stage(include_macros *known, const template_stage *stage, stage_macros macros,
                                const value *slots);
ktune_status computed_add_file(include_macros *known, const stored_file *file);
/* Appends each name once. They last as long as `known`. */
ktune_status computed_names(include_macros *known, const char *operand, const char *end,
                            include_names *names);
/* Whether any operand so far may depend on the macro. */
bool computed_uses(const include_macros *known, const char *name);
void computed_free(include_macros *known);

#endif
