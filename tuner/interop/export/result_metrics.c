#include "tuner/interop/export/result_metrics.h"

#include <math.h>
#include <string.h>

#include "db/store/readings.h"

const result_metric *result_metrics_find(result_metrics among, const char *name)
{
    for (size_t i = 0; i < among.count; i++)
        if (strcmp(among.items[i].name, name) == 0)
            return &among.items[i];
    return NULL;
}

static void add_if_new(result_metrics *list, result_metric next)
{
    if (isfinite(next.figure) && !result_metrics_find(*list, next.name))
        list->items[list->count++] = next;
}

static ktune_status add_declared(stored_values *declared, pair_list config, const metrics *measured,
                                 arena *memory, result_metrics *list)
{
    expr_evaluator *values = stored_values_select(declared, config, measured);
    for (size_t i = 0; i < declared->template->metrics.count; i++) {
        const named_expr *next = &declared->template->metrics.items[i];
        const char *name = arena_string(memory, next->name);
        if (!name)
            return KTUNE_NO_MEMORY;
        add_if_new(list, (result_metric){name, "", goal_value(values, next->tree)});
    }
    return KTUNE_OK;
}

static ktune_status add_imported(const char *lines, arena *memory, result_metrics *list)
{
    const char *written = NULL;
    size_t length = 0;
    for (double figure = 0; readings_next_line(&lines, &written, &length, &figure);) {
        char *unit = arena_copy(memory, written, length);
        const char *name = strsep(&unit, "\t");
        if (!name)
            return KTUNE_NO_MEMORY;
        add_if_new(list, (result_metric){name, unit ? unit : "", figure});
    }
    return KTUNE_OK;
}

ktune_status result_metrics_list(stored_values *declared, pair_list config, const metrics *measured,
                                 const char *imported, arena *memory, result_metrics *result)
{
    size_t most = METRIC_COUNT - METRIC_COLUMN_COUNT + (declared ? declared->template->metrics.count : 0);
    for (const char *at = imported; at && *at; at++)
        most += *at == '\n';
    if (!(*result = (result_metrics){ARENA_NEW(memory, result_metric, most), 0}).items)
        return KTUNE_NO_MEMORY;
    /* Other tuners know the energy by the name of its objective. */
    for (metric_id i = METRIC_COLUMN_COUNT; i < METRIC_COUNT; i++)
        if (metrics_has(measured, i))
            add_if_new(result, (result_metric){i == METRIC_ENERGY ? "energy" : metric_table[i].name,
                                               metric_table[i].unit, metrics_get(measured, i)});
    TRY(declared ? add_declared(declared, config, measured, memory, result) : KTUNE_OK);
    return add_imported(imported, memory, result);
}
