/* Before a sweep measures, an analysis of compiled configurations gives its search a place to start from. */
#ifndef TUNER_SWEEP_PRIOR_H
#define TUNER_SWEEP_PRIOR_H

#include "tuner/sweep/state.h"

/* Both are for when the stored results have been read. */
bool prior_is_wanted(const sweep *state);
/* Does nothing unless it is wanted. Where the analysis cannot be had, the log says why, and the sweep does
 * without. */
ktune_status prior_analyse(sweep *state);

#endif
