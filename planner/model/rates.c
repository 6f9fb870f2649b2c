#include "planner/model/rates.h"

#include <math.h>
#include <string.h>

#include "base/number.h"

static const double DEFAULT_GIGAHERTZ = 2;

rate_list rates_list(void)
{
    rate_list list = {0};
    for (resource_timing kind = 0; kind < TIMING_COUNT; kind++) {
        for (int i = 0; i < RESOURCE_COUNT; i++) {
            const resource *row = &resources[i];
            for (int k = 0; row->timing == kind && k < RESOURCE_MAX_RATES && row->rates[k].name; k++)
                list.items[list.count++] = (rate_entry){row->rates[k].name, i, k, kind < TIMING_LAUNCH};
        }
    }
    return list;
}

bool rates_find(const char *name, size_t length, rate_entry *found)
{
    rate_list list = rates_list();
    for (int i = 0; i < list.count; i++) {
        if (strlen(list.items[i].name) == length && strncmp(name, list.items[i].name, length) == 0) {
            *found = list.items[i];
            return true;
        }
    }
    return false;
}

static double nominal_rate(const resource_rate *rate, const device_properties *device)
{
    int64_t peak = 0;
    if (rate->peak_fraction > 0)
        memcpy(&peak, (const char *)device + rate->peak_offset, sizeof peak);
    if (peak)
        return rate->peak_fraction * (double)peak;
    double units = (double)MAXIMUM(device->compute_units, 1),
           lanes = (double)MAXIMUM(device->vector_width, 1);
    double gigahertz = device->clock_mhz ? (double)device->clock_mhz / 1000 : DEFAULT_GIGAHERTZ;
    const double bases[] = {[RATE_FIXED] = 1,
                            [RATE_PER_UNIT] = units,
                            [RATE_PER_SQRT_UNITS] = sqrt(units),
                            [RATE_PER_UNIT_CYCLE] = units * gigahertz,
                            [RATE_PER_LANE_CYCLE] = units * gigahertz * lanes};
    rate_estimate estimate = device->is_cpu ? rate->cpu : rate->gpu;
    return estimate.factor * bases[estimate.basis];
}

rates rates_assumed(const device_properties *device)
{
    rates result = {0};
    for (int i = 0; i < RESOURCE_COUNT; i++)
        for (int k = 0; k < RESOURCE_MAX_RATES && resources[i].rates[k].name; k++)
            result.of[i][k] = nominal_rate(&resources[i].rates[k], device);
    return result;
}

/* Reads "name=number". A name that is unknown here may be a rate of a later version, and is skipped. */
static void read_rate(const char *pair, rates *result)
{
    size_t length = strcspn(pair, "=,");
    rate_entry entry;
    if (pair[length] != '=' || !rates_find(pair, length, &entry))
        return;
    double rate = number_parse(pair + length + 1, NULL);
    if (rate > 0 && isfinite(rate))
        result->of[entry.resource][entry.index] = rate;
}

ktune_status rates_load(store *db, const device_info *device, rates *result)
{
    *result = rates_assumed(&device->properties);
    arena memory = {0};
    const char *pairs = NULL;
    device_key key = device_key_of(device);
    ktune_status status = db ? store_find_calibration(db, &key, &memory, &pairs) : KTUNE_OK;
    for (const char *at = pairs; at && *at; at += *at == ',') {
        read_rate(at, result);
        result->calibrated = true;
        at += pair_length(at);
    }
    arena_free(&memory);
    return status;
}

void rates_print(const rates *speeds, text *out)
{
    rate_list list = rates_list();
    for (int i = 0; i < list.count; i++)
        text_format(out, "%s%s=%s", i ? "," : "", list.items[i].name,
                    number_rounded(rates_get(speeds, &list.items[i]), 5).text);
}
