#include "solver/descent.h"

#include <stdlib.h>
#include <string.h>

enum { NEIGHBOUR_STEPS = 2000 };

static void copy_config(const program *compiled, uint32_t *config)
{
    memcpy(config, compiled->config, compiled->level_count * sizeof *config);
}

ktune_status descent_draw(program *compiled, random_state *random, double *weight)
{
    bool erred = compiled->start == STEP_ERRS;
    *weight = compiled->start == STEP_FAILS ? 0 : 1;
    for (uint32_t depth = 0; depth < compiled->level_count && *weight != 0; depth++) {
        const level *here = &compiled->levels[depth];
        uint32_t passing = here->values->count, chosen = here->values->indices[random_below(random, passing)];
        if (here->first != here->end) {
            passing = 0;
            for (uint32_t i = 0; i < here->values->count; i++)
                if (program_step(compiled, depth, here->values->indices[i]) != STEP_FAILS &&
                    random_below(random, ++passing) == 0)
                    chosen = here->values->indices[i];
        }
        *weight *= passing;
        erred = program_step(compiled, depth, chosen) == STEP_ERRS || erred;
    }
    return erred && *weight > 0 ? system_fail(compiled->graph->system, compiled->config) : KTUNE_OK;
}

typedef struct neighbour_search {
    program *compiled;
    random_state *random;
    const uint32_t *from;
    uint32_t moved_depth, moved_to;
    uint64_t last_step;
} neighbour_search;

/* Keeps each variable's old value where that can be completed, and else tries the others. */
static bool complete(const neighbour_search *state, uint32_t depth)
{
    program *compiled = state->compiled;
    if (depth == compiled->level_count)
        return true;
    const level *here = &compiled->levels[depth];
    uint32_t preferred = depth == state->moved_depth ? state->moved_to : state->from[here->variable];
    if (program_step(compiled, depth, preferred) == STEP_PASSES && complete(state, depth + 1))
        return true;
    if (depth == state->moved_depth ||
        (depth + 1 < compiled->level_count && here->first == here->end && !here[1].live_count))
        return false;
    uint32_t count = here->values->count, start = (uint32_t)random_below(state->random, count);
    for (uint32_t i = 0; i < count && compiled->steps < state->last_step; i++) {
        uint32_t index = here->values->indices[(start + i) % count];
        if (index != preferred && program_step(compiled, depth, index) == STEP_PASSES &&
            complete(state, depth + 1))
            return true;
    }
    return false;
}

bool descent_neighbour(program *compiled, random_state *random, const uint32_t *from, uint32_t *config)
{
    neighbour_search state = {compiled, random, from, 0, 0, compiled->steps + NEIGHBOUR_STEPS};
    uint32_t movable = 0;
    for (uint32_t depth = 0; depth < compiled->level_count; depth++)
        if (compiled->levels[depth].values->count > 1 && random_below(random, ++movable) == 0)
            state.moved_depth = depth;
    if (!movable || compiled->start != STEP_PASSES)
        return false;
    const level *moved = &compiled->levels[state.moved_depth];
    const domain *values = moved->values;
    uint32_t place = 0;
    while (place + 1 < values->count && values->indices[place] != from[moved->variable])
        place++;
    /* Half of the moves go to an adjacent value, and half anywhere. */
    uint64_t choice = random_below(random, 4);
    uint32_t jump = choice == 0 ? 1 : values->count - 1;
    if (choice >= 2)
        jump = 1 + (uint32_t)random_below(random, values->count - 1);
    state.moved_to = values->indices[(place + jump) % values->count];
    if (!complete(&state, 0))
        return false;
    copy_config(compiled, config);
    return true;
}

typedef struct option {
    uint32_t distance, index;
} option;

typedef struct nearest_search {
    program *compiled;
    option *options[SYSTEM_MAX_VARIABLES + 1]; /* by level, nearest first; NULL after the last level */
    uint64_t last_step;
    uint32_t best;
    uint32_t *config;
} nearest_search;

static int by_distance(const void *left, const void *right)
{
    const option *a = left, *b = right;
    return a->distance != b->distance ? THREE_WAY(a->distance, b->distance) : THREE_WAY(a->index, b->index);
}

static void search_nearest(nearest_search *state, uint32_t depth, uint32_t distance)
{
    program *compiled = state->compiled;
    if (!state->options[depth]) {
        state->best = distance;
        copy_config(compiled, state->config);
        return;
    }
    for (uint32_t i = 0; i < compiled->levels[depth].values->count && compiled->steps < state->last_step;
         i++) {
        const option *next = &state->options[depth][i];
        if (distance + next->distance >= state->best)
            return;
        if (program_step(compiled, depth, next->index) == STEP_PASSES)
            search_nearest(state, depth + 1, distance + next->distance);
    }
}

ktune_status descent_nearest(program *compiled, const uint32_t *target, uint64_t max_steps, uint32_t *config,
                             verdict *found)
{
    nearest_search state = {
        .compiled = compiled, .last_step = compiled->steps + max_steps, .best = UINT32_MAX};
    state.config = config;
    arena memory = {0};
    for (uint32_t depth = 0; depth < compiled->level_count; depth++) {
        const level *here = &compiled->levels[depth];
        const variable *entry = &compiled->graph->system->variables[here->variable];
        option *options = state.options[depth] = ARENA_NEW(&memory, option, here->values->count);
        if (!options) {
            arena_free(&memory);
            return KTUNE_NO_MEMORY;
        }
        for (uint32_t i = 0; i < here->values->count; i++)
            options[i] = (option){variable_distance(entry, target[here->variable], here->values->indices[i]),
                                  here->values->indices[i]};
        array_sort(options, here->values->count, sizeof *options, by_distance);
    }
    if (compiled->start == STEP_PASSES)
        search_nearest(&state, 0, 0);
    arena_free(&memory);
    if (state.best != UINT32_MAX)
        *found = VERDICT_YES;
    else
        *found = compiled->steps < state.last_step ? VERDICT_NO : VERDICT_UNKNOWN;
    return KTUNE_OK;
}

static ktune_status walk(program *compiled, uint32_t depth, config_visitor visit, void *context)
{
    if (depth == compiled->level_count)
        return visit(context, compiled->config);
    const domain *values = compiled->levels[depth].values;
    for (uint32_t i = 0; i < values->count; i++)
        if (program_step(compiled, depth, values->indices[i]) == STEP_PASSES)
            TRY(walk(compiled, depth + 1, visit, context));
    return KTUNE_OK;
}

ktune_status descent_each(program *compiled, config_visitor visit, void *context)
{
    return compiled->start == STEP_PASSES ? walk(compiled, 0, visit, context) : KTUNE_OK;
}
