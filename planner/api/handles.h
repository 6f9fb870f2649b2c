/* What the public handles hold.
 * Locks are taken in this order: the fork guard, a handle's `lock`, a kernel's `lock`. */
#ifndef PLANNER_API_HANDLES_H
#define PLANNER_API_HANDLES_H

#include <pthread.h>

#include "base/call.h"
#include "base/fork_guard.h"
#include "planner/api/memo.h"
#include "planner/api/misses.h"
#include "planner/api/prepared.h"
#include "planner/api/recipe.h"
#include "planner/lookup/lookup.h"

struct ktune {
    arena memory;
    const char *database, *cache, *miss_log; /* NULL for none */
    bool is_default_database;
    logger log;
    pthread_mutex_t lock; /* guards the two lists */
    ktune_device *devices;
    ktune_kernel *kernels;
};

struct ktune_device {
    ktune *owner;
    ktune_device *next;
    device_info info;
};

/* What a kernel and its views share. */
typedef struct shared_kernel {
    bound_kernel *kernel;
    const char *origin; /* how to find the template again; NULL for one from memory */
    bool is_from_text;  /* then only its other files are found there */
    prepared_set programs;
    recipe_cache recipes;
    atomic_int references;
} shared_kernel;

struct ktune_kernel {
    memo plans;
    uint32_t size_count;
    miss_counts misses;
    ktune *owner;
    ktune_kernel *next;
    shared_kernel *shared;
    arena memory;
    lookup_scope scope;
    const char *where; /* the conditions of this view and its parents; may be NULL */
    ktune_origin worst_origin;
    const char *unpinned;                   /* a layout parameter that `where` does not pin, or NULL */
    uint32_t layouts[KTUNE_MAX_PARAMETERS]; /* the value of each that it does; else the most precise, or 0 */
    pthread_mutex_t lock; /* guards `lookup`, `misses`, `memory` and `description`, and writes to `plans` */
    lookup lookup;
    const ktune_description *description; /* made on first use */
};

/* Appends the kernel's misses to the log. Takes the kernel's lock. */
ktune_status handle_write_misses(ktune_kernel *handle);
/* Sets the error for a kernel that has an `unpinned` layout. */
ktune_status handle_refuse_unpinned(const ktune_kernel *handle);
/* Fails unless its plans can be prepared and launched in this process. */
ktune_status handle_check_launchable(const ktune_kernel *handle);
/* As ktune_refresh, for this kernel and those that share its template. */
ktune_status handle_refresh_with_views(ktune_kernel *handle);

/* Fails unless it came from a lookup. */
ktune_status plan_check(const ktune_plan *plan);
/* Opens an instance at the plan's sizes, with its configuration selected. Call instance_close afterwards,
 * whatever the outcome. */
ktune_status plan_instance(const ktune_plan *plan, kernel_instance *instance);
/* Likewise, for a plan that must have this stage. */
ktune_status plan_instance_at_stage(const ktune_plan *plan, size_t stage, kernel_instance *instance);
/* As ktune_best, but the plan is neither cached nor counted as a miss. */
ktune_status plan_uncounted(ktune_kernel *handle, const int64_t *sizes, size_t size_count, ktune_plan *plan);

#endif
