/* A compiler turns source into a binary that its backend loads. A backend has one or more. */
#ifndef DEVICE_COMPILER_H
#define DEVICE_COMPILER_H

#include <stdbool.h>

#include "base/error.h"
#include "base/text.h"
#include "device/properties.h"

struct backend_session;

typedef struct compile_request {
    const char *source, *entry;
    const char *const *options;
    size_t option_count;
    const char *const *symbols; /* variables in constant memory that the host sets */
    size_t symbol_count;
    int64_t max_registers; /* 0 for no limit */
    bool dynamic_shared;   /* a launch may ask for dynamic shared memory */
    const struct kernel_compiler *compiler;
} compile_request;

/* The resources that a compiled kernel uses; 0 where the compiler or driver does not report one. */
typedef struct kernel_usage {
    int64_t registers, shared_bytes, local_bytes, spill_bytes, max_threads;
} kernel_usage;

typedef struct kernel_compiler {
    const char *backend; /* the name of the backend that loads its binaries */
    bool needs_device;   /* else it also compiles for a profile, and takes a NULL session */
    bool splits_options; /* at blanks, so it cannot be given the path of a folder */
    /* Appends its name and version, or nothing if it is part of the driver. Fails if it is not installed. */
    ktune_status (*version)(text *version);
    /* Another process can load the binary. KTUNE_COMPILE_FAILED has the compiler's log as its message, and
     * KTUNE_OUT_OF_RESOURCES means that the kernel does not fit the device. */
    ktune_status (*compile)(struct backend_session *session, const device_properties *device,
                            const compile_request *request, text *binary, kernel_usage *used);
} kernel_compiler;

#endif
