/* Results in the formats of other tools. docs/formats.md describes them. Each function appends to `out`. */
#ifndef TUNER_INTEROP_EXPORT_FORMATS_H
#define TUNER_INTEROP_EXPORT_FORMATS_H

#include "kernels/template/template.h"
#include "tuner/interop/export/study.h"

void export_t4(const study_results *study, json_writer *out);
/* A Kernel Tuner cache. `template`, which may be NULL and is freed here, gives the order of parameters and
 * sizes, and the configurations that were never measured. */
ktune_status export_cache(const study_results *study, kernel_template *template, const logger *log,
                          json_writer *out);
/* A row for each measurement. `template`, which may be NULL, is that of all of them, and adds its metrics. */
ktune_status export_csv(store *db, const export_scope *chosen, const kernel_template *template, text *out);

#endif
