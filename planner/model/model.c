#include "planner/model/model.h"

#include <math.h>
#include <stdlib.h>

enum { RANKING_BUDGET = 3000, PLANNING_STEPS = 4000000, USUAL_REGISTERS = 32 };

void model_free(model *knowledge)
{
    keyset_free(&knowledge->compiled);
    free(knowledge->reports.items);
}

bool model_has_costs(const kernel *bound)
{
    for (uint32_t i = 0; i < bound->source->stage_count; i++)
        for (int kind = 0; kind < COST_TERM_COUNT; kind++)
            if (bound->source->stages.items[i].cost[kind])
                return true;
    return false;
}

static ktune_status estimated_registers(instance *at, const template_stage *stage, double *registers)
{
    TRY(instance_real(at, stage->registers, USUAL_REGISTERS, stage->place, registers));
    *registers = fmin(fmax(*registers, 1), 1e6);
    return KTUNE_OK;
}

ktune_status model_learn(model *knowledge, instance *at, const uint32_t *config,
                         const compiled_config *report)
{
    if (keyset_has(&knowledge->compiled, config))
        return KTUNE_OK;
    TRY(ARRAY_RESERVE(&knowledge->reports, knowledge->reports.count + 1));
    TRY(keyset_add(&knowledge->compiled, config, NULL));
    knowledge->reports.items[knowledge->reports.count++] = *report;
    instance_select(at, config);
    for (uint32_t i = 0; i < at->bound->source->stage_count; i++) {
        const resources *used = &report->stages[i];
        double estimate = 0;
        if (!used->registers)
            continue;
        TRY(estimated_registers(at, &at->bound->source->stages.items[i], &estimate));
        knowledge->register_error[i] +=
            log(((double)used->registers + (double)used->spill_bytes / 4) / estimate);
        knowledge->register_reports[i]++;
    }
    return KTUNE_OK;
}

static ktune_status estimate_resources(const model *knowledge, instance *at, const ktune_stage *shape,
                                       workload *load)
{
    const template_stage *stage = &at->bound->source->stages.items[shape->index];
    int64_t cap = 0, most = at->bound->on.facts.max_registers;
    double wanted = 0;
    TRY(estimated_registers(at, stage, &wanted));
    TRY(instance_number(at, stage->max_registers, 0, 4096, stage->place, "max_registers", &cap));
    TRY(instance_number(at, stage->shared_bytes, 0, INT32_MAX, stage->place, "shared_bytes",
                        &load->shared_bytes));
    if (knowledge->register_reports[shape->index])
        wanted *= exp(knowledge->register_error[shape->index] / knowledge->register_reports[shape->index]);
    load->registers = llround(wanted);
    most = cap && (cap < most || !most) ? cap : most;
    if (most && load->registers > most) {
        load->spill_bytes = 4 * (load->registers - most);
        load->registers = most;
    }
    /* An estimate must not declare a launch impossible: the compiler may do better, or spill. */
    const target *facts = &at->bound->on.facts;
    while (load->registers > 8 && !occupancy_of(facts, load->threads, load->registers, 0).blocks) {
        load->registers -= 8;
        load->spill_bytes += 32;
    }
    return KTUNE_OK;
}

/* Without cost terms, take the stage to stream its buffers once, a share for each thread. */
static ktune_status assume_terms(instance *at, const template_stage *stage, workload *load)
{
    double largest = 0;
    for (uint32_t i = 0; i < stage->arguments.count; i++) {
        const template_argument *argument = &at->bound->source->arguments[stage->arguments.items[i]];
        size_t bytes = 0;
        if (argument_is_buffer(argument))
            TRY(instance_bytes(at, stage->arguments.items[i], &bytes));
        load->terms[COST_GLOBAL_BYTES] += (double)bytes * (argument->access == ACCESS_INOUT ? 2 : 1);
        largest = fmax(largest, (double)bytes);
    }
    load->terms[COST_CHAINS] = fmin(largest / 4 / (load->blocks * (double)load->threads), 4);
    return KTUNE_OK;
}

static ktune_status describe_stage(const model *knowledge, instance *at, const resources *used,
                                   struct stage_forecast *out)
{
    const ktune_stage *shape = &out->shape;
    const template_stage *stage = &at->bound->source->stages.items[shape->index];
    workload *load = &out->load;
    *load = (workload){
        .blocks = (double)shape->grid[0] * shape->grid[1] * shape->grid[2],
        .threads = (int64_t)fmin((double)shape->block[0] * shape->block[1] * shape->block[2], INT32_MAX)};
    TRY(estimate_resources(knowledge, at, shape, load));
    if (used && used->registers) {
        load->registers = used->registers;
        load->spill_bytes = used->spill_bytes;
    }
    load->shared_bytes = (used ? used->shared_bytes : load->shared_bytes) + shape->dynamic_shared_bytes;

    bool any = false;
    for (int kind = 0; kind < COST_TERM_COUNT; kind++) {
        /* A CPU's compiler runs the threads of a block as the lanes of a vector, unless told otherwise. */
        double otherwise = kind == COST_LAUNCHES                              ? 1 + stage->clear.count
                           : kind == COST_LANES && at->bound->on.facts.is_cpu ? (double)load->threads
                                                                              : 0;
        ktune_status status =
            instance_real(at, stage->cost[kind], otherwise, cost_term_names[kind], &load->terms[kind]);
        if (status)
            return FAIL_AT(status, "%s.cost.", stage->place);
        any = any || stage->cost[kind];
    }
    return any ? KTUNE_OK : assume_terms(at, stage, load);
}

static double distance_from_defaults(const kernel *bound, const uint32_t *config)
{
    double distance = 0;
    for (uint32_t i = 0; i < bound->parameter_count; i++)
        distance += variable_distance(&bound->parameters[i], bound->defaults[i], config[i]) / 100.0;
    return distance;
}

ktune_status model_predict(const model *knowledge, instance *at, const uint32_t *config, forecast *result)
{
    const kernel *bound = at->bound;
    uint32_t known = keyset_find(&knowledge->compiled, config);
    const compiled_config *report = known == KEYSET_ABSENT ? NULL : &knowledge->reports.items[known];
    instance_select(at, config);
    result->time_ms = 0;
    result->stage_count = 0;
    result->compiled = report != NULL;
    for (uint32_t i = 0; i < bound->source->stage_count && target_has_limits(&bound->on.facts); i++) {
        struct stage_forecast *stage = &result->stages[result->stage_count];
        bool active = false;
        if (bound->source->stages.items[i].role == ROLE_RUN)
            TRY(instance_stage(at, i, &active, &stage->shape));
        if (!active)
            continue;
        TRY(describe_stage(knowledge, at, report ? &report->stages[i] : NULL, stage));
        stage->cost = cost_predict(&bound->on.facts, &knowledge->speeds, &stage->load);
        result->time_ms += stage->cost.time_ms;
        result->stage_count++;
    }
    double work = 1;
    TRY(instance_work(at, &work));
    /* The author's defaults decide between equals; with no costs to go by, they count for much more. */
    double trust = model_has_costs(bound) ? 1e-6 : 0.25;
    result->score = report && !report->fits ? INFINITY
                                            : (result->stage_count ? result->time_ms / work : 1) *
                                                  (1 + trust * distance_from_defaults(bound, config));
    return KTUNE_OK;
}

typedef struct ranking {
    const model *knowledge;
    instance *at;
} ranking;

static ktune_status score(void *context, const uint32_t *config, double *cost)
{
    const ranking *state = context;
    forecast expected;
    TRY(model_predict(state->knowledge, state->at, config, &expected));
    *cost = expected.score;
    return KTUNE_OK;
}

ktune_status model_rank(const model *knowledge, instance *at, space *valid, cheapest *result)
{
    /* What the compiler has seen, and the defaults, must not depend on being drawn. */
    uint32_t nearest[KTUNE_MAX_PARAMETERS];
    *result = (cheapest){.configs.width = at->bound->parameter_count};
    if (space_nearest(valid, at->bound->defaults, nearest) == KTUNE_OK)
        TRY(keyset_add(&result->configs, nearest, NULL));
    for (uint32_t i = 0; i < knowledge->compiled.count; i++)
        if (space_contains(valid, keyset_key(&knowledge->compiled, i)))
            TRY(keyset_add(&result->configs, keyset_key(&knowledge->compiled, i), NULL));
    return space_minimise(valid, score, &(ranking){knowledge, at}, RANKING_BUDGET, result);
}

ktune_status model_plan(const model *knowledge, instance *at, engine forced, cheapest *result)
{
    const problem *questions[] = {&at->planned, &at->firm};
    *result = (cheapest){0};
    bool settled = true;
    for (int i = 0;
         i < 1 + (at->planned.constraint_count > at->firm.constraint_count) && !result->order.count; i++) {
        space *valid = NULL;
        space_size size = {0};
        cheapest_free(result);
        ktune_status status = space_open(
            questions[i],
            &(solver_options){.engine = forced, .max_steps = PLANNING_STEPS, .repeatable = true}, &valid);
        if (!status)
            status = model_rank(knowledge, at, valid, result);
        if (!status && !result->configs.count)
            status = space_count(valid, &size);
        settled = size.kind == COUNT_EXACT;
        space_close(valid);
        TRY(status);
    }
    if (result->order.count)
        return KTUNE_OK;
    if (!settled)
        return FAIL(KTUNE_UNDECIDED,
                    "the solver reached its limit before it found a valid configuration of %s",
                    at->bound->source->name);
    return FAIL(KTUNE_NO_CONFIGURATION,
                "no configuration of %s is valid for this device and size; `ktune explain` tells why",
                at->bound->source->name);
}
