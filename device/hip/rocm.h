/* Finds a library of ROCm's. */
#ifndef DEVICE_HIP_ROCM_H
#define DEVICE_HIP_ROCM_H

#include "base/symbols.h"

typedef struct rocm_library {
    const char *variable; /* of the environment; if it is set, it names the only copy */
    const char *names[6]; /* of its file, the newest first; ends with NULL */
    const char *absent;   /* what to say if there is none */
    const symbol *symbols;
    size_t symbol_count;
} rocm_library;

/* Fills in `table` from the first copy that loads. One that the process has already comes first, since its
 * streams and addresses mean nothing to another. KTUNE_NO_DEVICE if there is none. */
ktune_status rocm_load(const rocm_library *wanted, void *table, void **handle);

#endif
