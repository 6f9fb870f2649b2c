/* A job: one sweep at one size, with all that a queue node needs for it. */
#ifndef TUNER_QUEUE_JOB_H
#define TUNER_QUEUE_JOB_H

#include "ktune_tune.h"
#include "planner/instance/instance.h"

/* Of a job's order and its packed files. A node leaves the jobs of a later format to later nodes. */
enum { JOB_FORMAT_FIRST = 1, JOB_FORMAT_GOALS = 2, JOB_FORMAT = JOB_FORMAT_GOALS };

/* What to tune in a template, and how. */
typedef struct job_request {
    const char *const *settings; /* "name=value", and then NULL */
    ktune_tune_options options;  /* whose `conditions` are not NULL */
} job_request;

/* The earliest whose nodes do all that the request asks. */
int job_format_of(const job_request *request);

/* Appends the order, a JSON object. Only the sizes whose bit is set in `given` are written. */
ktune_status job_write_order(const job_request *request, const kernel_template *template,
                             const int64_t *sizes, uint32_t given, text *order);

/* A job, checked against a device. */
typedef struct bound_job {
    arena memory;
    bound_kernel *kernel;
    constraint_set constraints;
    ktune_tune_options options;
    int64_t sizes[KTUNE_MAX_SIZES];
    uint32_t given;
} bound_job;

/* `files` is a packed file set whose first file is the template; no other file is read. Call job_close
 * whatever the outcome. */
ktune_status job_open(bound_job *job, const char *order, const text *files, const device_info *device);
void job_close(bound_job *job);

#endif
