#include "tuner/report/study.h"

#include <stdlib.h>

#include "tuner/report/metric_columns.h"
#include "tuner/search/search.h"

enum { ROOFLINE_POINTS = 400 };

static void write_timing(const config_row *row, json_writer *json)
{
    const timing *time = &row->metrics.time;
    json_write_real(json, "time", time->time_ms);
    json_write_real(json, "low", time->low_ms);
    json_write_real(json, "high", time->high_ms);
    json_write_integer(json, "samples", time->samples);
    json_write_real(json, "work", row->metrics.work);
    json_write_real(json, "score", row->score);
}

void study_write_winner(const config_table *table, json_writer *json)
{
    if (!table->meeting_count)
        return;
    const uint32_t *codes = keyset_key(&table->configs, table->order.items[0]);
    json_open_object(json, "winner");
    write_timing(&table->rows.items[table->order.items[0]], json);
    json_open_list(json, "config");
    for (size_t i = 0; i < table->configs.width; i++)
        json_write_string(json, NULL, table->values[i].items[codes[i]].printed);
    json_close_list(json);
    json_close_object(json);
}

/* Each metric has a column from COLUMN_METRICS on, and each parameter from COLUMN_PARAMETERS on. */
enum { COLUMN_EVALUATION, COLUMN_CAUSE, COLUMN_METRICS, COLUMN_PARAMETERS = COLUMN_METRICS + METRIC_COUNT };

static uint32_t cell(const config_table *table, size_t column, size_t position)
{
    uint32_t number = table->order.items[position];
    const config_row *row = &table->rows.items[number];
    if (column >= COLUMN_PARAMETERS)
        return keyset_key(&table->configs, number)[column - COLUMN_PARAMETERS];
    if (column >= COLUMN_METRICS)
        return row->counts[column - COLUMN_METRICS];
    if (column == COLUMN_CAUSE)
        return row->ranked ? 0 : row->cause;
    return number;
}

/* A column is one string with as many base-36 digits for each row as its largest needs: none for zeros. */
static void write_column(const config_table *table, size_t column, json_writer *json, const char *key)
{
    uint32_t largest = 0;
    size_t width = 0;
    for (size_t i = 0; i < table->order.count; i++)
        largest = MAXIMUM(largest, cell(table, column, i));
    for (; largest; largest /= 36)
        width++;
    text packed = {0};
    char *digits = width ? text_extend(&packed, width * table->order.count) : NULL;
    for (size_t i = 0; digits && i < table->order.count; i++, digits += width) {
        uint32_t rest = cell(table, column, i);
        for (size_t k = width; k-- > 0; rest /= 36)
            digits[k] = "0123456789abcdefghijklmnopqrstuvwxyz"[rest % 36];
    }
    json_write_string(json, key, text_string(&packed));
    json->out.failed |= packed.failed;
    text_free(&packed);
}

static void write_columns(const config_table *table, json_writer *json)
{
    write_column(table, COLUMN_EVALUATION, json, "evaluation");
    write_column(table, COLUMN_CAUSE, json, "cause");
    json_open_object(json, "counts");
    for (metric_id i = 0; i < METRIC_COUNT; i++)
        if (metric_table[i].is_count)
            write_column(table, COLUMN_METRICS + (size_t)i, json, metric_table[i].name);
    json_close_object(json);
    json_open_list(json, "parameters");
    for (size_t i = 0; i < table->configs.width; i++) {
        json_open_object(json, NULL);
        json_open_list(json, "values");
        for (size_t k = 0; k < table->values[i].count; k++)
            json_write_string(json, NULL, table->values[i].items[k].printed);
        json_close_list(json);
        write_column(table, COLUMN_PARAMETERS + i, json, "codes");
        json_close_object(json);
    }
    json_close_list(json);
}

static const config_row *row_at(const config_table *table, size_t position)
{
    return &table->rows.items[table->order.items[position]];
}

/* To keep the page small, "work" is empty if it is always 1, and "score" if it always equals the time. */
static void write_times(const config_table *table, json_writer *json)
{
    bool has_work = false, has_score = false;
    json_open_list(json, "time");
    for (size_t i = 0; i < table->ranked_count; i++) {
        const config_row *row = row_at(table, i);
        double time = metrics_get(&row->metrics, METRIC_TIME);
        json_write_real(json, NULL, time);
        has_work = has_work || row->metrics.work != 1;
        has_score = has_score || row->score != time;
    }
    json_close_list(json);
    json_open_list(json, "work");
    for (size_t i = 0; has_work && i < table->ranked_count; i++)
        json_write_real(json, NULL, row_at(table, i)->metrics.work);
    json_close_list(json);
    json_open_list(json, "score");
    for (size_t i = 0; has_score && i < table->ranked_count; i++)
        json_write_real(json, NULL, row_at(table, i)->score);
    json_close_list(json);
}

/* "objective" is empty where that is time. */
static void write_goal(const config_table *table, json_writer *json)
{
    json_write_integer(json, "meeting", (int64_t)table->meeting_count);
    json_open_list(json, "objective");
    for (size_t i = 0; table->target->goal.minimised && i < table->meeting_count; i++)
        json_write_real(json, NULL, row_at(table, i)->goal_score);
    json_close_list(json);
}

/* The planner needs the device's limits to choose the value of a parameter that has no default. */
static bool default_is_known(const stored_device *target)
{
    bool all_given = true;
    for (uint32_t i = 0; i < target->kernel->parameter_count; i++)
        all_given = all_given &&
                    (target->kernel->defaults[i] != ANY_VALUE || target->kernel->parameters[i].count == 1);
    return target->described || all_given;
}

static ktune_status find_default(config_table *table, uint32_t *row)
{
    const stored_device *target = table->target;
    uint32_t config[KTUNE_MAX_PARAMETERS];
    bool found = false;
    model cost_model = {.speeds = target->known.speeds};
    search within = {.instance = &table->instance, .cost_model = &cost_model};
    text pairs = {0};
    *row = NO_CONFIG_ROW;
    if (!default_is_known(target))
        return KTUNE_OK;
    ktune_status status = space_open(&table->instance.hard, &(solver_options){0}, &within.valid);
    if (!status)
        status = search_default(&within, config, &found);
    search_free(&within);
    if (status || !found) /* the page is still useful without the default */
        return status == KTUNE_NO_MEMORY ? status : KTUNE_OK;
    kernel_print_config(target->kernel, config, &pairs);
    status = pairs.failed ? FAIL_MEMORY() : config_table_find(table, text_string(&pairs), row);
    text_free(&pairs);
    return status;
}

/* A launch is its grid and then its block. There are none where they need a device that is not described. */
static void write_compared(config_table *table, size_t position, json_writer *json, const char *key)
{
    ktune_plan plan;
    json_open_object(json, key);
    json_write_integer(json, "row", (int64_t)position);
    write_timing(row_at(table, position), json);
    config_table_select(table, table->order.items[position]);
    uint32_t count = instance_plan(&table->instance, &plan) == KTUNE_OK ? plan.stage_count : 0;
    json_open_list(json, "launches");
    for (uint32_t i = 0; i < count; i++) {
        json_open_list(json, NULL);
        for (int axis = 0; axis < 6; axis++)
            json_write_integer(json, NULL, (axis < 3 ? plan.stages[i].grid : plan.stages[i].block)[axis % 3]);
        json_close_list(json);
    }
    json_close_list(json);
    json_close_object(json);
}

/* The baseline is what the winner is compared with: the default configuration; else the first that ktune
 * measured, which was the default at the time; else the median. */
static ktune_status write_winner_and_baseline(config_table *table, json_writer *json, size_t *baseline)
{
    uint32_t row = 0;
    TRY(find_default(table, &row));
    const char *kind = "default";
    if (row == NO_CONFIG_ROW && table->rows.items[0].timed_here) {
        kind = "first";
        row = 0;
    } else if (row == NO_CONFIG_ROW) {
        kind = "median";
        row = table->median_row;
    }
    for (*baseline = 0; *baseline + 1 < table->order.count && table->order.items[*baseline] != row;)
        ++*baseline;
    json_write_string(json, "baselineKind", kind);
    write_compared(table, 0, json, "best");
    write_compared(table, *baseline, json, "baseline");
    return KTUNE_OK;
}

static ktune_status total_cost(kernel_instance *instance, resource_id kind, double *total)
{
    const kernel_template *template = instance->kernel->template;
    *total = 0;
    for (uint32_t i = 0; i < template->stage_count; i++) {
        const template_stage *stage = &template->stages.items[i];
        bool active = false;
        double part = 0;
        if (stage->role == ROLE_RUN)
            TRY(instance_stage(instance, i, &active, &(ktune_stage){0}));
        if (active)
            TRY(instance_real(instance, stage->cost[kind], 0, stage->place, &part));
        *total += part;
    }
    return KTUNE_OK;
}

/* Of the winner, the baseline and an even sample of the rest. */
static ktune_status write_cost_list(config_table *table, size_t baseline, json_writer *json)
{
    size_t stride = 1 + table->ranked_count / ROOFLINE_POINTS;
    for (size_t i = 0; i < table->ranked_count; i++) {
        double flops = 0, bytes = 0;
        if (i % stride && i != baseline)
            continue;
        config_table_select(table, table->order.items[i]);
        TRY(total_cost(&table->instance, RESOURCE_ARITHMETIC, &flops));
        TRY(total_cost(&table->instance, RESOURCE_GLOBAL_MEMORY, &bytes));
        json_open_object(json, NULL);
        json_write_integer(json, "row", (int64_t)i);
        json_write_real(json, "flops", flops);
        json_write_real(json, "bytes", bytes);
        json_close_object(json);
    }
    return KTUNE_OK;
}

static void write_costs(config_table *table, size_t baseline, json_writer *json)
{
    json_open_list(json, "costs");
    ktune_status status = write_cost_list(table, baseline, json);
    json_close_list(json);
    json_write_string(json, "costError", status ? error_message() : NULL);
}

/* Rates that the cost model only assumes would draw a roof that the device does not have. */
static void write_roof(const stored_device *target, json_writer *json)
{
    const rates *speeds = &target->known.speeds;
    const device_properties *properties = &target->kernel->device.properties;
    if (!speeds->calibrated && !(properties->peak_gflops && properties->peak_gigabytes_per_second))
        return;
    json_open_object(json, "roof");
    json_write_boolean(json, "calibrated", speeds->calibrated);
    json_write_real(json, "gflops",
                    speeds->calibrated ? speeds->of[RESOURCE_ARITHMETIC][0]
                                       : (double)properties->peak_gflops);
    json_write_real(json, "gbs",
                    speeds->calibrated ? speeds->of[RESOURCE_GLOBAL_MEMORY][0]
                                       : (double)properties->peak_gigabytes_per_second);
    json_close_object(json);
}

static void write_time_spent(const time_spent *spent, json_writer *json)
{
    json_open_object(json, "spent");
    for (int i = 0; i < ACTIVITY_COUNT; i++)
        json_write_real(json, activity_names[i], spent->seconds[i]);
    json_close_object(json);
    json_write_real(json, "busy", spent->device_seconds);
}

ktune_status study_write_details(config_table *table, json_writer *json)
{
    json_open_object(json, "details");
    json_write_integer(json, "count", (int64_t)table->order.count);
    json_write_integer(json, "leftOut", (int64_t)table->left_out);
    json_write_boolean(json, "described", table->target->described);
    write_columns(table, json);
    write_times(table, json);
    write_goal(table, json);
    metric_columns_write(table, json);
    causes_write(&table->failures, json, "causes");
    write_roof(table->target, json);
    write_time_spent(&table->spent, json);
    if (table->ranked_count) {
        size_t baseline = 0;
        TRY(write_winner_and_baseline(table, json, &baseline));
        write_costs(table, baseline, json);
    }
    json_close_object(json);
    return KTUNE_OK;
}
