#include "planner/analysis/compile.h"

#include <string.h>

#include "device/diagnostic.h"
#include "planner/instance/fit.h"
#include "planner/instance/launch.h"

enum { TOP_RANKED = 4, MAX_COMPILED = 32 };

static ktune_status compile_stage(kernel_instance *instance, const ktune_stage *shape, kernel_usage *used)
{
    arena memory = {0};
    build stage;
    ktune_status status = fit_request(instance, shape->index, shape, &memory, &stage);
    if (status || (status = fit_compile(instance, shape->index, &stage)))
        goto done;
    status = launch_check_resources(&instance->kernel->device.properties, shape, &stage.used);
done:
    *used = stage.used;
    text_free(&stage.binary);
    arena_free(&memory);
    return status;
}

void rejections_log(rejections *logged, const kernel_instance *instance, const uint32_t *config,
                    const char *message)
{
    enum { MOST_SHOWN = 3 };
    diagnostic cause = diagnostic_first_error(message);
    hash key = hash_start();
    hash_bytes(&key, cause.line, (size_t)cause.length);
    if (memcmp(&key, &logged->last_cause, sizeof key) == 0)
        return;
    logged->last_cause = key;
    text name = {0};
    system_print(&instance->hard, config, &name);
    if (++logged->count <= MOST_SHOWN)
        log_write(logged->log, KTUNE_LOG_INFO, "ruled out %s: %.*s", text_string(&name), cause.length,
                  cause.line);
    else if (logged->count == MOST_SHOWN + 1)
        log_write(logged->log, KTUNE_LOG_INFO, "more configurations fail, for other causes");
    text_free(&name);
}

static ktune_status compile_stages(kernel_instance *instance, compiled_config *report)
{
    for (uint32_t i = 0; i < instance->kernel->template->stage_count; i++) {
        ktune_stage shape;
        bool active = false;
        TRY(instance_stage(instance, i, &active, &shape));
        if (active && instance->kernel->template->stages.items[i].role == ROLE_RUN)
            TRY(compile_stage(instance, &shape, &report->stages[i]));
    }
    return KTUNE_OK;
}

static ktune_status compile_config(model *cost_model, kernel_instance *instance, const uint32_t *config,
                                   rejections *logged)
{
    compiled_config report = {0};
    instance_select(instance, config);
    ktune_status status = compile_stages(instance, &report);
    if (status == KTUNE_COMPILE_FAILED || status == KTUNE_OUT_OF_RESOURCES)
        rejections_log(logged, instance, config, error_message());
    else if (status)
        return status;
    report.fits = status == KTUNE_OK;
    return model_learn(cost_model, instance, config, &report);
}

/* Compiles the top-ranked configurations. `settled` means that none was left, or that the limit is reached.
 */
static ktune_status compile_top_ranked(model *cost_model, kernel_instance *instance, const cheapest *ranked,
                                       rejections *logged, bool *settled)
{
    *settled = true;
    for (size_t i = 0;
         i < MINIMUM(ranked->order.count, TOP_RANKED) && cost_model->compiled.count < MAX_COMPILED; i++) {
        if (!keyset_has(&cost_model->compiled, cheapest_at(ranked, i))) {
            *settled = false;
            TRY(compile_config(cost_model, instance, cheapest_at(ranked, i), logged));
        }
    }
    return KTUNE_OK;
}

static ktune_status plan_in(model *cost_model, kernel_instance *instance, space *valid, const logger *log,
                            cheapest *ranked, uint32_t *config)
{
    rejections logged = {.log = log};
    for (bool settled = false; !settled;) {
        cheapest_free(ranked);
        TRY(model_rank(cost_model, instance, valid, ranked));
        TRY(compile_top_ranked(cost_model, instance, ranked, &logged, &settled));
    }
    for (size_t i = 0; i < ranked->order.count; i++) {
        if (keyset_has(&cost_model->compiled, cheapest_at(ranked, i))) {
            memcpy(config, cheapest_at(ranked, i), instance->kernel->parameter_count * sizeof *config);
            return KTUNE_OK;
        }
    }
    if (!ranked->configs.count)
        return FAIL(KTUNE_NO_CONFIGURATION, "no configuration is valid; `ktune explain` tells why");
    return FAIL(KTUNE_NO_CONFIGURATION,
                "none of the %u configurations that were tried compiles and fits the device",
                cost_model->compiled.count);
}

ktune_status model_plan_compiled(model *cost_model, kernel_instance *instance, space *valid,
                                 const logger *log, uint32_t *config)
{
    cheapest ranked = {0};
    ktune_status status = plan_in(cost_model, instance, valid, log, &ranked, config);
    cheapest_free(&ranked);
    return status;
}
