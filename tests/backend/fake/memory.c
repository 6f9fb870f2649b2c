/* Device memory, and copies of it. */
#include <string.h>

#include "tests/backend/fake/fake.h"

/* Keeps the host from dereferencing a device address, and a host pointer from passing as one. */
static const CUdeviceptr DEVICE_BIT = 1ULL << 54;

static void *host_pointer(CUdeviceptr address)
{
    return (void *)(uintptr_t)(address ^ DEVICE_BIT);
}

CUdeviceptr fake_address_of(const void *data)
{
    return (uintptr_t)data ^ DEVICE_BIT;
}

CUdeviceptr fake_allocate(size_t bytes, const void *owner)
{
    /* Fresh device memory holds whatever was there before. */
    return fake_address_of(memset(object_create(OBJECT_MEMORY, bytes, owner), 0xa7, bytes));
}

void *fake_resolve(CUdeviceptr address, size_t bytes)
{
    return object_holds(OBJECT_MEMORY, host_pointer(address), bytes) ? host_pointer(address) : NULL;
}

bool fake_find_region(void *unused, uint64_t address, ptx_region *region)
{
    size_t bytes = 0;
    char *data = object_find(OBJECT_MEMORY, host_pointer(address), &bytes);
    (void)unused;
    *region = (ptx_region){fake_address_of(data), bytes, data, NULL};
    return data;
}

static void *require_range(CUdeviceptr address, size_t bytes)
{
    void *data = fake_resolve(address, bytes);
    if (!data)
        fake_violation("the range is not inside one allocation");
    return data;
}

CUresult cuMemAlloc_v2(CUdeviceptr *address, size_t bytes)
{
    ENTER(NEEDS_HEALTHY_CONTEXT);
    fake_forbid_in_capture();
    if (!bytes)
        return CUDA_INVALID_VALUE;
    if ((double)(object_bytes(OBJECT_MEMORY) + bytes) > fake_setting("FAKE_CUDA_FREE_BYTES", 8.0 * (1 << 30)))
        return CUDA_OUT_OF_MEMORY;
    *address = fake_allocate(bytes, NULL);
    return 0;
}

CUresult cuPointerGetAttribute(void *answer, CUpointer_attribute which, CUdeviceptr address)
{
    ENTER(NEEDS_INIT);
    if (which != POINTER_DEVICE || !fake_resolve(address, 1))
        return CUDA_INVALID_VALUE;
    *(int *)answer = 0;
    return 0;
}

CUresult cuMemFree_v2(CUdeviceptr address)
{
    ENTER(NEEDS_CONTEXT);
    CUresult result = fake_drain();
    object_destroy(OBJECT_MEMORY, host_pointer(address));
    return result;
}

static CUresult run_copy(const operation *self, double *microseconds)
{
    memmove(self->to, self->from, self->bytes);
    *microseconds = 1 + (double)self->bytes * 1e-6;
    return 0;
}

static CUresult run_fill(const operation *self, double *microseconds)
{
    memset(self->to, self->byte, self->bytes);
    *microseconds = 1 + (double)self->bytes * 1e-6;
    return 0;
}

static CUresult enqueue_copy(CUstream stream, void *to, const void *from, size_t bytes)
{
    return fake_enqueue(stream, (operation){.run = run_copy, .to = to, .from = from, .bytes = bytes});
}

CUresult cuMemcpyHtoDAsync_v2(CUdeviceptr to, const void *from, size_t bytes, CUstream stream)
{
    ENTER(NEEDS_HEALTHY_CONTEXT);
    fault_count_transfer(bytes);
    return enqueue_copy(stream, require_range(to, bytes), from, bytes);
}

CUresult cuMemcpyDtoHAsync_v2(void *to, CUdeviceptr from, size_t bytes, CUstream stream)
{
    ENTER(NEEDS_HEALTHY_CONTEXT);
    fault_count_transfer(bytes);
    return enqueue_copy(stream, to, require_range(from, bytes), bytes);
}

CUresult cuMemcpyDtoDAsync_v2(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream)
{
    ENTER(NEEDS_HEALTHY_CONTEXT);
    return enqueue_copy(stream, require_range(to, bytes), require_range(from, bytes), bytes);
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char byte, size_t bytes, CUstream stream)
{
    ENTER(NEEDS_HEALTHY_CONTEXT);
    return fake_enqueue(
        stream, (operation){.run = run_fill, .to = require_range(to, bytes), .byte = byte, .bytes = bytes});
}
