#include "solver/smt/search.h"

#include <stdlib.h>
#include <string.h>

#include "solver/smt/smt.h"

struct smt_search {
    formula *graph;
    smt *solver;
    goal *goals; /* the constraints, and room for one goal per variable and one more */
    size_t goal_count;
    keyset found; /* by sampling */
    bool complete;
};

ktune_status smt_search_open(formula *graph, unsigned effort, smt_search **result)
{
    const constraint_system *system = graph->system;
    smt_search *search = calloc(1, sizeof *search);
    if (!search)
        return FAIL_MEMORY();
    *search = (smt_search){
        .graph = graph, .goal_count = system->constraint_count, .found.width = system->variable_count};
    search->goals = calloc(search->goal_count + system->variable_count + 1, sizeof *search->goals);
    for (size_t i = 0; search->goals && i < search->goal_count; i++)
        search->goals[i].term = graph->constraints[i];
    ktune_status status =
        search->goals ? smt_open(graph, SMT_BIT_VECTORS, effort, &search->solver) : FAIL_MEMORY();
    if (status)
        smt_search_close(search);
    *result = status ? NULL : search;
    return status;
}

void smt_search_close(smt_search *search)
{
    if (!search)
        return;
    smt_close(search->solver);
    keyset_free(&search->found);
    free(search->goals);
    free(search);
}

ktune_status smt_search_reject_errors(smt_search *search, double deadline)
{
    size_t count = search->goal_count;
    for (size_t i = 0; i < count; i++) {
        if (!formula_term(search->graph, search->goals[i].term)->range.may_err)
            continue;
        for (size_t k = 0; k < count; k++)
            search->goals[k].kind = k == i ? GOAL_ERRS : GOAL_HOLDS_OR_ERRS;
        verdict answer = VERDICT_UNKNOWN;
        witness point;
        TRY(smt_solve(search->solver, search->goals, count, deadline, &answer, &point));
        if (answer == VERDICT_YES)
            return system_fail(search->graph->system, point.at);
    }
    for (size_t i = 0; i < count; i++)
        search->goals[i].kind = GOAL_HOLDS;
    return KTUNE_OK;
}

/* Looks for a configuration not found yet, under `extra` more goals, and keeps it. One is excluded only when
 * it comes a second time, since every exclusion slows Z3 down. */
static ktune_status find_another(smt_search *search, size_t extra, double deadline, verdict *answer)
{
    smt_use_exclusions(search->solver, true);
    for (;;) {
        witness point;
        TRY(smt_solve(search->solver, search->goals, search->goal_count + extra, deadline, answer, &point));
        search->complete = *answer == VERDICT_NO && !extra;
        if (*answer != VERDICT_YES)
            return KTUNE_OK;
        if (!keyset_has(&search->found, point.at))
            return keyset_add(&search->found, point.at, NULL);
        TRY(smt_exclude(search->solver, point.at));
    }
}

typedef struct listing {
    smt_search *search;
    double deadline;
    ARRAY(goal) goals; /* the constraints, the values bound so far, and those already listed at each level */
    config_visitor visit;
    void *context;
    size_t count, enough;
    bool stopped;
} listing;

/* Lists the solutions that agree with `point` on the variables before `index`. It splits by assumptions, as
 * a clause against each solution would make every later call slower. */
static ktune_status list_from(listing *state, uint32_t index, witness point)
{
    formula *graph = state->search->graph;
    if (index == graph->system->variable_count) {
        state->stopped = ++state->count >= state->enough;
        return state->visit ? state->visit(state->context, point.at) : KTUNE_OK;
    }
    size_t before = state->goals.count;
    verdict answer = VERDICT_YES;
    for (uint32_t seen = 1; answer == VERDICT_YES; seen++) {
        TRY(ARRAY_PUSH(&state->goals, (goal){.term = formula_is(graph, index, &point)}));
        TRY(list_from(state, index + 1, point));
        if (state->stopped || seen == graph->domains[index].count)
            break;
        state->goals.items[state->goals.count - 1].kind = GOAL_FAILS;
        TRY(smt_solve(state->search->solver, state->goals.items, state->goals.count, state->deadline, &answer,
                      &point));
        state->stopped = answer == VERDICT_UNKNOWN;
    }
    state->goals.count = before;
    return KTUNE_OK;
}

static ktune_status list_all(listing *state)
{
    smt_search *search = state->search;
    verdict answer = VERDICT_UNKNOWN;
    witness point;
    smt_use_exclusions(search->solver, false);
    TRY(smt_solve(search->solver, search->goals, search->goal_count, state->deadline, &answer, &point));
    state->stopped = answer == VERDICT_UNKNOWN;
    if (answer != VERDICT_YES)
        return KTUNE_OK;
    TRY(ARRAY_RESERVE(&state->goals, search->goal_count));
    memcpy(state->goals.items, search->goals, search->goal_count * sizeof *search->goals);
    state->goals.count = search->goal_count;
    ktune_status status = list_from(state, 0, point);
    free(state->goals.items);
    return status;
}

ktune_status smt_search_count(smt_search *search, size_t enough, double deadline, double *count,
                              bool *complete)
{
    listing state = {.search = search, .deadline = deadline, .enough = enough};
    TRY(list_all(&state));
    *count = (double)state.count;
    *complete = !state.stopped;
    return KTUNE_OK;
}

ktune_status smt_search_each(smt_search *search, double deadline, config_visitor visit, void *context)
{
    listing state = {
        .search = search, .deadline = deadline, .visit = visit, .context = context, .enough = SIZE_MAX};
    TRY(list_all(&state));
    return state.stopped
               ? FAIL(KTUNE_UNDECIDED, "Z3 reached its time limit after %zu configurations", state.count)
               : KTUNE_OK;
}

/* Assumes a random value for every variable, and drops assumptions in the unsat core until there is a
 * solution. Without them, Z3 would return near copies of its last solution. */
static ktune_status find_at_random(smt_search *search, random_state *random, double deadline, verdict *answer)
{
    goal *assumed = search->goals + search->goal_count;
    size_t count = search->graph->system->variable_count;
    witness point;
    for (uint32_t i = 0; i < count; i++) {
        const domain *left = &search->graph->domains[i];
        point.at[i] = left->indices[random_below(random, left->count)];
        assumed[i] = (goal){.term = formula_is(search->graph, i, &point)};
    }
    for (;;) {
        TRY(find_another(search, count, deadline, answer));
        if (*answer != VERDICT_NO || !count)
            return KTUNE_OK;
        size_t dropped = count - 1, seen = 0;
        for (size_t i = 0; i < count; i++)
            if (assumed[i].in_core && random_below(random, ++seen) == 0)
                dropped = i;
        assumed[dropped] = assumed[--count];
    }
}

ktune_status smt_search_sample(smt_search *search, random_state *random, size_t wanted, double deadline,
                               keyset *into)
{
    size_t earlier = search->found.count;
    for (verdict answer = VERDICT_YES; answer == VERDICT_YES && !search->complete && into->count < wanted;) {
        TRY(find_at_random(search, random, deadline, &answer));
        if (answer == VERDICT_YES)
            TRY(keyset_add(into, keyset_key(&search->found, search->found.count - 1), NULL));
    }
    /* Z3 will not repeat what it found for earlier calls. A prime stride visits each of those once. */
    size_t start = earlier ? random_below(random, earlier) : 0;
    for (size_t i = 0; i < earlier && into->count < wanted; i++)
        TRY(keyset_add(into, keyset_key(&search->found, (start + i * 2654435761U) % earlier), NULL));
    return KTUNE_OK;
}

ktune_status smt_search_nearest(smt_search *search, const uint32_t *target, double deadline, uint32_t *config,
                                verdict *found)
{
    formula *graph = search->graph;
    term_id total = formula_constant(graph, value_integer(0));
    for (uint32_t i = 0; i < graph->system->variable_count; i++) {
        const variable *entry = &graph->system->variables[i];
        if (target[i] == ANY_VALUE || graph->domains[i].count == 1)
            continue;
        uint32_t *distances = ARENA_NEW(&graph->memory, uint32_t, entry->count);
        if (!distances)
            return KTUNE_NO_MEMORY;
        for (uint32_t k = 0; k < entry->count; k++)
            distances[k] = variable_distance(entry, target[i], k);
        total = formula_binary(graph, OP_ADD, total, formula_table(graph, i, distances));
    }
    witness point;
    bool proved = false;
    smt_use_exclusions(search->solver, false);
    TRY(smt_minimise(search->solver, search->goals, search->goal_count, total, deadline, found, &point,
                     &proved));
    if (*found == VERDICT_YES)
        memcpy(config, point.at, graph->system->variable_count * sizeof *config);
    return KTUNE_OK;
}
