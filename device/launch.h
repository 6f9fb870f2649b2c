/* One kernel launch, resolved to the values that a driver takes. */
#ifndef DEVICE_LAUNCH_H
#define DEVICE_LAUNCH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

enum { LAUNCH_MAX_ARGUMENTS = 65 }; /* also the limit on symbols */

typedef enum argument_kind {
    ARGUMENT_BUFFER,
    ARGUMENT_SCALAR, /* any value that is passed by copy, such as a struct */
    ARGUMENT_SHARED  /* dynamic shared memory, which a backend passes as a parameter or as a total */
} argument_kind;

typedef struct launch_argument {
    argument_kind kind;
    const void *data; /* points to a device_buffer or to a scalar's bytes; NULL for shared memory */
    size_t bytes;     /* at `data`, or of shared memory */
} launch_argument;

typedef struct launch_description {
    const uint32_t *grid, *block; /* three extents each; the grid counts blocks */
    const launch_argument *arguments;
    size_t argument_count;
    uint32_t cluster[3]; /* in blocks; all 0 for none but what the kernel itself declares */
    bool cooperative;    /* all blocks are resident at once, and may wait for each other */
} launch_description;

/* For a driver that takes a pointer to each value, and dynamic shared memory as a total, which is returned.
 */
uint64_t launch_list_values(const launch_description *request, void *values[LAUNCH_MAX_ARGUMENTS]);
/* A backend's `check_arguments`, for such a driver. The kernel has `declared` parameters, and `widths` has
 * the bytes of each, up to LAUNCH_MAX_ARGUMENTS. */
ktune_status launch_check_widths(const size_t *widths, size_t declared, const launch_argument *arguments,
                                 size_t count, size_t *culprit);

#endif
