/* The winner of a sweep that has an objective other than time, or a requirement. */
#ifndef TUNER_SWEEP_GOAL_WINNER_H
#define TUNER_SWEEP_GOAL_WINNER_H

#include "tuner/sweep/state.h"

/* Sets `goal_best` from the stored results. If `is_final`, it is audited, and may be metered again. */
ktune_status goal_winner_find(sweep *state, bool is_final);
/* KTUNE_NO_CONFIGURATION, with how near the correct configurations came. */
ktune_status goal_winner_refuse(sweep *state);

#endif
