/* The configurations of one study that the template still allows, each once, with its result.
 * Values are taken from the store and not from the template's lists, which may depend on an absent device. */
#ifndef TUNER_REPORT_CONFIG_TABLE_H
#define TUNER_REPORT_CONFIG_TABLE_H

#include "tuner/measure/time_spent.h"
#include "tuner/report/causes.h"
#include "tuner/report/stored_device.h"

#define NO_CONFIG_ROW UINT32_MAX

/* One value of a parameter. A configuration has, for each parameter, a code: an index among these. */
typedef struct parameter_value {
    const char *printed;
    value item;
} parameter_value;

typedef struct config_row {
    bool ranked;     /* it is correct */
    metrics metrics; /* as the ranking gives them, if it is ranked */
    double score;
    double goal_score; /* of one that meets the goal */
    uint32_t cause;    /* of one that is not ranked */
    bool failed, wrong;
    bool timed_here;               /* by ktune, and not in a recording */
    uint32_t counts[METRIC_COUNT]; /* for each metric that is a count, the highest of any measurement */
} config_row;

/* It must not be moved. */
typedef struct config_table {
    const stored_device *target;
    kernel_instance instance;
    arena memory;
    keyset pairs;                        /* hashes of "name=value" */
    ARRAY(struct pair_meaning) meanings; /* by number in `pairs`; the index is a code */
    ARRAY(parameter_value) values[KTUNE_MAX_PARAMETERS];
    keyset configs;         /* codes, in the order of their first measurement */
    ARRAY(config_row) rows; /* by number in `configs` */
    /* Numbers of rows: those that meet the goal in its order, the other correct ones as the store ranks them,
     * and then the failures. */
    ARRAY(uint32_t) order;
    size_t ranked_count, meeting_count; /* of the correct ones, and of those that meet the goal */
    uint32_t median_row;                /* of the correct ones, by time */
    size_t left_out; /* measurements of configurations that the template or a condition rules out */
    cause_list failures;
    time_spent spent; /* by all its sweeps that ran to their end */
} config_table;

/* Call config_table_close whatever the outcome. KTUNE_INVALID_ARGUMENT if the template forbids `sizes`. */
ktune_status config_table_open(config_table *table, const stored_device *target, const int64_t *sizes);
void config_table_close(config_table *table);

/* Call one of these, once. */
ktune_status config_table_read_all(config_table *table, store *db, int64_t study);
ktune_status config_table_read_winner(config_table *table, store *db, int64_t study);

/* Selects a row's configuration in `instance`. */
void config_table_select(config_table *table, uint32_t row);
/* The row of a configuration given as stored pairs, or NO_CONFIG_ROW. */
ktune_status config_table_find(config_table *table, const char *pairs, uint32_t *row);

#endif
