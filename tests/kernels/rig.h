/* Runs a template's stages on data that a test provides. Every function here asserts that it succeeds. */
#ifndef TESTS_KERNELS_RIG_H
#define TESTS_KERNELS_RIG_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "planner/instance/launch.h"

#define MUST(call)                                                                                           \
    do {                                                                                                     \
        if ((call) != KTUNE_OK)                                                                              \
            rig_abandon(#call);                                                                              \
    } while (0)

/* Fails the test with the thread's error message. */
_Noreturn void rig_abandon(const char *what);

/* What a template is told of the device, which decides the shapes that are valid. */
typedef enum disguise { AS_ITSELF, AS_GPU, AS_CPU } disguise;

typedef struct runner {
    bound_kernel *kernel;
    backend_session *session; /* opened by the first run */
    uint32_t config[KTUNE_MAX_PARAMETERS];
    backend_function *functions[2 * KTUNE_MAX_STAGES]; /* of `config`, by stage */
} runner;

/* The first OpenCL device that has a part of this name. Skips the test if there is none. NULL is a CPU. */
device_info rig_opencl_device(const char *name, disguise shape);
/* `name` is a built-in's name or a template's path. `settings` is NULL, or ends with it. */
runner rig_open(const device_info *device, const char *name, const char *const *settings);
void rig_close(runner *self);

/* Selects a random configuration that is valid at `sizes` and meets `where`. NULL sizes are the defaults. */
void rig_draw(runner *self, const int64_t *sizes, const char *where, uint64_t seed);
/* Selects the model's choice. */
void rig_plan(runner *self, const int64_t *sizes);
/* The selected configuration at these sizes. The caller closes it. */
void rig_instance(const runner *self, const int64_t *sizes, kernel_instance *instance);
bool rig_accepts(const runner *self, const int64_t *sizes);
/* The value of an expression, for the selected configuration. */
value rig_evaluate(const runner *self, const int64_t *sizes, const char *expression);
/* Runs the stages of one role. `data` has the template's leading arguments, buffers and scalars alike, and
 * ends with NULL. They are converted to their own types, and outputs are converted back into it.
 * A pointer that is given twice in a row is one buffer on the device. */
void rig_run(runner *self, const int64_t *sizes, stage_role role, double *const *data);
/* Those of the output that the template compares with a reference. */
void rig_tolerances(const runner *self, const int64_t *sizes, double *absolute, double *relative);
/* Prints the selected configuration and the sizes, for a failure's report. */
void rig_describe(const runner *self, const int64_t *sizes);

#endif
