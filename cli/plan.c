#include <math.h>
#include <string.h>

#include "base/number.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/subject.h"
#include "planner/lookup/ladder.h"
#include "planner/model/compile.h"

typedef struct planned {
    model knowledge;
    uint32_t config[KTUNE_MAX_PARAMETERS];
    forecast expected;
    uint64_t workspace_bytes;
} planned;

static void write_forecast(const kernel *bound, const struct stage_forecast *stage, json_writer *json)
{
    json_open_object(json, NULL);
    write_stage(json, bound, &stage->shape);
    json_write_integer(json, "registers", stage->load.registers);
    json_write_integer(json, "shared_bytes", stage->load.shared_bytes - stage->shape.dynamic_shared_bytes);
    json_write_integer(json, "spill_bytes", stage->load.spill_bytes);
    json_write_real(json, "occupancy", stage->cost.resident.fraction);
    json_write_integer(json, "resident_blocks", stage->cost.resident.blocks);
    json_write_string(json, "limited_by", stage->cost.resident.limited_by);
    json_write_real(json, "waves", stage->cost.waves);
    json_write_real(json, "balance", stage->cost.balance);
    json_write_real(json, "predicted_ms", stage->cost.time_ms);
    json_open_object(json, "breakdown_ms");
    for (int i = 0; i < PART_COUNT; i++)
        json_write_real(json, time_part_names[i], stage->cost.parts[i]);
    json_close_object(json);
    json_close_object(json);
}

static void write_plan(const instance *at, const planned *plan, json_writer *json)
{
    json_open_object(json, NULL);
    write_subject(json, at);
    write_config(json, "config", at->bound, plan->config);
    json_write_real(json, "predicted_ms", plan->expected.stage_count ? plan->expected.time_ms : NAN);
    json_write_boolean(json, "has_cost", model_has_costs(at->bound));
    json_write_boolean(json, "calibrated", plan->knowledge.speeds.calibrated);
    json_write_integer(json, "compiled", plan->knowledge.compiled.count);
    json_write_integer(json, "workspace_bytes", (int64_t)plan->workspace_bytes);
    json_open_list(json, "stages");
    for (uint32_t i = 0; i < plan->expected.stage_count; i++)
        write_forecast(at->bound, &plan->expected.stages[i], json);
    json_close_list(json);
    json_close_object(json);
}

static void describe_forecast(const kernel *bound, const struct stage_forecast *stage, bool compiled,
                              text *out)
{
    const prediction *cost = &stage->cost;
    text_add(out, "\n  ");
    describe_stage(bound, &stage->shape, out);
    text_format(out, "\n    %lld registers, %s bytes shared, %lld bytes spilled (%s)",
                (long long)stage->load.registers, number_grouped((double)stage->load.shared_bytes).text,
                (long long)stage->load.spill_bytes, compiled ? "compiled" : "estimated");
    text_format(
        out,
        "\n    occupancy %.0f%%: %lld block%s per unit, limited by %s; %s waves, units busy %.0f%%\n    %s:",
        100 * cost->resident.fraction, (long long)cost->resident.blocks,
        cost->resident.blocks == 1 ? "" : "s", cost->resident.limited_by,
        number_rounded(cost->waves, cost->waves < 1000 ? 3 : 12).text, 100 * cost->balance,
        number_duration(cost->time_ms).text);
    const char *separator = " ";
    for (int i = 0; i < PART_COUNT; i++) {
        if (cost->parts[i] >= 0.005 * cost->time_ms) {
            text_format(out, "%s%s %.0f%%", separator, time_part_names[i],
                        100 * cost->parts[i] / cost->time_ms);
            separator = ", ";
        }
    }
}

static void describe_plan(const instance *at, const planned *plan, text *out)
{
    describe_subject(at, out);
    text_add(out, "\n  ");
    problem_print(&at->firm, plan->config, out);
    for (uint32_t i = 0; i < plan->expected.stage_count; i++)
        describe_forecast(at->bound, &plan->expected.stages[i], plan->expected.compiled, out);
    if (plan->workspace_bytes)
        text_format(out, "\n  workspace: %s bytes", number_grouped((double)plan->workspace_bytes).text);
    if (!plan->expected.stage_count) {
        text_add(out, "\n  with no launch to model, this is the valid configuration nearest to the defaults");
        return;
    }
    text_format(out, "\n  predicted: %s, from %s rates", number_duration(plan->expected.time_ms).text,
                plan->knowledge.speeds.calibrated ? "calibrated" : "nominal");
    if (!model_has_costs(at->bound))
        text_add(out, "; with no \"cost\" in the template, each buffer is taken to be streamed once");
    if (plan->knowledge.compiled.count)
        text_format(out, "; %u configurations compiled", plan->knowledge.compiled.count);
}

/* The plain case goes through the ladder, so that it is the plan that an untuned lookup gets. */
static ktune_status choose(subject *opened, const options *given, planned *plan)
{
    engine forced = ENGINE_AUTO;
    TRY(option_engine(given, &forced));
    if (given->counts[FLAG_COMPILE])
        return model_plan_compiled(&plan->knowledge, &opened->at, forced, &terminal_log, plan->config);
    ladder steps;
    answer found;
    cheapest ranked = {0};
    ktune_status status =
        ladder_load(&steps, &(audience){.bound = opened->bound, .constraints = opened->constraints}, NULL);
    steps.known.speeds = plan->knowledge.speeds;
    if (!status)
        status = forced ? model_plan(&plan->knowledge, &opened->at, forced, &ranked)
                        : ladder_model_answer(&steps, &opened->at, &found);
    if (!status)
        memcpy(plan->config, forced ? cheapest_at(&ranked, 0) : found.chosen.config,
               opened->bound->parameter_count * sizeof(uint32_t));
    cheapest_free(&ranked);
    ladder_free(&steps);
    return status;
}

static void load_rates(const subject *opened, rates *speeds)
{
    store *db = NULL;
    ktune_status status =
        opened->database.data ? store_open(opened->database.data, STORE_LOOK_UP, &db) : KTUNE_OK;
    if ((status && status != KTUNE_NOT_FOUND) || rates_load(db, &opened->bound->on, speeds)) {
        log_write(&terminal_log, KTUNE_LOG_WARNING, "%s, so the rates are nominal", error_message());
        *speeds = rates_assumed(&opened->bound->on.facts);
    }
    store_close(db);
}

static ktune_status run(subject *opened, options *given)
{
    planned plan = {.knowledge.compiled.width = opened->bound->parameter_count};
    load_rates(opened, &plan.knowledge.speeds);
    ktune_status status = choose(opened, given, &plan);
    if (!status && !(status = model_predict(&plan.knowledge, &opened->at, plan.config, &plan.expected)))
        status = instance_workspace(&opened->at, NULL, &plan.workspace_bytes);
    json_writer result = {0};
    if (!status && given->counts[FLAG_JSON])
        write_plan(&opened->at, &plan, &result);
    else if (!status)
        describe_plan(&opened->at, &plan, &result.out);
    model_free(&plan.knowledge);
    return status ? status : output_json(&result);
}

ktune_status command_plan(options *given)
{
    return subject_run(given, run);
}
