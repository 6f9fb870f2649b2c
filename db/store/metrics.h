/* The named metrics of a trial, and the one function that scores them for an objective. */
#ifndef DB_STORE_METRICS_H
#define DB_STORE_METRICS_H

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

/* A median, and its 95% confidence interval. */
typedef struct timing {
    double time_ms, low_ms, high_ms;
    int64_t samples;
} timing;

static inline timing timing_scaled(timing time, double factor)
{
    return (timing){time.time_ms * factor, time.low_ms * factor, time.high_ms * factor, time.samples};
}

/* 0 stands for unknown. */
typedef struct metrics {
    timing time;
    double work;                                  /* the template's `work` */
    int64_t registers, shared_bytes, spill_bytes; /* the most of any stage */
    double energy_j;                              /* of one launch */
    double error;                                 /* the largest, over the largest expected value */
    bool has_error;                               /* which may well be 0 */
} metrics;

typedef struct metric {
    const char *name;   /* in expressions, and of its column in CSV */
    const char *unit;   /* in exports; may be empty */
    size_t offset;      /* in `metrics` */
    bool is_count;      /* an int64_t, such as a number of registers; else a double */
    bool is_never_zero; /* so 0 can only mean that it is unknown */
} metric;

typedef enum metric_id {
    METRIC_TIME,
    METRIC_WORK,
    METRIC_REGISTERS,
    METRIC_SHARED_BYTES,
    METRIC_SPILL_BYTES,
    METRIC_ENERGY,
    METRIC_ERROR,
    METRIC_COUNT,
    METRIC_COLUMN_COUNT = METRIC_ENERGY /* these have a column in `measurement`; see db/store/readings.h */
} metric_id;

extern const metric metric_table[METRIC_COUNT];

/* The error lists the names. */
ktune_status metric_find(const char *name, metric_id *result);
bool metrics_has(const metrics *values, metric_id which);
double metrics_get(const metrics *values, metric_id which);
void metrics_set(metrics *values, metric_id which, double value);
/* Scaling the time also scales its confidence interval. */
void metrics_scale(metrics *values, metric_id which, double factor);

/* What the stored ranking orders by: one metric per unit of another. */
typedef struct objective {
    const char *name;
    metric_id minimised, per;
} objective;

extern const objective objective_time;

/* Whether both of its metrics are known. */
bool objective_can_score(const objective *goal, const metrics *values);
/* Lower is better. */
double objective_score(const objective *goal, const metrics *values);
/* The inverse: the value of the minimised metric at which `values` would have this score. */
double objective_value_at(const objective *goal, const metrics *values, double score);

#endif
