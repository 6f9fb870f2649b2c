/* A host function that blocks a stream while timed work is enqueued behind it. */
#ifndef DEVICE_STREAM_GATE_H
#define DEVICE_STREAM_GATE_H

#include <stdatomic.h>

#include "base/clock.h"

/* For a driver's thread. `is_open` points to an atomic_bool. A driver may block an enqueue until earlier work
 * has run, so this also returns by itself after a while. */
static inline void stream_gate_wait(void *is_open)
{
    double deadline = clock_seconds() + 0.05;
    while (!atomic_load((atomic_bool *)is_open) && clock_seconds() < deadline)
        clock_sleep(1e-5);
}

#endif
