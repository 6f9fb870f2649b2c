/* A named number in a quantity: a size, a macro, a variable of the host, or the index of a thread. */
#ifndef TUNER_INIT_SYMBOL_H
#define TUNER_INIT_SYMBOL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { SYMBOL_MAX_VALUES = 16 };

typedef enum symbol_origin {
    FROM_MACRO,      /* that the source leaves open: undeclared, under #ifndef, or tested by an #if */
    FROM_DEFINITION, /* a #define or a constant of the source */
    FROM_TEMPLATE,   /* a parameter of the kernel's C++ template, or another name that the source declares */
    FROM_HOST,       /* a variable of the host code */
    FROM_ARGUMENT,   /* of the kernel */
    FROM_NOWHERE,    /* the source does not have it */
    FROM_DEVICE,     /* a property, such as device.compute_units */
    FROM_SHAPE,      /* an axis of the block or of the grid */
    /* These vary within a launch, and none is below 0. */
    FROM_THREAD,
    FROM_BLOCK,
    FROM_LOOP, /* counts a loop's iterations */
    FROM_LOAD, /* read from `memory` */
    FROM_UNKNOWN
} symbol_origin;

typedef enum symbol_role { AS_NOTHING, AS_PARAMETER, AS_SETTING, AS_TYPE, AS_SIZE } symbol_role;

typedef struct symbol {
    struct symbol *next;
    const char *name;
    symbol_origin origin;
    symbol_role role;
    const struct quantity *alias;   /* what it has turned out to be, or NULL */
    const struct quantity *follows; /* of a size whose default depends on others */
    struct memory_block *memory;
    int64_t number;  /* its default; a stand-in without `has_number` */
    bool has_number; /* from the source or the user */
    int64_t values[SYMBOL_MAX_VALUES];
    size_t count;
    const char *word;         /* its value, where that is no whole number */
    const char *given_values; /* as the user wrote them */
    bool is_given;            /* the user chose its role */
    bool in_kernel;           /* the kernel's code mentions it */
    bool is_mentioned;        /* by an expression of the user, or a struct that the host passes */
    bool is_pinned;           /* only its default will do */
    bool overrides;           /* the source's own #define */
    bool is_tried;            /* the source has been scanned with each of its values */
    bool is_inlined;          /* an entry has its `word` in place of its name */
    bool is_undeclared;
    bool is_unused; /* only other kernels use it, which must compile too */
    bool is_boolean;
    bool is_extent;   /* of the data, whatever its name suggests */
    bool is_constant; /* a specialization constant, with this number */
    bool is_numbered; /* and the module does not know it by its name */
    uint32_t constant_number;
    bool changes_types; /* the vector width of an argument depends on it */
} symbol;

static inline bool symbol_varies(const symbol *name)
{
    return name->origin >= FROM_THREAD;
}

#endif
