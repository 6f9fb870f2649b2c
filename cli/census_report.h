/* How `db list` and `db prune` show studies and hosts. */
#ifndef CLI_CENSUS_REPORT_H
#define CLI_CENSUS_REPORT_H

#include "base/json_writer.h"
#include "db/upkeep/census.h"

/* The members that name a study. */
void write_study(json_writer *json, const census_entry *entry);
/* The member "hosts". */
void write_hosts(json_writer *json, const census *taken);
void describe_hosts(const census *taken, text *out);

#endif
