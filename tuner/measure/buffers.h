/* A runner's device buffers, each between two guard bands, and what puts their first contents back. */
#ifndef TUNER_MEASURE_BUFFERS_H
#define TUNER_MEASURE_BUFFERS_H

#include "planner/instance/launch.h"
#include "tuner/measure/data_kernels.h"
#include "tuner/measure/variation.h"

/* What a buffer starts with, in one set of inputs. It is kept in at most one of the two places. */
typedef struct pristine_copy {
    hash key;
    uint32_t checksum;
    device_buffer on_device;
    text on_host;
} pristine_copy;

/* Set the first five members and those of `kernels`, and leave the rest zero. */
typedef struct buffers {
    kernel_instance *instance;
    backend_session *session;
    const logger *log;
    /* NULL; or by argument, a buffer of the caller's that holds the input already, and has no guard bands. */
    const device_buffer *callers_inputs;
    /* Guard bands, and poison in the outputs, would hide what a sanitizer looks for. An interpreter minds
     * only the first. */
    bool is_bare, skips_poison;
    data_kernels kernels;
    bound_argument arguments[TEMPLATE_MAX_ARGUMENTS];
    hash data_key;    /* see host_data_key */
    hash selection;   /* the sizes, the configuration and the set of inputs */
    bool is_large;    /* so the device checks it; the host is quicker with a little */
    bool has_no_room; /* for spare buffers */
    size_t spare_bytes;
    struct allocation {
        device_buffer whole;
        size_t bytes;
        bool is_callers;
        bool has_guards;
        unsigned char guard, prefill;
        pristine_copy copies[INPUT_SET_COUNT];
        input_set current;
        hash holds; /* the key of the copy that it was last made from */
    } memory[TEMPLATE_MAX_ARGUMENTS];
    device_buffer flush;
    text chunk; /* for reading back */
} buffers;

void buffers_free(buffers *set);

/* Selects a configuration, and makes the arguments and their contents those that it needs. */
ktune_status buffers_select(buffers *set, const uint32_t *config, input_set inputs);
/* Fresh inputs, filled outputs and scratch, and whole guard bands. */
ktune_status buffers_refresh(buffers *set, const variation *how);
/* Only undoes what a run does to buffers that it both reads and writes. */
ktune_status buffers_restore(buffers *set);
/* Pushes the data out of the device's cache. Enqueues. */
ktune_status buffers_flush_cache(buffers *set);

/* Whether a setup stage must run before a launch that follows another. An application runs none, but one that
 * writes an output, or converts inputs that have changed, stands in for the application's own work. */
bool buffers_need_setup_again(const kernel_template *template, uint32_t stage, bool inputs_changed);

/* The byte that outputs and scratch hold before a trial: NaN in every real type, and an unlikely integer. */
unsigned char buffers_poison(element_type type);

/* A buffer that the work could do without. It stays zero where the device has no room, which is logged. */
void buffers_allocate_spare(buffers *set, size_t bytes, device_buffer *spare);
void buffers_release_spare(buffers *set, size_t bytes, device_buffer *spare);
/* Gives up its spare buffers, and allocates no more until the sizes change. */
void buffers_make_room(buffers *set);
void buffers_warn_of_no_room(const buffers *set);

/* Reads part of a buffer. The bytes last until the next call with this set. */
ktune_status buffers_read(buffers *set, uint32_t index, size_t offset, size_t bytes, char **contents);
/* Whether these bytes are those that the buffer starts with. */
bool buffers_start_with(const buffers *set, uint32_t index, const char *contents);
/* Appends to `complaint` if a guard band or an input has changed. */
ktune_status buffers_inspect(buffers *set, text *complaint);

enum { BUFFERS_CHUNK_BYTES = 1 << 18 }; /* worth reading at once */

#endif
