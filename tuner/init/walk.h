/* Walks through C++ code once, with quantities for its whole numbers. It is no compiler: what it does not
 * understand has an unknown value, and it never fails. host.c and body.c say what the code's calls mean. */
#ifndef TUNER_INIT_WALK_H
#define TUNER_INIT_WALK_H

#include "tuner/init/outline.h"
#include "tuner/init/quantity.h"

enum { WALK_MAX_ARGUMENTS = TEMPLATE_MAX_ARGUMENTS + 8, WALK_MAX_RANK = 3 };

#define WALK_BY_REFERENCE "ktune_by_reference" /* an attribute that makes a parameter a reference */

typedef struct memory_block {
    const char *name;
    const quantity *bytes;
    struct memory_block *target; /* of the pointers in it */
    const quantity *range;       /* above its values, where they are indices */
    int64_t run_length;          /* above 0 if they rise by that much */
    bool is_shared, is_extern, is_zeroed;
    uint32_t element_bytes;
} memory_block;

typedef struct walk_type {
    const char *name; /* as a compiler takes it; NULL if unknown */
    uint32_t bytes;   /* of what a pointer points to; 0 if unknown */
    int pointers;
    bool is_integer, is_real, is_const;
    uint32_t lanes; /* of a vector, in a walk that `has_vectors`; else 0 */
    bool has_whole_lanes;
    const code_struct *record;
    const declaration *definition; /* of a struct */
    struct slot *arguments;        /* of its template */
} walk_type;

typedef enum operand_kind {
    IS_UNKNOWN,
    IS_NUMBER,
    IS_POINTER,
    IS_ADDRESS, /* of the variable `target` */
    IS_TYPE,
    IS_FUNCTION,
    IS_STRING
} operand_kind;

typedef struct operand {
    operand_kind kind;
    walk_type type;
    const quantity *number; /* of a pointer, its offset in bytes */
    double real;            /* where `is_fraction` */
    bool is_fraction;       /* a known constant that is no whole number */
    const char *name;       /* of a function; a string's text */
    const char *spelling;   /* an expression of its type, or for a type its name, where `type` has none */
    struct slot
        *members; /* the head of a list: a struct's fields, an array's items, a template's arguments */
    struct slot *target;
    uint32_t lanes; /* of a vector, whose members they are; else 0 */
    memory_block *memory;
    const quantity *strides[WALK_MAX_RANK]; /* in bytes, of the rows of an array with several dimensions */
    struct slot *slot;                      /* the variable that it was read from */
    bool is_null;                           /* nullptr or NULL, and not a pointer that merely started so */
    bool is_view;   /* its members lie in a buffer, whose address may pass through a number */
    bool in_memory; /* it is what the pointer points to, and not yet loaded */
} operand;

typedef struct slot {
    struct slot *next;
    const char *name;
    operand content;
    struct slot *refers_to; /* of a reference */
    size_t age;
} slot;

/* The conditions that hold at some point, the latest first. */
typedef struct guard {
    const struct guard *next;
    const quantity *condition;
    bool is_asserted; /* the code fails where it does not hold */
} guard;

typedef enum memory_use { USE_READ = 1, USE_WRITE = 2, USE_ATOMIC = 4, USE_UNSEEN = 8 } memory_use;

typedef struct call {
    const char *name;
    operand function, *arguments;
    size_t count;
    bool is_method;  /* of the object in `function` */
    operand *launch; /* what stands between <<< and >>>, or NULL */
    size_t launch_count;
} call;

typedef struct walk walk;

/* The first three are required. Those that return true have set `result`. */
typedef struct walk_hooks {
    bool (*name)(walk *state, const char *name, operand *result);
    bool (*call)(walk *state, const call *made, operand *result);
    void (*unknown_call)(walk *state, const call *made);
    void (*use)(walk *state, const operand *pointer, unsigned uses);
    void (*array)(walk *state, memory_block *declared);
    void (*condition)(walk *state, const quantity *condition, bool is_asserted);
    void (*division)(walk *state, const quantity *a, const quantity *b);
} walk_hooks;

typedef struct change {
    slot *place;
    operand before;
} change;

/* Set the first five. */
struct walk {
    algebra *store;
    outline *code;
    const walk_hooks *hooks;
    void *context;
    bool on_host;
    bool has_vectors; /* as values, as in a shader */

    slot *variables;            /* in scope, the latest first */
    const char *open_namespace; /* of the last `using namespace` */
    const guard *guards;
    ARRAY(change) changes;
    size_t steps, age;
    int nesting, calls, in_struct;
    bool in_helper; /* a function that does not lead to the launch */
    int quiet;      /* above 0, the walk is a rehearsal, and no hook records anything */
    bool ended;     /* by return, break, continue or exit */
    bool failed;    /* by exit or abort */
    bool stopped;   /* for good */
    operand result;
    const quantity *result_condition;
    size_t result_count;
    slot spare;
};

void walk_free(walk *state);

/* ---- Values and variables: walk_value.c ---- */

void *walk_allocate(walk *state, size_t count, size_t bytes); /* NULL stops the walk */
/* Counts a step and a level. If true, end with walk_leave. */
bool walk_enter(walk *state);
void walk_leave(walk *state);
uint32_t walk_element_bytes(const operand *pointer);
operand walk_integer(const quantity *number);
operand walk_new_memory(walk *state, const char *name, const quantity *bytes);
slot *walk_declare(walk *state, const char *name, operand content);
slot *walk_find(slot *list, const char *name);
/* A field or an item, which is added if it is new. x, y and z are the items 0, 1 and 2. Never NULL. */
slot *walk_member(walk *state, operand *owner, const char *name);
slot *walk_item(walk *state, operand *owner, size_t index);
operand walk_list(walk *state, const operand *items, size_t count);
operand walk_read(slot *place);
/* The value, loaded if it is in memory. */
operand walk_load(walk *state, operand item);
/* The same as a quantity. An unknown variable gets a symbol. */
const quantity *walk_number(walk *state, operand item);
void walk_set(walk *state, slot *place, operand content);
/* As the source's assignment does: converts the value, and gives a symbol to one that deserves a name. */
void walk_assign(walk *state, operand target, operand content);
operand walk_convert(walk *state, operand item, walk_type type);
void walk_use(walk *state, const operand *pointer, unsigned uses);
/* Hands a value to code that the walk cannot see. */
void walk_pass(walk *state, operand item);
void walk_assume(walk *state, const quantity *condition, bool is_asserted);
/* The symbol of a macro, a constant or a template's parameter that has this name, or NULL. */
symbol *walk_find_symbol(const algebra *store, const char *name);
operand walk_definition(walk *state, const char *name, int64_t number);

/* ---- Names and types: walk_name.c and walk_spelling.c ---- */

/* Takes a name with its namespaces and template arguments. */
operand walk_take_name(walk *state, code_span *rest);
slot *walk_template_arguments(walk *state, code_span list);
/* The end of the type that `tokens` start with, without any * or &; NULL if they start otherwise. */
const code_token *walk_after_type(code_span tokens);
walk_type walk_type_of(walk *state, code_span tokens);
/* Unknown unless the struct has such a constant or alias. */
operand walk_static_member(walk *state, const walk_type *owner, const char *name);
/* Declares a template's parameters. Those without an argument or a default stay unknown. */
void walk_bind_template(walk *state, code_span parameters, slot *arguments);

/* NULL if it has a variable of unknown type. `literal`, unless NULL, replaces its numbers. */
const char *walk_spell(walk *state, code_span tokens, const char *literal);

/* ---- Expressions: walk_expression.c and walk_call.c ---- */

operand walk_expression(walk *state, code_span tokens);
/* The values of a list with commas, in the walk's memory. */
operand *walk_arguments(walk *state, code_span list, size_t *count);
operand walk_operate(walk *state, operation op, operand a, operand b);
/* By its name in cudaDeviceProp, in any case. False if templates do not have it. */
bool walk_device_property(walk *state, const char *name, operand *result);
/* Its truth, which is a new symbol if it is unknown. */
const quantity *walk_condition(walk *state, operand item);
operand walk_call(walk *state, const call *made);
operand walk_construct(walk *state, walk_type type, const operand *arguments, size_t count);
operand walk_function(walk *state, const declaration *function, const call *made);

/* ---- Vectors: walk_vector.c ---- */

operand walk_vector(walk *state, const operand *lanes, size_t count);
operand walk_construct_vector(walk *state, walk_type type, const operand *arguments, size_t count);
operand walk_copy_vector(walk *state, operand vector);
/* False unless it is a vector, and the name picks lanes. */
bool walk_swizzle(walk *state, operand vector, const char *name, operand *result);
operand walk_operate_on_lanes(walk *state, operation op, operand a, operand b);
/* Joins the truths of its lanes. */
operand walk_reduce(walk *state, operation op, operand vector);

/* ---- Statements: walk_statement.c and walk_declaration.c ---- */

/* `a` where the condition holds, else `b`. */
operand walk_merge(walk *state, const quantity *condition, operand a, operand b);
void walk_block(walk *state, code_span statements);
/* False if the statement is no declaration. */
bool walk_declaration(walk *state, code_span statement, bool is_global);
/* A function's parameter, with its argument or else its default. */
void walk_parameter(walk *state, code_span tokens, const operand *argument);

#endif
