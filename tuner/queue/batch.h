/* Makes jobs out of a template, on a machine that need not have the device. */
#ifndef TUNER_QUEUE_BATCH_H
#define TUNER_QUEUE_BATCH_H

#include "tuner/queue/job.h"
#include "tuner/queue/selector.h"

typedef struct batch_job {
    hash identity;     /* equal for jobs that would do the same, wherever their files lie */
    const char *sizes; /* as the store keeps them */
    const char *order;
} batch_job;

/* Jobs that differ only in their sizes. */
typedef struct job_batch {
    arena memory;
    job_request request;
    const char *conditions; /* the request's, as one */
    selector wanted;
    text files; /* packed */
    hash files_identity;
    bound_job checked; /* on a stand-in for the nodes' device */
    ARRAY(batch_job) jobs;
} job_batch;

/* Where the jobs should run. All zeros is any device that the template has sources for. */
typedef struct batch_destination {
    const char *backend, *model, *words; /* as in a selector, but `words` as typed */
    const device_info *like;             /* stands in for the nodes' device; else a profile does */
} batch_destination;

/* Reads the template's sources, includes and data files, and checks the request as a node would. What
 * the request points to must outlive the batch. Call batch_close whatever the outcome. */
ktune_status batch_open(job_batch *batch, kernel_template *template, const job_request *request,
                        const batch_destination *to);
ktune_status batch_add(job_batch *batch, const int64_t *sizes, uint32_t given);
void batch_close(job_batch *batch);

#endif
