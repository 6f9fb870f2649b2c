/* The queue as a node sees it. A lease is timed by the server's clock, and named by a random token that
 * every later change must show: so a node that lost its job can no longer touch it. Each call may be
 * repeated when its answer was lost. */
#ifndef TUNER_QUEUE_LEASE_H
#define TUNER_QUEUE_LEASE_H

#include "tuner/queue/queue.h"

/* The node fills in the first four. Free it with lease_free. */
typedef struct lease {
    queue *jobs;
    const char *worker; /* the node's name, as the tables call it */
    double seconds;
    hash token; /* new for each job */

    int64_t job;                  /* 0 while it holds none */
    double seconds_spent;         /* on the job, by earlier nodes */
    bool prefers_another_backend; /* the job is for any device, and its first backend is not this one */
    text order, files;
    text files_id; /* the files stay for the next job, which mostly has the same */
} lease;

typedef enum job_outcome {
    OUTCOME_DONE,
    OUTCOME_FAILED,   /* counts towards parking it */
    OUTCOME_RETURNED, /* through no fault of the job */
    OUTCOME_LOST      /* it was cancelled, or its lease ran out */
} job_outcome;

/* First returns to the queue the jobs whose lease has run out. Then takes the oldest job for the device,
 * among those that have failed least. `passed_over` has the ids of jobs to leave, with blanks between them.
 */
ktune_status lease_take(lease *held, const selector *device, const text *passed_over);
ktune_status lease_renew(lease *held, bool *kept);
/* `outcome` becomes OUTCOME_LOST if the lease was no longer held. A NULL `error` leaves the job's as it is.
 */
ktune_status lease_end(lease *held, job_outcome *outcome, const char *error, double seconds);
void lease_free(lease *held);

#endif
