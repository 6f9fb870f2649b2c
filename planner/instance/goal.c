#include "planner/instance/goal.h"

#include <math.h>
#include <string.h>

#include "kernels/template/load.h"

_Static_assert((int)MEASURED_COUNT == (int)METRIC_COUNT, "measured_names has the order of metric_table");

static const expr *measured(arena *memory, metric_id which)
{
    return expr_variable(memory, measured_names[which], SLOT_MEASURED + which);
}

static ktune_status parse_objective(const kernel_template *template, const char *sought, arena *memory,
                                    const expr **result)
{
    if (strcmp(sought, "energy") == 0)
        *result =
            expr_binary(memory, OP_DIVIDE, measured(memory, METRIC_ENERGY), measured(memory, METRIC_WORK));
    else if (strcmp(sought, "error") == 0)
        *result = measured(memory, METRIC_ERROR);
    else
        return template_parse_metric(template, memory, "the objective", sought, result);
    return *result ? KTUNE_OK : KTUNE_NO_MEMORY;
}

static bool is_condition(const expr *tree)
{
    if (tree->op == OP_AND || tree->op == OP_OR || tree->op == OP_IF)
        return is_condition(tree->operands[tree->count - 2]) && is_condition(tree->operands[tree->count - 1]);
    return operation_is_comparison(tree->op) || tree->op == OP_IN || tree->op == OP_NOT;
}

/* A parameter or a setting may be a boolean, and a measured value never is. */
static bool is_quantity(const expr *tree)
{
    if (tree->op == OP_CONSTANT)
        return tree->constant.kind != VALUE_BOOLEAN;
    return !is_condition(tree) && tree->op != OP_AND && tree->op != OP_OR && tree->op != OP_IF &&
           expr_find_variable(tree, SLOT_MEASURED, METRIC_COUNT);
}

static ktune_status parse_goal(const kernel_template *template, const char *sought, const char *require,
                               arena *memory, tuning_goal *result)
{
    *result = (tuning_goal){0};
    if (sought && *sought && strcmp(sought, "time") != 0) {
        if (!(result->objective = arena_string(memory, sought)))
            return KTUNE_NO_MEMORY;
        TRY(parse_objective(template, result->objective, memory, &result->minimised));
        if (is_condition(result->minimised))
            return FAIL(
                KTUNE_INVALID_INPUT,
                "the objective '%s' is a condition, and not a number to minimise; give it as a requirement",
                sought);
    }
    if (!require || !*require)
        return KTUNE_OK;
    if (!(result->require = arena_string(memory, require)))
        return KTUNE_NO_MEMORY;
    TRY(template_parse_metric(template, memory, "the requirement", result->require, &result->required));
    return is_quantity(result->required)
               ? FAIL(KTUNE_INVALID_INPUT,
                      "the requirement '%s' is a number, and not a condition such as error < 1e-3", require)
               : KTUNE_OK;
}

ktune_status goal_refine(const kernel_template *template, const tuning_goal *parent, const char *sought,
                         const char *require, arena *memory, tuning_goal *result)
{
    sought = sought && *sought ? sought : parent->objective;
    if (!require || !*require)
        return parse_goal(template, sought, parent->require, memory, result);
    /* First by itself, so that an error gives its own column. */
    TRY(parse_goal(template, sought, require, memory, result));
    if (!parent->require || strcmp(parent->require, require) == 0)
        return KTUNE_OK;
    const char *both = arena_format(memory, "(%s) and (%s)", parent->require, require);
    return both ? parse_goal(template, sought, both, memory, result) : KTUNE_NO_MEMORY;
}

bool goal_needs(const tuning_goal *goal, metric_id which)
{
    return expr_find_variable(goal->minimised, SLOT_MEASURED + which, 1) ||
           expr_find_variable(goal->required, SLOT_MEASURED + which, 1);
}

bool template_metrics_need(const kernel_template *template, metric_id which)
{
    for (size_t i = 0; i < template->metrics.count; i++)
        if (expr_find_variable(template->metrics.items[i].tree, SLOT_MEASURED + which, 1))
            return true;
    return false;
}

bool goal_lacks_readings(const tuning_goal *goal, const metrics *values)
{
    for (metric_id i = METRIC_COLUMN_COUNT; i < METRIC_COUNT; i++)
        if (!metrics_has(values, i) && goal_needs(goal, i))
            return true;
    return false;
}

void goal_assign_measured(value *slots, const metrics *values)
{
    for (metric_id i = 0; i < METRIC_COUNT; i++)
        slots[SLOT_MEASURED + i] =
            metrics_has(values, i) ? value_real(metrics_get(values, i)) : value_fault(FAULT_UNSET);
}

double goal_value(expr_evaluator *assigned, const expr *tree)
{
    double result = NAN;
    return evaluate_real(assigned, tree, &result) ? NAN : result;
}

double goal_score_of(const tuning_goal *goal, expr_evaluator *assigned, const metrics *values)
{
    double meets = goal->required ? goal_value(assigned, goal->required) : 1;
    if (isnan(meets) || meets == 0)
        return NAN;
    return goal->minimised ? goal_value(assigned, goal->minimised) : objective_score(&objective_time, values);
}

double goal_evaluate(kernel_instance *instance, const expr *tree, const metrics *values)
{
    goal_assign_measured(instance->slots, values);
    return goal_value(&instance->values, tree);
}

double goal_score(const tuning_goal *goal, kernel_instance *instance, const metrics *values)
{
    goal_assign_measured(instance->slots, values);
    return goal_score_of(goal, &instance->values, values);
}

/* A negated rate, such as -gflops, becomes a multiple of its inverse. */
double goal_positive_score(double score)
{
    static const double TINY = 1e-30;
    if (isnan(score))
        return INFINITY;
    return score >= 0 ? fmax(score, TINY) : TINY * TINY / fmax(-score, 2 * TINY);
}

void goal_describe(const tuning_goal *goal, text *out)
{
    text_format(out, "with the lowest %s", goal->objective ? goal->objective : "time");
    if (goal->require)
        text_format(out, " that meets %s", goal->require);
}
