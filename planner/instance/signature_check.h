/* Checks a stage's entry and arguments against its kernel. */
#ifndef PLANNER_INSTANCE_SIGNATURE_CHECK_H
#define PLANNER_INSTANCE_SIGNATURE_CHECK_H

#include "planner/instance/instance.h"

/* These fail with KTUNE_INVALID_INPUT. The signature is the compiler's if the request's report has one. Else
 * it is read from the source, and whatever is in doubt there passes. */
ktune_status signature_check(kernel_instance *instance, uint32_t index, const compile_request *request);
/* Only whether the source has the entry. The error message is kept if it may have. */
ktune_status signature_check_entry(kernel_instance *instance, uint32_t index, const compile_request *request);

#endif
