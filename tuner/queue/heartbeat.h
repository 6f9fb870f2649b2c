/* A thread that renews a lease, however long a compilation, a trial or a push takes. */
#ifndef TUNER_QUEUE_HEARTBEAT_H
#define TUNER_QUEUE_HEARTBEAT_H

#include "base/background_thread.h"
#include "tuner/queue/lease.h"

typedef struct heartbeat {
    lease *held;
    const logger *log;
    atomic_bool *drop_job; /* set when the lease is lost */
    atomic_bool lost;
    background_thread thread;
} heartbeat;

/* The lease and its queue are the thread's until heartbeat_stop, which follows only a start that worked. */
ktune_status heartbeat_start(heartbeat *beat, lease *held, atomic_bool *drop_job, const logger *log);
void heartbeat_stop(heartbeat *beat);

#endif
