/* A sweep's failed trials, as text. */
#ifndef CLI_SWEEP_FAILURES_H
#define CLI_SWEEP_FAILURES_H

#include "base/text.h"
#include "ktune_tune.h"

/* Its status, its configuration and its first error line. If `whole`, the full message follows. */
void sweep_failures_describe(const ktune_trial *failed, bool whole, text *out);

/* The new failures, counted by cause, with an example of each. Unless `verbose`, only the commonest causes of
 * each status are named, and a cause that an earlier sweep of the kernel has shown is only counted. */
void sweep_failures_summarise(const ktune_tune_result *result, bool verbose, text *out);

#endif
