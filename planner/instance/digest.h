/* What the code of one stage is made of, at the instance's selected configuration. Macros that the code does
 * not use are left out, so that sizes and configurations share a binary. */
#ifndef PLANNER_INSTANCE_DIGEST_H
#define PLANNER_INSTANCE_DIGEST_H

#include "device/build.h"
#include "planner/instance/instance.h"

/* `request` is the stage's. It reads the whole source. */
ktune_status digest_of_stage(kernel_instance *instance, uint32_t index, const compile_request *request,
                             code_digest *result);
/* Far quicker, and good only within one bound_kernel. It tells apart more configurations than need be. */
ktune_status digest_roughly(kernel_instance *instance, uint32_t index, hash *state);

#endif
