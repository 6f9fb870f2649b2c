/* The stored plans that apply to a kernel on its device: those for its model, or for another with the same
 * architecture and number of compute units. */
#ifndef PLANNER_LOOKUP_PLANS_H
#define PLANNER_LOOKUP_PLANS_H

#include "db/store/store.h"
#include "planner/instance/kernel.h"

typedef struct stored_plan {
    int64_t sizes[KTUNE_MAX_SIZES], date;
    char model[PROPERTY_TEXT];
    size_t first, count; /* among the set's configurations, the best first */
} stored_plan;

/* All zeros is empty. */
typedef struct plan_set {
    ARRAY(stored_plan) plans; /* the newest first */
    ARRAY(uint32_t) configs;
} plan_set;

/* Call plan_set_free whatever the outcome. */
ktune_status plan_set_load(plan_set *set, const bound_kernel *kernel, const char *tag, store *db);
void plan_set_free(plan_set *set);

#endif
