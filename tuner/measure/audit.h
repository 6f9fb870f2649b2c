/* Runs a configuration that has passed its trial again and again, under conditions that a trial does not
 * have, to find the faults that one run can hide. */
#ifndef TUNER_MEASURE_AUDIT_H
#define TUNER_MEASURE_AUDIT_H

#include "tuner/measure/executor.h"

typedef enum audit_depth {
    AUDIT_LEADER, /* for each new fastest configuration */
    AUDIT_WINNER  /* the same, with far more repeats */
} audit_depth;

typedef struct auditor {
    const executor_table *table;
    executor *running;
    const kernel_template *template;
    bool has_other_inputs;
} auditor;

/* `one` is loaded and verified. If it fails, its message starts with what showed that. */
ktune_status audit_configuration(const auditor *self, attempt *one, audit_depth depth);

#endif
