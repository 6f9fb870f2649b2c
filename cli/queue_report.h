/* How the `queue` commands show jobs. */
#ifndef CLI_QUEUE_REPORT_H
#define CLI_QUEUE_REPORT_H

#include "base/json_writer.h"
#include "cli/options.h"
#include "tuner/queue/queue.h"

/* It must not be moved. */
typedef struct queue_report {
    job_visitor visitor; /* adds a job to the report */
    const char *verb;    /* what the command does to jobs, such as "added"; NULL if nothing */
    bool as_json;
    json_writer result;
    int64_t shown, changed, by_state[JOB_STATE_COUNT];
} queue_report;

void queue_report_open(queue_report *report, const options *given, const char *verb);
/* Prints it, unless the command failed before it came to any job. Returns the graver status. */
ktune_status queue_report_close(queue_report *report, ktune_status status);

#endif
