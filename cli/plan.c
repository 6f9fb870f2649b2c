#include <math.h>
#include <string.h>

#include "base/number.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/subject.h"
#include "planner/analysis/compile.h"
#include "planner/lookup/lookup.h"

typedef struct planned {
    lookup stored;
    model cost_model;
    uint32_t config[KTUNE_MAX_PARAMETERS];
    forecast expected;
    uint64_t workspace_bytes;
    text compilers;
} planned;

static void write_forecast(const bound_kernel *kernel, const struct stage_forecast *stage, json_writer *json)
{
    json_open_object(json, NULL);
    write_stage(json, kernel, &stage->shape);
    json_write_integer(json, "registers", stage->load.registers);
    json_write_integer(json, "shared_bytes", stage->load.shared_bytes - stage->shape.dynamic_shared_bytes);
    json_write_integer(json, "spill_bytes", stage->load.spill_bytes);
    json_write_boolean(json, "compiled", stage->compiled);
    json_write_real(json, "occupancy", stage->cost.resident.fraction);
    json_write_integer(json, "resident_blocks", stage->cost.resident.blocks);
    json_write_string(json, "limited_by", stage->cost.resident.limited_by);
    json_write_real(json, "waves", stage->cost.waves);
    json_write_real(json, "balance", stage->cost.balance);
    json_write_real(json, "predicted_ms", stage->cost.time_ms);
    json_open_object(json, "breakdown_ms");
    for (int i = 0; i < RESOURCE_COUNT; i++)
        json_write_real(json, resources[i].name, stage->cost.parts[i]);
    json_close_object(json);
    json_close_object(json);
}

static void write_plan(const kernel_instance *instance, const planned *plan, json_writer *json)
{
    json_open_object(json, NULL);
    write_subject(json, instance);
    write_config(json, "config", instance->kernel, plan->config);
    json_write_real(json, "predicted_ms", plan->expected.stage_count ? plan->expected.time_ms : NAN);
    json_write_boolean(json, "has_cost", model_has_costs(instance->kernel));
    json_write_boolean(json, "calibrated", plan->cost_model.speeds.calibrated);
    json_write_integer(json, "compiled", plan->cost_model.compiled.count);
    if (plan->compilers.length)
        json_write_string(json, "compiler", plan->compilers.data);
    json_write_integer(json, "workspace_bytes", (int64_t)plan->workspace_bytes);
    json_open_list(json, "stages");
    for (uint32_t i = 0; i < plan->expected.stage_count; i++)
        write_forecast(instance->kernel, &plan->expected.stages[i], json);
    json_close_list(json);
    json_close_object(json);
}

static void describe_forecast(const bound_kernel *kernel, const struct stage_forecast *stage, text *out)
{
    const prediction *cost = &stage->cost;
    text_add(out, "\n  ");
    describe_stage(kernel, &stage->shape, out);
    text_format(out, "\n    %lld registers, %s bytes shared, %lld bytes spilled (%s)",
                (long long)stage->load.registers, number_grouped((double)stage->load.shared_bytes).text,
                (long long)stage->load.spill_bytes, stage->compiled ? "compiled" : "estimated");
    text_format(
        out,
        "\n    occupancy %.0f%%: %lld block%s per unit, limited by %s; %s waves, units busy %.0f%%\n    %s:",
        100 * cost->resident.fraction, (long long)cost->resident.blocks,
        cost->resident.blocks == 1 ? "" : "s", cost->resident.limited_by,
        number_rounded(cost->waves, cost->waves < 1000 ? 3 : 12).text, 100 * cost->balance,
        number_duration(cost->time_ms).text);
    const char *separator = " ";
    for (int i = 0; i < RESOURCE_COUNT; i++) {
        if (cost->parts[i] >= 0.005 * cost->time_ms) {
            text_format(out, "%s%s %.0f%%", separator, resources[i].name,
                        100 * cost->parts[i] / cost->time_ms);
            separator = ", ";
        }
    }
}

static void describe_plan(const kernel_instance *instance, const planned *plan, text *out)
{
    describe_subject(instance, out);
    text_add(out, instance->kernel->template->parameter_count ? "\n  " : "");
    system_print(&instance->hard, plan->config, out);
    for (uint32_t i = 0; i < plan->expected.stage_count; i++)
        describe_forecast(instance->kernel, &plan->expected.stages[i], out);
    if (plan->workspace_bytes)
        text_format(out, "\n  workspace: %s bytes", number_grouped((double)plan->workspace_bytes).text);
    if (!plan->expected.stage_count) {
        text_add(out, "\n  with no launch to model, this is the valid configuration nearest to the defaults");
        return;
    }
    text_format(out, "\n  predicted: %s, from %s rates", number_duration(plan->expected.time_ms).text,
                plan->cost_model.speeds.calibrated ? "calibrated" : "nominal");
    if (!model_has_costs(instance->kernel))
        text_add(out, "; with no \"cost\" in the template, each buffer is assumed to be streamed once");
    if (plan->cost_model.compiled.count)
        text_format(out, "; %u configurations compiled", plan->cost_model.compiled.count);
}

/* Goes through the lookup, so that the result is the plan that the library gives for an untuned kernel. */
static ktune_status choose_as_lookup(subject *opened, planned *plan)
{
    answer found;
    TRY(lookup_answer(&plan->stored, &opened->instance, 0, &found));
    lookup_warn_if_suspect(&plan->stored, &found, &terminal_log);
    memcpy(plan->config, found.chosen.config, opened->kernel->parameter_count * sizeof *plan->config);
    return KTUNE_OK;
}

static ktune_status choose_with_engine(subject *opened, engine forced, planned *plan)
{
    cheapest ranked = {0};
    ktune_status status = model_plan(&plan->cost_model, &opened->instance, forced, &ranked);
    if (!status)
        memcpy(plan->config, cheapest_at(&ranked, 0), opened->kernel->parameter_count * sizeof *plan->config);
    cheapest_free(&ranked);
    return status;
}

static ktune_status choose(subject *opened, const options *given, planned *plan)
{
    engine forced = ENGINE_AUTO;
    TRY(option_engine(given, &forced));
    if (given->counts[FLAG_COMPILE])
        return model_plan_compiled(&plan->cost_model, &opened->instance, forced, &terminal_log, plan->config,
                                   &plan->compilers);
    return forced ? choose_with_engine(opened, forced, plan) : choose_as_lookup(opened, plan);
}

static ktune_status load_model(const subject *opened, planned *plan)
{
    lookup_scope scope = {.kernel = opened->kernel, .constraints = opened->constraints};
    ktune_status status = lookup_load(&plan->stored, &scope, opened->database.data);
    if (status && status != KTUNE_NOT_FOUND)
        log_write(&terminal_log, KTUNE_LOG_WARNING, "%s, so the rates are nominal", error_message());
    if (status) {
        lookup_free(&plan->stored);
        TRY(lookup_load(&plan->stored, &scope, NULL));
    }
    catalog_forget_studies(&plan->stored.known);
    plan->cost_model = lookup_model(&plan->stored);
    plan->cost_model.compiled.width = opened->kernel->parameter_count;
    return KTUNE_OK;
}

static ktune_status plan_and_print(subject *opened, const options *given, planned *plan)
{
    TRY(load_model(opened, plan));
    TRY(choose(opened, given, plan));
    TRY(model_predict(&plan->cost_model, &opened->instance, plan->config, &plan->expected));
    TRY(instance_workspace(&opened->instance, NULL, &plan->workspace_bytes));
    json_writer result = {0};
    if (given->counts[FLAG_JSON])
        write_plan(&opened->instance, plan, &result);
    else
        describe_plan(&opened->instance, plan, &result.out);
    return output_json(&result);
}

static ktune_status run(subject *opened, options *given)
{
    planned plan = {0};
    ktune_status status = plan_and_print(opened, given, &plan);
    model_free(&plan.cost_model);
    lookup_free(&plan.stored);
    text_free(&plan.compilers);
    return status;
}

ktune_status command_plan(options *given)
{
    return subject_run(given, run);
}
