/* Runs a template's stages on data that a test provides. Every function here asserts that it succeeds. */
#ifndef TESTS_KERNELS_HARNESS_H
#define TESTS_KERNELS_HARNESS_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "planner/instance/launch.h"

#define MUST(call)                                                                                           \
    do {                                                                                                     \
        if ((call) != KTUNE_OK)                                                                              \
            harness_fail(#call);                                                                             \
    } while (0)

/* Fails the test with the thread's error message. */
_Noreturn void harness_fail(const char *what);

/* In a list of sizes, 0 stands for that size's default, and this for 0. */
enum { SIZE_ZERO = -1 };

typedef struct harness {
    bound_kernel *kernel;
    backend_session *session; /* opened by the first run */
    uint32_t config[KTUNE_MAX_PARAMETERS];
    backend_function *functions[2 * KTUNE_MAX_STAGES]; /* of `config`, by stage */
    hash variants[2 * KTUNE_MAX_STAGES];               /* what the sizes made of each */
} harness;

/* The first OpenCL device whose name contains `name`, or with NULL the first CPU. */
device_info harness_opencl_device(const char *name);
/* The same device with the properties of another kind, which decide the configurations that are valid. Widths
 * of 4, 8 and 16 floats are those of NEON, AVX2 and AVX-512. */
device_info harness_as_cpu(device_info device, int vector_width);
device_info harness_as_gpu(device_info device);

/* `name` is a built-in's name or a template's path. `settings` is NULL, or ends with it. */
harness harness_open(const device_info *device, const char *name, const char *const *settings);
void harness_close(harness *self);

/* Selects a random configuration that is valid at `sizes` and meets `where`. NULL sizes are the defaults. */
void harness_draw(harness *self, const int64_t *sizes, const char *where, uint64_t seed);
/* The same, but it returns false if there is none. */
bool harness_try_draw(harness *self, const int64_t *sizes, const char *where, uint64_t seed);
/* Selects the model's choice. */
void harness_plan(harness *self, const int64_t *sizes);
/* The selected configuration at these sizes. The caller closes it. */
void harness_instance(const harness *self, const int64_t *sizes, kernel_instance *instance);
bool harness_accepts(const harness *self, const int64_t *sizes);
/* The value of an expression, for the selected configuration. */
value harness_evaluate(const harness *self, const int64_t *sizes, const char *expression);
/* Runs the stages of one role. `data` has the template's leading arguments, buffers and scalars alike, and
 * ends with NULL. They are converted to their own types, and outputs are converted back into it.
 * A pointer that is given twice is one buffer on the device. */
void harness_run(harness *self, const int64_t *sizes, stage_role role, double *const *data);
/* Only compiles the active stages of one role, and returns the most that any of them uses. */
kernel_usage harness_compile(const harness *self, const int64_t *sizes, stage_role role);
/* The tolerances of the output that the template compares with a reference kernel. */
void harness_tolerances(const harness *self, const int64_t *sizes, double *absolute, double *relative);
/* Prints the selected configuration and the sizes, for a failure's report. */
void harness_describe(const harness *self, const int64_t *sizes);

#endif
