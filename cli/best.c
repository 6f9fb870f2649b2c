#include "base/number.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/subject.h"
#include "planner/lookup/lookup.h"

static void write_answer(const kernel_instance *instance, const answer *given, const ktune_plan *plan,
                         const char *why, const char *snapshot, json_writer *json)
{
    json_open_object(json, NULL);
    write_subject(json, instance);
    write_config(json, "config", instance->kernel, given->chosen.config);
    json_write_string(json, "origin", ktune_origin_name(given->origin));
    json_write_boolean(json, "partial", given->from_size && given->from_size->row->partial);
    if (given->origin == KTUNE_ORIGIN_EXACT)
        json_write_real(json, "time_ms", given->chosen.time_ms);
    json_write_integer(json, "workspace_bytes", (int64_t)plan->workspace_bytes);
    json_open_list(json, "stages");
    for (uint32_t i = 0; i < plan->stage_count; i++) {
        json_open_object(json, NULL);
        write_stage(json, instance->kernel, &plan->stages[i]);
        json_close_object(json);
    }
    json_close_list(json);
    json_write_string(json, "snapshot", *snapshot ? snapshot : NULL);
    if (why)
        json_write_string(json, "why", why);
    json_close_object(json);
}

static void describe_answer(const kernel_instance *instance, const answer *given, const ktune_plan *plan,
                            const char *why, text *out)
{
    describe_subject(instance, out);
    text_add(out, "\n  ");
    system_print(&instance->hard, given->chosen.config, out);
    text_format(out, "\n  origin: %s", ktune_origin_name(given->origin));
    if (given->origin == KTUNE_ORIGIN_EXACT)
        text_format(out, ", measured at %s", number_duration(given->chosen.time_ms).text);
    if (given->from_size && given->from_size->row->partial)
        text_add(out, " (its sweep was cut short)");
    for (uint32_t i = 0; i < plan->stage_count; i++) {
        text_add(out, "\n  ");
        describe_stage(instance->kernel, &plan->stages[i], out);
    }
    if (plan->workspace_bytes)
        text_format(out, "\n  workspace: %s bytes", number_grouped((double)plan->workspace_bytes).text);
    if (why)
        text_format(out, "\nwhy: %s", why);
}

static ktune_status look_up(lookup *self, kernel_instance *instance, const options *given)
{
    answer found;
    ktune_plan plan;
    TRY(lookup_answer(self, instance, 0, &found));
    TRY(instance_plan(instance, &plan));
    lookup_warn_if_suspect(self, &found, &terminal_log);
    if (self->known.scope.goal.objective && found.origin == KTUNE_ORIGIN_MODEL)
        log_write(
            &terminal_log, KTUNE_LOG_WARNING,
            "no stored result has a value for %s, so this is the model's fastest; tune with that objective",
            self->known.scope.goal.objective);
    text why = {0};
    json_writer result = {0};
    if (given->counts[FLAG_WHY])
        lookup_explain(self, instance, &found, &why);
    if (given->counts[FLAG_JSON])
        write_answer(instance, &found, &plan, why.data, self->known.snapshot.text, &result);
    else
        describe_answer(instance, &found, &plan, why.data, &result.out);
    text_free(&why);
    return output_json(&result);
}

static ktune_status run(subject *opened, options *given)
{
    lookup_scope scope = {.kernel = opened->kernel,
                          opened->constraints,
                          option_text(given, FLAG_TAG),
                          given->counts[FLAG_COLD_CACHE] > 0};
    lookup self;
    const char *require = NULL;
    TRY(option_conjunction(given, FLAG_REQUIRE, &require));
    TRY(goal_refine(opened->kernel->template, &(tuning_goal){0}, option_text(given, FLAG_OBJECTIVE), require,
                    &given->memory, &scope.goal));
    if (!opened->database.data)
        log_write(&terminal_log, KTUNE_LOG_WARNING,
                  "there is no place for the database: set KTUNE_DB, XDG_DATA_HOME or HOME");
    ktune_status status = lookup_load_or_warn(&self, &scope, opened->database.data, &terminal_log);
    if (!status)
        status = look_up(&self, &opened->instance, given);
    lookup_free(&self);
    return status;
}

ktune_status command_best(options *given)
{
    return subject_run(given, run);
}
