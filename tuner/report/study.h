/* One study as the page's data, which page/study.js reads. */
#ifndef TUNER_REPORT_STUDY_H
#define TUNER_REPORT_STUDY_H

#include "tuner/report/config_table.h"

/* These write members of the object that is open. */
void study_write_winner(const config_table *table, json_writer *json);
/* Every configuration, in the table's order, and what the template says of them. */
ktune_status study_write_details(config_table *table, json_writer *json);

#endif
