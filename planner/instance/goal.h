/* What a sweep or a lookup seeks: the lowest objective among the configurations that meet a requirement. */
#ifndef PLANNER_INSTANCE_GOAL_H
#define PLANNER_INSTANCE_GOAL_H

#include "planner/instance/instance.h"

/* All zeros seeks the fastest. */
typedef struct tuning_goal {
    const char *objective, *require; /* as given; NULL for time, and for none */
    const expr *minimised, *required;
} tuning_goal;

/* The parent's goal with another objective and one more requirement, in `memory`. Either may be NULL or
 * empty. Only the parent's texts are read. */
ktune_status goal_refine(const kernel_template *template, const tuning_goal *parent, const char *sought,
                         const char *require, arena *memory, tuning_goal *result);

static inline bool goal_is_time(const tuning_goal *goal)
{
    return !goal->minimised && !goal->required;
}

bool goal_needs(const tuning_goal *goal, metric_id which);
/* Whether one of the template's own metrics does. */
bool template_metrics_need(const kernel_template *template, metric_id which);
/* Whether `values` lacks an energy or an error that the goal needs. */
bool goal_lacks_readings(const tuning_goal *goal, const metrics *values);

/* Gives the measured names their values in `slots`, for the next two. */
void goal_assign_measured(value *slots, const metrics *values);
/* NaN where it needs what was not measured, or cannot be computed. */
double goal_value(expr_evaluator *assigned, const expr *tree);
/* Lower is better. NaN unless the configuration is known to meet the requirement. */
double goal_score_of(const tuning_goal *goal, expr_evaluator *assigned, const metrics *values);

/* The same two, for an instance's selected configuration. */
double goal_evaluate(kernel_instance *instance, const expr *tree, const metrics *values);
double goal_score(const tuning_goal *goal, kernel_instance *instance, const metrics *values);

/* Above 0, and in the same order as the scores, for what works with their ratios. INFINITY for NaN. */
double goal_positive_score(double score);

/* Appends, for a message: "with the lowest energy that meets error < 1e-3". */
void goal_describe(const tuning_goal *goal, text *out);

#endif
