/* Planning with real resource use, for code that compiles without a device but cannot be analysed. */
#ifndef PLANNER_ANALYSIS_COMPILE_H
#define PLANNER_ANALYSIS_COMPILE_H

#include "base/log.h"
#include "planner/model/model.h"

/* Ranks the configurations, compiles the top few, corrects the model with their resource use, and repeats
 * until the top few have all been compiled. `config` gets the best compiled one. */
ktune_status model_plan_compiled(model *cost_model, kernel_instance *instance, space *valid,
                                 const logger *log, uint32_t *config);

/* A repeated cause is logged once, since one may reject many configurations. Only the first few are news. Set
 * `log`. */
typedef struct rejections {
    const logger *log;
    hash last_cause;
    int count;
} rejections;

void rejections_log(rejections *logged, const kernel_instance *instance, const uint32_t *config,
                    const char *message);

#endif
