#include "planner/api/tuner_link.h"

#include <string.h>

#include "planner/api/handles.h"

static void read_handle(const ktune_kernel *handle, handle_contents *contents)
{
    *contents = (handle_contents){.kernel = handle->shared->kernel,
                                  .origin = handle->shared->origin,
                                  .where = handle->where,
                                  .tag = handle->scope.tag,
                                  .objective = handle->scope.goal.objective,
                                  .require = handle->scope.goal.require,
                                  .cold_cache = handle->scope.cold_cache,
                                  .database = handle->owner->database,
                                  .is_default_database = handle->owner->is_default_database,
                                  .log = handle->owner->log};
}

static void set_error(const char *message)
{
    error_set("%s", message);
}

const tuner_link *ktune_tuner_link(const char *version, uint64_t layout)
{
    static const tuner_link link = {read_handle, handle_refresh_with_views, set_error};
    if (strcmp(version, KTUNE_VERSION) == 0 && layout == TUNER_LINK_LAYOUT)
        return &link;
    error_set("libktune-tune %s is of another build than libktune %s; install the two together", version,
              KTUNE_VERSION);
    return NULL;
}
