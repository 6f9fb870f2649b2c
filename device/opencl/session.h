/* What an OpenCL session holds. */
#ifndef DEVICE_OPENCL_SESSION_H
#define DEVICE_OPENCL_SESSION_H

#include "device/opencl/api.h"

struct backend_session {
    cl_device_id device;
    cl_context context;
    cl_command_queue queue;
    bool owns_queue; /* only then do commands record events */
    cl_event gate;   /* a user event that holds the queue while the timer runs */
    cl_event first, last;
    double gate_opened; /* by the host's clock, for a device that has none */
    struct kept_program {
        hash key;
        cl_program program;
    } kept[256]; /* a ring */
    size_t kept_so_far;
};

#endif
