/* What `ktune init` is asked for. */
#ifndef TUNER_INIT_REQUEST_H
#define TUNER_INIT_REQUEST_H

/* What the user may say. Each is a list of texts; expressions are those of a template. */
typedef enum init_list {
    INIT_SOURCES,  /* files that are compiled before the source */
    INIT_LAUNCHES, /* files that are only read, for the kernel's launch */
    INIT_FOLDERS,  /* of headers */
    INIT_OPTIONS,  /* of the compiler */
    INIT_BLOCK,    /* an expression for each axis */
    INIT_GRID,
    INIT_SHARED_BYTES,
    INIT_CONSTRAINTS,
    /* From here on, each is NAME=TEXT. */
    INIT_SIZES,      /* a constant */
    INIT_SETTINGS,   /* a value */
    INIT_PARAMETERS, /* an expression that gives a list */
    INIT_COUNTS,
    INIT_SCALARS,
    INIT_FILLS,
    INIT_ACCESSES,
    INIT_INPUTS, /* a data file */
    INIT_EXPECTED,
    INIT_LIST_COUNT
} init_list;

typedef struct init_request {
    const char *source;                        /* a kernel's source, a shader, or a T1 file */
    const char *destination;                   /* where the template will be; NULL for the present folder */
    const char *entry;                         /* NULL where the source has one kernel */
    const char *reference;                     /* a kernel whose outputs are the expected ones, or NULL */
    const char *const *lists[INIT_LIST_COUNT]; /* each is NULL, or ends with NULL */
    const char *code; /* the text of a source that is in memory, and is then not compiled; else NULL */
} init_request;

#endif
