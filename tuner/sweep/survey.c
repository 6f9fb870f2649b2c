#include "tuner/sweep/survey.h"

static const double EXPLAIN_SECONDS = 3;

ktune_status survey_space(const kernel_instance *instance, space *valid, engine solver, arena *memory,
                          space_survey *result)
{
    solver_options solving = {.engine = solver};
    uint32_t any[KTUNE_MAX_PARAMETERS];
    TRY(space_count(valid, &result->size));
    /* No constraint explains what a list leaves out. */
    if (space_is_listed(valid))
        return result->size.valid > 0 ? KTUNE_OK
                                      : FAIL(KTUNE_NO_CONFIGURATION, "none of the candidates is valid");
    if (result->size.valid == 0) {
        ktune_status status = space_nearest(valid, instance->kernel->defaults, any);
        if (status == KTUNE_NO_CONFIGURATION) {
            TRY(conflict_find(&instance->hard, &solving, memory, &result->empty_because));
            return FAIL(KTUNE_NO_CONFIGURATION, "no configuration is valid");
        }
        TRY(status);
    }
    solving.seconds = EXPLAIN_SECONDS;
    if (properties_have_limits(&instance->kernel->device.properties))
        TRY(conflict_exclusions(valid, &solving, memory, &result->excluded));
    return KTUNE_OK;
}
