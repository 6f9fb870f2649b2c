/* The flags with which `db list`, `db prune` and `db export` choose facts. */
#ifndef CLI_FILTERS_H
#define CLI_FILTERS_H

#include "cli/options.h"
#include "db/upkeep/selection.h"

#define FILTER_FLAGS                                                                                         \
    FLAG(HOST), FLAG(SINCE), FLAG(UNTIL), FLAG(ID), FLAG(KERNEL), FLAG(DEVICE_NAME), FLAG(STALE),            \
        FLAG(STATUS), FLAG(PROBLEM), FLAG(SET), FLAG(TAG), FLAG(CONFIG)

/* The selection borrows from `given`. */
ktune_status filters_read(options *given, selection *result);

#endif
