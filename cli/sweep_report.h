/* How a sweep looks: its progress on standard error, and its result. */
#ifndef CLI_SWEEP_REPORT_H
#define CLI_SWEEP_REPORT_H

#include "base/json_writer.h"
#include "tuner/sweep/sweep.h"

/* The context of sweep_report_progress. */
typedef struct progress_display {
    bool bar;          /* else plain lines */
    const char *label; /* before each line, where several sweeps run at once */
    double last_shown;
    size_t failures_shown;
} progress_display;

void sweep_report_progress(void *context, const sweep *state, sweep_event event);
void sweep_report_end_progress(const progress_display *display);

/* `error` is NULL if the sweep ended with a winner. */
void sweep_report_json(const sweep *state, const char *error, json_writer *json);
void sweep_report_text(const sweep *state, text *out);

#endif
