/* T4 files and Kernel Tuner caches, gzipped or not. */
#include <math.h>
#include <stdlib.h>

#include "device/replay/figures.h"
#include "device/replay/recording.h"
#include "tests/fuzz/fuzz.h"

static ktune_status visit(void *context, const recorded_result *result)
{
    (void)context;
    REQUIRE(cJSON_IsObject(result->configuration));
    REQUIRE(result->status != TRIAL_OK || (result->time > 0 && isfinite(result->time)));
    recorded_figures figures = {0};
    if (result->status == TRIAL_OK && !result->never_run && !figures_read(result, &figures))
        REQUIRE(!(figures.energy_j <= 0) && !(figures.error < 0));
    free(figures.others.items);
    return KTUNE_OK;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *path = fuzz_file(data, size);
    recording_header header;
    if (!recording_read(path, visit, NULL, &header))
        REQUIRE(header.unit_ms >= 0 && !recording_describe(path, &header.device, &(recorded_sizes){0}));
    return 0;
}
