/* Planning with real resource use, from a compiler that needs no device. */
#ifndef PLANNER_ANALYSIS_COMPILE_H
#define PLANNER_ANALYSIS_COMPILE_H

#include "base/log.h"
#include "planner/model/model.h"

/* Ranks the configurations, compiles the top few, corrects the model with their resource use, and repeats
 * until the top few have all been compiled. `config` gets the best compiled one, and `compilers` their names
 * and versions. An error in the source or in a reference is KTUNE_INVALID_INPUT. */
ktune_status model_plan_compiled(model *cost_model, kernel_instance *instance, engine forced,
                                 const logger *log, uint32_t *config, text *compilers);

#endif
