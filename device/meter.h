/* A meter measures one metric over the work that is enqueued between its start and its stop. */
#ifndef DEVICE_METER_H
#define DEVICE_METER_H

#include "device/device.h"

typedef struct meter {
    const char *metric; /* a name in db/store/metrics.h */
    /* `reading` starts as 0. `start` may store a counter's value in it for `stop`. */
    ktune_status (*start)(const device_info *device, backend_session *session, double *reading);
    /* Sets `reading` to the total since `start`, or to 0 on a device where it cannot be measured. */
    ktune_status (*stop)(const device_info *device, backend_session *session, double *reading);
} meter;

/* Meters start in this order and stop in reverse. The timer is last: it holds the queue until it is stopped,
 * and then waits for the device, so the other meters enclose all of the work. */
enum { METER_TIMER, METER_COUNT };
extern const meter meter_table[METER_COUNT];

/* A running count of a whole device's energy. It moves only some times a second, so it cannot enclose one
 * sample. */
typedef struct energy_meter {
    const char *backend;
    ktune_status (*open)(int index, void **handle); /* a handle needs no closing */
    ktune_status (*read)(void *handle, double *joules);
} energy_meter;

extern const energy_meter energy_meter_nvml;

typedef struct energy_counter {
    const energy_meter *meter;
    void *handle;
} energy_counter;

/* KTUNE_NO_DEVICE, with the reason, if the device has none that can be read. */
ktune_status energy_counter_open(const device_info *device, energy_counter *result);

#endif
