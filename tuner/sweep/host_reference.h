/* Timing again, on this host, what other hosts have timed or will time, so that hosts can be compared.
 * These times are stored as rounds without a verdict, and count as no evaluations. */
#ifndef TUNER_SWEEP_HOST_REFERENCE_H
#define TUNER_SWEEP_HOST_REFERENCE_H

#include "tuner/sweep/sweep.h"

/* Before a sweep's first trial: the default configuration and the winner so far, where other hosts have
 * results or other shards will have. */
ktune_status host_reference_take(tuner *self, sweep *state);
/* Before a final round: the leader of each other host. */
ktune_status host_reference_take_leaders(tuner *self, sweep *state);

#endif
