/* The search for the macros that a source uses. */
#include "kernels/source/used_macros.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *source = fuzz_string(data, size);
    macro_state macros[] = {
        {"A", true, true, 2, false}, {"B_x", true, false, 0, false}, {"C", false, true, 0, true}};
    hash branches = hash_start();
    REQUIRE(used_macros_find(&(const char *){source}, 1, macros, COUNT_OF(macros), &branches) == KTUNE_OK);
    REQUIRE(macros[2].is_used);
    free(source);
    return 0;
}
