/* What a sweep finds out about its space before it measures anything. */
#ifndef TUNER_SWEEP_SURVEY_H
#define TUNER_SWEEP_SURVEY_H

#include "planner/instance/instance.h"
#include "solver/conflict.h"

/* The caller frees `excluded.found.items`. */
typedef struct space_survey {
    space_size size;
    conflict empty_because;  /* where nothing is valid */
    exclusion_list excluded; /* where something is */
} space_survey;

/* `valid` is the space of the instance's hard constraints. KTUNE_NO_CONFIGURATION if it is empty. */
ktune_status survey_space(const kernel_instance *instance, space *valid, engine solver, arena *memory,
                          space_survey *result);

#endif
