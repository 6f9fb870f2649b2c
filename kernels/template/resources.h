/* The terms of a stage's "cost". */
#ifndef KERNELS_TEMPLATE_RESOURCES_H
#define KERNELS_TEMPLATE_RESOURCES_H

/* Totals for one launch, except where noted. */
typedef enum cost_term {
    COST_FLOPS,
    COST_GLOBAL_BYTES,
    COST_CACHED_BYTES,
    COST_SHARED_BYTES,
    COST_BARRIERS, /* per block */
    COST_ATOMICS,
    COST_LAUNCHES,
    COST_LANES,  /* elements per arithmetic instruction or load */
    COST_CHAINS, /* independent accumulators per thread */
    COST_TERM_COUNT
} cost_term;

extern const char *const cost_term_names[COST_TERM_COUNT + 1]; /* ends with NULL */

#endif
