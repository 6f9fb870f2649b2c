/* Which device sweeps which sizes and configurations, and when. */
#ifndef TUNER_API_SCHEDULE_H
#define TUNER_API_SCHEDULE_H

#include "tuner/api/device_run.h"

/* Leaves an open run only the sizes or the configurations of the shard that the options name. */
ktune_status schedule_take_shard(device_run *run);
/* Does all the sweeps of the open runs. It fails only before the first; what goes wrong later is in the runs.
 */
ktune_status schedule_sweep_all(device_run *runs, size_t count, const char *database);

#endif
