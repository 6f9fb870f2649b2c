/* The formats of `ktune db export` that hold selected measurements. */
#ifndef CLI_EXPORT_RESULTS_H
#define CLI_EXPORT_RESULTS_H

#include "cli/options.h"
#include "db/store/store.h"

typedef enum result_format { RESULTS_T4, RESULTS_CACHE, RESULTS_CSV } result_format;

ktune_status export_results(store *db, options *given, result_format format, text *out);

#endif
