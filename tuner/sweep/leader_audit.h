/* The last check of a configuration that is about to win. */
#ifndef TUNER_SWEEP_LEADER_AUDIT_H
#define TUNER_SWEEP_LEADER_AUDIT_H

#include "tuner/sweep/state.h"

/* One that fails is disqualified. One that passes is stored as audited, so that no later sweep repeats that.
 */
ktune_status audit_leader(sweep *state, const scored_config *leader, bool *passes);

#endif
