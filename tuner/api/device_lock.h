/* Keeps two sweeps of one process off one device, also under two backends, where each would disturb the
 * other's timings. */
#ifndef TUNER_API_DEVICE_LOCK_H
#define TUNER_API_DEVICE_LOCK_H

#include "device/device.h"
#include "tuner/measure/executor.h"

/* Waits for its turn, unless that is cancelled. A device that is not present needs no turn. The lock borrows
 * `device` until it is released. */
ktune_status device_lock_take(const device_info *device, const cancel_check *cancel);
void device_lock_release(const device_info *device);

#endif
