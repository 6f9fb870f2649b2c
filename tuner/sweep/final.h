/* The final round of a sweep: who takes part, and whether there is anything to decide. */
#ifndef TUNER_SWEEP_FINAL_H
#define TUNER_SWEEP_FINAL_H

#include "tuner/sweep/sweep.h"

/* Holds and stores the round, if one is needed. */
ktune_status final_round_hold(tuner *self, sweep *state);
/* Puts the default configuration's time in the sweep: from the last round if it took part, else its trial's.
 */
ktune_status final_round_baseline(const tuner *self, sweep *state);

#endif
