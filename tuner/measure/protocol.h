/* What the tuner and its worker processes say to each other. Both are one executable, so structs go as they
 * are. */
#ifndef TUNER_MEASURE_PROTOCOL_H
#define TUNER_MEASURE_PROTOCOL_H

#include "db/store/metrics.h"
#include "planner/model/model.h"

/* A worker is this executable with these arguments, and its socket on this descriptor. */
#define WORKER_COMMAND "--worker"
enum { WORKER_SOCKET = 3, WORKER_SLOTS = 12 };

typedef enum request_kind {
    REQUEST_SETUP,  /* attached: the template's path, the device, the settings, an empty string, and the files
                     */
    REQUEST_BUILD,  /* compiles only; the reply has the binaries attached */
    REQUEST_LOAD,   /* into a slot, from attached binaries or else from source */
    REQUEST_VERIFY, /* runs a slot once, on fresh inputs */
    REQUEST_SAMPLE, /* times a slot */
    REQUEST_PROBE   /* compiles and runs a trivial kernel that no cache can know */
} request_kind;

/* Which time limit applies, and who is to blame if the worker dies. */
typedef enum phase { PHASE_HOST, PHASE_COMPILE, PHASE_RUN, PHASE_REFERENCE } phase;

typedef struct request {
    request_kind kind;
    uint32_t slot, launches;
    bool cold, warm_up;
    bool has_baseline; /* else the configuration is its own */
    int64_t sizes[KTUNE_MAX_SIZES];
    uint32_t config[KTUNE_MAX_PARAMETERS];
    uint32_t baseline[KTUNE_MAX_PARAMETERS]; /* whose outputs count as right, where the template gives none */
} request;

typedef struct reply {
    bool done; /* else it only announces `next_phase` */
    phase next_phase;
    ktune_status status; /* with its message attached */
    bool wrong;          /* likewise */
    bool damaged;        /* the kernel wrote where it must not, so the process cannot be trusted */
    bool constant;       /* what it was compared with is one value throughout */
    metrics measured;    /* what the meters read, per launch */
    compiled_config report;
} reply;

/* What REQUEST_SETUP has attached. The strings point into that. */
typedef struct worker_setup {
    const char *path, *device, *settings[TEMPLATE_MAX_SETTINGS + 1];
    file_set files;
} worker_setup;

/* Free `files` whatever the outcome. */
ktune_status protocol_read_setup(const text *attached, worker_setup *result);

/* These return false when the other side is gone. */
bool protocol_send(int socket, const void *body, size_t body_bytes, const void *attached,
                   size_t attached_bytes);
bool protocol_receive(int socket, void *body, size_t body_bytes, text *attached);

#endif
