/* Where configurations are evaluated: on a device through worker processes, or from a recording. */
#ifndef TUNER_MEASURE_EVALUATOR_H
#define TUNER_MEASURE_EVALUATOR_H

#include <stdatomic.h>

#include "base/log.h"
#include "planner/model/model.h"
#include "tuner/measure/timing.h"

enum { LAB_MAX_JOBS = 64 };

typedef struct lab_options {
    int jobs; /* configurations compiled at once */
    double timeout_seconds, compile_timeout_seconds;
    bool cold_cache;
    const atomic_bool *interrupted; /* may be NULL */
    const logger *log;
} lab_options;

typedef struct trial {
    const uint32_t *config;
    /* False when nothing could be learned, through no fault of the configuration. Such a trial is not stored.
     */
    bool concluded;
    trial_status status;
    metrics metrics;
    /* The time over the work, with the device's drift since the sweep began taken out. */
    double steady_score;
    compiled_config report;
    const char *message; /* why it is not ok */
} trial;

/* The trial lasts until the listener returns. */
typedef ktune_status (*trial_listener)(void *context, const trial *outcome);

/* What is known of the size that a lab is about to work on. */
typedef struct lab_study {
    kernel_instance *instance;
    const uint32_t *proven; /* a configuration that is known to be right, or NULL */
    double proven_ms, best_score;
} lab_study;

/* The member of a final round that failed. */
typedef struct lab_culprit {
    size_t member; /* SIZE_MAX for none */
    bool wrong;
} lab_culprit;

typedef struct evaluator evaluator;

struct evaluator {
    size_t batch; /* configurations that it takes at once */
    void (*begin)(evaluator *self, const lab_study *study);
    /* Evaluates up to `batch` configurations, and reports each as it ends. Fails, and reports no more, when
     * the device or the machine is at fault. */
    ktune_status (*evaluate)(evaluator *self, const uint32_t *const *configs, size_t count,
                             trial_listener report, void *context);
    /* Readies configurations for a final round. NULL where times are given and not measured. `culprit` is set
     * if one fails, there or later in the sampler. */
    ktune_status (*assemble)(evaluator *self, const uint32_t *const *configs, size_t count,
                             lab_culprit *culprit, sampler *source);
    void (*close)(evaluator *self);
};

/* The kernel and the options must outlive the lab. */
ktune_status evaluator_open_device(const bound_kernel *kernel, const lab_options *options,
                                   evaluator **result);
ktune_status evaluator_open_replay(const bound_kernel *kernel, const logger *log, evaluator **result);

#endif
