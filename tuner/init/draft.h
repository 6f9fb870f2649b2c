/* A draft template: what is known and guessed about one kernel. Private to tuner/init/. */
#ifndef TUNER_INIT_DRAFT_H
#define TUNER_INIT_DRAFT_H

#include "planner/instance/instance.h"
#include "tuner/init/request.h"
#include "tuner/init/walk.h"
#include "tuner/init/words.h"

enum { DRAFT_MAX_CONSTRAINTS = 96, DRAFT_MAX_ITEMS = 32, DRAFT_MAX_THREADS = 1024, DRAFT_USUAL_SIZE = 1024 };

typedef enum evidence { GUESSED, READ /* from the source */, GIVEN /* by the user */ } evidence;

typedef struct fact {
    const quantity *value;
    const char *text; /* goes before `value`; both may be NULL */
    evidence by;
} fact;

/* A scalar, or one field of a struct that is passed by value. */
typedef struct draft_scalar {
    const char *name;
    /* In a shader: the field that it is, or that it is a lane of; and its element in a buffer of no struct.
     */
    const char *field;
    uint32_t position;
    symbol *whole; /* NULL unless it is one whole number */
    bool is_real, is_word /* it has no name of its own */;
    bool is_packed; /* into a type that is known only by its size */
    fact value;
    struct draft_argument *target; /* of a pointer */
} draft_scalar;

typedef struct draft_file {
    const char *typed, *path; /* as the user and as the template write it; NULL for no file */
    uint64_t count;           /* of elements */
} draft_file;

typedef struct draft_argument {
    const char *name, *type;
    const char *symbol; /* the full name of a __constant__ variable, or NULL */
    code_variable declared;
    argument_kind kind;
    argument_access access;
    evidence access_by;
    memory_block *memory;
    fact count, fill;
    const quantity *reach;      /* the elements that the kernel's indices can reach, or NULL */
    bool is_reached, is_unseen; /* `reach` is being worked out; some uses have no known index */
    const char *unknown_type;   /* as written, where `type` is a guess; else NULL */
    bool is_null;               /* the host passes a null pointer */
    bool is_stand_in;           /* `type` has only the size of the kernel's */
    /* Of a shader's buffer. */
    unsigned known_uses; /* a sum of memory_use, from the module */
    int64_t most_count;  /* that its declaration fixes; else 0 */
    bool holds_reals;    /* although its `type` is an integer */
    draft_file input, expected;
    /* A table of pointers, or a texture, leads to a buffer that it owns. */
    struct draft_argument *target, *owner;
    bool is_texture;
    int texture_rank;           /* 0 for linear memory */
    const quantity *extents[3]; /* of a texture; of a table, the elements from one pointer to the next */
    draft_scalar *scalars;
    size_t scalar_count;
} draft_argument;

/* A read or a write in the kernel. */
typedef struct draft_access {
    memory_block *memory;
    const quantity *offset; /* in bytes; may be NULL */
    uint32_t bytes;
    unsigned uses;
    const guard *guards;
} draft_access;

typedef struct draft_constraint {
    const char *name;
    fact condition;      /* one that is GUESSED is left out unless the default configuration meets it */
    bool is_wish;        /* it only guides the choice of the default */
    bool is_about_sizes; /* it may hold at the default size and fail at another */
} draft_constraint;

/* How the host code launches the kernel. */
typedef struct launch_site {
    bool found;
    const quantity *block[3], *grid[3], *shared_bytes;
    operand template_arguments, arguments[TEMPLATE_MAX_ARGUMENTS];
    const guard *guards;
    slot *constants;   /* what the host has copied to __constant__ variables, by their names */
    bool is_estimated; /* the host asks the driver how many blocks fit */
} launch_site;

/* An argument of the kernel's C++ template. */
typedef struct template_item {
    const char *text;
    const char *define; /* a macro that stands for it, where it follows other values */
    symbol *name;       /* NULL where `text` is a literal */
} template_item;

typedef ARRAY(const quantity *) quantity_list;

/* A struct of a shader, as the template declares it. */
typedef struct draft_layout {
    const reflected_type *type;
    code_type made;
} draft_layout;

/* What a compiler and the solver have said of earlier drafts. All zeros is nothing. */
typedef struct findings {
    arena memory;
    file_set data_files;          /* kept, so that each is read once */
    text undefined, declared;     /* names, with spaces between them */
    const compile_report *report; /* with the kernel's parameters, or NULL */
    int64_t most_threads;         /* 0 for no limit */
    text log;                     /* of the last compilation, if it failed */
    bool has_asked, has_compiled;
    /* After a draft with no valid configuration. */
    bool doubts_host;
    int64_t largest_size; /* to guess; 0 for no limit */
} findings;

typedef enum draft_form {
    FORM_TEMPLATE,
    FORM_PROBE,     /* only what a compiler needs, with each macro as a setting of its default */
    FORM_BARE_PROBE /* and without the macros that the source seems not to declare */
} draft_form;

/* A failed allocation is remembered in `store.failed`, so no string needs a check. */
typedef struct draft {
    arena memory;
    algebra store;
    const init_request *request;
    const findings *compiled;
    file_set *data_files;
    const logger *log;
    const kernel_language *language;
    const char *prelude;
    char *body; /* the user's files as one text */

    /* For a shader; see shader.h. */
    bool is_shader;
    kernel_language dialect; /* as which its text is scanned */
    const module_reflection *reflection;
    draft_layout layouts[TEMPLATE_MAX_STRUCTS];
    size_t layout_count;
    slot *globals; /* its blocks, constants and built-in variables */

    code_unit unit, host_unit; /* the first as scanned last */
    outline code, host_code;
    bool has_scanned, has_unknown_types;
    keyset declared; /* names, over all scans */
    const code_kernel *kernel;
    const char *kernel_name;
    template_item items[DRAFT_MAX_ITEMS];
    size_t item_count;
    code_span template_arguments;
    launch_site site;

    draft_argument arguments[TEMPLATE_MAX_ARGUMENTS];
    size_t argument_count, passed_count; /* the kernel's parameters come first */
    symbol *thread[3], *block_index[3], *block_size[3], *grid_size[3];
    ARRAY(draft_access) accesses;
    ARRAY(memory_block *) arrays;
    quantity_list conditions; /* of the kernel's branches and loops */
    quantity_list assertions, divisions;
    const quantity *most_threads, *required_block[3];
    bool has_threads[3], has_blocks[3]; /* it reads that index */
    bool is_warp_wide;                  /* it has warps work together */
    bool is_partly_read, has_shared_parameter;

    int axis_count;
    fact block[3], grid[3], dynamic_shared_bytes;
    const quantity *shared_bytes, *local_bytes; /* of its static arrays; of its __local arguments */
    draft_constraint constraints[DRAFT_MAX_CONSTRAINTS];
    size_t constraint_count;
    struct draft *reference;
} draft;

#define EACH_ARGUMENT(at, state)                                                                             \
    for (draft_argument * (at) = (state)->arguments; (at) < (state)->arguments + (state)->argument_count;    \
         (at)++)
#define EACH_ACCESS(at, state)                                                                               \
    for (const draft_access *(at) = (state)->accesses.items;                                                 \
         (at) && (at) < (state)->accesses.items + (state)->accesses.count; (at)++)
#define EACH_GIVEN(at, state, list)                                                                          \
    for (const char *const *(at) = (state)->request->lists[list]; (at) && *(at); (at)++)

/* ---- draft.c ---- */

void draft_free(draft *state);
const char *draft_format(draft *state, const char *format, ...) PRINTF_LIKE(2, 3);
const char *draft_keep(draft *state, text *content); /* and frees it */
const quantity *draft_resolve(draft *state, const quantity *sum);
const quantity *draft_symbol(draft *state, symbol *name); /* resolved */
int64_t draft_estimate(draft *state, const quantity *sum, int64_t otherwise);
/* NULL if it is unknown. */
const char *draft_print(draft *state, fact known);
void draft_list_add(draft *state, quantity_list *list,
                    const quantity *item); /* unless it is there, or NULL */
/* Finds or adds it. NULL where a template cannot have that name, or no more names. */
symbol *draft_add_macro(draft *state, const char *name);
/* The name, or one like it that the template does not have yet. */
const char *draft_free_name(draft *state, const char *name, const symbol *owner);
/* Likewise, for a macro, which the source must not mention either. */
const char *draft_free_macro(draft *state, const char *name);
draft_argument *draft_owner(draft *state, const memory_block *memory); /* or NULL */
const quantity *draft_threads(draft *state);
unsigned draft_uses(draft *state, const memory_block *memory); /* a sum of memory_use */
int draft_count_axes(draft *state);                            /* that the launch has */
/* As the template writes it: a setting, a struct or a plain type. */
const char *draft_type_name(draft *state, const code_type *type);
/* Fails if the template would replace that file. */
ktune_status init_refuse_overwriting(const init_request *request, const char *path);
/* `path` as the template must write it. */
const char *draft_path(draft *state, const char *path);

/* ---- The steps, in their order. ---- */

/* Sets the prelude too. */
ktune_status draft_join_files(draft *state, bool with_launches, char **body);
/* Adds the user's sizes, settings and parameters. */
ktune_status draft_take_names(draft *state);
/* Finds the kernel and the macros that the source leaves open, and scans the source with them defined. */
ktune_status draft_discover_macros(draft *state);
/* Scans the source with the macros' present values. */
ktune_status draft_rescan(draft *state);
/* Scans a text with the macros defined. */
ktune_status draft_scan(draft *state, const char *body, code_unit *unit, outline *code);
ktune_status draft_note_declared(draft *state);
bool draft_is_declared(const draft *state, const char *name);
bool draft_is_in_header(draft *state, const code_token *at);
/* Adds a macro for each name that device code uses, and that no scan has seen declared. */
void draft_add_undeclared(draft *state, bool is_default /* each macro has its default value */);
void draft_find_launch(draft *state);
/* Gives arguments to the kernel's C++ template, and reads its signature. */
ktune_status draft_read_signature(draft *state);
/* A whole-number argument, or the size or the parameter that the user has named after it. */
symbol *draft_add_whole(draft *state, const char *name);
void draft_add_targets(draft *state);
void draft_walk_kernel(draft *state);
/* Applies what the user said of the arguments, the launch and the constraints. */
ktune_status draft_take_facts(draft *state);
/* Identifies the host's variables with the kernel's arguments. */
void draft_bind_host(draft *state);
void draft_sort_macros(draft *state);
void draft_choose_block(draft *state);
void draft_choose_grid(draft *state);
void draft_choose_parameters(draft *state);
void draft_choose_sizes(draft *state);
void draft_add_constraint(draft *state, const char *name, fact condition);
void draft_choose_constraints(draft *state, bool with_sizes);
void draft_choose_defaults(draft *state, bool with_sizes);
void draft_prune_constraints(draft *state);
void draft_complete_arguments(draft *state);
void draft_complete_targets(draft *state);
/* Turns every symbol that got no role into its number, and gives the others distinct names. */
void draft_settle_names(draft *state);
/* Makes the analysed `state->reference` a stage of this draft. */
ktune_status draft_adopt_reference(draft *state);
/* The entry, with the arguments of its template. */
const char *draft_entry(draft *state);
void draft_write(draft *state, draft_form form, text *result);
/* `has_news` tells that the analysis should be repeated with the findings. */
ktune_status draft_ask_compiler(draft *state, findings *found, bool *has_news);
/* Compiles a shader, and reads its module into the draft's memory. */
ktune_status draft_reflect(draft *state, draft_form form, module_reflection *result);
void findings_free(findings *found);
/* On a profile that takes the source's language. Close both results whatever the outcome. */
ktune_status draft_open(draft *state, const text *written, bound_kernel **kernel, kernel_instance *instance);
/* Loads the text as a user's command would. KTUNE_NO_CONFIGURATION if its space is empty, or its launch has a
 * bad value. */
ktune_status draft_check(draft *state, const text *written);
/* What was guessed, in one line; empty for nothing. */
const char *draft_list_guesses(draft *state);
void draft_warn(draft *state);
void draft_report(draft *state);

/* ---- Data files: data.c ---- */

ktune_status draft_take_file(draft *state, const draft_argument *buffer, const char *path,
                             draft_file *result);
/* Gives a size the value that a file needs, where it is the only open one in the buffer's count. */
void draft_fit_sizes(draft *state);
ktune_status draft_check_files(draft *state);

/* ---- Bounds: bounds.c ---- */

/* The condition as `form` < `limit`, where the form has only positive coefficients. False if it is no such.
 */
bool draft_read_limit(draft *state, const quantity *condition, const quantity **form, const quantity **limit);
const quantity *draft_reach_of(draft *state, const draft_access *access); /* in bytes */
/* The bytes that the kernel's accesses to the memory reach, or NULL; `is_unseen` tells that it misses some.
 */
const quantity *draft_reach_bytes(draft *state, const memory_block *memory, bool *is_unseen);
const quantity *draft_reach(draft *state, draft_argument *buffer); /* in elements */
/* The same value if its divisions are exact, in the simplest form. */
const quantity *draft_assume_exact(draft *state, const quantity *sum);
/* Likewise, and without the parameters if it does not really depend on them. */
const quantity *draft_simplify(draft *state, const quantity *sum);
/* Whether the access can happen at all. */
bool draft_is_live(draft *state, const draft_access *access);

/* ---- The launch from the kernel's indices: indexing.c ---- */

/* These return NULL if the indices do not tell. */
const quantity *draft_infer_block(draft *state, int axis);
const quantity *draft_infer_grid(draft *state, int axis, bool may_choose /* a size, by its name */);
bool draft_kernel_has(draft *state, const symbol *name); /* in an index or a condition */
/* Whether it is a whole number that the caller chooses at run time. */
bool draft_is_size(const symbol *name, const void *unused);

#endif
