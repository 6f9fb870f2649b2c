/* Copies of the buffers and scalars that a caller would pass to ktune_launch, to tune on. */
#ifndef TUNER_API_CALLERS_DATA_H
#define TUNER_API_CALLERS_DATA_H

#include "base/log.h"
#include "ktune_tune.h"
#include "planner/instance/instance.h"

typedef struct callers_data {
    file_set copies;
    ktune_data inputs[TEMPLATE_MAX_ARGUMENTS];
    size_t input_count;
    /* By argument, those buffers that kernels in the caller's context may read where they are. */
    device_buffer usable_in_place[TEMPLATE_MAX_ARGUMENTS];
} callers_data;

/* Waits for the work in `queue`. `result` starts as zeros; free its `copies` whatever the outcome. */
ktune_status callers_data_read(kernel_instance *instance, void *queue, void *const *arguments,
                               const logger *log, callers_data *result);

#endif
