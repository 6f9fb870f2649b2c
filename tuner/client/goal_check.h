/* Tells before a sweep whether its goal can be pursued. */
#ifndef TUNER_CLIENT_GOAL_CHECK_H
#define TUNER_CLIENT_GOAL_CHECK_H

#include "ktune_tune.h"
#include "planner/instance/kernel.h"

/* KTUNE_INVALID_INPUT if the options' objective or requirement is wrong, or needs what cannot be measured
 * here. Where goals come from a list, that is a fault of the one item, and not of the machine. */
ktune_status goal_check(const bound_kernel *kernel, const ktune_tune_options *options);

#endif
