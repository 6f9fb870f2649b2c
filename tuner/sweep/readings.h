/* Which of energy and error a sweep measures. Each costs time, so only a goal or the template asks for it. */
#ifndef TUNER_SWEEP_READINGS_H
#define TUNER_SWEEP_READINGS_H

#include "tuner/sweep/options.h"

/* Sets that in `measuring`. Fails if the goal needs one that cannot be had. */
ktune_status readings_choose(const bound_kernel *kernel, sweep_options *options);

#endif
