/* An interpreter runs a backend's binaries on the host, with no device: to check a kernel, or to count what
 * it does. */
#ifndef DEVICE_INTERPRETER_H
#define DEVICE_INTERPRETER_H

#include "device/backend.h"
#include "device/counts.h"
#include "device/finding.h"

/* What a session does with its launches. The caller may change it between them. */
typedef struct interpreter_task {
    uint64_t max_steps; /* of one launch; a step is an instruction of a warp. 0 for no limit */
    uint64_t seed;      /* of the order in which warps take turns */
    finding_list *found;
    /* Unless it is NULL, a launch runs only a sample of its threads, checks nothing, and leaves its counts
     * here. */
    launch_counts *counts;
    /* Of a large grid, only a few blocks at its edges and in its middle run. The launches after that are left
     * out, since their inputs are missing. */
    bool may_run_part, has_run_part;
    store_watch *watch; /* with `found`; may be NULL */
    uint64_t steps;     /* the session adds to it */
} interpreter_task;

/* Writes a part of a buffer's first contents. `whole` is the buffer. */
typedef struct buffer_source {
    ktune_status (*fill)(void *context, char *whole, size_t offset, size_t bytes);
    void *context;
    size_t part_bytes; /* it is asked for multiples of this, but for the last part */
} buffer_source;

typedef struct interpreter {
    /* Loads the binaries of the backend that has this interpreter. A launch has ended when it returns. It
     * fails with KTUNE_KERNEL_FAULT where a device would, and with KTUNE_UNDECIDED at an instruction that it
     * does not know, or at a limit. A session can go on after either. It has no timer. */
    const backend *backend;
    unit_rates (*rates_of)(const device_properties *device);
    /* The task must outlive the launches. Without one, a session only runs them. */
    void (*assign)(backend_session *session, interpreter_task *task);
    /* For findings. The name must outlive the buffer. */
    void (*name_buffer)(backend_session *session, device_buffer buffer, const char *name);
    /* Only the parts that are accessed are ever made. Without `fill`, it holds zeros. */
    ktune_status (*allocate_lazily)(backend_session *session, size_t bytes, buffer_source source,
                                    device_buffer *buffer);
    const char *first_device, *usual_profile; /* names, as on the command line */
} interpreter;

#endif
