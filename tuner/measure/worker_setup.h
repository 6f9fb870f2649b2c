/* What REQUEST_SETUP carries, so that a worker process opens the very kernel that the tuner has. */
#ifndef TUNER_MEASURE_WORKER_SETUP_H
#define TUNER_MEASURE_WORKER_SETUP_H

#include "planner/instance/kernel.h"

/* What the tuner sends: the text is attached to the request, and the descriptors follow it. They are those of
 * an expected_store, and then of each large file, which workers map and do not copy. All zeros is empty. */
typedef struct setup_message {
    text attached;
    ARRAY(int) descriptors;
    file_set copies; /* of the large files that were not in shared memory */
} setup_message;

/* Free it whatever the outcome. Unless it `shares`, the text has all the files. */
ktune_status worker_setup_write(const bound_kernel *kernel, bool shares, setup_message *out);
void worker_setup_free_message(setup_message *message);

/* The strings point into what was read. */
typedef struct worker_setup {
    const char *path, *device;
    const char *model, *version; /* which the worker must arrive at too */
    const char *cache;
    const char *settings[TEMPLATE_MAX_SETTINGS + 1];
    file_set files;
    int store;
} worker_setup;

/* Receives the descriptors from `socket`. Free `files` whatever the outcome. */
ktune_status worker_setup_read(const text *attached, int socket, worker_setup *result);

#endif
