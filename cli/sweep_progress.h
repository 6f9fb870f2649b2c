/* A running sweep, on standard error. */
#ifndef CLI_SWEEP_PROGRESS_H
#define CLI_SWEEP_PROGRESS_H

#include "ktune_tune.h"
#include "planner/instance/kernel.h"

typedef struct progress_display {
    const bound_kernel *kernel; /* that is being tuned, as the command loaded it */
    bool bar;                   /* else plain lines */
    const char *label;          /* before each line, where several sweeps run at once */
    double last_shown;
    size_t failures_shown;
} progress_display;

void sweep_progress_event(progress_display *display, const ktune_tune_result *so_far, ktune_tune_event event);
void sweep_progress_trial(progress_display *display, const ktune_tune_result *so_far,
                          const ktune_trial *trial);

#endif
