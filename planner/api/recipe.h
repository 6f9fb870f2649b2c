/* All that a launch works out from its plan, kept so that a repeated launch evaluates no expression. */
#ifndef PLANNER_API_RECIPE_H
#define PLANNER_API_RECIPE_H

#include "planner/api/prepared.h"

/* A parameter of a stage that the caller supplies. */
typedef struct caller_parameter {
    uint8_t parameter, argument; /* its index in the stage, and in the template */
    uint8_t position;            /* among the caller's arguments */
} caller_parameter;

typedef struct stage_recipe {
    prepared_stage prepared;
    const launch_argument *values; /* those of the caller are placeholders */
    const caller_parameter *given;
    uint32_t value_count, given_count;
} stage_recipe;

/* Immutable. */
typedef struct launch_recipe {
    const uint64_t *key;
    size_t first_slot;
    uint32_t stage_count;
    bool is_plain; /* the stages' parameters are all that it needs: no workspace, clear, copy or tensor map */
    bool needs_instance; /* for pointers or textures, which depend on the caller's buffers */
    stage_recipe stages[KTUNE_MAX_STAGES];
    uint64_t used; /* a bit for each argument that the stages need */
    uint64_t workspace_bytes;
    const size_t *offsets;               /* by argument, in the workspace */
    const ktune_tensor_map *tensor_maps; /* by argument; NULL if the stages take none */
    const bound_argument *arguments;     /* without buffers */
    arena memory;
} launch_recipe;

enum { RECIPE_SLOTS = 2048 };

/* It keeps recipes until half of its slots are taken, and frees none before it is freed. So it needs no lock.
 * All zeros is empty. */
typedef struct recipe_cache {
    _Atomic size_t count;
    _Atomic(launch_recipe *) slots[RECIPE_SLOTS];
} recipe_cache;

void recipe_cache_free(recipe_cache *cache);

/* `context` comes from the backend's `context_of`. NULL if there is none. */
const launch_recipe *recipe_find(recipe_cache *cache, const bound_kernel *kernel, const ktune_plan *plan,
                                 const void *const context[2]);
/* For the plan that `instance` is at. KTUNE_NOT_READY unless its stages are prepared. Call recipe_keep or
 * recipe_free whatever the outcome. */
ktune_status recipe_make(prepared_set *programs, kernel_instance *instance, const ktune_plan *plan,
                         const void *const context[2], launch_recipe **result);
/* Takes it over. */
void recipe_keep(recipe_cache *cache, launch_recipe *recipe);
void recipe_free(launch_recipe *recipe); /* accepts NULL */

#endif
