/* What a runner is asked to do, and its replies. A worker process gets these structs as they are, so a change
 * to them needs a new PROTOCOL_VERSION. */
#ifndef TUNER_MEASURE_REQUEST_H
#define TUNER_MEASURE_REQUEST_H

#include "db/store/metrics.h"
#include "planner/model/model.h"
#include "tuner/measure/variation.h"

enum { RUNNER_SLOTS = 12 };

/* Those before REQUEST_PREPARE run no kernel. */
typedef enum request_kind {
    REQUEST_SETUP,   /* for a worker process alone; worker_setup.h has what is attached */
    REQUEST_CHECK,   /* compiles the stage `slot`; the reply has its stage_notes attached */
    REQUEST_ANALYSE, /* compiles and counts; the reply has launch_counts for each stage, or is `wrong` */
    REQUEST_BUILD,   /* compiles only; the reply has the binaries attached */
    REQUEST_BUILD_HELPERS, /* puts the references and the tuner's own kernels into the cache */
    REQUEST_LOAD,          /* into a slot, from attached binaries or else from source */
    REQUEST_PREPARE,       /* makes the inputs and the expected outputs ahead of their use */
    REQUEST_VERIFY,        /* runs a slot once, on fresh inputs */
    REQUEST_SAMPLE,        /* times a slot once */
    REQUEST_TIME,          /* samples a slot as often as timing_measure asks */
    REQUEST_SANITIZE,      /* for a worker process alone: the pass `slot` of the backend's sanitizer */
    REQUEST_PROBE          /* compiles and runs a trivial kernel that no cache can know */
} request_kind;

/* Which time limit applies, and who is to blame if the runner dies. */
typedef enum phase {
    PHASE_HOST,
    PHASE_COMPILE,
    PHASE_RUN,
    PHASE_SETUP, /* what runs on the device for the configuration, but is not timed */
    PHASE_REFERENCE,
    PHASE_COUNT
} phase;

typedef struct request {
    request_kind kind;
    uint32_t slot, launches;
    variation how;
    double rival_ms, first_ms; /* see timing.h */
    bool cold, warm_up;
    bool is_timed;        /* a verified run is a sample too */
    bool returns_outputs; /* attached to the reply, each in its output_room, in place of comparing them */
    bool finds_error;     /* of a verified run */
    bool meters_energy;   /* REQUEST_TIME does so in place of timing; `first_ms` is the time */
    bool has_baseline;
    int64_t sizes[KTUNE_MAX_SIZES];
    uint32_t config[KTUNE_MAX_PARAMETERS];
    uint32_t baseline[KTUNE_MAX_PARAMETERS]; /* whose outputs count as right, where the template gives none */
} request;

static inline bool request_is_timing(request_kind kind)
{
    return kind == REQUEST_SAMPLE || kind == REQUEST_TIME;
}

/* What one request took. */
typedef struct runner_effort {
    double seconds;
    double compile_seconds, device_seconds; /* of those */
    uint32_t compiled, cached;              /* stages */
    uint32_t not_cached;                    /* of those compiled, how many the cache could not take */
} runner_effort;

typedef struct reply {
    bool is_warning;     /* which is attached; the answer is still to come */
    ktune_status status; /* with its message attached */
    bool wrong;          /* likewise */
    bool damaged;        /* the kernel wrote where it must not, so the runner cannot be trusted */
    bool compiler_works; /* although it has failed on this configuration */
    metrics measured;    /* what the meters read, per launch */
    compiled_config report;
    hash code; /* equal for configurations that compile to the same code */
    runner_effort effort;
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
    text printed;  /* by a worker process meanwhile, if it `keeps_output` */
    text warnings; /* each ends in a zero byte */
} request_outcome;

#endif
