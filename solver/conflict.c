#include "solver/conflict.h"

#include <string.h>

#include "base/clock.h"
#include "solver/lower.h"
#include "solver/propagate.h"
#include "solver/smt/smt.h"

enum { QUICK_STEPS = 2000000, WITNESS_SAMPLES = 2000, Z3_WITNESS_SAMPLES = 20 };

static const double CORE_SECONDS = 0.25;

typedef struct conflict_search {
    const constraint_system *system;
    solver_options options;
    double deadline;
    arena *memory;
    formula graph; /* not propagated, so that any constraint can be left out */
    smt *solver;
    goal *goals;
    bool core_timed_out; /* Z3 once found no core in time, so it is not asked again */
} conflict_search;

bool conflict_is_by_device(const constraint_system *system, const conflict *found)
{
    for (uint32_t i = 0; i < found->count; i++)
        if (system->constraints[found->members[i]].from_device)
            return true;
    return false;
}

ktune_status system_subset(const constraint_system *system, const bool *keep, arena *memory,
                           constraint_system *result)
{
    constraint *kept = ARENA_NEW(memory, constraint, system->constraint_count + 1);
    if (!kept)
        return KTUNE_NO_MEMORY;
    *result = *system;
    result->constraints = kept;
    result->constraint_count = 0;
    for (uint32_t i = 0; i < system->constraint_count; i++)
        if (keep[i])
            kept[result->constraint_count++] = system->constraints[i];
    return KTUNE_OK;
}

static void start(conflict_search *state, const constraint_system *system, const solver_options *options,
                  arena *memory)
{
    *state = (conflict_search){
        .system = system, .options = *options, .deadline = solver_deadline(options), .memory = memory};
    state->options.max_steps = QUICK_STEPS;
}

static void finish(conflict_search *state)
{
    smt_close(state->solver);
    formula_free(&state->graph);
}

static const solver_options *time_left(conflict_search *state)
{
    state->options.seconds = MAXIMUM(state->deadline - clock_seconds(), 1e-3);
    return &state->options;
}

/* Narrows `keep` to Z3's core, and leaves it as it is if Z3 finds none in time. */
static ktune_status ask_for_core(conflict_search *state, uint32_t index, uint32_t value_index, bool *keep)
{
    uint32_t count = state->system->constraint_count;
    if (!state->solver) {
        TRY(formula_open(&state->graph, state->system));
        if (!(state->goals = ARENA_NEW(state->memory, goal, count + 1)))
            return KTUNE_NO_MEMORY;
        for (uint32_t i = 0; i < count; i++)
            state->goals[i].term = propagate_strengthen(&state->graph, state->graph.constraints[i]);
        TRY(smt_open(&state->graph, SMT_BIT_VECTORS, 0, &state->solver));
    }
    witness point;
    state->goals[count].term = TERM_TRUE;
    if (index != ANY_VALUE) {
        point.at[index] = value_index;
        state->goals[count].term = formula_is(&state->graph, index, &point);
    }
    verdict answer = VERDICT_UNKNOWN;
    TRY(smt_solve(state->solver, state->goals, count + 1,
                  MINIMUM(state->deadline, clock_seconds() + CORE_SECONDS), &answer, &point));
    state->core_timed_out = answer == VERDICT_UNKNOWN;
    for (uint32_t i = 0; i < count && answer == VERDICT_NO; i++)
        keep[i] = state->goals[i].in_core;
    return KTUNE_OK;
}

/* Whether the kept constraints can hold, with variable `index` pinned unless that is ANY_VALUE. */
static ktune_status can_hold(conflict_search *state, const bool *keep, uint32_t index, uint32_t value_index,
                             verdict *answer)
{
    uint32_t config[SYSTEM_MAX_VARIABLES];
    arena memory = {0};
    constraint_system part;
    ktune_status status = system_subset(state->system, keep, &memory, &part);
    if (status)
        goto done;
    if (index != ANY_VALUE && (status = system_pin(&part, index, value_index, &memory, &part)))
        goto done;
    status = solver_find(&part, time_left(state), answer, config);
done:
    arena_free(&memory);
    /* An omitted constraint may be what prevents an error in another. */
    if (status == KTUNE_INVALID_INPUT)
        *answer = VERDICT_YES;
    return status == KTUNE_INVALID_INPUT ? KTUNE_OK : status;
}

static ktune_status find_conflict(conflict_search *state, uint32_t index, uint32_t value_index, bool *keep,
                                  conflict *result)
{
    uint32_t count = state->system->constraint_count;
    *result = (conflict){.members = ARENA_NEW(state->memory, uint32_t, count), .minimal = true};
    if (!result->members)
        return KTUNE_NO_MEMORY;
    memset(keep, true, count);
    if (state->options.engine != ENGINE_NATIVE && !state->core_timed_out)
        TRY(ask_for_core(state, index, value_index, keep));
    for (uint32_t i = count; i-- > 0;) {
        if (!keep[i])
            continue;
        verdict answer = VERDICT_UNKNOWN;
        keep[i] = false;
        TRY(can_hold(state, keep, index, value_index, &answer));
        keep[i] = answer != VERDICT_NO;
        result->minimal = result->minimal && answer != VERDICT_UNKNOWN;
    }
    for (uint32_t i = 0; i < count; i++)
        if (keep[i])
            result->members[result->count++] = i;
    return KTUNE_OK;
}

ktune_status conflict_find(const constraint_system *system, const solver_options *options, arena *memory,
                           conflict *result)
{
    conflict_search state;
    start(&state, system, options, memory);
    bool *keep = ARENA_NEW(memory, bool, system->constraint_count);
    ktune_status status = keep ? find_conflict(&state, ANY_VALUE, 0, keep, result) : KTUNE_NO_MEMORY;
    finish(&state);
    return status;
}

/* Marks the values of a variable that the kept constraints allow, or all if that cannot be listed. */
static ktune_status mark_allowed(conflict_search *state, const bool *keep, uint32_t index, bool *allowed)
{
    constraint_system part;
    space *valid = NULL;
    TRY(system_subset(state->system, keep, state->memory, &part));
    ktune_status status =
        space_open(&part, &(solver_options){.engine = ENGINE_NATIVE, .max_steps = QUICK_STEPS}, &valid);
    bool listed = !status && space_diagram(valid);
    memset(allowed, !listed, part.variables[index].count);
    if (listed)
        diagram_mark_used(space_diagram(valid), index, allowed);
    space_close(valid);
    return status == KTUNE_INVALID_INPUT ? KTUNE_OK : status;
}

/* Explains the value `first`, and with it every unexplained value for which the same conflict is minimal. */
static ktune_status explain_value(conflict_search *state, uint32_t index, uint32_t first, bool *settled,
                                  exclusion *result)
{
    uint32_t count = state->system->variables[index].count;
    bool *keep = ARENA_NEW(state->memory, bool, state->system->constraint_count);
    bool *allowed = ARENA_NEW(state->memory, bool, count), *shares = ARENA_NEW(state->memory, bool, count);
    *result = (exclusion){.variable = index, .values = ARENA_NEW(state->memory, uint32_t, count)};
    if (!keep || !allowed || !shares || !result->values)
        return KTUNE_NO_MEMORY;
    TRY(find_conflict(state, index, first, keep, &result->reason));
    TRY(mark_allowed(state, keep, index, allowed));
    for (uint32_t i = 0; i < count; i++)
        shares[i] = !settled[i] && !allowed[i];
    for (uint32_t k = 0; k < result->reason.count && result->reason.count > 1; k++) {
        keep[result->reason.members[k]] = false;
        TRY(mark_allowed(state, keep, index, allowed));
        keep[result->reason.members[k]] = true;
        for (uint32_t i = 0; i < count; i++)
            shares[i] = shares[i] && allowed[i];
    }
    for (uint32_t i = 0; i < count; i++) {
        if (shares[i] || i == first) {
            settled[i] = true;
            result->values[result->value_count++] = i;
        }
    }
    return KTUNE_OK;
}

static ktune_status explain_variable(conflict_search *state, const diagram *tree, const keyset *samples,
                                     uint32_t index, exclusion_list *result)
{
    const constraint_system *system = state->system;
    bool *settled = ARENA_NEW(state->memory, bool, system->variables[index].count);
    bool *all = ARENA_NEW(state->memory, bool, system->constraint_count);
    if (!settled || !all)
        return KTUNE_NO_MEMORY;
    memset(all, true, system->constraint_count);
    if (tree)
        diagram_mark_used(tree, index, settled);
    for (uint32_t i = 0; i < samples->count; i++)
        settled[keyset_key(samples, i)[index]] = true;

    for (uint32_t i = 0; i < system->variables[index].count; i++) {
        if (settled[i])
            continue;
        verdict answer = clock_seconds() >= state->deadline ? VERDICT_UNKNOWN : VERDICT_NO;
        if (!tree && answer == VERDICT_NO)
            TRY(can_hold(state, all, index, i, &answer));
        result->complete = result->complete && answer != VERDICT_UNKNOWN;
        if (answer == VERDICT_NO) {
            exclusion found;
            TRY(explain_value(state, index, i, settled, &found));
            TRY(ARRAY_PUSH(&result->found, found));
        }
    }
    return KTUNE_OK;
}

ktune_status conflict_exclusions(space *valid, const solver_options *options, arena *memory,
                                 exclusion_list *result)
{
    conflict_search state;
    start(&state, space_system(valid), options, memory);
    *result = (exclusion_list){.complete = true};
    keyset samples = {.width = state.system->variable_count};
    random_state random = random_seeded(0);
    size_t sample_count = options->engine == ENGINE_Z3 ? Z3_WITNESS_SAMPLES : WITNESS_SAMPLES;
    ktune_status status =
        space_diagram(valid) ? KTUNE_OK : space_sample(valid, &random, sample_count, &samples);
    for (uint32_t i = 0; i < state.system->variable_count && !status; i++)
        status = explain_variable(&state, space_diagram(valid), &samples, i, result);
    keyset_free(&samples);
    finish(&state);
    return status;
}
