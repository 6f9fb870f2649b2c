/* Chooses a few configurations that differ as much as they can, so that each variant of a source is among
 * them. */
#ifndef TUNER_CHECK_CONFIG_SAMPLE_H
#define TUNER_CHECK_CONFIG_SAMPLE_H

#include "solver/space.h"

/* Adds to `chosen` until it has `count`. With 0, until it has each value of each parameter, within limits. */
ktune_status config_sample(space *valid, uint64_t seed, size_t count, keyset *chosen);

#endif
