#include "planner/model/model.h"

#include <math.h>
#include <stdlib.h>

#include "device/interpreter.h"
#include "planner/model/counted.h"

enum { RANKING_BUDGET = 3000, PLANNING_STEPS = 4000000, DEFAULT_REGISTERS = 32 };

void model_free(model *cost_model)
{
    keyset_free(&cost_model->compiled);
    free(cost_model->reports.items);
}

bool model_has_costs(const bound_kernel *kernel)
{
    for (uint32_t i = 0; i < kernel->template->stage_count; i++)
        for (int kind = 0; kind < COST_TERM_COUNT; kind++)
            if (kernel->template->stages.items[i].cost[kind])
                return true;
    return false;
}

static ktune_status estimated_registers(kernel_instance *instance, const template_stage *stage,
                                        double *registers)
{
    TRY(instance_real(instance, stage->registers, DEFAULT_REGISTERS, stage->place, registers));
    *registers = fmin(fmax(*registers, 1), 1e6);
    return KTUNE_OK;
}

ktune_status model_learn(model *cost_model, kernel_instance *instance, const uint32_t *config,
                         const compiled_config *report)
{
    if (keyset_has(&cost_model->compiled, config))
        return KTUNE_OK;
    TRY(ARRAY_RESERVE(&cost_model->reports, cost_model->reports.count + 1));
    TRY(keyset_add(&cost_model->compiled, config, NULL));
    cost_model->reports.items[cost_model->reports.count++] = *report;
    instance_select(instance, config);
    for (uint32_t i = 0; i < instance->kernel->template->stage_count; i++) {
        const kernel_usage *used = &report->stages[i];
        double estimate = 0;
        if (!used->registers)
            continue;
        TRY(estimated_registers(instance, &instance->kernel->template->stages.items[i], &estimate));
        cost_model->register_error[i] +=
            log(((double)used->registers + (double)used->spill_bytes / 4) / estimate);
        cost_model->register_reports[i]++;
    }
    return KTUNE_OK;
}

static ktune_status estimate_resources(const model *cost_model, kernel_instance *instance,
                                       const ktune_stage *shape, workload *load)
{
    const template_stage *stage = &instance->kernel->template->stages.items[shape->index];
    int64_t cap = 0, most = instance->kernel->device.properties.max_registers;
    double wanted = 0;
    TRY(estimated_registers(instance, stage, &wanted));
    TRY(instance_number(instance, stage->max_registers, 0, 4096, stage->place, "max_registers", &cap));
    TRY(instance_number(instance, stage->shared_bytes, 0, INT32_MAX, stage->place, "shared_bytes",
                        &load->shared_bytes));
    if (cost_model->register_reports[shape->index])
        wanted *= exp(cost_model->register_error[shape->index] / cost_model->register_reports[shape->index]);
    load->registers = llround(wanted);
    most = cap && (cap < most || !most) ? cap : most;
    if (most && load->registers > most) {
        load->spill_bytes = 4 * (load->registers - most);
        load->registers = most;
    }
    /* An estimate must not declare a launch impossible: the compiler may do better, or spill. */
    const device_properties *properties = &instance->kernel->device.properties;
    while (load->registers > 8 && !occupancy_of(properties, load->threads, load->registers, 0).blocks) {
        load->registers -= 8;
        load->spill_bytes += 32;
    }
    return KTUNE_OK;
}

/* Without cost terms, assume that the stage streams its buffers once, split evenly among its threads. */
static ktune_status assume_terms(kernel_instance *instance, const template_stage *stage, workload *load)
{
    double largest = 0;
    for (uint32_t i = 0; i < stage->reached.count; i++) {
        const template_argument *argument = &instance->kernel->template->arguments[stage->reached.items[i]];
        size_t bytes = 0;
        if (argument_is_buffer(argument))
            TRY(instance_bytes(instance, stage->reached.items[i], &bytes));
        load->terms[RESOURCE_GLOBAL_MEMORY] += (double)bytes * (argument->access == ACCESS_INOUT ? 2 : 1);
        largest = fmax(largest, (double)bytes);
    }
    load->terms[COST_CHAINS] = fmin(largest / 4 / (load->blocks * (double)load->threads), 4);
    return KTUNE_OK;
}

static ktune_status describe_stage(const model *cost_model, kernel_instance *instance,
                                   const kernel_usage *used, struct stage_forecast *out)
{
    const ktune_stage *shape = &out->shape;
    const template_stage *stage = &instance->kernel->template->stages.items[shape->index];
    workload *load = &out->load;
    *load = (workload){
        .blocks = (double)shape->grid[0] * shape->grid[1] * shape->grid[2],
        .threads = (int64_t)fmin((double)shape->block[0] * shape->block[1] * shape->block[2], INT32_MAX)};
    TRY(estimate_resources(cost_model, instance, shape, load));
    if (used && used->registers) {
        load->registers = used->registers;
        load->spill_bytes = used->spill_bytes;
        load->warps = used->warps;
    }
    load->shared_bytes =
        (used && (used->registers || used->shared_bytes) ? used->shared_bytes : load->shared_bytes) +
        shape->dynamic_shared_bytes;

    /* Defaults for omitted terms. A CPU's compiler runs a block's threads as the lanes of a vector. */
    load->terms[RESOURCE_LAUNCH] = 1 + stage->clear.count;
    if (instance->kernel->device.properties.is_cpu)
        load->terms[COST_LANES] = (double)load->threads;
    bool any = false;
    for (int kind = 0; kind < COST_TERM_COUNT; kind++) {
        if (!stage->cost[kind])
            continue;
        ktune_status status =
            instance_real(instance, stage->cost[kind], 0, cost_term_name(kind), &load->terms[kind]);
        if (status)
            return FAIL_AT(status, "%s.cost.", stage->place);
        any = true;
    }
    return any ? KTUNE_OK : assume_terms(instance, stage, load);
}

static double distance_from_defaults(const bound_kernel *kernel, const uint32_t *config)
{
    double distance = 0;
    for (uint32_t i = 0; i < kernel->parameter_count; i++)
        distance += variable_distance(&kernel->parameters[i], kernel->defaults[i], config[i]) / 100.0;
    return distance;
}

ktune_status model_predict(const model *cost_model, kernel_instance *instance, const uint32_t *config,
                           forecast *result)
{
    const bound_kernel *kernel = instance->kernel;
    uint32_t known = keyset_find(&cost_model->compiled, config);
    const compiled_config *report = known == KEYSET_ABSENT ? NULL : &cost_model->reports.items[known];
    instance_select(instance, config);
    result->time_ms = 0;
    result->stage_count = 0;
    for (uint32_t i = 0;
         i < kernel->template->stage_count && properties_have_limits(&kernel->device.properties); i++) {
        struct stage_forecast *stage = &result->stages[result->stage_count];
        bool active = false;
        if (kernel->template->stages.items[i].role == ROLE_RUN)
            TRY(instance_stage(instance, i, &active, &stage->shape));
        if (!active)
            continue;
        stage->compiled = report && report->stages[i].registers;
        TRY(describe_stage(cost_model, instance, report ? &report->stages[i] : NULL, stage));
        stage->cost = cost_predict(&kernel->device.properties, &cost_model->speeds, &stage->load);
        result->time_ms += stage->cost.time_ms;
        result->stage_count++;
    }
    double work = 1;
    TRY(instance_work(instance, &work));
    /* The default configuration breaks ties. Without cost terms, it gets much more weight. */
    double weight = model_has_costs(kernel) ? 1e-6 : 0.25;
    double time_per_work = result->stage_count ? result->time_ms / work : 1;
    result->score = time_per_work * (1 + weight * distance_from_defaults(kernel, config));
    if (report && !report->fits)
        result->score = INFINITY;
    return KTUNE_OK;
}

ktune_status model_predict_counted(const rates *speeds, kernel_instance *instance, const uint32_t *config,
                                   const compiled_config *report, const launch_counts *counts,
                                   forecast *result)
{
    const device_info *device = &instance->kernel->device;
    unit_rates unit = device->backend->interpreter->rates_of(&device->properties);
    double work = 1;
    TRY(model_predict(&(model){.speeds = *speeds}, instance, config, result));
    TRY(instance_work(instance, &work));
    result->time_ms = 0;
    for (struct stage_forecast *stage = result->stages; stage < result->stages + result->stage_count;
         stage++) {
        const kernel_usage *used = &report->stages[stage->shape.index];
        stage->compiled = used->registers > 0;
        TRY(describe_stage(&(model){0}, instance, used, stage));
        stage->cost = counted_predict(&device->properties, &unit, speeds, &stage->load,
                                      &counts[stage->shape.index], &stage->bound);
        result->time_ms += stage->cost.time_ms;
    }
    result->score = result->time_ms / work;
    return KTUNE_OK;
}

static bool is_wrong(const model *cost_model, const uint32_t *config)
{
    return cost_model->wrong && keyset_has(cost_model->wrong, config);
}

bool model_found_only_wrong(const model *cost_model, const cheapest *ranked)
{
    for (uint32_t i = 0; i < ranked->configs.count; i++)
        if (!is_wrong(cost_model, keyset_key(&ranked->configs, i)))
            return false;
    return ranked->configs.count > 0;
}

static ktune_status refuse_only_wrong(const model *cost_model, const kernel_instance *instance,
                                      const cheapest *ranked)
{
    if (!model_found_only_wrong(cost_model, ranked))
        return KTUNE_OK;
    return FAIL(KTUNE_NO_CONFIGURATION, MODEL_ONLY_WRONG_MESSAGE, instance->kernel->template->name);
}

typedef struct ranking {
    const model *cost_model;
    kernel_instance *instance;
} ranking;

static ktune_status score(void *context, const uint32_t *config, double *cost)
{
    const ranking *state = context;
    forecast expected;
    *cost = INFINITY;
    if (is_wrong(state->cost_model, config))
        return KTUNE_OK;
    TRY(model_predict(state->cost_model, state->instance, config, &expected));
    *cost = expected.score;
    return KTUNE_OK;
}

static ktune_status rank_space(const model *cost_model, kernel_instance *instance, space *valid,
                               cheapest *result)
{
    /* The compiled configurations and the default one are always ranked, even if the sample misses them. */
    uint32_t nearest[KTUNE_MAX_PARAMETERS];
    *result = (cheapest){.configs.width = instance->kernel->parameter_count};
    if (space_nearest(valid, instance->kernel->defaults, nearest) == KTUNE_OK)
        TRY(keyset_add(&result->configs, nearest, NULL));
    for (uint32_t i = 0; i < cost_model->compiled.count; i++)
        if (space_contains(valid, keyset_key(&cost_model->compiled, i)))
            TRY(keyset_add(&result->configs, keyset_key(&cost_model->compiled, i), NULL));
    return space_minimise(valid, score, &(ranking){cost_model, instance}, RANKING_BUDGET, result);
}

ktune_status model_rank(const model *cost_model, kernel_instance *instance, space *valid, cheapest *result)
{
    TRY(rank_space(cost_model, instance, valid, result));
    return refuse_only_wrong(cost_model, instance, result);
}

/* Sets `decided` if an empty result proves that the system has no valid configuration. */
static ktune_status rank_system(const model *cost_model, kernel_instance *instance,
                                const constraint_system *system, engine forced, cheapest *result,
                                bool *decided)
{
    const solver_options options = {.engine = forced, .max_steps = PLANNING_STEPS, .repeatable = true};
    space *valid = NULL;
    space_size size = {.kind = COUNT_EXACT};
    ktune_status status = space_open(system, &options, &valid);
    if (status || (status = rank_space(cost_model, instance, valid, result)))
        goto done;
    if (!result->configs.count)
        status = space_count(valid, &size);
    *decided = size.kind == COUNT_EXACT;
done:
    space_close(valid);
    return status;
}

ktune_status model_plan(const model *cost_model, kernel_instance *instance, engine forced, cheapest *result)
{
    *result = (cheapest){0};
    bool decided = true;
    TRY(rank_system(cost_model, instance, &instance->planned, forced, result, &decided));
    if (!result->order.count && instance->planned.constraint_count > instance->hard.constraint_count) {
        cheapest_free(result);
        TRY(rank_system(cost_model, instance, &instance->hard, forced, result, &decided));
    }
    if (result->order.count)
        return KTUNE_OK;
    TRY(refuse_only_wrong(cost_model, instance, result));
    if (!decided)
        return FAIL(KTUNE_UNDECIDED,
                    "the solver reached its limit before it found a valid configuration of %s",
                    instance->kernel->template->name);
    return FAIL(KTUNE_NO_CONFIGURATION,
                "no configuration of %s is valid for this device and size; `ktune explain` tells why",
                instance->kernel->template->name);
}
