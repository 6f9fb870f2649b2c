/* What the outputs should be. They are computed once for each size and set of inputs. */
#ifndef TUNER_MEASURE_EXPECTED_H
#define TUNER_MEASURE_EXPECTED_H

#include "base/shared_memory.h"
#include "tuner/measure/stages.h"

typedef struct expected_output {
    hash key;
    const char *data; /* NULL if there is nothing to compare with; else in a file or in one of the next two */
    shared_memory stored;
    text own;
    size_t bytes;
    element_type type;
    device_buffer on_device;
    bool is_wrapped;       /* that is `data` itself, on a CPU */
    field_survey *surveys; /* by field */
} expected_output;

/* Set the first two members, and leave the rest zero. */
typedef struct expected_values {
    stage_runner *runner;
    int store;              /* an expected_store, or -1 */
    size_t computed;        /* how many so far; each time, the buffers were overwritten */
    uint64_t wrong_address; /* of the first scalar that differed, in the last check that failed */
    expected_output outputs[INPUT_SET_COUNT][TEMPLATE_MAX_ARGUMENTS];
    /* Where a parameter sets a precision: those of the most precise types, from which the others are rounded.
     */
    expected_output precise[INPUT_SET_COUNT][TEMPLATE_MAX_ARGUMENTS];
} expected_values;

/* Forgets them all. The store keeps what it has. */
void expected_free(expected_values *values);

/* For `config`. Where the template gives nothing, `baseline` computes them, unless it is NULL. */
ktune_status expected_prepare(expected_values *values, const uint32_t *config, const uint32_t *baseline,
                              input_set inputs);

#endif
