/* Fills the cache of binaries with what a sweep or an application will need, and runs nothing. */
#ifndef TUNER_PRECOMPILE_PRECOMPILE_H
#define TUNER_PRECOMPILE_PRECOMPILE_H

#include "tuner/measure/executor.h"
#include "tuner/search/search.h"

typedef struct precompile_tally {
    double valid;             /* in the space */
    size_t configurations;    /* that it has gone through */
    size_t failed, too_large; /* of those */
    size_t compiled, cached;  /* stages */
    bool is_complete;         /* no configuration is left */
    text first_failure;       /* the caller frees it */
} precompile_tally;

/* Zero means the default. */
typedef struct precompile_options {
    /* Gives the order, as in a sweep. One that learns cannot be foreseen, so the cost model's order stands
     * in.
     */
    const strategy *method;
    uint64_t seed;
    engine solver;
    int64_t most;   /* configurations for each size */
    double seconds; /* likewise */
    executor_options compiling;
    void (*on_progress)(void *context, const precompile_tally *so_far); /* may be NULL */
    void *context;
} precompile_options;

/* It must not be moved. */
typedef struct precompiler {
    precompile_options options;
    executor *workers;
    const char *cache; /* once it has the mark */
    hash mark;
} precompiler;

/* The kernel must outlive it. Call precompile_close whatever the outcome. */
ktune_status precompile_open(precompiler *self, const bound_kernel *kernel,
                             const precompile_options *options);
/* After the last size. Fails if the cache's limit has pushed out what was compiled. */
ktune_status precompile_finish(precompiler *self);
void precompile_close(precompiler *self);
/* For the instance's size: `served`, unless that is NULL, and then the configurations that a sweep would try,
 * with all else that it compiles. */
ktune_status precompile_size(precompiler *self, kernel_instance *instance, const uint32_t *served,
                             precompile_tally *tally);

#endif
