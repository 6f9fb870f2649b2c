/* Times again what is known, so that this host can be compared with others. */
#ifndef TUNER_SWEEP_RETIME_H
#define TUNER_SWEEP_RETIME_H

#include "tuner/sweep/state.h"

/* Stores that a configuration which has worked was wrong this time, and so are its duplicates. It counts as
 * no evaluation. */
ktune_status sweep_disqualify(sweep *state, const uint32_t *config, const char *reason);
/* Compares the hosts anew, and puts every time of the sweep in the terms of this one. */
ktune_status sweep_adjust_to_this_host(sweep *state);
/* Times those of host_reference.h that are due, and then adjusts. */
ktune_status sweep_take_host_references(sweep *state, bool before_final);

#endif
