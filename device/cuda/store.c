#include "device/cuda/store.h"

#include <string.h>

enum { THREADS = 256 };

/* PTX, so that it needs no compiler. Each thread copies one byte. */
_Static_assert(CUDA_STORE_BYTES == 4080, "the kernel's last parameter has this size");
static const char STORE_PTX[] =
    ".version 6.0\n"
    ".target sm_50\n"
    ".address_size 64\n"
    ".visible .entry ktune_store(.param .u64 to, .param .u32 count, .param .align 4 .b8 data[4080])\n"
    "{\n"
    "    .reg .pred %past;\n"
    "    .reg .u32 %block, %size, %index, %count, %byte;\n"
    "    .reg .u64 %offset, %from, %to;\n"
    "    mov.u32 %block, %ctaid.x;\n"
    "    mov.u32 %size, %ntid.x;\n"
    "    mov.u32 %index, %tid.x;\n"
    "    mad.lo.u32 %index, %block, %size, %index;\n"
    "    ld.param.u32 %count, [count];\n"
    "    setp.ge.u32 %past, %index, %count;\n"
    "    @%past ret;\n"
    "    cvt.u64.u32 %offset, %index;\n"
    "    mov.u64 %from, data;\n"
    "    add.u64 %from, %from, %offset;\n"
    "    ld.param.u8 %byte, [%from];\n"
    "    ld.param.u64 %to, [to];\n"
    "    cvta.to.global.u64 %to, %to;\n"
    "    add.u64 %to, %to, %offset;\n"
    "    st.global.u8 [%to], %byte;\n"
    "    ret;\n"
    "}\n";

ktune_status cuda_store_load(cuda_store *store)
{
    CUresult result = store->module ? 0 : cuda.ModuleLoadDataEx(&store->module, STORE_PTX, 0, NULL, NULL);
    if (!result && !store->entry)
        result = cuda.ModuleGetFunction(&store->entry, store->module, "ktune_store");
    return cuda_check(result, "load the kernel that writes tables") ? KTUNE_DEVICE_FAILED : KTUNE_OK;
}

ktune_status cuda_store_enqueue(const cuda_store *store, CUstream stream, CUdeviceptr to, const void *data,
                                size_t bytes)
{
    char part[CUDA_STORE_BYTES] = {0};
    for (size_t done = 0; done < bytes; done += sizeof part) {
        unsigned count = (unsigned)MINIMUM(bytes - done, sizeof part);
        CUdeviceptr address = to + done;
        memcpy(part, (const char *)data + done, count);
        TRY(cuda_check(cuda.LaunchKernel(store->entry, (count + THREADS - 1) / THREADS, 1, 1, THREADS, 1, 1,
                                         0, stream, (void *[]){&address, &count, part}, NULL),
                       "write a table"));
    }
    return KTUNE_OK;
}
