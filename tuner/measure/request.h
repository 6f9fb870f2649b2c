/* What a runner is asked to do, and its replies. A worker process gets these structs as they are, so a change
 * to them needs a new PROTOCOL_VERSION. */
#ifndef TUNER_MEASURE_REQUEST_H
#define TUNER_MEASURE_REQUEST_H

#include "db/store/metrics.h"
#include "planner/model/model.h"

enum { RUNNER_SLOTS = 12 };

typedef enum request_kind {
    REQUEST_SETUP,  /* for a worker process alone; worker_setup.h has what is attached */
    REQUEST_CHECK,  /* compiles the stage `slot`; the reply has its stage_notes attached */
    REQUEST_BUILD,  /* compiles only; the reply has the binaries attached */
    REQUEST_LOAD,   /* into a slot, from attached binaries or else from source */
    REQUEST_VERIFY, /* runs a slot once, on fresh inputs */
    REQUEST_SAMPLE, /* times a slot */
    REQUEST_PROBE   /* compiles and runs a trivial kernel that no cache can know */
} request_kind;

/* Which time limit applies, and who is to blame if the runner dies. */
typedef enum phase { PHASE_HOST, PHASE_COMPILE, PHASE_RUN, PHASE_REFERENCE } phase;

typedef struct request {
    request_kind kind;
    uint32_t slot, launches;
    bool cold, warm_up;
    bool returns_outputs; /* attached to the reply, each in its output_room, in place of comparing them */
    bool has_baseline;    /* else the configuration is its own */
    int64_t sizes[KTUNE_MAX_SIZES];
    uint32_t config[KTUNE_MAX_PARAMETERS];
    uint32_t baseline[KTUNE_MAX_PARAMETERS]; /* whose outputs count as right, where the template gives none */
} request;

typedef struct reply {
    bool done; /* else it only announces `next_phase` */
    phase next_phase;
    ktune_status status; /* with its message attached */
    bool wrong;          /* likewise */
    bool damaged;        /* the kernel wrote where it must not, so the runner cannot be trusted */
    bool constant;       /* what it was compared with is one value throughout */
    metrics measured;    /* what the meters read, per launch */
    compiled_config report;
} reply;

/* Besides the outputs, these are the inputs that a setup stage may have written. */
static inline bool is_returned(const kernel_template *template, uint32_t index)
{
    const template_argument *argument = &template->arguments[index];
    return argument_is_output(argument) || (argument->access == ACCESS_IN && !argument->is_table &&
                                            template_role_takes(template, ROLE_SETUP, index));
}

/* So that each of several outputs in a row is aligned as by malloc. */
static inline size_t output_room(size_t bytes)
{
    return (bytes + 15) / 16 * 16;
}

typedef enum ending {
    ENDED_ANSWER,
    ENDED_CRASH,
    ENDED_TIMEOUT,
    ENDED_KILLED /* from outside */
} ending;

/* How a request ended. Unless with an answer, the runner is gone, and `attached` says how. */
typedef struct request_outcome {
    ending ended;
    phase last_phase;
    reply answer;
    text attached;
    text printed; /* by a worker process meanwhile, if it `keeps_output` */
} request_outcome;

#endif
