/* The tuner's own copy of a handle's kernel. It is opened from the very bytes that the handle read, and may
 * get other data than the template's. */
#ifndef TUNER_API_KERNEL_COPY_H
#define TUNER_API_KERNEL_COPY_H

#include "ktune_tune.h"
#include "planner/api/tuner_link.h"

typedef struct data_list {
    const ktune_data *items;
    size_t count;
} data_list;

/* The copy borrows the handle's files and the lists' data. `inputs` are two lists, which count as one. */
ktune_status kernel_copy_open(const handle_contents *handle, const data_list inputs[2],
                              const ktune_tune_options *options, bound_kernel **copy);
/* Reads the template's data files that it does not have yet, from where they were when the handle was opened.
 * A replay does without those that are missing. */
ktune_status kernel_copy_read_data(const handle_contents *handle, bound_kernel *copy);

#endif
