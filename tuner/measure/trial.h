/* What evaluating one configuration came to. */
#ifndef TUNER_MEASURE_TRIAL_H
#define TUNER_MEASURE_TRIAL_H

#include "db/store/metrics.h"
#include "device/trial_status.h"
#include "planner/model/model.h"

typedef struct trial {
    const uint32_t *config;
    /* False when nothing was learned, through no fault of the configuration. Such a trial is not stored. */
    bool concluded;
    trial_status status;
    metrics metrics;
    const double *sample_ms; /* where the options fix their number; else NULL */
    double steady_score;     /* with the device's drift since evaluator_begin taken out */
    compiled_config report;
    const char *message;    /* why it is not ok; else NULL */
    double timeout_seconds; /* that it ran under */
    /* Equal for configurations that are the same code, launched in the same way; all zeros if unknown. */
    hash identity;
    bool is_duplicate; /* so it has the result of an earlier one */
    /* A configuration that had passed, and was wrong when it ran again beside this one; else NULL. */
    const uint32_t *wrong_control;
    const char *control_message;
} trial;

#endif
