/* Checks the public options, and turns them into a sweep's. */
#ifndef TUNER_API_OPTIONS_H
#define TUNER_API_OPTIONS_H

#include "tuner/sweep/options.h"

/* What depends on the kernel, the sizes or the other devices is left zero. Strings are borrowed, or in
 * `memory`. */
ktune_status options_translate(const ktune_tune_options *given, arena *memory, sweep_options *result);

#endif
