/* What ptxas prints, inside NVRTC or under nvcc. */
#ifndef DEVICE_CUDA_PTXAS_H
#define DEVICE_CUDA_PTXAS_H

#include "device/compiler.h"

/* Reads one kernel's resource use from the report of `ptxas -v`. */
void ptxas_read_report(const char *log, const char *lowered_name, kernel_usage *used);
/* Fails with the errors in the log of a compilation that failed, without that report. */
ktune_status ptxas_fail(const char *log);
/* For a target such as sm_90a, ptxas accepts more static shared memory than a plain target allows. The
 * device's limit holds all the same, unless the template `asks_for_specific` architecture itself. */
ktune_status ptxas_check_shared(const device_properties *device, bool asks_for_specific,
                                const kernel_usage *used);

#endif
