/* Measures a device's rates with short micro-benchmarks. */
#ifndef TUNER_CALIBRATE_CALIBRATE_H
#define TUNER_CALIBRATE_CALIBRATE_H

#include "base/log.h"
#include "planner/model/rates.h"

/* The device must be present. The rates are stored in `db`, for the cost model. A rate whose benchmark fails
 * keeps its nominal value, with a warning. */
ktune_status calibrate(const device_info *device, store *db, const logger *log, rates *result);

#endif
