/* Host imitations of the kernels in tests/backend/fixture.c and tests/gpu/faults.cu, and of the
 * one with which the tuner checks a device's health. */
#include <string.h>
#include <unistd.h>

#include "tests/backend/fake/fake.h"

static size_t threads_along(const kernel_call *call, int axis)
{
    return (size_t)call->grid[axis] * call->block[axis];
}

/* How many of `count` elements have a thread. */
static size_t covered(const kernel_call *call, int count)
{
    return threads_along(call, 0) < (size_t)count ? threads_along(call, 0) : (size_t)count;
}

static void *words(const kernel_call *call, int index, size_t count)
{
    return fake_resolve(call->parameters[index].address, 4 * count);
}

static CUresult multiply(const kernel_call *call, float factor, size_t count)
{
    float *y = words(call, 0, count);
    const float *x = words(call, 1, count);
    if (!y || !x)
        return CUDA_ILLEGAL_ADDRESS;
    for (size_t i = 0; i < count; i++)
        y[i] = factor * x[i];
    return 0;
}

static CUresult scale(const kernel_call *call, double *microseconds)
{
    *microseconds = 3;
    return multiply(call, call->parameters[2].real, covered(call, call->parameters[3].integer));
}

static CUresult coordinates(const kernel_call *call, double *microseconds)
{
    size_t width = threads_along(call, 0), height = threads_along(call, 1);
    size_t count = width * height * threads_along(call, 2);
    int *out = words(call, 0, count);
    for (size_t i = 0; out && i < count; i++)
        out[i] = (int)(i % width + 100 * (i / width % height) + 10000 * (i / width / height));
    *microseconds = 3;
    return out ? 0 : CUDA_ILLEGAL_ADDRESS;
}

static CUresult reverse(float *y, size_t count)
{
    for (size_t i = 0; y && i < count / 2; i++) {
        float first = y[i];
        y[i] = y[count - 1 - i];
        y[count - 1 - i] = first;
    }
    return y ? 0 : CUDA_ILLEGAL_ADDRESS;
}

static CUresult reverse_static(const kernel_call *call, double *microseconds)
{
    *microseconds = 3;
    return reverse(words(call, 0, 256), 256);
}

static CUresult reverse_dynamic(const kernel_call *call, double *microseconds)
{
    size_t count = (size_t)call->parameters[1].integer;
    *microseconds = 3;
    return 4 * count > call->shared_bytes ? CUDA_ILLEGAL_ADDRESS : reverse(words(call, 0, count), count);
}

static CUresult read_table(const kernel_call *call, double *microseconds)
{
    void *y = words(call, 0, TABLE_BYTES / 4);
    if (!y)
        return CUDA_ILLEGAL_ADDRESS;
    memcpy(y, fake_resolve(call->table, TABLE_BYTES), TABLE_BYTES);
    *microseconds = 3;
    return 0;
}

static CUresult spin(const kernel_call *call, double *microseconds)
{
    *microseconds = 2 + call->parameters[1].integer * 2e-3;
    return words(call, 0, 1) ? 0 : CUDA_ILLEGAL_ADDRESS;
}

static CUresult twice(const kernel_call *call, double *microseconds)
{
    enum { CRASH = 2, HANG, ZEROS, HALF_WRITTEN, PAST_THE_END };
    size_t count = covered(call, call->parameters[2].integer);
    int mode = call->parameters[3].integer;
    *microseconds = call->parameters[4].real;
    if (mode == HANG)
        for (;;)
            pause();
    float *longer = words(call, 0, count + 1);
    if (mode == CRASH || (mode == PAST_THE_END && !longer))
        return CUDA_ILLEGAL_ADDRESS;
    if (mode == PAST_THE_END)
        longer[count] = 0;
    return multiply(call, mode == ZEROS || fault_launch_is_wrong() ? 0 : 2,
                    mode == HALF_WRITTEN ? count / 2 : count);
}

static CUresult probe(const kernel_call *call, double *microseconds)
{
    int *cell = words(call, 0, 1);
    if (!cell)
        return CUDA_ILLEGAL_ADDRESS;
    *cell = call->parameters[1].integer;
    *microseconds = 3;
    return 0;
}

const fake_kernel *fake_find_kernel(const char *name)
{
    static const fake_kernel kernels[] = {
        {"scale", "8844", 0, 1024, scale, 0, 0, 0},
        {"coordinates", "8", 0, 1024, coordinates, 0, 0, 0},
        {"reverse_static", "8", 1024, 1024, reverse_static, 0, 0, 0},
        {"reverse_dynamic", "84", 0, 1024, reverse_dynamic, 0, 0, 0},
        {"read_table", "8", 0, 1024, read_table, 0, 0, 0},
        {"spin", "84", 0, 1024, spin, 0, 0, 0},
        {"bounded", "8", 0, 64, NULL, 0, 0, 0},
        {"twice", "88444", 0, 1024, twice, 0, 0, 0},
        {"many_registers", "88444", 0, 1024, twice, 128, 0, 0},
        {"large_stack", "88444", 0, 1024, twice, 0, 262144, 0},
        {"ktune_probe", "84", 0, 1024, probe, 0, 0, 0},
        {NULL, NULL, 0, 1024, NULL, 0, 0, 0},
    };
    for (const fake_kernel *kernel = fake_indirect_kernels; kernel->name; kernel++)
        if (strcmp(kernel->name, name) == 0)
            return kernel;
    for (const fake_kernel *kernel = fake_data_kernels; kernel->name; kernel++)
        if (strcmp(kernel->name, name) == 0 && fake_setting("FAKE_CUDA_DATA_KERNELS", 1) > 0)
            return kernel;
    const fake_kernel *kernel = kernels;
    while (kernel->name && strcmp(kernel->name, name) != 0)
        kernel++;
    return kernel;
}
