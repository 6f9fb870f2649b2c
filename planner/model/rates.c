#include "planner/model/rates.h"

#include <math.h>
#include <string.h>

#include "base/number.h"

const char *const rate_names[RATE_COUNT] = {"gflops",   "global_gbs", "cached_gbs", "shared_gbs", "launch_us",
                                            "block_ns", "thread_ns",  "barrier_ns", "atomic_ns"};

rates rates_assumed(const device_properties *device)
{
    double units = (double)MAXIMUM(device->compute_units, 1),
           lanes = (double)MAXIMUM(device->vector_width, 1);
    double gigahertz = device->clock_mhz ? (double)device->clock_mhz / 1000 : 2;
    /* A core has two FMA pipes and two load ports. A GPU's unit moves 128 bytes a cycle through its L1. */
    const rates cpu = {{units * gigahertz * lanes * 4, 12 * sqrt(units), units * gigahertz * lanes * 8,
                        units * gigahertz * lanes * 8, 10, 40, 1, 1, 20},
                       false};
    const rates gpu = {{units * gigahertz * 128, units * 12, units * gigahertz * 64, units * gigahertz * 128,
                        3, 40, 0.03, 0.1, 1.5},
                       false};
    rates result = device->is_cpu ? cpu : gpu;
    if (device->peak_gflops)
        result.of[RATE_GFLOPS] = (double)device->peak_gflops;
    if (device->peak_gigabytes_per_second)
        result.of[RATE_GLOBAL_GBS] = 0.9 * (double)device->peak_gigabytes_per_second;
    return result;
}

ktune_status rates_load(store *db, const device_info *device, rates *result)
{
    *result = rates_assumed(&device->properties);
    arena memory = {0};
    const char *pairs = NULL;
    device_key key = device_key_of(device);
    ktune_status status = db ? store_find_calibration(db, &key, &memory, &pairs) : KTUNE_OK;
    for (const char *at = pairs; at && *at; at += *at == ',') {
        for (int i = 0; i < RATE_COUNT; i++) {
            size_t length = strlen(rate_names[i]);
            double rate = strncmp(at, rate_names[i], length) == 0 && at[length] == '='
                              ? number_parse(at + length + 1, NULL)
                              : 0;
            if (rate > 0 && isfinite(rate))
                result->of[i] = rate;
        }
        result->calibrated = true;
        at += pair_length(at);
    }
    arena_free(&memory);
    return status;
}

void rates_print(const rates *speeds, text *out)
{
    for (int i = 0; i < RATE_COUNT; i++)
        text_format(out, "%s%s=%s", i ? "," : "", rate_names[i], number_rounded(speeds->of[i], 5).text);
}
