/* A runner's device buffers, each between two guard bands, and the host's copy of what they start with. */
#ifndef TUNER_MEASURE_BUFFERS_H
#define TUNER_MEASURE_BUFFERS_H

#include "planner/instance/launch.h"

/* Set the first three members, and leave the rest zero. */
typedef struct buffers {
    kernel_instance *instance;
    backend_session *session;
    /* NULL; or by argument, a buffer of the caller's that holds the input already, and has no guard bands. */
    const device_buffer *callers_inputs;
    bound_argument arguments[TEMPLATE_MAX_ARGUMENTS];
    text inputs[TEMPLATE_MAX_ARGUMENTS];
    hash inputs_key;   /* see host_data_key */
    hash pointers_key; /* of all that the pointers in `inputs` were set from */
    struct allocation {
        device_buffer whole, pristine; /* the second only for outputs that start with data */
        size_t bytes;
        bool is_callers;
        bool intact; /* it holds its input */
        bool set_up; /* a setup stage writes it, at every run */
    } memory[TEMPLATE_MAX_ARGUMENTS];
    device_buffer flush;
    text chunk; /* for reading inputs back */
} buffers;

void buffers_free(buffers *set);

/* Selects a configuration, and makes the arguments and their contents those that it needs. */
ktune_status buffers_select(buffers *set, const uint32_t *config);
/* Fresh inputs, poisoned outputs and scratch, and whole guard bands. */
ktune_status buffers_refresh(buffers *set);
/* Only undoes what a run does to buffers that it both reads and writes. Enqueues. */
ktune_status buffers_restore(buffers *set);
/* Pushes the data out of the device's cache. Enqueues. */
ktune_status buffers_flush_cache(buffers *set);

ktune_status buffers_read(buffers *set, uint32_t index, text *contents);
/* Appends to `complaint` if a guard band or an input has changed. */
ktune_status buffers_inspect(buffers *set, text *complaint);

#endif
