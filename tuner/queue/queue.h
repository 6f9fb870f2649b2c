/* The queue of jobs in PostgreSQL, as those who add and watch jobs see it. lease.h has the nodes' side. */
#ifndef TUNER_QUEUE_QUEUE_H
#define TUNER_QUEUE_QUEUE_H

#include "tuner/queue/batch.h"
#include "tuner/queue/connection.h"

typedef enum job_state {
    JOB_QUEUED,
    JOB_RUNNING,
    JOB_DONE,
    JOB_PARKED,
    JOB_CANCELLED,
    JOB_STATE_COUNT
} job_state;
extern const char *const job_state_names[JOB_STATE_COUNT + 1]; /* ends with NULL */

/* It lasts until the visitor returns. No string is NULL. */
typedef struct job_entry {
    int64_t id;
    job_state state;
    const char *kernel, *settings, *sizes, *tag; /* as the store keeps them */
    const char *conditions;
    const char *objective, *require; /* empty for time, and for none */
    selector wanted;
    int64_t failures, attempts;
    const char *worker, *error; /* the last of each */
    const char *added_by;
    int64_t added;             /* milliseconds since 1970 */
    double seconds;            /* that nodes have spent on it */
    double lease_seconds_left; /* of a running job; below zero once its node has gone silent */
    bool changed;              /* by the call that reports it */
} job_entry;

typedef struct job_visitor {
    ktune_status (*visit)(void *context, const job_entry *entry);
    void *context;
} job_visitor;

/* Jobs whose id is in the range, and whose state has its bit set. */
typedef struct job_filter {
    int64_t first, last;
    uint32_t states;
} job_filter;

#define ANY_JOB_STATE ((1U << JOB_STATE_COUNT) - 1)

/* Adds all the batch's jobs or none, and reports each. A job that is there already stays as it is, except
 * that `revive` queues a parked or cancelled one again. A job is parked after `attempts` failures. */
ktune_status queue_add(queue *jobs, const job_batch *batch, int64_t attempts, bool revive,
                       const job_visitor *report);

/* These report the filter's jobs by id. The second changes those that are queued, running or parked, and the
 * third those that are done, parked or cancelled. */
typedef ktune_status (*queue_action)(queue *jobs, job_filter filter, const job_visitor *report);
ktune_status queue_list(queue *jobs, job_filter filter, const job_visitor *report);
ktune_status queue_cancel(queue *jobs, job_filter filter, const job_visitor *report);
ktune_status queue_retry(queue *jobs, job_filter filter, const job_visitor *report);

#endif
