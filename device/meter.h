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

#endif
