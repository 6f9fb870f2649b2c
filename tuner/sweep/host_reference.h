/* Which configurations to time again on this host, so that its times can be compared with other hosts'.
 * Those times are stored as rounds that name no winner, and count as no evaluations. */
#ifndef TUNER_SWEEP_HOST_REFERENCE_H
#define TUNER_SWEEP_HOST_REFERENCE_H

#include "tuner/sweep/results.h"

typedef ARRAY(scored_config) host_reference_list;

/* Both leave out what this host has timed already. The caller frees `items`. */

/* Before a sweep's first trial: the default configuration and the winner so far. */
ktune_status host_reference_before_trials(const sweep_results *results, const scored_config *default_config,
                                          const scored_config *best, host_reference_list *due);
/* Before a final round: the leader of each other host. */
ktune_status host_reference_before_final(const sweep_results *results, host_reference_list *due);

#endif
