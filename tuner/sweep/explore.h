/* The search, as a pipeline: configurations are proposed and compiled while others are measured. */
#ifndef TUNER_SWEEP_EXPLORE_H
#define TUNER_SWEEP_EXPLORE_H

#include "tuner/sweep/state.h"

/* Has the first configurations proposed, and starts to compile them. The proposer is idle afterwards. */
ktune_status explore_start(sweep *state);
/* Until the budget is spent or the search is over. Nothing is pending afterwards. */
ktune_status explore_run(sweep *state, ktune_tune_end *ended);

#endif
