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
void sweep_report_text(const bound_kernel *kernel, const ktune_tune_result *result, bool verbose, text *out);

/* Of a sweep that an error ended before its first trial, the error says all. */
bool sweep_is_worth_showing(const ktune_tune_result *result);

/* One line on what is being tuned, and its space. If `verbose`, the values that the device rules out follow.
 */
void sweep_report_start(const bound_kernel *kernel, const ktune_tune_result *result, bool verbose, text *out);

#endif
