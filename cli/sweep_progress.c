#include "cli/sweep_progress.h"

#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/number.h"
#include "cli/output.h"
#include "cli/sweep_report.h"
#include "cli/terminal.h"

enum { BAR_WIDTH = 24, FAILURES_SHOWN = 10 };

static const double BAR_SECONDS = 0.05, LINE_SECONDS = 5; /* between two updates */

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
static double describe_progress(const ktune_tune_result *so_far, text *out)
{
    double known = (double)(so_far->reused + so_far->trial_count), elapsed = so_far->seconds;
    double own = fmax(ceil(so_far->space.valid / MAXIMUM(so_far->shard_count, 1)), known);
    double total = so_far->max_evaluations ? fmin((double)so_far->max_evaluations, own) : own;
    text_format(out, "%s/%s", number_grouped(known).text, number_grouped(total).text);
    if (so_far->best)
        text_format(out, "  best %s", number_duration(so_far->best->time_ms).text);
    if (!so_far->trial_count)
        return 0;
    double left = fmax(total - known, 0) * elapsed / (double)so_far->trial_count;
    if (so_far->max_seconds > 0)
        left = fmin(left, fmax(so_far->max_seconds - elapsed, 0));
    if (left < 120)
        text_format(out, "  up to %.0f s left", left);
    else if (left < 7200)
        text_format(out, "  up to %.0f min left", left / 60);
    else
        text_format(out, "  up to %s h left", number_grouped(round(left / 3600)).text);
    return elapsed / (elapsed + left);
}

static void show_progress(progress_display *display, const ktune_tune_result *so_far)
{
    text figures = {0};
    text_add(&figures, display->label);
    double share = describe_progress(so_far, &figures);
    display->last_shown = clock_seconds();
    if (display->bar) {
        show_bar(share, text_string(&figures));
        text_free(&figures);
    } else {
        text_add(&figures, "\n");
        (void)output_text(&figures, stderr);
    }
}

void sweep_progress_event(progress_display *display, const ktune_tune_result *so_far, ktune_tune_event event)
{
    text out = {0};
    if (event == KTUNE_TUNE_STARTED) {
        text_add(&out, display->label);
        sweep_report_start(display->kernel, so_far, &out);
        (void)output_text(&out, stderr);
        display->failures_shown = 0;
        display->last_shown = clock_seconds();
        if (display->bar)
            show_progress(display, so_far);
    } else if (event == KTUNE_TUNE_FINAL_ROUND) {
        text_format(&out, "%sfinal round among %zu configurations%s", display->label, so_far->finalists,
                    display->bar ? "" : "\n");
        if (display->bar)
            terminal_status(text_string(&out));
        else
            (void)output_text(&out, stderr);
        text_free(&out);
    } else if (event == KTUNE_TUNE_FINISHED && display->bar) {
        terminal_status("");
    }
}

void sweep_progress_trial(progress_display *display, const ktune_tune_result *so_far,
                          const ktune_trial *trial)
{
    if (trial->status != KTUNE_TRIAL_OK && display->kernel->device.kind == DEVICE_PRESENT &&
        display->failures_shown++ < FAILURES_SHOWN) {
        text out = {0};
        text_add(&out, display->label);
        sweep_report_failure(trial, &out);
        text_add(&out, "\n");
        (void)output_text(&out, stderr);
    }
    double waited = clock_seconds() - display->last_shown;
    if (display->bar ? so_far->trial_count == 1 || waited >= BAR_SECONDS : waited >= LINE_SECONDS)
        show_progress(display, so_far);
}
