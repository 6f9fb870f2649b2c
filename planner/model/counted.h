/* The time of one launch, from what an analysis of its compiled code has counted. A pure function. */
#ifndef PLANNER_MODEL_COUNTED_H
#define PLANNER_MODEL_COUNTED_H

#include "planner/model/cost.h"

/* Of `load`'s terms, only the launches count. `bound` gets the resource that limits it. */
prediction counted_predict(const device_properties *device, const unit_rates *unit, const rates *speeds,
                           const workload *load, const launch_counts *counts, resource_id *bound);

#endif
