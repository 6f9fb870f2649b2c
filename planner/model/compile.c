#include "planner/model/compile.h"

#include <string.h>

#include "planner/diagnostic.h"
#include "planner/fit.h"
#include "planner/launch.h"

enum { LEADERS = 4, MAX_COMPILED = 32 };

static ktune_status compile_stage(instance *at, const ktune_stage *shape, resources *used)
{
    const device_info *on = &at->bound->on;
    arena memory = {0};
    text binary = {0};
    compile_request request;
    ktune_status status = fit_request(at, shape->index, &memory, &request);
    if (!status)
        status = on->backend->compile(NULL, &on->facts, &request, &binary, used);
    text_free(&binary);
    arena_free(&memory);
    return status ? status : launch_check_resources(&on->facts, shape, used);
}

/* A cause that repeats is not told again, since a fault in the source rules out every configuration alike. */
typedef struct rejections {
    const logger *log;
    hash last_cause;
} rejections;

static void report_rejection(rejections *told, const instance *at, const uint32_t *config)
{
    diagnostic cause = diagnostic_first_error(error_message());
    hash key = hash_start();
    hash_bytes(&key, cause.line, (size_t)cause.length);
    if (memcmp(&key, &told->last_cause, sizeof key) == 0)
        return;
    told->last_cause = key;
    text name = {0};
    problem_print(&at->firm, config, &name);
    log_write(told->log, KTUNE_LOG_INFO, "ruled out %s: %.*s", text_string(&name), cause.length, cause.line);
    text_free(&name);
}

static ktune_status compile_config(model *knowledge, instance *at, const uint32_t *config, rejections *told)
{
    compiled_config report = {0};
    ktune_status status = KTUNE_OK;
    instance_select(at, config);
    for (uint32_t i = 0; i < at->bound->source->stage_count && !status; i++) {
        ktune_stage shape;
        bool active = false;
        TRY(instance_stage(at, i, &active, &shape));
        status = active && at->bound->source->stages.items[i].role == ROLE_RUN
                     ? compile_stage(at, &shape, &report.stages[i])
                     : KTUNE_OK;
    }
    if (status && status != KTUNE_COMPILE_FAILED && status != KTUNE_OUT_OF_RESOURCES)
        return status;
    if (status)
        report_rejection(told, at, config);
    report.fits = !status;
    return model_learn(knowledge, at, config, &report);
}

/* `settled` tells that the ranking's leaders were all compiled already, or that no more may be. */
static ktune_status compile_leaders(model *knowledge, instance *at, const cheapest *ranked, rejections *told,
                                    bool *settled)
{
    *settled = true;
    for (size_t i = 0; i < MINIMUM(ranked->order.count, LEADERS) && knowledge->compiled.count < MAX_COMPILED;
         i++) {
        if (!keyset_has(&knowledge->compiled, cheapest_at(ranked, i))) {
            *settled = false;
            TRY(compile_config(knowledge, at, cheapest_at(ranked, i), told));
        }
    }
    return KTUNE_OK;
}

static ktune_status plan_in(model *knowledge, instance *at, space *valid, const logger *log, cheapest *ranked,
                            uint32_t *config)
{
    rejections told = {.log = log};
    for (bool settled = false; !settled;) {
        cheapest_free(ranked);
        TRY(model_rank(knowledge, at, valid, ranked));
        TRY(compile_leaders(knowledge, at, ranked, &told, &settled));
    }
    for (size_t i = 0; i < ranked->order.count; i++) {
        if (keyset_has(&knowledge->compiled, cheapest_at(ranked, i))) {
            memcpy(config, cheapest_at(ranked, i), at->bound->parameter_count * sizeof *config);
            return KTUNE_OK;
        }
    }
    if (!ranked->configs.count)
        return FAIL(KTUNE_NO_CONFIGURATION, "no configuration is valid; `ktune explain` tells why");
    return FAIL(KTUNE_NO_CONFIGURATION,
                "none of the %u configurations that were tried compiles and fits the device",
                knowledge->compiled.count);
}

ktune_status model_plan_compiled(model *knowledge, instance *at, engine forced, const logger *log,
                                 uint32_t *config)
{
    const device_info *on = &at->bound->on;
    if (at->bound->source->obstacle)
        return FAIL(KTUNE_INVALID_INPUT, "%s", at->bound->source->obstacle);
    if (!on->backend || !on->backend->compiles_offline || !at->bound->source->stage_count)
        return FAIL(KTUNE_INVALID_ARGUMENT, "compiling without running needs a template with stages and a "
                                            "CUDA device or profile, such as profile:h100");
    /* The firm space: the estimates now act through the cost, where the compiler's figures can overrule them.
     */
    space *valid = NULL;
    cheapest ranked = {0};
    ktune_status status = space_open(&at->firm, &(solver_options){.engine = forced}, &valid);
    if (!status)
        status = plan_in(knowledge, at, valid, log, &ranked, config);
    cheapest_free(&ranked);
    space_close(valid);
    return status;
}
