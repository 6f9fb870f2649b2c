/* The tuner's side of a worker process: starting it, waiting for it under time limits, and killing it. */
#ifndef TUNER_MEASURE_PROCESS_H
#define TUNER_MEASURE_PROCESS_H

#include <stdatomic.h>
#include <sys/types.h>

#include "tuner/measure/protocol.h"

typedef enum ending {
    ENDED_ANSWER,
    ENDED_CRASH,
    ENDED_TIMEOUT,
    ENDED_KILLED /* from outside */
} ending;

/* All zeros is a worker that has not been started. */
typedef struct process {
    pid_t id;
    int socket, output;
    bool busy;
    int skipped_replies; /* still to come, of requests that were sent ahead */
    phase now;
    double spent; /* seconds in this phase */
    /* The outcome of the last request. Unless it is an answer, the process is gone and `attached` says how.
     */
    ending ended;
    reply answer;
    text attached;
} process;

typedef struct process_limits {
    double run_seconds, compile_seconds;
    bool share_cores; /* workers that run at once slow each other down, which must not time them out */
    const atomic_bool *interrupted;
} process_limits;

/* Starts the process first, if it is not running. */
ktune_status process_send(process *worker, const text *setup, const request *order, const text *attached);
/* Waits until one of the busy workers has an outcome. `finished` is NULL if none is busy. */
ktune_status process_wait(process *workers, size_t count, const process_limits *limits, process **finished);
/* Kills it, with any children. It can be started again. */
void process_stop(process *worker);

#endif
