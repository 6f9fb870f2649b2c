/* The result of a sweep, as text and as JSON. `kernel` is the one that was tuned, as the command loaded it.
 */
#ifndef CLI_SWEEP_REPORT_H
#define CLI_SWEEP_REPORT_H

#include "base/json_writer.h"
#include "ktune_tune.h"
#include "planner/instance/kernel.h"

/* `error` is NULL if the sweep ended with a winner. */
void sweep_report_json(const bound_kernel *kernel, const ktune_tune_result *result, const char *error,
                       json_writer *json);
void sweep_report_text(const bound_kernel *kernel, const ktune_tune_result *result, text *out);

/* What is being tuned, its space, and the values that the device rules out. */
void sweep_report_start(const bound_kernel *kernel, const ktune_tune_result *result, text *out);
/* One line, without its end. */
void sweep_report_failure(const ktune_trial *failed, text *out);

#endif
