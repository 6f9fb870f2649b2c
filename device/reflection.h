/* What a compiled module tells of itself: its parameters with their layouts, and its constants. */
#ifndef DEVICE_REFLECTION_H
#define DEVICE_REFLECTION_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum reflected_kind {
    REFLECTED_OPAQUE,
    REFLECTED_NUMBER, /* or a vector */
    REFLECTED_ARRAY,  /* or a matrix */
    REFLECTED_STRUCT,
    REFLECTED_POINTER
} reflected_kind;

typedef struct reflected_member {
    const char *name;
    uint32_t offset;
    const struct reflected_type *type;
} reflected_member;

/* No type contains itself, and every name is an identifier. */
typedef struct reflected_type {
    reflected_kind kind;
    uint32_t bytes; /* with padding at its end; without the items of an array of open length */
    int depth;      /* of the types within it */

    const char *scalar; /* of a number, as a template names it */
    uint32_t lanes;
    bool is_real;

    const struct reflected_type *item; /* of an array */
    uint32_t stride, count;            /* 0 items for an open length */
    bool count_varies;                 /* with a specialization constant */

    const char *name; /* of a struct; may be empty */
    const reflected_member *members;
    size_t member_count;
} reflected_type;

enum { REFLECTED_READ = 1, REFLECTED_WRITE = 2, REFLECTED_ATOMIC = 4 };

typedef struct reflected_parameter {
    const char *name;
    bool is_buffer;
    const reflected_type *type; /* of a buffer, the struct that it holds */
    unsigned uses;              /* that the code makes of a buffer */
} reflected_parameter;

/* A block as the code names it. Several may be views of one buffer. */
typedef struct reflected_block {
    const char *name; /* empty if the code names its members alone */
    const reflected_type *type;
    size_t first, count; /* its parameters */
    bool is_array;       /* of buffers, a parameter each */
    bool is_by_member;   /* each member is a parameter */
} reflected_block;

typedef struct reflected_constant {
    uint32_t number;
    const char *name;
    bool has_own_name; /* in the module; else `name` is made from the number */
    bool is_real, is_boolean;
    int64_t integer; /* its default */
    double real;
} reflected_constant;

typedef struct module_reflection {
    const char *entry;
    reflected_parameter *parameters; /* in the order of a launch's arguments */
    reflected_block *blocks;
    reflected_constant *constants;
    size_t parameter_count, block_count, constant_count;
    uint32_t local_size[3];
    const reflected_constant *local_size_constants[3]; /* NULL for an axis that is fixed */
    /* Of a module without a source: its integer arithmetic, branches and accesses as a function `main`, in a
     * mix of GLSL and C++ that is meant to be analysed, and not compiled. Else NULL. */
    const char *listing;
} module_reflection;

#endif
