/* All that libktune-tune needs of a kernel handle. That library has its own hidden copy of everything below
 * planner/api/, so it reads only plain data here, and calls only these functions. */
#ifndef PLANNER_API_TUNER_LINK_H
#define PLANNER_API_TUNER_LINK_H

#include "base/log.h"
#include "planner/instance/kernel.h"

/* It lasts as long as the handle. */
typedef struct handle_contents {
    const bound_kernel *kernel;
    const char *origin;      /* a built-in's name or an absolute path; NULL for a template from memory */
    const char *where, *tag; /* may be empty */
    const char *objective, *require; /* may be NULL */
    bool cold_cache;
    const char *database;     /* NULL for none */
    bool is_default_database; /* nobody named it, so it may be the snapshot of a shared home folder */
    logger log;
} handle_contents;

typedef struct tuner_link {
    void (*read)(const ktune_kernel *handle, handle_contents *contents);
    /* Reads the database again for the kernel and all its views. */
    ktune_status (*refresh)(ktune_kernel *handle);
    /* For ktune_error_message. */
    void (*set_error)(const char *message);
} tuner_link;

/* Differs between builds that could not read each other's structs. */
#define TUNER_LINK_LAYOUT                                                                                    \
    ((uint64_t)sizeof(bound_kernel) << 40 ^ (uint64_t)sizeof(kernel_template) << 16 ^                        \
     sizeof(handle_contents) << 8 ^ sizeof(tuner_link))

/* Exported, but no part of the API. NULL, with the error set, unless both are this build's. */
KTUNE_API const tuner_link *ktune_tuner_link(const char *version, uint64_t layout);

#endif
