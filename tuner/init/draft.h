/* A draft template: what is known and guessed about one kernel. Private to tuner/init/. */
#ifndef TUNER_INIT_DRAFT_H
#define TUNER_INIT_DRAFT_H

#include "base/log.h"
#include "kernels/source/signature.h"
#include "kernels/source/source.h"

enum { DRAFT_MAX_VALUES = 12, DRAFT_MAX_LOCALS = 256, DRAFT_MAX_FACTORS = 4 };

typedef enum macro_role { AS_PARAMETER, AS_SETTING, AS_TYPE, AS_SIZE } macro_role;

/* A macro, or a parameter of the kernel's C++ template, to which the template gives a value. */
typedef struct draft_macro {
    const char *name;
    macro_role role;
    const char *word; /* its value, where that is no whole number */
    int64_t fallback, values[DRAFT_MAX_VALUES];
    size_t count;
    bool has_fallback; /* in the source */
    bool of_template;
    bool is_unused; /* only other kernels use it, which must compile too */
} draft_macro;

/* An upper bound of an index, as a product of sizes. */
typedef struct extent {
    uint8_t powers[KTUNE_MAX_SIZES];
    const char *factor; /* a number or a macro, or NULL */
    bool divided;       /* the index is divided, and a factor probably undoes that */
    bool unknown;       /* multiplied by an unknown value */
} extent;

/* A variable in the kernel's body. */
typedef struct draft_local {
    const char *name;
    code_span value;                            /* its first assigned value */
    unsigned block_axes, thread_axes;           /* a bit for each axis whose index goes into it */
    bool spans_blocks;                          /* the block's size goes into it too */
    const char *factors[DRAFT_MAX_FACTORS + 1]; /* what the block's index is multiplied by; ends with NULL */
    extent bound;
} draft_local;

typedef struct draft_argument {
    const char *name, *type, *symbol;
    const code_variable *declared;
    argument_kind kind;
    argument_access access;
    const char *count, *fill; /* expressions; `fill` may be NULL */
} draft_argument;

/* A failed allocation is remembered in `failed`, so no string needs a check. */
typedef struct draft {
    arena memory;
    bool failed;
    const logger *log;
    const kernel_language *language;
    stage_source source;
    code_unit unit;  /* as scanned last */
    keyset declared; /* names, over all scans */
    const code_kernel *kernel;
    const char *entry;
    signature taken;
    draft_macro macros[KTUNE_MAX_PARAMETERS];
    const char *sizes[KTUNE_MAX_SIZES];
    int64_t fixed_sizes[KTUNE_MAX_SIZES]; /* what the source defines each as, or 0 */
    draft_local locals[DRAFT_MAX_LOCALS];
    draft_argument arguments[TEMPLATE_MAX_ARGUMENTS];
    size_t macro_count, size_count, local_count, argument_count;
    int64_t default_size;
    int axis_count;
    const char *block[3], *grid[3], *threads;
    const char *most_threads, *dynamic_shared_bytes; /* may be NULL */
} draft;

const char *draft_format(draft *state, const char *format, ...) PRINTF_LIKE(2, 3);
const char *draft_keep(draft *state, text *content); /* and frees it */
/* NULL if there is none, or `name` is NULL. */
draft_macro *draft_find_macro(draft *state, const char *name);
/* Finds or adds it. NULL where the template is full. */
draft_macro *draft_add_macro(draft *state, const char *name);
void draft_add_value(draft_macro *macro, int64_t number);
/* The macro's name where the token is the value of one that the template sets, else its text. */
const char *draft_word(draft *state, const code_token *word);
/* C's arithmetic on numbers and macros, as an expression of the template; else NULL. */
const char *draft_expression(draft *state, code_span tokens);
/* The name, or one like it where the template cannot have that. */
const char *draft_free_name(draft *state, const char *name);
/* Whether the name, in lower case, has one of the words in it. A word may start with ^ and end with $. */
bool draft_name_suggests(const char *name, const char *words);
bool draft_names_block(const char *name);
bool draft_names_size(const char *name);

/* ---- The steps, in their order. ---- */

/* Finds the macros that the source does not fix, and scans the source with them defined. */
ktune_status draft_discover_macros(draft *state);
ktune_status draft_note_declared(draft *state);
/* Adds a macro for each name that the scanned code uses, and that no scan has seen declared. */
void draft_add_undeclared(draft *state);
/* Adds the parameters of the kernel's C++ template, and reads its signature. */
ktune_status draft_read_signature(draft *state);
/* Finds the local variables, the problem sizes, and the bounds of the variables. */
void draft_analyse_body(draft *state);
void draft_guess_launch(draft *state);
void draft_guess_arguments(draft *state);
/* Gives values to the macros that have none yet. */
void draft_guess_values(draft *state);

typedef struct draft_paths {
    const char *schema; /* may be NULL */
    const char *source;
    const char *const *options; /* ends with NULL */
} draft_paths;

void draft_write(draft *state, const draft_paths *paths, text *result);

/* ---- Results of the analysis of the body. ---- */

int draft_find_size(const draft *state, const char *name); /* or -1 */
/* The bit of the axis, where `at` is one of the words and goes on as in "blockIdx.y" or "get_group_id(1)". */
unsigned draft_axis_of(const code_token *at, const char *words);
extent draft_extent(draft *state, code_span index);
bool draft_is_in_other_kernel(const draft *state, const code_token *at);
/* As the template writes it: a setting, a struct or a plain type. */
const char *draft_type_name(draft *state, const code_type *type);
int extent_degree(const extent *reach);
const char *draft_print_extent(draft *state, const extent *reach);

#endif
