/* The macros that a template gives a stage: its settings, its parameters and the stage's `defines`. */
#ifndef KERNELS_SOURCE_DEFINES_H
#define KERNELS_SOURCE_DEFINES_H

#include "kernels/template/template.h"

/* With a macro's name after it, this gives its value where the source has that name for something of its own.
 */
#define DEFINE_VALUE_PREFIX "KTUNE_VALUE_"

typedef struct stage_macro {
    const char *name;
    const template_choice *choice; /* NULL for one of the stage's `defines` */
    uint32_t slot;                 /* of a choice */
    const expr *tree;              /* its value; of a choice, the list of its values, or NULL */
    bool is_in_entry;
    bool is_number;   /* certainly, in every configuration */
    bool is_constant; /* it is a specialization constant in this stage, and no macro */
} stage_macro;

typedef struct stage_macros {
    stage_macro *items;
    size_t count;
} stage_macros;

/* In the template's memory. A reference is the same for every configuration, so it has no parameters. `slots`
 * has the device's properties and the settings; NULL where they are not known yet. */
ktune_status defines_list(kernel_template *template, const template_stage *stage, const value *slots,
                          stage_macros *result);
/* The one whose name stands at `at`, unless that is a constant; or NULL. `at` may be NULL. */
const stage_macro *defines_find(stage_macros macros, const char *at);

static inline bool define_overrides(const stage_macro *macro)
{
    return macro->choice && macro->choice->overrides;
}

/* The error for a source that defines the name too. A NULL place is a failed allocation. */
ktune_status define_refuse(const char *place, const char *name);
/* Appends an #error that says the same, for a line that may not be live. */
void define_write_refusal(const char *name, text *out);
bool define_has_refusal(const char *code, const char *name);

/* Appends "#define name value", and for a string that is an identifier also "#define name_value 1". */
ktune_status define_write(const char *name, value item, text *out);

#endif
