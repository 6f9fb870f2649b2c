/* All that a launch works out from its plan, kept so that a repeated launch evaluates no expression. */
#ifndef PLANNER_API_RECIPE_H
#define PLANNER_API_RECIPE_H

#include "planner/api/prepared.h"

typedef struct launch_recipe {
    uint64_t used; /* a bit for each argument that the stages need */
    uint64_t workspace_bytes;
    bool needs_instance; /* for pointers or textures, which depend on the caller's buffers */
    prepared_stage stages[KTUNE_MAX_STAGES];
    size_t offsets[TEMPLATE_MAX_ARGUMENTS];           /* in the workspace */
    bound_argument arguments[TEMPLATE_MAX_ARGUMENTS]; /* without buffers */
} launch_recipe;

enum { RECIPE_SLOTS = 1024 };

/* A new recipe replaces the one in its slot. Thread-safe. */
typedef struct recipe_cache {
    pthread_rwlock_t lock;
    struct kept_recipe **slots; /* NULL before the first */
} recipe_cache;

void recipe_cache_open(recipe_cache *cache);
void recipe_cache_free(recipe_cache *cache);

/* `context` comes from the backend's `context_of`. */
bool recipe_find(recipe_cache *cache, const bound_kernel *kernel, const ktune_plan *plan,
                 const void *const context[2], launch_recipe *recipe);
/* For the plan that `instance` is at. KTUNE_NOT_READY unless its stages are prepared. */
ktune_status recipe_make(recipe_cache *cache, prepared_set *programs, kernel_instance *instance,
                         const ktune_plan *plan, const void *const context[2], launch_recipe *recipe);

#endif
