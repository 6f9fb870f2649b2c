/* A packed row of the ranked table, and the lists of pairs that the store keeps. */
#include "db/ranking/packed_row.h"
#include "planner/instance/kernel.h"
#include "tests/fuzz/fuzz.h"

static void read_pairs(const char *pairs)
{
    static bound_kernel *kernel;
    device_info none;
    if (!kernel)
        REQUIRE(!device_open("none", &none) && !kernel_open(fuzz_template(NULL), &none, NULL, &kernel));
    int64_t sizes[KTUNE_MAX_SIZES];
    uint32_t config[KTUNE_MAX_PARAMETERS];
    bool fits = false;
    REQUIRE(!kernel_read_sizes(kernel, pairs, sizes) || (sizes[0] >= 0 && sizes[1] >= 0));
    REQUIRE(!kernel_read_config(kernel, pairs, config, &fits));
    for (uint32_t i = 0; fits && i < kernel->parameter_count; i++)
        REQUIRE(config[i] < kernel->parameters[i].count);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *packed = fuzz_string(data, size);
    const ranked_series series = {.pairs = (const char *[]){"A=1", "S='x'"}, .pair_count = 2};
    ranked_study row = ranking_unpack_row(1, (const unsigned char *)packed, size);
    read_pairs(row.sizes);
    top_config entry;
    for (size_t offset = 0; top_config_next(&series, &row, &offset, &entry);) {
        text pairs = {0};
        top_config_print(&series, &entry, &pairs);
        read_pairs(text_string(&pairs));
        text_free(&pairs);
    }
    free(packed);
    return 0;
}
