/* The end of a sweep: the final round, and the audit of whichever comes first. */
#ifndef TUNER_SWEEP_WINNER_H
#define TUNER_SWEEP_WINNER_H

#include "tuner/sweep/state.h"

/* Sets `best` and `default_result`. A part of a study only sets them. */
ktune_status winner_decide(sweep *state);

#endif
