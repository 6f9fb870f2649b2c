/* NVRTC, loaded on first use. It needs neither a driver nor a GPU. */
#ifndef DEVICE_CUDA_COMPILER_H
#define DEVICE_CUDA_COMPILER_H

#include "device/backend.h"

ktune_status nvrtc_version(text *version);

/* The binary is a `resources`, then the lowered names of the entry and of each symbol, each ending in a zero
 * byte, then a cubin; or PTX, for a GPU that is newer than NVRTC. */
ktune_status nvrtc_compile(backend_session *session, const device_properties *device,
                           const compile_request *request, text *binary, kernel_usage *used);

/* Reads one kernel's figures from the report of `ptxas -v`. */
void ptxas_read_report(const char *log, const char *lowered_name, kernel_usage *used);

#endif
