/* Some drivers make a kernel's machine code only at its first launch, and share it through a cache of their
 * own. A builder therefore launches a few blocks on zeros, so that the runner does not have to wait for that.
 */
#ifndef TUNER_MEASURE_REHEARSAL_H
#define TUNER_MEASURE_REHEARSAL_H

#include "tuner/measure/stages.h"

/* After stages_build has given `binaries`. It says nothing about the configuration, even if it crashes or
 * hangs. */
void rehearsal_run(stage_runner *self, const uint32_t *config, const char *binaries);

#endif
