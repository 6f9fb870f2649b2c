#include "cli/sweep_progress.h"

#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/number.h"
#include "cli/output.h"
#include "cli/sweep_failures.h"
#include "cli/sweep_report.h"
#include "cli/terminal.h"

/* The sizes are shown only where the usual figures and a short bar still fit. */
enum { BAR_WIDTH = 24, WIDTH_BESIDE_SIZES = 59 };

/* Between two updates. For plain lines the interval doubles, so that a long sweep leaves a short log. */
static const double BAR_SECONDS = 0.1, FIRST_LINE_SECONDS = 5, LONGEST_LINE_SECONDS = 300;

static sweep_figures figures_of(const ktune_tune_result *so_far)
{
    double known = (double)(so_far->reused + so_far->trial_count), elapsed = so_far->seconds;
    double own = fmax(ceil(so_far->space.valid / MAXIMUM(so_far->shard_count, 1)), known);
    double total = so_far->max_evaluations ? fmin((double)so_far->max_evaluations, own) : own;
    if (!so_far->trial_count)
        return (sweep_figures){known, total, elapsed, NAN};
    double remaining = fmax(total - known, 0) * elapsed / (double)so_far->trial_count;
    if (so_far->max_seconds > 0)
        remaining = fmin(remaining, fmax(so_far->max_seconds - elapsed, 0));
    return (sweep_figures){known, total, elapsed, remaining};
}

/* `best` may be NULL. */
static void describe_figures(sweep_figures now, const ktune_trial *best, text *out)
{
    text_format(out, "%s/%s", number_grouped(now.known).text, number_grouped(now.total).text);
    if (best)
        text_format(out, "  best %s", number_duration(best->time_ms).text);
    if (isnan(now.remaining))
        return;
    if (now.remaining < 120)
        text_format(out, "  up to %.0f s left", now.remaining);
    else if (now.remaining < 7200)
        text_format(out, "  up to %.0f min left", now.remaining / 60);
    else
        text_format(out, "  up to %s h left", number_grouped(round(now.remaining / 3600)).text);
}

/* ---- On a terminal: the status line ---- */

/* The words matter more than the bar, which takes the room that they leave. */
static void draw_bar(sweep_figures now, const char *words)
{
    double share = now.remaining >= 0 ? now.elapsed / (now.elapsed + now.remaining) : 0;
    int width = MINIMUM(BAR_WIDTH, (int)terminal_width(stderr) - (int)strlen(words) - (int)sizeof "[] ");
    text line = {0};
    for (int i = 0; width >= BAR_WIDTH / 4 && i < width; i++)
        text_format(&line, "%s%s%s", i ? "" : "[", i + 0.5 < width * share ? "#" : "-",
                    i + 1 < width ? "" : "] ");
    text_add(&line, words);
    terminal_status(text_string(&line));
    text_free(&line);
}

/* Adds up the configurations, and takes the times of the sweep that ends last. Returns how many there are. */
static size_t add_searching(const progress_display *display, sweep_figures *sum)
{
    size_t count = 0;
    *sum = (sweep_figures){.remaining = NAN};
    for (size_t i = 0; i < display->group_count; i++) {
        const sweep_figures *own = &display->group[i].figures;
        if (!display->group[i].is_searching)
            continue;
        count++;
        sum->known += own->known;
        sum->total += own->total;
        if (isnan(sum->remaining) || own->remaining > sum->remaining) {
            sum->elapsed = own->elapsed;
            sum->remaining = own->remaining;
        }
    }
    return count;
}

static void show_status(const progress_display *display, const ktune_tune_result *so_far)
{
    text words = {0}, sizes = {0};
    sweep_figures sum;
    size_t count = add_searching(display, &sum);
    describe_figures(sum, count == 1 ? so_far->best : NULL, &words);
    kernel_print_sizes(display->kernel, so_far->sizes, &sizes);
    if (count > 1)
        text_format(&words, "  on %zu devices", count);
    else if (sizes.length && WIDTH_BESIDE_SIZES + sizes.length <= terminal_width(stderr))
        text_format(&words, "  at %s", text_string(&sizes));
    draw_bar(sum, text_string(&words));
    text_free(&words);
    text_free(&sizes);
}

/* ---- Plain lines ---- */

/* Prints the text after the device's label, and frees it. */
static void print_labelled(const progress_display *display, text *lines)
{
    text out = {0};
    text_format(&out, "%s%s", display->label, text_string(lines));
    text_free(lines);
    (void)output_text(&out, stderr);
}

static void print_figures(const progress_display *display, const ktune_tune_result *so_far)
{
    text line = {0};
    describe_figures(display->figures, so_far->best, &line);
    text_add(&line, "\n");
    print_labelled(display, &line);
}

/* ---- Events ---- */

static void update(progress_display *display, const ktune_tune_result *so_far, bool redraw)
{
    double now = clock_seconds(), waited = now - display->last_shown;
    bool is_live = terminal_is_live(stderr);
    display->figures = figures_of(so_far);
    if (is_live && (redraw || waited >= BAR_SECONDS)) {
        show_status(display, so_far);
        display->last_shown = now;
    } else if (!is_live && waited >= display->line_interval) {
        print_figures(display, so_far);
        display->last_shown = now;
        display->line_interval = fmin(2 * display->line_interval, LONGEST_LINE_SECONDS);
    }
}

static void start(progress_display *display, const ktune_tune_result *so_far)
{
    text lines = {0};
    if (display->verbose || !terminal_is_live(stderr)) {
        sweep_report_start(display->kernel, so_far, display->verbose, &lines);
        print_labelled(display, &lines);
    }
    display->is_searching = true;
    display->last_shown = clock_seconds();
    display->line_interval = FIRST_LINE_SECONDS;
    update(display, so_far, true);
}

/* While other devices search, the status line stays theirs. */
static void end_search(progress_display *display, const char *status)
{
    display->is_searching = false;
    if (!add_searching(display, &(sweep_figures){0}))
        terminal_status(status);
}

static void start_final_round(progress_display *display, const ktune_tune_result *so_far)
{
    text line = {0};
    text_format(&line, "final round among %zu configurations", so_far->finalists);
    end_search(display, text_string(&line));
    text_add(&line, "\n");
    if (display->verbose)
        print_labelled(display, &line);
    text_free(&line);
}

void sweep_progress_event(progress_display *display, const ktune_tune_result *so_far, ktune_tune_event event)
{
    if (event == KTUNE_TUNE_STARTED)
        start(display, so_far);
    else if (event == KTUNE_TUNE_FINAL_ROUND)
        start_final_round(display, so_far);
    else if (event == KTUNE_TUNE_FINISHED)
        end_search(display, "");
    else if (display->is_searching && so_far->space.valid > 0) /* a thread that only waits has no space */
        update(display, so_far, false);
}

void sweep_progress_trial(progress_display *display, const ktune_tune_result *so_far,
                          const ktune_trial *trial)
{
    if (display->verbose) {
        text lines = {0};
        if (trial->status == KTUNE_TRIAL_OK)
            text_format(&lines, "ok: %s: %s\n", trial->config_text, number_duration(trial->time_ms).text);
        else
            sweep_failures_describe(trial, true, &lines);
        print_labelled(display, &lines);
    }
    update(display, so_far, so_far->trial_count == 1);
}
