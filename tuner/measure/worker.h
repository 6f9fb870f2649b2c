/* The worker process, in which alone kernels are compiled and run. */
#ifndef TUNER_MEASURE_WORKER_H
#define TUNER_MEASURE_WORKER_H

#include "tuner/measure/protocol.h"

/* Serves requests until the socket closes, and returns the exit status. An executable that tunes calls this
 * when its first argument is WORKER_COMMAND. */
int worker_main(void);

/* What REQUEST_SETUP carries, so that a worker opens this very kernel. */
ktune_status worker_describe_kernel(const bound_kernel *kernel, text *setup);

#endif
