/* Shows a run's inputs and outputs to the caller's `verify`. The runner sends only the outputs: the inputs
 * are made again here, once for each size. */
#ifndef TUNER_API_VERIFIER_H
#define TUNER_API_VERIFIER_H

#include "planner/instance/launch.h"
#include "tuner/api/callbacks.h"

/* Set `calls`, and leave the rest zero. */
typedef struct verifier {
    callbacks *calls;
    bound_argument arguments[TEMPLATE_MAX_ARGUMENTS];
    text inputs[TEMPLATE_MAX_ARGUMENTS];
    hash inputs_key;
} verifier;

/* For an output_verifier whose context is such a struct. */
ktune_status verifier_run(void *context, kernel_instance *instance, const uint32_t *config,
                          const text *outputs, text *complaint);
void verifier_free(verifier *self);

#endif
