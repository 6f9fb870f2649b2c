/* A device's rates for the resources of the cost model: estimated from its properties, or calibrated. */
#ifndef PLANNER_MODEL_RATES_H
#define PLANNER_MODEL_RATES_H

#include "db/store/store.h"
#include "device/device.h"
#include "kernels/template/resources.h"

typedef struct rates {
    double of[RESOURCE_COUNT][RESOURCE_MAX_RATES]; /* parallel to resources[].rates[] */
    bool calibrated;
} rates;

/* Where a named rate is in `rates.of`. */
typedef struct rate_entry {
    const char *name;
    int resource, index;
    bool is_throughput; /* else it is a duration, and lower is faster */
} rate_entry;

typedef struct rate_list {
    int count;
    rate_entry items[RESOURCE_COUNT * RESOURCE_MAX_RATES];
} rate_list;

/* Every rate, grouped by resource_timing. They are printed and stored in this order. */
rate_list rates_list(void);
/* Looks up the rate whose name is the first `length` bytes of `name`. */
bool rates_find(const char *name, size_t length, rate_entry *found);

static inline double rates_get(const rates *speeds, const rate_entry *entry)
{
    return speeds->of[entry->resource][entry->index];
}

/* The nominal rates, estimated from the device's properties alone. */
rates rates_assumed(const device_properties *device);
/* The device's calibration if `db` is not NULL and has one, and else the nominal rates. */
ktune_status rates_load(store *db, const device_info *device, rates *result);
void rates_print(const rates *speeds, text *out); /* as the store keeps them */

#endif
