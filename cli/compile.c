#include <stdio.h>

#include "base/number.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/signals.h"
#include "cli/subject.h"
#include "cli/sweep_flags.h"
#include "cli/terminal.h"
#include "planner/lookup/lookup.h"
#include "tuner/precompile/precompile.h"

static void show_progress(void *context, const precompile_tally *so_far)
{
    char line[80];
    (void)context;
    snprintf(line, sizeof line, "%zu of %s configurations", so_far->configurations,
             number_grouped(so_far->valid).text);
    terminal_status(line);
}

static ktune_status read_options(options *given, precompile_options *result)
{
    ktune_tune_options flags;
    TRY(sweep_flags_read(given, &flags));
    *result = (precompile_options){.seed = flags.seed,
                                   .most = flags.max_evaluations,
                                   .seconds = flags.max_seconds,
                                   .compiling = {.jobs = flags.jobs,
                                                 .compile_timeout_seconds = flags.compile_timeout_seconds,
                                                 .log = &terminal_log,
                                                 .cancel = {signals_is_interrupted, NULL}},
                                   .on_progress = show_progress};
    TRY(option_engine(given, &result->solver));
    return strategy_find(flags.strategy, &result->method);
}

static void write_tally(const kernel_instance *instance, const precompile_tally *tally, json_writer *json)
{
    json_open_object(json, NULL);
    write_subject(json, instance);
    json_write_string(json, "cache", instance->kernel->cache);
    json_write_count(json, "valid", tally->valid);
    json_write_integer(json, "configurations", (int64_t)tally->configurations);
    json_write_boolean(json, "complete", tally->is_complete);
    json_write_integer(json, "failed", (int64_t)tally->failed);
    json_write_integer(json, "too_large", (int64_t)tally->too_large);
    json_write_string(json, "first_failure", tally->first_failure.data);
    json_write_integer(json, "compiled", (int64_t)tally->compiled);
    json_write_integer(json, "cached", (int64_t)tally->cached);
    json_close_object(json);
}

static ktune_status print_tally(const kernel_instance *instance, const precompile_tally *tally)
{
    text out = {0};
    describe_subject(instance, &out);
    if (tally->is_complete)
        text_format(&out, "\n  all %zu", tally->configurations);
    else
        text_format(&out, "\n  %zu of %s", tally->configurations, number_grouped(tally->valid).text);
    text_format(&out, " configurations are in %s\n  stages compiled: %zu; found in the cache: %zu\n",
                instance->kernel->cache, tally->compiled, tally->cached);
    if (tally->too_large)
        text_format(&out, "  %zu x resources\n", tally->too_large);
    if (tally->failed)
        text_format(&out, "  %zu x compile: %s\n", tally->failed, text_string(&tally->first_failure));
    return output_text(&out, stdout);
}

/* What an application would launch comes first. `json` is NULL for text. */
static ktune_status compile_size(precompiler *ahead, lookup *known, kernel_instance *instance,
                                 json_writer *json)
{
    precompile_tally tally = {0};
    answer served;
    ktune_status status = lookup_answer(known, instance, 0, &served);
    if (status && status != KTUNE_NO_CONFIGURATION)
        return status;
    status = precompile_size(ahead, instance, status ? NULL : served.chosen.config, &tally);
    terminal_status("");
    if (json && tally.configurations)
        write_tally(instance, &tally, json);
    else if (tally.configurations && print_tally(instance, &tally) && !status)
        status = KTUNE_IO_FAILED;
    text_free(&tally.first_failure);
    return status;
}

static ktune_status compile_sizes(subject *opened, precompiler *ahead, lookup *known, json_writer *json)
{
    for (size_t i = 0; i < opened->problems.count; i++) {
        instance_close(&opened->instance);
        TRY(instance_open(&opened->instance, opened->kernel, opened->constraints,
                          opened->problems.items[i].sizes, opened->problems.items[i].given));
        TRY(compile_size(ahead, known, &opened->instance, json));
    }
    return precompile_finish(ahead);
}

ktune_status command_compile(options *given)
{
    subject opened = {0};
    precompile_options settings;
    precompiler ahead = {0};
    lookup known = {0};
    json_writer all = {0};
    if (given->counts[FLAG_DEVICE] > 1)
        return FAIL(KTUNE_INVALID_ARGUMENT, "compile for one device at a time");
    ktune_status status = read_options(given, &settings);
    if (status ||
        (status = subject_open_on(&opened, given, given->operand, option_text(given, FLAG_DEVICE))) ||
        (status = precompile_open(&ahead, opened.kernel, &settings)))
        goto done;
    lookup_scope scope = {.kernel = opened.kernel,
                          opened.constraints,
                          option_text(given, FLAG_TAG),
                          given->counts[FLAG_COLD_CACHE] > 0};
    if ((status = lookup_load_or_warn(&known, &scope, opened.database.data, &terminal_log)))
        goto done;
    signals_catch(signals_note_interrupt);
    status = compile_sizes(&opened, &ahead, &known, given->counts[FLAG_JSON] ? &all : NULL);
    if (all.out.length && !all.out.failed)
        printf(opened.problems.count > 1 ? "{\"sizes\": [%s]}\n" : "%s\n", all.out.data);
done:
    text_free(&all.out);
    lookup_free(&known);
    precompile_close(&ahead);
    subject_close(&opened);
    return status;
}
