/* The report of ptxas, and what is read from PTX. */
#include "device/cuda/ptxas.h"
#include "device/cuda/ptx.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *report = fuzz_string(data, size);
    kernel_usage used = {0};
    ptxas_read_report(report, "k", &used);
    REQUIRE(used.registers >= 0 && used.shared_bytes >= 0 && used.local_bytes >= 0 && used.spill_bytes >= 0);
    arena memory = {0};
    REQUIRE(ptx_read_signature(report, &(compile_report){.memory = &memory}) == KTUNE_OK);
    REQUIRE(ptx_max_threads(report, "k") >= 0);
    (void)ptx_read_name(report, 0, &memory);
    ptx_remove_names(report);
    (void)ptxas_fail(report);
    arena_free(&memory);
    free(report);
    return 0;
}
