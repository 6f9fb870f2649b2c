#include "planner/lookup/plans.h"

#include <stdlib.h>
#include <string.h>

#include "db/store/plans.h"

enum { MAX_PLANS = 256 }; /* bounds the time to open a kernel */

typedef struct loading {
    plan_set *set;
    const bound_kernel *kernel;
} loading;

static ktune_status take_plan(void *context, const device_key *device, const char *sizes,
                              const final_round *plan)
{
    const loading *state = context;
    const bound_kernel *kernel = state->kernel;
    plan_set *set = state->set;
    stored_plan taken = {.date = plan->made.date, .first = set->configs.count};
    if ((strcmp(device->model, kernel->key.device.model) != 0 &&
         device->compute_units != kernel->key.device.compute_units) ||
        set->plans.count == MAX_PLANS || !kernel_read_sizes(kernel, sizes, taken.sizes))
        return KTUNE_OK;
    property_set_text(taken.model, device->model);
    for (size_t i = 0; i < plan->member_count; i++) {
        bool fits = false;
        TRY(ARRAY_RESERVE(&set->configs, set->configs.count + KTUNE_MAX_PARAMETERS));
        TRY(kernel_read_config(kernel, plan->members[i].config, set->configs.items + set->configs.count,
                               &fits));
        set->configs.count += fits ? kernel->parameter_count : 0;
        taken.count += fits;
    }
    return ARRAY_PUSH(&set->plans, taken);
}

ktune_status plan_set_load(plan_set *set, const bound_kernel *kernel, const char *tag, store *db)
{
    series_key key = kernel->key;
    key.tag = tag ? tag : "";
    return kernel_can_be_interpreted(kernel) ? plans_each(db, &key, take_plan, &(loading){set, kernel})
                                             : KTUNE_OK;
}

void plan_set_free(plan_set *set)
{
    free(set->plans.items);
    free(set->configs.items);
}
