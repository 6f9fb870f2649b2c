#include "device/hip/store.h"

#include <string.h>

#include "device/hip/compiler.h"

enum { THREADS = 256 };

_Static_assert(HIP_STORE_BYTES == 2048, "the kernel's last parameter has this size");
static const char SOURCE[] =
    "struct part { char bytes[2048]; };\n"
    "extern \"C\" __global__ void ktune_store_part(char *to, unsigned count, part data)\n"
    "{\n"
    "    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;\n"
    "    if (i < count) to[i] = data.bytes[i];\n"
    "}\n";

ktune_status hip_store_load(int index, hip_module_kernel *store)
{
    const compile_request request = {
        .source = SOURCE, .entry = "ktune_store_part", .compiler = &compiler_hiprtc};
    device_properties device;
    if (store->entry)
        return KTUNE_OK;
    TRY(hip_describe(index, &device));
    if (hip_module_load(&device, &request, NULL, store) == KTUNE_OK)
        return KTUNE_OK;
    hip_module_unload(store);
    return FAIL_AT(KTUNE_DEVICE_FAILED, "the kernel that writes tables: ");
}

ktune_status hip_store_enqueue(const hip_module_kernel *store, hipStream_t stream, device_buffer to,
                               const void *data, size_t bytes)
{
    char part[HIP_STORE_BYTES] = {0};
    uint32_t count = 0;
    const launch_argument arguments[] = {{ARGUMENT_BUFFER, &to, sizeof to},
                                         {ARGUMENT_SCALAR, &count, sizeof count},
                                         {ARGUMENT_SCALAR, part, sizeof part}};
    for (const char *from = data; bytes; from += count, to.address += count, bytes -= count) {
        count = (uint32_t)MINIMUM(bytes, sizeof part);
        memcpy(part, from, count);
        TRY(hip_module_launch(
            store, stream,
            &(launch_description){.grid = (uint32_t[]){(count + THREADS - 1) / THREADS, 1, 1},
                                  .block = (uint32_t[]){THREADS, 1, 1},
                                  .arguments = arguments,
                                  .argument_count = COUNT_OF(arguments)}));
    }
    return KTUNE_OK;
}
