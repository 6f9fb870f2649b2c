/* The flags with which `db list` and `db prune` choose facts, and how both show what was chosen. */
#ifndef CLI_FILTERS_H
#define CLI_FILTERS_H

#include "base/json_writer.h"
#include "base/number.h"
#include "cli/options.h"
#include "db/census.h"

#define FILTER_FLAGS                                                                                         \
    FLAG(HOST), FLAG(SINCE), FLAG(UNTIL), FLAG(ID), FLAG(KERNEL), FLAG(DEVICE_NAME), FLAG(STALE),            \
        FLAG(STATUS), FLAG(PROBLEM), FLAG(SET), FLAG(TAG), FLAG(CONFIG)

/* The selection borrows from `given`. */
ktune_status filters_read(options *given, selection *result);

/* The members that name a study. */
void write_study(json_writer *json, const census_entry *entry);
/* The member "hosts". */
void write_hosts(json_writer *json, const census *taken);
void describe_hosts(const census *taken, text *out);

#endif
