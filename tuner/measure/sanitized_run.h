/* One run of a configuration under a sanitizer, in a process that the worker starts for that alone. */
#ifndef TUNER_MEASURE_SANITIZED_RUN_H
#define TUNER_MEASURE_SANITIZED_RUN_H

#include "planner/instance/kernel.h"
#include "tuner/measure/request.h"

#define SANITIZED_FLAG "--sanitized"

/* In the worker, whose environment it changes. It appends any finding. KTUNE_UNDECIDED if the run did not get
 * as far as a verdict. */
ktune_status sanitized_run_start(const bound_kernel *kernel, const request *order, text *finding);
/* In that process. `path` follows SANITIZED_FLAG. Returns its exit status. */
int sanitized_run_main(const char *path);

#endif
