#include <math.h>
#include <string.h>

#include "base/number.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/signals.h"
#include "cli/subject.h"
#include "cli/sweep_flags.h"
#include "cli/terminal.h"
#include "planner/analysis/bound.h"
#include "planner/lookup/lookup.h"
#include "tuner/plan/compiled_plan.h"

enum { RUNNERS_UP_SHOWN = 4 };

typedef struct planned {
    lookup stored;
    model cost_model;
    compiled_plan chosen; /* without --compile, only its configuration and its forecast */
    const stored_plan *from_plan;
    uint64_t workspace_bytes;
    bool is_unverified;
} planned;

/* NULL unless the choice was analysed. */
static const launch_counts *counts_of(const planned *plan, const struct stage_forecast *stage)
{
    return plan->chosen.counts ? &plan->chosen.counts[stage->shape.index] : NULL;
}

static void write_bound(const struct stage_forecast *stage, const launch_counts *counts, json_writer *json)
{
    text words = {0};
    bound_describe(stage, counts, &words);
    json_write_string(json, "bound_by", resources[stage->bound].name);
    json_write_string(json, "bound", text_string(&words));
    text_truncate(&words, 0);
    bound_list_wastes(stage, counts, "\n", &words);
    json_open_list(json, "wastes");
    for (char *rest = words.data, *line; rest && (line = strtok_r(rest, "\n", &rest));)
        json_write_string(json, NULL, line);
    json_close_list(json);
    json->out.failed |= words.failed;
    text_free(&words);
}

static void write_forecast(const bound_kernel *kernel, const struct stage_forecast *stage,
                           const launch_counts *counts, json_writer *json)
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
    if (counts)
        write_bound(stage, counts, json);
    json_close_object(json);
}

static void write_ranking(const bound_kernel *kernel, const analysis *found, json_writer *json)
{
    const cheapest *ranked = &found->ranked;
    json_open_list(json, "ranking");
    for (size_t i = 0; i < ranked->order.count; i++) {
        json_open_object(json, NULL);
        write_config(json, "config", kernel, cheapest_at(ranked, i));
        json_write_real(json, "predicted_ms", analysis_time_at(found, i));
        json_close_object(json);
    }
    json_close_list(json);
}

static void write_plan(const kernel_instance *instance, const planned *plan, json_writer *json)
{
    json_open_object(json, NULL);
    write_subject(json, instance);
    write_config(json, "config", instance->kernel, plan->chosen.config);
    json_write_real(json, "predicted_ms",
                    plan->chosen.expected.stage_count ? plan->chosen.expected.time_ms : NAN);
    json_write_boolean(json, "has_cost", model_has_costs(instance->kernel));
    json_write_boolean(json, "calibrated", plan->cost_model.speeds.calibrated);
    json_write_boolean(json, "analysed", plan->chosen.counts != NULL);
    json_write_boolean(json, "from_stored_plan", plan->from_plan != NULL);
    json_write_boolean(json, "unverified", plan->is_unverified);
    json_write_integer(json, "compiled", (int64_t)plan->chosen.found.compiled);
    if (plan->chosen.compilers.length)
        json_write_string(json, "compiler", plan->chosen.compilers.data);
    json_write_integer(json, "workspace_bytes", (int64_t)plan->workspace_bytes);
    json_open_list(json, "stages");
    for (uint32_t i = 0; i < plan->chosen.expected.stage_count; i++)
        write_forecast(instance->kernel, &plan->chosen.expected.stages[i],
                       counts_of(plan, &plan->chosen.expected.stages[i]), json);
    json_close_list(json);
    if (plan->chosen.compilers.length)
        write_ranking(instance->kernel, &plan->chosen.found, json);
    json_close_object(json);
}

static void describe_forecast(const bound_kernel *kernel, const struct stage_forecast *stage,
                              const launch_counts *counts, text *out)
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
    if (counts) {
        text_add(out, "\n    bound by ");
        bound_describe(stage, counts, out);
        bound_list_wastes(stage, counts, "\n    also: ", out);
    }
}

static void describe_runners_up(const kernel_instance *instance, const analysis *found, text *out)
{
    const cheapest *ranked = &found->ranked;
    for (size_t i = 1; i < ranked->order.count && i <= RUNNERS_UP_SHOWN; i++) {
        text_format(out, "%s\n    %9s  ", i == 1 ? "\n  next in the ranking:" : "",
                    number_duration(analysis_time_at(found, i)).text);
        system_print(&instance->hard, cheapest_at(ranked, i), out);
    }
}

static void describe_basis(const bound_kernel *kernel, const planned *plan, text *out)
{
    size_t compiled = plan->chosen.found.compiled;
    bool is_guess = !model_has_costs(kernel) && !plan->chosen.counts;
    if (is_guess)
        text_add(out, "; with no \"cost\" in the template, each buffer is assumed to be streamed once");
    if (compiled)
        text_format(out, "; %zu configuration%s compiled%s", compiled, compiled == 1 ? "" : "s",
                    plan->chosen.counts ? " and analysed" : "");
    if (plan->from_plan) {
        text_add(out, "\n  the configuration is that of the stored plan for ");
        text_add(out, plan->from_plan->model);
        text_add(out, "; --compile gives the figures of its analysis");
    } else if (is_guess && !compiled && kernel_can_be_interpreted(kernel)) {
        text_add(out, "\n  --compile plans from the kernel's own code");
    }
}

static void describe_plan(const kernel_instance *instance, const planned *plan, text *out)
{
    describe_subject(instance, out);
    text_add(out, instance->kernel->template->parameter_count ? "\n  " : "");
    system_print(&instance->hard, plan->chosen.config, out);
    for (uint32_t i = 0; i < plan->chosen.expected.stage_count; i++)
        describe_forecast(instance->kernel, &plan->chosen.expected.stages[i],
                          counts_of(plan, &plan->chosen.expected.stages[i]), out);
    if (plan->workspace_bytes)
        text_format(out, "\n  workspace: %s bytes", number_grouped((double)plan->workspace_bytes).text);
    if (!plan->chosen.expected.stage_count) {
        text_add(out, "\n  with no launch to model, this is the valid configuration nearest to the defaults");
        return;
    }
    text_format(out, "\n  predicted: %s, from %s rates", number_duration(plan->chosen.expected.time_ms).text,
                plan->cost_model.speeds.calibrated ? "calibrated" : "nominal");
    describe_basis(instance->kernel, plan, out);
    if (plan->is_unverified)
        text_add(out, "\n  this variant is unverified: it has not run on a real device, so lookups give "
                      "another until `ktune tune` has measured it");
    describe_runners_up(instance, &plan->chosen.found, out);
}

/* Goes through the lookup, so that the result is the plan that the library gives for an untuned kernel,
 * unless it is unverified. */
static ktune_status choose_as_lookup(subject *opened, planned *plan)
{
    answer found;
    TRY(lookup_answer(&plan->stored, &opened->instance, 0, &found));
    lookup_warn_if_suspect(&plan->stored, &found, &terminal_log);
    plan->from_plan = found.from_plan;
    memcpy(plan->chosen.config, found.chosen.config,
           opened->kernel->parameter_count * sizeof *plan->chosen.config);
    return KTUNE_OK;
}

static ktune_status choose_with_engine(subject *opened, engine forced, planned *plan)
{
    cheapest ranked = {0};
    ktune_status status = model_plan(&plan->cost_model, &opened->instance, forced, &ranked);
    if (!status)
        memcpy(plan->chosen.config, cheapest_at(&ranked, 0),
               opened->kernel->parameter_count * sizeof *plan->chosen.config);
    cheapest_free(&ranked);
    return status;
}

static void show_progress(void *context, size_t analysed, double best_ms)
{
    char line[128];
    (void)context;
    snprintf(line, sizeof line, "%zu configurations analysed%s%s", analysed,
             isnan(best_ms) ? "" : "; the best is predicted at ",
             isnan(best_ms) ? "" : number_duration(best_ms).text);
    terminal_status(line);
}

static ktune_status choose_by_compiling(subject *opened, options *given, engine forced, planned *plan)
{
    ktune_tune_options flags;
    TRY(sweep_flags_read(given, &flags));
    analysis_options settings = {.seconds = flags.max_seconds,
                                 .most = (size_t)flags.max_evaluations,
                                 .seed = flags.seed,
                                 .compiling = {.jobs = flags.jobs,
                                               .compile_timeout_seconds = flags.compile_timeout_seconds,
                                               .log = &terminal_log,
                                               .cancel = {signals_is_interrupted, NULL}},
                                 .on_progress = show_progress};
    signals_catch(signals_note_interrupt);
    ktune_status status =
        compiled_plan_make(&plan->cost_model, &opened->instance, forced, &settings, &plan->chosen);
    terminal_status("");
    return status;
}

static ktune_status choose(subject *opened, options *given, planned *plan)
{
    engine forced = ENGINE_AUTO;
    TRY(option_engine(given, &forced));
    if (given->counts[FLAG_COMPILE])
        return choose_by_compiling(opened, given, forced, plan);
    TRY(forced ? choose_with_engine(opened, forced, plan) : choose_as_lookup(opened, plan));
    return model_predict(&plan->cost_model, &opened->instance, plan->chosen.config, &plan->chosen.expected);
}

static ktune_status load_model(const subject *opened, const char *tag, planned *plan)
{
    lookup_scope scope = {.kernel = opened->kernel, .constraints = opened->constraints, .tag = tag};
    ktune_status status = lookup_load(&plan->stored, &scope, opened->database.data);
    if (status && status != KTUNE_NOT_FOUND)
        log_write(&terminal_log, KTUNE_LOG_WARNING, "%s, so the rates are nominal", error_message());
    if (status) {
        lookup_free(&plan->stored);
        TRY(lookup_load(&plan->stored, &scope, NULL));
    }
    catalog_forget_studies(&plan->stored.known);
    plan->stored.shows_unverified = true;
    plan->cost_model = lookup_model(&plan->stored);
    plan->cost_model.compiled.width = opened->kernel->parameter_count;
    return KTUNE_OK;
}

static ktune_status plan_and_print(subject *opened, options *given, planned *plan)
{
    TRY(load_model(opened, option_text(given, FLAG_TAG), plan));
    TRY(choose(opened, given, plan));
    instance_select(&opened->instance, plan->chosen.config);
    plan->is_unverified = !instance_is_verified(&opened->instance);
    TRY(instance_workspace(&opened->instance, NULL, &plan->workspace_bytes));
    json_writer result = {0};
    if (given->counts[FLAG_JSON])
        write_plan(&opened->instance, plan, &result);
    else
        describe_plan(&opened->instance, plan, &result.out);
    TRY(output_json(&result));
    if (!given->counts[FLAG_STORE])
        return KTUNE_OK;
    TRY(compiled_plan_store(&plan->chosen, &opened->instance, option_text(given, FLAG_TAG),
                            opened->database.data));
    log_write(&terminal_log, KTUNE_LOG_INFO, "the plan is stored in %s", opened->database.data);
    return KTUNE_OK;
}

static ktune_status run(subject *opened, options *given)
{
    planned plan = {0};
    ktune_status status = plan_and_print(opened, given, &plan);
    model_free(&plan.cost_model);
    lookup_free(&plan.stored);
    compiled_plan_free(&plan.chosen);
    return status;
}

ktune_status command_plan(options *given)
{
    static const flag_set of_compiling = {
        {FLAG(TIME), FLAG(MAX_EVALS), FLAG(JOBS), FLAG(COMPILE_TIMEOUT), FLAG(STORE), FLAG(INPUT)}};
    EACH_FLAG (which, of_compiling)
        if (given->counts[which] && !given->counts[FLAG_COMPILE])
            return FAIL(KTUNE_INVALID_ARGUMENT, "%s needs --compile", flag_describe(which)->name);
    return subject_run(given, run);
}
