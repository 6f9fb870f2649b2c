/* Says what limits an analysed launch, in a GPU programmer's words. */
#ifndef PLANNER_ANALYSIS_BOUND_H
#define PLANNER_ANALYSIS_BOUND_H

#include "planner/model/model.h"

/* Such as "shared memory bandwidth: 32-way bank conflict at line 41 of k.cu". */
void bound_describe(const struct stage_forecast *stage, const launch_counts *counts, text *out);
/* Appends, each after `separator`, what else it wastes enough to be worth knowing. */
void bound_list_wastes(const struct stage_forecast *stage, const launch_counts *counts, const char *separator,
                       text *out);

#endif
