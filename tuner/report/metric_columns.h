/* A study's metrics other than time, as the page's data, which page/pareto.js reads. */
#ifndef TUNER_REPORT_METRIC_COLUMNS_H
#define TUNER_REPORT_METRIC_COLUMNS_H

#include "tuner/report/config_table.h"

/* Writes the member "metrics": those that can be traded against time, with a value for each correct row. */
void metric_columns_write(config_table *table, json_writer *json);

#endif
