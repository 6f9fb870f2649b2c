/* PTX is read, and its first kernel is run under the checks, and then counted. */
#include "device/cuda/interpreter/heap.h"
#include "device/cuda/interpreter/tensor_map.h"
#include "tests/fuzz/fuzz.h"

enum { BUFFER_BYTES = 4096, MAX_STEPS = 5000, MAX_BYTES = 64 << 20, SMALL_NUMBER = 70 };

static const ktune_tensor_map MAP = {.scalar_type = "float16",
                                     .element_bytes = 2,
                                     .rank = 2,
                                     .extents = {40, 20},
                                     .stride_bytes = {2, 96},
                                     .box = {16, 8},
                                     .element_strides = {1, 1},
                                     .swizzle_bytes = 32};

/* Wide parameters point to one buffer, or are a tensor map of it. The others are a small number. */
static void run_entry(ptx_module *module, const ptx_function *entry)
{
    ptx_heap heap = {0};
    uint64_t address = 0, steps = 0;
    finding_list found = {0};
    launch_counts counts;
    char *parameters = calloc(entry->parameter_bytes + 1, 1);
    REQUIRE(parameters && !heap_allocate(&heap, BUFFER_BYTES, &(buffer_source){0}, &address));
    for (uint32_t i = 0; i < entry->parameter_count; i++) {
        const ptx_slot *slot = &entry->slots.items[i];
        memcpy(parameters + slot->offset,
               slot->bytes == sizeof address ? &address : &(uint64_t){SMALL_NUMBER},
               MINIMUM(slot->bytes, sizeof address));
        if (slot->bytes == MAP_BYTES)
            ptx_tensor_map_describe(&MAP, address, parameters + slot->offset);
    }
    ptx_launch launch = {
        module,    entry,          {2, 1, 1},          {module->is_asynchronous ? 128 : 64, 1, 1},
        512,       parameters,     heap_memory(&heap), MAX_STEPS,
        MAX_BYTES, .found = &found};
    ktune_status status = ptx_run_checked(&launch, &steps);
    REQUIRE(!status || status == KTUNE_UNDECIDED || status == KTUNE_OUT_OF_RESOURCES ||
            (status == KTUNE_KERNEL_FAULT && found.count));
    REQUIRE(steps < 2 * MAX_STEPS || module->is_asynchronous); /* one copy counts as many steps */
    launch.found = NULL;
    launch.grid[0] = 1000;
    if (ptx_count(&launch, &counts, &steps) == KTUNE_OK)
        for (int i = 0; i < DEMAND_COUNT; i++)
            REQUIRE(counts.of[i] >= 0);
    heap_free(&heap);
    free(parameters);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *source = fuzz_string(data, size);
    ptx_module *module = NULL;
    ptx_function *entry = NULL;
    if (ptx_module_open(source, &module) == KTUNE_OK && ptx_module_entry(module, "k", &entry) == KTUNE_OK)
        run_entry(module, entry);
    ptx_module_close(module);
    free(source);
    return 0;
}
