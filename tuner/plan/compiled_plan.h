/* Plans a kernel from its compiled code, with no device. */
#ifndef TUNER_PLAN_COMPILED_PLAN_H
#define TUNER_PLAN_COMPILED_PLAN_H

#include "tuner/search/analysis.h"

/* Call compiled_plan_free whatever the outcome. */
typedef struct compiled_plan {
    /* Its ranking is empty where nothing could be counted. The compiler's resources then only correct the
     * cost terms. */
    analysis found;
    uint32_t config[KTUNE_MAX_PARAMETERS];
    forecast expected;
    launch_counts *counts; /* of the choice, by stage; NULL without a ranking */
    text compilers;
} compiled_plan;

/* An error in the source or in a reference is KTUNE_INVALID_INPUT. Without a limit in the options, it tries a
 * few dozen. */
ktune_status compiled_plan_make(model *cost_model, kernel_instance *instance, engine forced,
                                const analysis_options *options, compiled_plan *plan);
/* Stores the first of its ranking for lookups. */
ktune_status compiled_plan_store(const compiled_plan *plan, kernel_instance *instance, const char *tag,
                                 const char *database);
void compiled_plan_free(compiled_plan *plan);

#endif
