/* NVRTC, loaded on first use. It needs neither a driver nor a GPU. */
#ifndef PLANNER_DEVICE_CUDA_COMPILER_H
#define PLANNER_DEVICE_CUDA_COMPILER_H

#include "planner/device/backend.h"

ktune_status nvrtc_version(text *version);

/* The binary is a `resources`, then the lowered names of the entry and of each symbol, each ending in a zero
 * byte, then a cubin; or PTX, for a GPU that is newer than NVRTC. */
ktune_status nvrtc_compile(backend_session *session, const target *device, const compile_request *request,
                           text *binary, resources *used);

/* Reads one kernel's figures from the report of `ptxas -v`. */
void ptxas_read_report(const char *log, const char *lowered_name, resources *used);

#endif
