/* One HTML page about all that the store knows of a kernel. docs/report.md describes it. */
#ifndef TUNER_REPORT_REPORT_H
#define TUNER_REPORT_REPORT_H

#include "tuner/report/request.h"

typedef struct report_summary {
    size_t studies, configurations;  /* the latter in the studies that the page has in full */
    char device_name[PROPERTY_TEXT]; /* with `sizes`, the study that the page shows first */
    int64_t sizes[KTUNE_MAX_SIZES];
    bool no_match; /* the report failed because the request selects no stored study */
} report_summary;

/* Appends the page. KTUNE_NOT_FOUND, with `no_match` set, if the request selects no results. */
ktune_status report_write(const report_request *request, text *page, report_summary *summary);

#endif
