#include "tuner/report/metric_columns.h"

#include <math.h>

static double value_at(config_table *table, size_t position, const expr *tree, double cost_factor)
{
    uint32_t row = table->order.items[position];
    metrics values = table->rows.items[row].metrics;
    for (metric_id i = 0; i < METRIC_COUNT; i++)
        if (i != METRIC_WORK && metrics_has(&values, i))
            metrics_set(&values, i, cost_factor * metrics_get(&values, i));
    config_table_select(table, row);
    return goal_evaluate(&table->instance, tree, &values);
}

static size_t first_with_value(config_table *table, const expr *tree)
{
    size_t position = 0;
    while (position < table->ranked_count && !isfinite(value_at(table, position, tree, 1)))
        position++;
    return position;
}

/* A template does not say which way a metric is better. One that falls as the time and the energy rise, such
 * as operations per joule, is taken for a rate. */
static void write_metric(config_table *table, const char *name, const char *unit, const expr *tree,
                         json_writer *json)
{
    size_t first = first_with_value(table, tree);
    if (first == table->ranked_count)
        return;
    json_open_object(json, NULL);
    json_write_string(json, "name", name);
    json_write_string(json, "unit", unit);
    json_write_boolean(json, "higherIsBetter",
                       value_at(table, first, tree, 2) < value_at(table, first, tree, 1));
    json_open_list(json, "values");
    for (size_t i = 0; i < table->ranked_count; i++)
        json_write_real(json, NULL, value_at(table, i, tree, 1));
    json_close_list(json);
    json_close_object(json);
}

static bool follows_from_time(const expr *tree)
{
    return !expr_find_variable(tree, SLOT_PARAMETERS, KTUNE_MAX_PARAMETERS) &&
           !expr_find_variable(tree, SLOT_MEASURED + METRIC_REGISTERS, METRIC_COUNT - METRIC_REGISTERS);
}

static bool has_work(const config_table *table)
{
    for (size_t i = 0; i < table->ranked_count; i++)
        if (table->rows.items[table->order.items[i]].metrics.work != 1)
            return true;
    return false;
}

void metric_columns_write(config_table *table, json_writer *json)
{
    const kernel_template *template = table->target->kernel->template;
    const char *const readings[][2] = {{"energy", has_work(table) ? "J per unit of work" : "J"},
                                       {"error", ""}};
    json_open_list(json, "metrics");
    for (size_t i = 0; i < COUNT_OF(readings); i++) {
        tuning_goal lowest;
        if (goal_refine(template, &(tuning_goal){0}, readings[i][0], NULL, &table->memory, &lowest))
            json->out.failed = true;
        else
            write_metric(table, readings[i][0], readings[i][1], lowest.minimised, json);
    }
    for (size_t i = 0; i < template->metrics.count; i++)
        if (!follows_from_time(template->metrics.items[i].tree))
            write_metric(table, template->metrics.items[i].name, "", template->metrics.items[i].tree, json);
    json_close_list(json);
}
