/* The tuner's side of a worker process: starting it, waiting for it under time limits, and ending it.
 * Nothing here depends on what the host program does with signals, or on who reaps its children. */
#ifndef TUNER_MEASURE_PROCESS_H
#define TUNER_MEASURE_PROCESS_H

#include <sys/types.h>

#include "base/shared_memory.h"
#include "tuner/measure/executor.h"
#include "tuner/measure/request.h"
#include "tuner/measure/worker_setup.h"

/* In seconds. */
typedef struct process_limits {
    double run, setup, compile;
} process_limits;

/* All zeros is a worker that has not been started. */
typedef struct process {
    pid_t id;
    const char *path;
    int socket, control, output;
    shared_memory mark; /* a phase_mark */
    uint64_t seen_mark;
    enum { AWAITS_GREETING, AWAITS_SETUP, IS_READY } state;
    bool busy, paused;
    process_limits limits;   /* of the present request */
    bool keeps_output;       /* set by the owner */
    double spent;            /* seconds in this phase */
    request_outcome outcome; /* of the last request; the owner frees its texts */
} process;

typedef struct process_waiting {
    wait_end end;
    bool share_cores; /* workers that run at once slow each other down, which must not time them out */
    cancel_check cancel;
} process_waiting;

/* `path` must outlive the process. A request may follow at once. */
ktune_status process_start(process *worker, const char *path, const setup_message *setup);
ktune_status process_send(process *worker, const request *order, const text *attached, process_limits limits);
/* Waits until one of the busy workers has an outcome. `finished` is NULL if the wait ends first, or if none
 * is busy and there is no descriptor to wait for. */
ktune_status process_wait(process *workers, size_t count, const process_waiting *how, process **finished);
/* Suspends it with any children, or lets them go on. The time does not count against it. */
void process_pause(process *worker, bool paused);
/* Ends it, with any children. It can be started again. */
void process_stop(process *worker);

#endif
