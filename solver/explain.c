#include "solver/explain.h"

/* Each violated constraint is a minimal conflict by itself, so the first one is reported as the conflict. */
static ktune_status explain_config(const constraint_system *system, const uint32_t *config, arena *memory,
                                   explanation *result)
{
    TRY(fix_violations(system, config, memory, &result->violations, &result->violation_count));
    result->found.satisfiable = result->violation_count ? VERDICT_NO : VERDICT_YES;
    if (result->violation_count)
        result->found.reason = (conflict){&result->violations[0].constraint, 1, true};
    return KTUNE_OK;
}

static ktune_status explain_space(space *valid, const uint32_t *given, const solver_options *options,
                                  arena *memory, explanation *result)
{
    if (!result->given_count)
        return conflict_exclusions(valid, options, memory, &result->excluded);
    ktune_status status = space_nearest(valid, given, result->nearest);
    result->has_nearest = status == KTUNE_OK;
    return status == KTUNE_NO_CONFIGURATION || status == KTUNE_UNDECIDED ? KTUNE_OK : status;
}

ktune_status explain_system(const constraint_system *system, const uint32_t *given,
                            const solver_options *options, arena *memory, explanation *result)
{
    *result = (explanation){0};
    constraint_system pinned = *system;
    for (uint32_t i = 0; i < system->variable_count; i++) {
        if (given[i] != ANY_VALUE) {
            TRY(system_pin(&pinned, i, given[i], memory, &pinned));
            result->given_count++;
        }
    }
    if (result->given_count && result->given_count == system->variable_count)
        TRY(explain_config(system, given, memory, result));
    else
        TRY(fix_diagnose(&pinned, options, memory, &result->found));
    if (!result->given_count && result->found.satisfiable != VERDICT_YES)
        return KTUNE_OK;
    space *valid = NULL;
    ktune_status status = space_open(system, options, &valid);
    if (!status)
        status = explain_space(valid, given, options, memory, result);
    space_close(valid);
    return status;
}
