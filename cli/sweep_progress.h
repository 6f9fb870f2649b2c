/* A running sweep, on standard error. */
#ifndef CLI_SWEEP_PROGRESS_H
#define CLI_SWEEP_PROGRESS_H

#include "ktune_tune.h"
#include "planner/instance/kernel.h"

typedef struct sweep_figures {
    double known, total;       /* configurations */
    double elapsed, remaining; /* seconds; `remaining` is NaN before the first trial */
} sweep_figures;

/* One device's sweeps. Set the members up to `verbose`, and leave the rest zero. */
typedef struct progress_display {
    const bound_kernel *kernel; /* that is being tuned, as the command loaded it */
    const char *label;          /* before each line, where there are several devices */
    /* The displays that share the terminal's status line, this one included. */
    const struct progress_display *group;
    size_t group_count;
    bool verbose;

    bool is_searching; /* between the start and the final round */
    sweep_figures figures;
    double last_shown, line_interval;
} progress_display;

void sweep_progress_event(progress_display *display, const ktune_tune_result *so_far, ktune_tune_event event);
void sweep_progress_trial(progress_display *display, const ktune_tune_result *so_far,
                          const ktune_trial *trial);

#endif
