#include "tuner/report/study.h"

#include <stdlib.h>

#include "tuner/sweep/sweep.h"

enum { ROOFLINE_POINTS = 400 };

static void write_timing(const roster_row *row, json_writer *json)
{
    json_write_real(json, "time", row->time.time_ms);
    json_write_real(json, "low", row->time.low_ms);
    json_write_real(json, "high", row->time.high_ms);
    json_write_integer(json, "samples", row->time.samples);
    json_write_real(json, "work", row->work);
}

void study_write_winner(const roster *list, json_writer *json)
{
    if (!list->ranked_count)
        return;
    const uint32_t *codes = keyset_key(&list->configs, list->order.items[0]);
    json_open_object(json, "winner");
    write_timing(&list->rows.items[list->order.items[0]], json);
    json_open_list(json, "config");
    for (size_t i = 0; i < list->configs.width; i++)
        json_write_string(json, NULL, list->values[i].items[codes[i]].printed);
    json_close_list(json);
    json_close_object(json);
}

/* After these come the parameters' codes. */
enum { COLUMN_EVALUATION, COLUMN_CAUSE, COLUMN_REGISTERS, COLUMN_SHARED, COLUMN_SPILL, COLUMN_COUNT };

static uint32_t cell(const roster *list, size_t column, size_t position)
{
    uint32_t number = list->order.items[position];
    const roster_row *row = &list->rows.items[number];
    const uint32_t cells[] = {number, row->ranked ? 0 : row->cause, row->registers, row->shared_bytes,
                              row->spill_bytes};
    return column < COLUMN_COUNT ? cells[column] : keyset_key(&list->configs, number)[column - COLUMN_COUNT];
}

/* A column is one string with as many base-36 digits for each row as its largest needs: none for zeros. */
static void write_column(const roster *list, size_t column, json_writer *json, const char *key)
{
    uint32_t largest = 0;
    size_t width = 0;
    for (size_t i = 0; i < list->order.count; i++)
        largest = MAXIMUM(largest, cell(list, column, i));
    for (; largest; largest /= 36)
        width++;
    text packed = {0};
    char *digits = width ? text_extend(&packed, width * list->order.count) : NULL;
    for (size_t i = 0; digits && i < list->order.count; i++, digits += width) {
        uint32_t rest = cell(list, column, i);
        for (size_t k = width; k-- > 0; rest /= 36)
            digits[k] = "0123456789abcdefghijklmnopqrstuvwxyz"[rest % 36];
    }
    json_write_string(json, key, text_string(&packed));
    json->out.failed |= packed.failed;
    text_free(&packed);
}

static void write_columns(const roster *list, json_writer *json)
{
    static const char *const names[COLUMN_COUNT] = {"evaluation", "cause", "registers", "shared", "spill"};
    for (size_t i = 0; i < COLUMN_COUNT; i++)
        write_column(list, i, json, names[i]);
    json_open_list(json, "parameters");
    for (size_t i = 0; i < list->configs.width; i++) {
        json_open_object(json, NULL);
        json_open_list(json, "values");
        for (size_t k = 0; k < list->values[i].count; k++)
            json_write_string(json, NULL, list->values[i].items[k].printed);
        json_close_list(json);
        write_column(list, COLUMN_COUNT + i, json, "codes");
        json_close_object(json);
    }
    json_close_list(json);

    bool has_work = false;
    json_open_list(json, "time");
    for (size_t i = 0; i < list->ranked_count; i++) {
        const roster_row *row = &list->rows.items[list->order.items[i]];
        json_write_real(json, NULL, row->time.time_ms);
        has_work = has_work || row->work != 1;
    }
    json_close_list(json);
    json_open_list(json, "work");
    for (size_t i = 0; has_work && i < list->ranked_count; i++)
        json_write_real(json, NULL, list->rows.items[list->order.items[i]].work);
    json_close_list(json);
}

/* The planner's share of a default needs the device's limits. */
static bool default_is_known(const site *place)
{
    bool all_given = true;
    for (uint32_t i = 0; i < place->kernel->parameter_count; i++)
        all_given =
            all_given && (place->kernel->defaults[i] != ANY_VALUE || place->kernel->parameters[i].count == 1);
    return place->described || all_given;
}

static ktune_status find_default(roster *list, uint32_t *row)
{
    const site *place = list->place;
    uint32_t config[KTUNE_MAX_PARAMETERS];
    bool found = false;
    model cost_model = {.speeds = place->known.speeds};
    search within = {.instance = &list->instance, .cost_model = &cost_model};
    text pairs = {0};
    *row = ROSTER_NO_ROW;
    if (!default_is_known(place))
        return KTUNE_OK;
    ktune_status status = space_open(&list->instance.hard, &(solver_options){0}, &within.valid);
    if (!status)
        status = tuner_default(&within, config, &found);
    search_free(&within);
    if (status || !found) /* the rest of the page is worth having without it */
        return status == KTUNE_NO_MEMORY ? status : KTUNE_OK;
    kernel_print_config(place->kernel, config, &pairs);
    status = pairs.failed ? FAIL_MEMORY() : roster_find(list, text_string(&pairs), row);
    text_free(&pairs);
    return status;
}

/* A launch is its grid and then its block. There are none where they need a device that is not described. */
static void write_contender(roster *list, size_t position, json_writer *json, const char *key)
{
    ktune_plan plan;
    json_open_object(json, key);
    json_write_integer(json, "row", (int64_t)position);
    write_timing(&list->rows.items[list->order.items[position]], json);
    roster_select(list, list->order.items[position]);
    uint32_t count = instance_plan(&list->instance, &plan) == KTUNE_OK ? plan.stage_count : 0;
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

/* What the winner is compared with: the default; else the first that ktune measured, since a sweep starts
 * with what is the default then; else the median. */
static ktune_status write_contenders(roster *list, json_writer *json, size_t *baseline)
{
    uint32_t row = 0;
    TRY(find_default(list, &row));
    const char *kind = row != ROSTER_NO_ROW ? "default" : list->rows.items[0].timed_here ? "first" : "median";
    if (row == ROSTER_NO_ROW)
        row = list->rows.items[0].timed_here ? 0 : list->order.items[list->ranked_count / 2];
    for (*baseline = 0; *baseline + 1 < list->order.count && list->order.items[*baseline] != row;)
        ++*baseline;
    json_write_string(json, "baselineKind", kind);
    write_contender(list, 0, json, "best");
    write_contender(list, *baseline, json, "baseline");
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
static void write_costs(roster *list, size_t baseline, json_writer *json)
{
    size_t stride = 1 + list->ranked_count / ROOFLINE_POINTS;
    ktune_status status = KTUNE_OK;
    json_open_list(json, "costs");
    for (size_t i = 0; i < list->ranked_count && !status; i++) {
        double flops = 0, bytes = 0;
        if (i % stride && i != baseline)
            continue;
        roster_select(list, list->order.items[i]);
        if ((status = total_cost(&list->instance, RESOURCE_ARITHMETIC, &flops)) ||
            (status = total_cost(&list->instance, RESOURCE_GLOBAL_MEMORY, &bytes)))
            continue;
        json_open_object(json, NULL);
        json_write_integer(json, "row", (int64_t)i);
        json_write_real(json, "flops", flops);
        json_write_real(json, "bytes", bytes);
        json_close_object(json);
    }
    json_close_list(json);
    json_write_string(json, "costError", status ? error_message() : NULL);
}

/* Rates that the cost model only assumes would draw a roof that the device does not have. */
static void write_roof(const site *place, json_writer *json)
{
    const rates *speeds = &place->known.speeds;
    const device_properties *properties = &place->kernel->device.properties;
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

ktune_status study_write_details(roster *list, json_writer *json)
{
    json_open_object(json, "details");
    json_write_integer(json, "count", (int64_t)list->order.count);
    json_write_integer(json, "leftOut", (int64_t)list->left_out);
    json_write_boolean(json, "described", list->place->described);
    write_columns(list, json);
    causes_write(&list->failures, json, "causes");
    write_roof(list->place, json);
    if (list->ranked_count) {
        size_t baseline = 0;
        TRY(write_contenders(list, json, &baseline));
        write_costs(list, baseline, json);
    }
    json_close_object(json);
    return KTUNE_OK;
}
