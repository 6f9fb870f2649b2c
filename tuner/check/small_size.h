/* Shrinks a problem until the interpreter runs a configuration quickly. A small size has what the full one
 * has: several blocks along each axis, and the same remainder where a tile does not divide it. */
#ifndef TUNER_CHECK_SMALL_SIZE_H
#define TUNER_CHECK_SMALL_SIZE_H

#include "planner/instance/instance.h"

typedef struct size_request {
    const kernel_instance *full; /* it is only read */
    constraint_set constraints;
    uint32_t given; /* the sizes that stay */
    const uint32_t *config;
    const uint32_t *baseline; /* which must run at that size too; may be NULL */
} size_request;

typedef struct small_size {
    int64_t sizes[KTUNE_MAX_SIZES];
    double steps; /* an estimate; 0 if there is none */
    /* How often the copy engine fills a block's shared memory, in the stage where that is rarest; or 0. */
    double refills;
} small_size;

/* It compiles the configuration, and fails as that does. */
ktune_status small_size_choose(const size_request *wanted, small_size *result);

#endif
