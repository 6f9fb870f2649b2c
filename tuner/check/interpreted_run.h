/* Runs one configuration in the interpreter, under its checks, and verifies its outputs. */
#ifndef TUNER_CHECK_INTERPRETED_RUN_H
#define TUNER_CHECK_INTERPRETED_RUN_H

#include "device/finding.h"
#include "tuner/check/small_size.h"

typedef enum run_extent {
    RUN_COMPLETE,   /* to its end, or to a finding that ends it */
    RUN_UNCOMPARED, /* the baseline, which gives the expected outputs, has failed */
    RUN_PARTIAL,    /* a few blocks, and so no outputs */
    RUN_UNDECIDED,  /* up to an instruction that the interpreter does not know, or to a limit */
    RUN_NOT_COMPILED,
    RUN_TOO_LARGE, /* for the device */
    RUN_EXTENT_COUNT
} run_extent;

extern const char *const run_extent_names[RUN_EXTENT_COUNT];

typedef struct interpreted_run {
    uint32_t config[KTUNE_MAX_PARAMETERS];
    int64_t sizes[KTUNE_MAX_SIZES];
    run_extent extent;
    text reason; /* unless it is complete */
    finding_list found;
    text warnings; /* each ends in a zero byte */
} interpreted_run;

/* `ignored` is as in finding_list. It fails only for what is not this configuration's fault. Call
 * interpreted_run_free whatever the outcome.
 */
ktune_status interpreted_run_do(const size_request *wanted, uint64_t seed, uint32_t ignored,
                                interpreted_run *result);
void interpreted_run_free(interpreted_run *run);

#endif
