/* The types in C declarations, as far as they bear on a kernel's arguments. What is not understood is
 * unknown, and never guessed. */
#ifndef KERNELS_SOURCE_TYPES_H
#define KERNELS_SOURCE_TYPES_H

#include "kernels/data/element.h"
#include "kernels/source/preprocess.h"

typedef enum address_space { SPACE_UNNAMED, SPACE_GLOBAL, SPACE_CONSTANT, SPACE_LOCAL } address_space;

typedef struct code_type {
    const char *name;     /* as written, such as "real_t"; NULL where no type was */
    const char *macro;    /* the macro or the template's parameter that gave it, or NULL */
    bool known;           /* else it may be anything, a pointer too */
    element_type element; /* of 0 bytes for void */
    const struct code_struct *record;
    int pointers;
    bool is_const; /* of a pointer, what it points to */
    address_space space;
} code_type;

typedef struct code_variable {
    const char *name; /* NULL if it has none */
    code_type type;
    code_span extents;  /* "[4][4]" of an array */
    int64_t count;      /* of its items: 1 if it is no array, and 0 if unknown */
    uint32_t alignment; /* 0 for its type's own */
    bool initialised;
} code_variable;

typedef struct code_struct {
    const char *name;
    const code_variable *members;
    size_t member_count;
} code_struct;

/* Set `code` and `language`. The owner frees `types.items`. */
typedef struct type_scope {
    preprocessed *code;
    const kernel_language *language;
    ARRAY(code_variable) types; /* by name; the later hide the earlier */
    int nesting;
    bool reads_pointers; /* in structs; else such a struct is unknown */
} type_scope;

/* Words that may stand in a declaration without being part of its type or its name. */
bool code_is_qualifier(const code_token *word);
/* Whether the brackets after this word are an attribute's, and not a function's. */
bool code_is_attribute(const code_token *word);
bool code_is_type(const type_scope *scope, const code_token *word);

/* Consumes the specifiers that start a declaration, and records a struct that they define. */
ktune_status code_take_specifiers(type_scope *scope, code_span *rest, code_variable *shared);
/* Takes the next variable off a declaration. */
code_variable code_take_declarator(code_span *rest, code_variable shared);
/* Reads a parameter, or a type without a name. */
ktune_status code_read_variable(type_scope *scope, code_span tokens, code_variable *result);
ktune_status code_name_type(type_scope *scope, const char *name, code_type type);

#endif
