/* The tuner's side of a worker process: starting it, waiting for it under time limits, and ending it.
 * Nothing here depends on what the host program does with signals, or on who reaps its children. */
#ifndef TUNER_MEASURE_PROCESS_H
#define TUNER_MEASURE_PROCESS_H

#include <sys/types.h>

#include "tuner/measure/executor.h"
#include "tuner/measure/request.h"

/* All zeros is a worker that has not been started. */
typedef struct process {
    pid_t id;
    const char *path;
    int socket, control, output;
    enum { AWAITS_GREETING, AWAITS_SETUP, IS_READY } state;
    bool busy;
    bool keeps_output;       /* set by the owner */
    double spent;            /* seconds in this phase */
    request_outcome outcome; /* of the last request; the owner frees its texts */
} process;

typedef struct process_limits {
    double run_seconds, compile_seconds;
    bool share_cores; /* workers that run at once slow each other down, which must not time them out */
    cancel_check cancel;
} process_limits;

/* `path` must outlive the process. A request may follow at once. */
ktune_status process_start(process *worker, const char *path, const text *setup);
ktune_status process_send(process *worker, const request *order, const text *attached);
/* Waits until one of the busy workers has an outcome. `finished` is NULL if none is busy. */
ktune_status process_wait(process *workers, size_t count, const process_limits *limits, process **finished);
/* Ends it, with any children. It can be started again. */
void process_stop(process *worker);

#endif
