/* One HTML page about all that the store knows of a kernel. docs/report.md describes it. */
#ifndef TUNER_REPORT_REPORT_H
#define TUNER_REPORT_REPORT_H

#include "base/log.h"
#include "planner/instance/instance.h"

/* Lets any template be bound, whatever devices there are. No figure of a report rests on its limits. */
#define REPORT_STAND_IN "profile:h100"

typedef struct report_request {
    const char *database;
    const char *template_name;
    const kernel_instance *instance; /* on REPORT_STAND_IN, with the settings and the sizes to open on */
    uint32_t given;                  /* a bit for each size that the user chose */
    const char *device; /* to open on: a device, or a name that results are stored under; or NULL */
    const char *const *conditions; /* ends with NULL */
    const char *tag;               /* not NULL */
    bool cold_cache;
    const logger *log;
} report_request;

typedef struct report_summary {
    size_t studies, configurations;  /* the latter in the studies that the page has in full */
    char device_name[PROPERTY_TEXT]; /* with `sizes`, the study that the page opens on */
    int64_t sizes[KTUNE_MAX_SIZES];
} report_summary;

/* Appends the page. KTUNE_NOT_FOUND where the store has no result that the request asks for. */
ktune_status report_write(const report_request *request, text *page, report_summary *summary);

#endif
