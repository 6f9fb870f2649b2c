/* What `ktune check --run` has found, as text and as JSON. */
#ifndef CLI_RUN_FINDINGS_H
#define CLI_RUN_FINDINGS_H

#include "base/json_writer.h"
#include "tuner/check/run_check.h"

void run_findings_print(const kernel_instance *instance, const run_check *checked, text *out);
/* The member "run". */
void run_findings_write(const kernel_instance *instance, const run_check *checked, json_writer *json);

#endif
