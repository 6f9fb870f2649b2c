/* What REQUEST_SETUP carries, so that a worker process opens the very kernel that the tuner has. */
#ifndef TUNER_MEASURE_WORKER_SETUP_H
#define TUNER_MEASURE_WORKER_SETUP_H

#include "planner/instance/kernel.h"

/* The strings point into what was read. */
typedef struct worker_setup {
    const char *path, *device;
    const char *model, *version; /* which the worker must arrive at too */
    const char *settings[TEMPLATE_MAX_SETTINGS + 1];
    file_set files;
} worker_setup;

ktune_status worker_setup_write(const bound_kernel *kernel, text *out);
/* Free `files` whatever the outcome. */
ktune_status worker_setup_read(const text *attached, worker_setup *result);

#endif
