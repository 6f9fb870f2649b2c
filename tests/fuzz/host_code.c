/* Removing host code from a CUDA source, which may only turn characters into blanks. */
#include "kernels/source/host_code.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *before = fuzz_string(data, size), *after = fuzz_string(data, size);
    hash digest = hash_start();
    ktune_status status = host_code_remove(after, "k", &digest);
    REQUIRE(status == KTUNE_OK || status == KTUNE_INVALID_INPUT);
    for (size_t i = 0; before[i]; i++)
        REQUIRE(after[i] == before[i] || (after[i] == ' ' && before[i] != '\n'));
    free(before);
    free(after);
    return 0;
}
