#include "solver/space.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "solver/descent.h"
#include "solver/lower.h"
#include "solver/propagate.h"
#include "solver/smt/search.h"

enum { DEFAULT_STEPS = 40000000, DEFAULT_SECONDS = 30, REPEATABLE_EFFORT = 5000000, ESTIMATE_DRAWS = 20000 };

const char *const engine_names[] = {"auto", "native", "z3", NULL};

struct space {
    solver_options options;
    formula graph;
    program compiled;
    diagram tree;
    bool empty, has_diagram, is_listed;
    keyset listed;
    smt_search *z3; /* opened on first use */
};

double solver_deadline(const solver_options *options)
{
    return options->repeatable
               ? INFINITY
               : clock_seconds() + (options->seconds > 0 ? options->seconds : DEFAULT_SECONDS);
}

static ktune_status need_z3(space *valid)
{
    return valid->z3 ? KTUNE_OK
                     : smt_search_open(&valid->graph, valid->options.repeatable ? REPEATABLE_EFFORT : 0,
                                       &valid->z3);
}

static ktune_status compile_space(const constraint_system *system, const solver_options *options,
                                  space **result)
{
    space *valid = *result = calloc(1, sizeof *valid);
    if (!valid)
        return FAIL_MEMORY();
    valid->options = *options;
    if (!valid->options.max_steps)
        valid->options.max_steps = DEFAULT_STEPS;
    TRY(formula_open(&valid->graph, system));
    TRY(propagate_domains(&valid->graph, &valid->empty));
    return valid->empty ? KTUNE_OK : program_compile(&valid->compiled, &valid->graph);
}

static ktune_status open_space(const constraint_system *system, const solver_options *options,
                               bool first_only, space **result)
{
    TRY(compile_space(system, options, result));
    space *valid = *result;
    if (valid->empty)
        return KTUNE_OK;
    if (options->engine == ENGINE_Z3) {
        TRY(need_z3(valid));
        return smt_search_reject_errors(valid->z3, solver_deadline(options));
    }
    ktune_status status = diagram_build(&valid->tree, &valid->compiled, valid->options.max_steps, first_only);
    valid->has_diagram = status == KTUNE_OK;
    valid->empty = valid->has_diagram && diagram_count(&valid->tree) == 0;
    if (status == KTUNE_UNDECIDED)
        diagram_free(&valid->tree);
    return status == KTUNE_UNDECIDED ? KTUNE_OK : status;
}

ktune_status space_open(const constraint_system *system, const solver_options *options, space **result)
{
    return open_space(system, options, false, result);
}

ktune_status space_open_listed(const constraint_system *system, const uint32_t *configs, size_t count,
                               space **result)
{
    TRY(compile_space(system, &(solver_options){0}, result));
    space *valid = *result;
    valid->listed.width = system->variable_count;
    for (size_t i = 0; i < count; i++)
        if (space_contains(valid, configs + i * valid->listed.width))
            TRY(keyset_add(&valid->listed, configs + i * valid->listed.width, NULL));
    valid->is_listed = valid->has_diagram = true;
    valid->empty = !valid->listed.count;
    return diagram_of_list(&valid->tree, system, &valid->listed);
}

void space_close(space *valid)
{
    if (!valid)
        return;
    smt_search_close(valid->z3);
    keyset_free(&valid->listed);
    diagram_free(&valid->tree);
    program_free(&valid->compiled);
    formula_free(&valid->graph);
    free(valid);
}

const constraint_system *space_system(const space *valid)
{
    return valid->graph.system;
}

const diagram *space_diagram(const space *valid)
{
    return valid->has_diagram ? &valid->tree : NULL;
}

bool space_is_listed(const space *valid)
{
    return valid->is_listed;
}

bool space_contains(space *valid, const uint32_t *config)
{
    if (valid->is_listed)
        return keyset_has(&valid->listed, config);
    return !valid->empty && program_accepts(&valid->compiled, config);
}

bool space_neighbour(space *valid, random_state *random, const uint32_t *from, uint32_t *config)
{
    if (!valid->is_listed)
        return !valid->empty && descent_neighbour(&valid->compiled, random, from, config);
    if (valid->listed.count > 1)
        diagram_vary(&valid->tree, random, from, config);
    return valid->listed.count > 1;
}

static ktune_status estimate_count(space *valid, space_size *size)
{
    random_state random = random_seeded(0);
    uint64_t last_step = valid->compiled.steps + valid->options.max_steps;
    double sum = 0;
    int draws = 0;
    for (; draws < ESTIMATE_DRAWS && valid->compiled.steps < last_step; draws++) {
        double weight = 0;
        TRY(descent_draw(&valid->compiled, &random, &weight));
        sum += weight;
    }
    size->valid = sum > 0 ? ceil(sum / draws) : 0;
    size->kind = sum > 0 ? COUNT_ESTIMATE : COUNT_AT_LEAST;
    return KTUNE_OK;
}

ktune_status space_count(space *valid, space_size *size)
{
    const constraint_system *system = valid->graph.system;
    *size = (space_size){.cartesian = 1};
    for (uint32_t i = 0; i < system->variable_count; i++)
        size->cartesian *= system->variables[i].count;
    if (valid->empty)
        return KTUNE_OK;
    if (valid->has_diagram) {
        size->valid = diagram_count(&valid->tree);
        size->kind = size->valid <= 0x1p53 ? COUNT_EXACT : COUNT_ESTIMATE;
        return KTUNE_OK;
    }
    if (valid->options.engine != ENGINE_Z3)
        TRY(estimate_count(valid, size));
    if (size->valid > 0 || valid->options.engine == ENGINE_NATIVE)
        return KTUNE_OK;
    bool complete = false;
    TRY(need_z3(valid));
    TRY(smt_search_count(valid->z3, valid->options.engine == ENGINE_Z3 ? SIZE_MAX : 100,
                         solver_deadline(&valid->options), &size->valid, &complete));
    size->kind = complete ? COUNT_EXACT : COUNT_AT_LEAST;
    return KTUNE_OK;
}

ktune_status space_each(space *valid, config_visitor visit, void *context)
{
    if (valid->empty)
        return KTUNE_OK;
    if (valid->has_diagram)
        return diagram_each(&valid->tree, visit, context);
    if (valid->options.engine != ENGINE_Z3)
        return descent_each(&valid->compiled, visit, context);
    return smt_search_each(valid->z3, solver_deadline(&valid->options), visit, context);
}

/* Takes ranks from a shuffle of all of them, for when most draws would be repeats. */
static ktune_status sample_by_shuffle(const diagram *tree, random_state *random, size_t wanted, keyset *into)
{
    size_t left = (size_t)diagram_count(tree);
    uint32_t *ranks = calloc(left, sizeof *ranks), config[SYSTEM_MAX_VARIABLES];
    if (!ranks)
        return FAIL_MEMORY();
    for (size_t i = 0; i < left; i++)
        ranks[i] = (uint32_t)i;
    ktune_status status = KTUNE_OK;
    while (left && into->count < wanted && !status) {
        size_t pick = random_below(random, left);
        diagram_at(tree, ranks[pick], config);
        ranks[pick] = ranks[--left];
        status = keyset_add(into, config, NULL);
    }
    free(ranks);
    return status;
}

static ktune_status sample_diagram(const diagram *tree, random_state *random, size_t wanted, keyset *into)
{
    if (diagram_count(tree) <= fmin(2 * (double)wanted, UINT32_MAX))
        return sample_by_shuffle(tree, random, wanted, into);
    while (into->count < wanted) {
        uint32_t config[SYSTEM_MAX_VARIABLES];
        diagram_draw(tree, random, config);
        TRY(keyset_add(into, config, NULL));
    }
    return KTUNE_OK;
}

/* Gives up after half of `max_steps` without a new configuration. */
static ktune_status sample_by_descent(space *valid, random_state *random, size_t wanted, keyset *into)
{
    program *compiled = &valid->compiled;
    uint64_t patience = valid->options.max_steps / 2;
    for (uint64_t last_step = compiled->steps + patience;
         into->count < wanted && compiled->steps++ < last_step;) {
        double weight = 0;
        uint32_t before = into->count;
        TRY(descent_draw(compiled, random, &weight));
        if (weight > 0)
            TRY(keyset_add(into, compiled->config, NULL));
        if (into->count > before)
            last_step = compiled->steps + patience;
    }
    return KTUNE_OK;
}

ktune_status space_sample(space *valid, random_state *random, size_t count, keyset *into)
{
    size_t wanted = into->count + MINIMUM(count, UINT32_MAX / 2);
    if (valid->empty)
        return KTUNE_OK;
    if (valid->has_diagram)
        return sample_diagram(&valid->tree, random, wanted, into);
    if (valid->options.engine != ENGINE_Z3)
        TRY(sample_by_descent(valid, random, wanted, into));
    if (into->count >= wanted || valid->options.engine == ENGINE_NATIVE)
        return KTUNE_OK;
    TRY(need_z3(valid));
    return smt_search_sample(valid->z3, random, wanted, solver_deadline(&valid->options), into);
}

static ktune_status find_nearest(space *valid, const uint32_t *target, uint32_t *config, verdict *found)
{
    if (valid->empty) {
        *found = VERDICT_NO;
        return KTUNE_OK;
    }
    if (valid->has_diagram) {
        *found = VERDICT_YES;
        return diagram_nearest(&valid->tree, target, config);
    }
    *found = VERDICT_UNKNOWN;
    if (valid->options.engine != ENGINE_Z3)
        TRY(descent_nearest(&valid->compiled, target, valid->options.max_steps / 2, config, found));
    if (*found != VERDICT_UNKNOWN || valid->options.engine == ENGINE_NATIVE)
        return KTUNE_OK;
    TRY(need_z3(valid));
    return smt_search_nearest(valid->z3, target, solver_deadline(&valid->options), config, found);
}

ktune_status space_nearest(space *valid, const uint32_t *target, uint32_t *config)
{
    verdict found = VERDICT_UNKNOWN;
    TRY(find_nearest(valid, target, config, &found));
    if (found == VERDICT_UNKNOWN)
        return FAIL(KTUNE_UNDECIDED, "the solver reached its limit before it found a valid configuration");
    return found == VERDICT_YES ? KTUNE_OK : FAIL(KTUNE_NO_CONFIGURATION, "no configuration is valid");
}

ktune_status solver_find(const constraint_system *system, const solver_options *options, verdict *answer,
                         uint32_t *config)
{
    uint32_t anything[SYSTEM_MAX_VARIABLES];
    memset(anything, 0xff, sizeof anything);
    space *valid = NULL;
    ktune_status status = open_space(system, options, true, &valid);
    if (!status)
        status = find_nearest(valid, anything, config, answer);
    space_close(valid);
    return status;
}
