#include "cli/sweep_report.h"

#include <string.h>

#include <math.h>

#include "base/clock.h"
#include "base/number.h"
#include "cli/output.h"
#include "cli/terminal.h"
#include "device/diagnostic.h"

enum { BAR_WIDTH = 24, VALUES_SHOWN = 8, EXCLUSIONS_SHOWN = 12, FAILURES_SHOWN = 10 };

static const char *const endings[] = {"exhausted", "evaluations", "time", "converged", "cut short", "final"};

static void describe_start(const sweep *state, text *out)
{
    const constraint_system *question = &state->instance.hard;
    describe_subject(&state->instance, out);
    text_format(out, "\n%s%s of %s configurations are valid",
                state->size.kind == COUNT_EXACT      ? ""
                : state->size.kind == COUNT_ESTIMATE ? "about "
                                                     : "at least ",
                number_grouped(state->size.valid).text, number_grouped(state->size.cartesian).text);
    if (state->so_far.part.count)
        text_format(out, "; this is part %u/%u of them", state->so_far.part.index, state->so_far.part.count);
    text_format(out, state->reused ? "; known already: %zu\n" : "\n", state->reused);
    size_t shown = 0;
    for (size_t i = 0; i < state->excluded.found.count; i++) {
        const exclusion *excluded = &state->excluded.found.items[i];
        if (!conflict_is_by_device(question, &excluded->reason) || shown++ >= EXCLUSIONS_SHOWN)
            continue;
        text_format(out, "the device rules out %s = ", question->variables[excluded->variable].name);
        for (uint32_t k = 0; k < MINIMUM(excluded->value_count, VALUES_SHOWN); k++) {
            text_add(out, k ? ", " : "");
            value_print(question->variables[excluded->variable].values[excluded->values[k]], out);
        }
        text_add(out, excluded->value_count > VALUES_SHOWN ? ", ...:\n" : ":\n");
        describe_conflict(question, &excluded->reason, out);
    }
    if (shown > EXCLUSIONS_SHOWN || (shown && !state->excluded.complete))
        text_add(out, "`ktune explain` lists the other values that are ruled out\n");
}

static void describe_failure(const sweep *state, const sweep_trial *failed, text *out)
{
    text_format(out, "%s: ", trial_status_name(failed->status));
    system_print(&state->instance.hard, state->results.items[failed->number].config, out);
    diagnostic cause = diagnostic_first_error(failed->message);
    text_format(out, ": %.*s", cause.length, cause.line);
}

/* The figures matter more than the bar, which takes the room that they leave. */
static void show_bar(double share, const char *figures)
{
    int width = MINIMUM(BAR_WIDTH, (int)terminal_width(stderr) - (int)strlen(figures) - (int)sizeof "[] ");
    text line = {0};
    for (int i = 0; width >= BAR_WIDTH / 4 && i < width; i++)
        text_format(&line, "%s%s%s", i ? "" : "[", i + 0.5 < width * share ? "#" : "-",
                    i + 1 < width ? "" : "] ");
    text_add(&line, figures);
    terminal_status(text_string(&line));
    text_free(&line);
}

/* Returns the share of the time that has passed. */
static double describe_progress(const sweep *state, text *out)
{
    double known = (double)(state->reused + state->trials.count), elapsed = clock_seconds() - state->started;
    double own = fmax(ceil(state->size.valid / MAXIMUM(state->so_far.part.count, 1)), known);
    double total = state->max_evaluations ? fmin((double)state->max_evaluations, own) : own;
    double left = fmax(total - known, 0) * elapsed / (double)state->trials.count;
    left = state->seconds > 0 ? fmin(left, fmax(state->seconds - elapsed, 0)) : left;
    text_format(out, "%s/%s", number_grouped(known).text, number_grouped(total).text);
    if (state->best.found)
        text_format(out, "  best %s", number_duration(state->best.metrics.time.time_ms).text);
    if (!state->trials.count)
        return 0;
    if (left < 120)
        text_format(out, "  up to %.0f s left", left);
    else if (left < 7200)
        text_format(out, "  up to %.0f min left", left / 60);
    else
        text_format(out, "  up to %s h left", number_grouped(round(left / 3600)).text);
    return elapsed / (elapsed + left);
}

static void show_progress(progress_display *display, const sweep *state)
{
    text figures = {0};
    text_add(&figures, display->label);
    double share = describe_progress(state, &figures);
    display->last_shown = clock_seconds();
    if (display->bar) {
        show_bar(share, text_string(&figures));
        text_free(&figures);
    } else {
        text_add(&figures, "\n");
        (void)output_text(&figures, stderr);
    }
}

void sweep_report_progress(void *context, const sweep *state, sweep_event event)
{
    progress_display *display = context;
    const sweep_trial *last = event == SWEEP_TRIAL ? &state->trials.items[state->trials.count - 1] : NULL;
    text out = {0};
    if (event == SWEEP_STARTED) {
        text_add(&out, display->label);
        describe_start(state, &out);
        display->failures_shown = 0;
        display->last_shown = clock_seconds();
    } else if (event == SWEEP_FINAL_ROUND) {
        text_format(&out, "%sfinal round among %zu configurations", display->label, state->finalists);
        if (display->bar) {
            terminal_status(text_string(&out));
            text_free(&out);
            return;
        }
        text_add(&out, "\n");
    } else if (last && last->status != TRIAL_OK && state->instance.kernel->device.kind == DEVICE_PRESENT &&
               display->failures_shown++ < FAILURES_SHOWN) {
        text_add(&out, display->label);
        describe_failure(state, last, &out);
        text_add(&out, "\n");
    }
    if (out.data)
        (void)output_text(&out, stderr);
    if (display->bar ? state->trials.count <= 1 || clock_seconds() - display->last_shown >= 0.05
                     : last && clock_seconds() - display->last_shown >= 5)
        show_progress(display, state);
}

void sweep_report_end_progress(const progress_display *display)
{
    if (display->bar)
        terminal_status("");
}

static bool is_partial(const sweep *state)
{
    return state->ended == END_CUT_SHORT || state->so_far.part.count;
}

static double speedup_of(const sweep *state)
{
    return config_score(&state->default_result) / config_score(&state->best);
}

static void write_standing(json_writer *json, const char *key, const bound_kernel *kernel,
                           const scored_config *entry)
{
    if (!entry->found) {
        json_write_string(json, key, NULL);
        return;
    }
    json_open_object(json, key);
    write_config(json, "config", kernel, entry->config);
    json_write_real(json, "time_ms", entry->metrics.time.time_ms);
    json_open_list(json, "interval_ms");
    json_write_real(json, NULL, entry->metrics.time.low_ms);
    json_write_real(json, NULL, entry->metrics.time.high_ms);
    json_close_list(json);
    json_write_integer(json, "samples", entry->metrics.time.samples);
    json_write_real(json, "work", entry->metrics.work);
    json_close_object(json);
}

void sweep_report_json(const sweep *state, const char *error, json_writer *json)
{
    const bound_kernel *kernel = state->instance.kernel;
    json_open_object(json, NULL);
    write_subject(json, &state->instance);
    json_write_count(json, "valid", state->size.valid);
    json_write_boolean(json, "exact", state->size.kind == COUNT_EXACT);
    write_conflict(json, "conflict", &state->instance.hard, &state->empty_because);
    write_exclusions(json, &state->instance.hard, &state->excluded);
    write_standing(json, "best", kernel, &state->best);
    write_standing(json, "default", kernel, &state->default_result);
    json_write_real(json, "speedup",
                    state->best.found && state->default_result.found ? speedup_of(state) : NAN);
    json_write_integer(json, "evaluations", (int64_t)state->trials.count);
    json_write_integer(json, "reused", (int64_t)state->reused);
    json_write_integer(json, "finalists", (int64_t)state->finalists);
    json_write_integer(json, "retimed", (int64_t)state->retimed);
    json_write_boolean(json, "partial", is_partial(state));
    json_write_string(json, "ended", endings[state->ended]);
    json_write_string(json, "error", error);
    json_write_real(json, "seconds", clock_seconds() - state->started);
    json_open_list(json, "trials");
    for (size_t i = 0; i < state->trials.count; i++) {
        const sweep_trial *next = &state->trials.items[i];
        json_open_object(json, NULL);
        write_config(json, "config", kernel, state->results.items[next->number].config);
        json_write_string(json, "status", trial_status_name(next->status));
        json_write_real(json, "time_ms", next->status == TRIAL_OK ? next->time_ms : NAN);
        json_write_real(json, "choice_ms", next->choice_ms);
        if (next->status != TRIAL_OK)
            json_write_string(json, "message", next->message);
        json_close_object(json);
    }
    json_close_list(json);
    json_close_object(json);
}

static void describe_counts(const sweep *state, text *out)
{
    static const char *const reasons[] = {
        "there are no more",        "that is the limit",       "time is up",
        "more are unlikely to pay", "the sweep was cut short", "only the final round was due"};
    size_t counts[TRIAL_STATUS_COUNT] = {0};
    const sweep_trial *first[TRIAL_STATUS_COUNT] = {0};
    for (size_t i = state->trials.count; i-- > 0;) {
        counts[state->trials.items[i].status]++;
        first[state->trials.items[i].status] = &state->trials.items[i];
    }
    text_format(out, "  %zu configuration%s measured and %zu reused; %s\n", state->trials.count,
                state->trials.count == 1 ? "" : "s", state->reused, reasons[state->ended]);
    for (int status = TRIAL_OK + 1; status < TRIAL_STATUS_COUNT; status++) {
        if (first[status]) {
            text_format(out, "  %zu x ", counts[status]);
            describe_failure(state, first[status], out);
            text_add(out, "\n");
        }
    }
    if (counts[TRIAL_CRASH] && state->instance.kernel->device.kind == DEVICE_PRESENT)
        text_add(
            out,
            "  a kernel that crashes often reaches past a buffer: check each \"count\" and the \"grid\"\n");
}

void sweep_report_text(const sweep *state, text *out)
{
    describe_subject(&state->instance, out);
    if (state->empty_because.count) {
        text_add(out, ": these constraints cannot hold together:\n");
        describe_conflict(&state->instance.hard, &state->empty_because, out);
        return;
    }
    text_add(out, "\n");
    const timing *time = &state->best.metrics.time;
    if (state->best.found) {
        text_add(out, is_partial(state) ? "  best so far: " : "  winner: ");
        system_print(&state->instance.hard, state->best.config, out);
        text_format(out, "\n  time: %s", number_duration(time->time_ms).text);
        if (time->samples > 1)
            text_format(out, " (%s to %s, %lld samples)", number_duration(time->low_ms).text,
                        number_duration(time->high_ms).text, (long long)time->samples);
        if (state->default_result.found &&
            memcmp(state->default_result.config, state->best.config,
                   state->instance.kernel->parameter_count * sizeof *state->best.config) == 0)
            text_add(out, "; this is the default");
        else if (state->default_result.found)
            text_format(out, ", %.2f times as fast as the default", speedup_of(state));
        text_add(out, "\n");
    }
    describe_counts(state, out);
    if (state->retimed)
        text_format(out, "  %zu timed as a yardstick, to compare hosts by\n", state->retimed);
}
