#include "db/store/metrics.h"

#include <string.h>

const metric metric_table[METRIC_COUNT] = {
    [METRIC_TIME] = {"time_ms", "ms", offsetof(metrics, time.time_ms), false, true},
    [METRIC_WORK] = {"work", "", offsetof(metrics, work), false, true},
    [METRIC_REGISTERS] = {"registers", "", offsetof(metrics, registers), true, true},
    [METRIC_SHARED_BYTES] = {"shared_bytes", "B", offsetof(metrics, shared_bytes), true, false},
    [METRIC_SPILL_BYTES] = {"spill_bytes", "B", offsetof(metrics, spill_bytes), true, false},
    [METRIC_ENERGY] = {"energy_j", "J", offsetof(metrics, energy_j), false, true},
    [METRIC_ERROR] = {"error", "", offsetof(metrics, error), false, false},
};

const objective objective_time = {"time", METRIC_TIME, METRIC_WORK};

ktune_status metric_find(const char *name, metric_id *result)
{
    for (*result = 0; *result < METRIC_COUNT; ++*result)
        if (strcmp(metric_table[*result].name, name) == 0)
            return KTUNE_OK;
    error_set("there is no metric '%s'; the metrics are", name);
    for (size_t i = 0; i < METRIC_COUNT; i++)
        error_append("%s %s", i ? "," : "", metric_table[i].name);
    return KTUNE_NOT_FOUND;
}

bool metrics_has(const metrics *values, metric_id which)
{
    if (which == METRIC_ERROR)
        return values->has_error;
    return !metric_table[which].is_never_zero || metrics_get(values, which) != 0;
}

double metrics_get(const metrics *values, metric_id which)
{
    const void *member = (const char *)values + metric_table[which].offset;
    return metric_table[which].is_count ? (double)*(const int64_t *)member : *(const double *)member;
}

void metrics_set(metrics *values, metric_id which, double value)
{
    void *member = (char *)values + metric_table[which].offset;
    values->has_error |= which == METRIC_ERROR;
    /* A stored count may be anything, and converting one that is out of range is undefined. */
    if (metric_table[which].is_count)
        *(int64_t *)member = value > -0x1p63 && value < 0x1p63 ? (int64_t)value : 0;
    else
        *(double *)member = value;
}

void metrics_scale(metrics *values, metric_id which, double factor)
{
    if (which == METRIC_TIME)
        values->time = timing_scaled(values->time, factor);
    else
        metrics_set(values, which, metrics_get(values, which) * factor);
}

bool objective_can_score(const objective *goal, const metrics *values)
{
    return metrics_get(values, goal->minimised) > 0 && metrics_get(values, goal->per) > 0;
}

double objective_score(const objective *goal, const metrics *values)
{
    return metrics_get(values, goal->minimised) / metrics_get(values, goal->per);
}

double objective_value_at(const objective *goal, const metrics *values, double score)
{
    return score * metrics_get(values, goal->per);
}
