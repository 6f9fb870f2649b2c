/* Which results a report shows, and which of them it shows first. */
#ifndef TUNER_REPORT_REQUEST_H
#define TUNER_REPORT_REQUEST_H

#include "base/log.h"
#include "db/store/store.h"
#include "planner/instance/instance.h"

/* Binds a template when the real device is unknown. No number in a report depends on its limits. */
#define REPORT_FALLBACK_DEVICE "profile:h100"

typedef struct report_request {
    store *db;            /* NULL if there is no database */
    const char *database; /* its path, for messages */
    const kernel_instance
        *instance;      /* on REPORT_FALLBACK_DEVICE; has the settings, and the sizes to show first */
    uint32_t given;     /* a bit for each size that the user chose */
    const char *device; /* to show first: a device, or a name that results are stored under; or NULL */
    const char *const *conditions;   /* ends with NULL */
    const char *objective, *require; /* that choose the winners; may be NULL */
    const char *tag;                 /* not NULL */
    bool cold_cache;
    const logger *log;
} report_request;

#endif
