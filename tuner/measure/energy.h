/* Measures the energy of one launch, from a counter that moves only now and then. Knows no device. */
#ifndef TUNER_MEASURE_ENERGY_H
#define TUNER_MEASURE_ENERGY_H

#include <stdint.h>

#include "base/error.h"

typedef struct energy_source {
    /* Runs that many launches in a row, and then gives the counter's value and the time in seconds. */
    ktune_status (*run)(void *context, uint32_t launches, double *joules, double *seconds);
    void *context;
} energy_source;

/* A launch takes about `time_ms`. KTUNE_DEVICE_FAILED if the counter does not rise. */
ktune_status energy_measure(const energy_source *source, double time_ms, double *joules);

#endif
