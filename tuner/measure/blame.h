/* Decides whether a failure is the configuration's own, or that of the device or the machine. */
#ifndef TUNER_MEASURE_BLAME_H
#define TUNER_MEASURE_BLAME_H

#include "tuner/measure/executor.h"

typedef struct health_check {
    const executor_table *table;
    executor *running;
    const uint32_t *control; /* a configuration that is known to be correct, or NULL */
    const uint32_t *baseline;
    bool on_cpu;
} health_check;

/* A failure that is not its own is worth another try. Fails if the device or the machine is at fault. */
ktune_status blame_assign(const health_check *how, const attempt *failed, bool *is_own);

#endif
