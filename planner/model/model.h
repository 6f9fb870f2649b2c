/* Predicts and ranks configurations without running any. */
#ifndef PLANNER_MODEL_MODEL_H
#define PLANNER_MODEL_MODEL_H

#include "planner/instance/instance.h"
#include "planner/model/cost.h"
#include "solver/minimise.h"

/* The compiler's report on one configuration. */
typedef struct compiled_config {
    bool fits; /* it compiled, and every stage can run */
    kernel_usage stages[KTUNE_MAX_STAGES];
} compiled_config;

/* Set `speeds`, `compiled.width` to the number of parameters, and `wrong` if any; leave the rest zero. */
typedef struct model {
    rates speeds;
    const keyset *wrong; /* configurations that are known to give wrong results, and are not ranked */
    keyset compiled;
    ARRAY(compiled_config) reports; /* by number in `compiled` */
    /* By stage, over the reports: the sum of log(real / estimated registers), and the number of terms. */
    double register_error[KTUNE_MAX_STAGES];
    int register_reports[KTUNE_MAX_STAGES];
} model;

void model_free(model *cost_model);
/* Records the compiler's report on this configuration, and uses it to correct the estimates for others. */
ktune_status model_learn(model *cost_model, kernel_instance *instance, const uint32_t *config,
                         const compiled_config *report);

typedef struct forecast {
    double time_ms;
    double score; /* time over work, by which configurations are ranked; INFINITY for one that cannot run */
    uint32_t stage_count;
    struct stage_forecast {
        ktune_stage shape;
        workload load;
        prediction cost;
        bool compiled;     /* its resources are a compiler's figures. PTX alone has none */
        resource_id bound; /* after model_predict_counted */
    } stages[KTUNE_MAX_STAGES];
} forecast;

/* Selects a valid configuration and predicts it. */
ktune_status model_predict(const model *cost_model, kernel_instance *instance, const uint32_t *config,
                           forecast *result);
/* Likewise, from its compiler's report and an analysis of each of the template's stages, in place of the cost
 * terms. */
ktune_status model_predict_counted(const rates *speeds, kernel_instance *instance, const uint32_t *config,
                                   const compiled_config *report, const launch_counts *counts,
                                   forecast *result);
/* Whether the template has cost terms. Without them, a predicted time is good only for ranking
 * configurations by how well they fill the device. */
bool model_has_costs(const bound_kernel *kernel);

/* With the kernel's name. */
#define MODEL_ONLY_WRONG_MESSAGE                                                                             \
    "every valid configuration of %s is known to fail: each gave wrong results here or elsewhere, so none "  \
    "is offered until it passes a sweep of this size on this device"

/* Whether a ranking is empty because all the configurations that it tried are wrong. */
bool model_found_only_wrong(const model *cost_model, const cheapest *ranked);

/* Ranks the configurations of a space of this instance. KTUNE_NO_CONFIGURATION if it finds only wrong ones.
 * Call cheapest_free whatever the outcome. */
ktune_status model_rank(const model *cost_model, kernel_instance *instance, space *valid, cheapest *result);
/* Ranks the configurations that meet both the hard and the estimated constraints, or if there are none, those
 * that meet the hard ones. The work is limited in steps and not in time, so the result is the same on every
 * machine. KTUNE_NO_CONFIGURATION if none is valid, or only wrong ones are. */
ktune_status model_plan(const model *cost_model, kernel_instance *instance, engine forced, cheapest *result);

#endif
