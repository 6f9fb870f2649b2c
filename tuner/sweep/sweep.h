/* Runs a sweep: gets it ready, searches, and decides on the winner. */
#ifndef TUNER_SWEEP_SWEEP_H
#define TUNER_SWEEP_SWEEP_H

#include "tuner/sweep/state.h"

/* Sizes whose bit is set in `given` are read from `sizes`. Every trial is stored as it ends.
 * KTUNE_NO_CONFIGURATION if none is valid or none is correct. Whatever the outcome, `state` has what was
 * done; free it with sweep_free. */
ktune_status sweep_run(sweep *state, tuner *shared, const int64_t *sizes, uint32_t given,
                       sweep_listener listener);
void sweep_free(sweep *state);

#endif
