/* The miss log. */
#include "tuner/interop/miss_log.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    arena memory = {0};
    miss_list misses = {0};
    (void)miss_log_read(fuzz_file(data, size), NULL, &memory, &misses);
    for (size_t i = 0; i < misses.count; i++)
        REQUIRE(misses.items[i].count >= (i + 1 < misses.count ? misses.items[i + 1].count : 0));
    free(misses.items);
    arena_free(&memory);
    return 0;
}
