/* Finds the installed copies of a CUDA compiler, and chooses one for a device. */
#ifndef DEVICE_CUDA_TOOLKIT_H
#define DEVICE_CUDA_TOOLKIT_H

#include <pthread.h>

#include "base/array.h"
#include "base/text.h"
#include "device/properties.h"

enum { MAX_ARCHITECTURES = 128 };

/* It lasts as long as the process. */
typedef struct installation {
    const char *path;
    bool opened;
    const char *failure; /* why it cannot be used, or NULL */
    int major, minor;
    int architectures[MAX_ARCHITECTURES], architecture_count; /* such as 90 */
    void *details;                                            /* its compiler's own */
} installation;

/* One static object for each compiler. */
typedef struct toolkit_search {
    const char *title;
    const char *variable; /* of the environment; if it is set, it names the only copy */
    /* A program is found on PATH, and in a toolkit's bin/. A library is found by the dynamic loader, and in a
     * toolkit's lib/. */
    bool is_program;
    const char *names[5]; /* of its file; ends with NULL */
    const char *absent;   /* what to say if there is none */
    /* Fills in the version and the architectures. */
    ktune_status (*open)(arena *memory, installation *copy);

    /* The rest is the search's own. */
    pthread_mutex_t lock;
    bool listed;
    arena memory;
    ARRAY(installation) copies;
} toolkit_search;

typedef struct cuda_target {
    const installation *compiler;
    bool native;           /* it makes machine code; else PTX, for a GPU that is newer than the compiler */
    char architecture[24]; /* such as sm_90a or compute_100 */
} cuda_target;

/* The first copy that knows the device's architecture and is no newer than its driver; else the first that
 * knows an older one. KTUNE_NO_DEVICE if there is none. With a NULL device, only `compiler` is set. */
ktune_status toolkit_choose(toolkit_search *search, const device_properties *device, cuda_target *result);

#endif
