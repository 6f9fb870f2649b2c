/* The report of ptxas. */
#include "device/cuda/ptxas.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *report = fuzz_string(data, size);
    kernel_usage used = {0};
    ptxas_read_report(report, "k", &used);
    REQUIRE(used.registers >= 0 && used.shared_bytes >= 0 && used.local_bytes >= 0 && used.spill_bytes >= 0);
    free(report);
    return 0;
}
