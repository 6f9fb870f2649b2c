/* Host imitations of the kernels in tests/gpu/indirect.cu, and of the one with which ktune writes tables.
 * They follow the addresses and the handles that they are given. */
#include <string.h>

#include "tests/backend/fake/fake.h"

static CUresult store(const kernel_call *call, double *microseconds)
{
    size_t count = (size_t)call->parameters[1].integer;
    void *to = fake_resolve(call->parameters[0].address, count);
    if (!to || count > sizeof call->wide || count > (size_t)call->grid[0] * call->block[0])
        return CUDA_ILLEGAL_ADDRESS;
    memcpy(to, call->wide, count);
    *microseconds = 3;
    return 0;
}

static CUresult batched(const kernel_call *call, double *microseconds)
{
    size_t batch = call->grid[1], n = (size_t)call->parameters[3].integer;
    const CUdeviceptr *ys = fake_resolve(call->parameters[0].address, 8 * batch),
                      *xs = fake_resolve(call->parameters[1].address, 8 * batch);
    const float *bias = fake_resolve(call->parameters[2].address, 4 * n);
    if (!ys || !xs || (!bias && call->parameters[2].address))
        return CUDA_ILLEGAL_ADDRESS;
    for (size_t b = 0; b < batch; b++) {
        float *y = fake_resolve(ys[b], 4 * n);
        const float *x = fake_resolve(xs[b], 4 * n);
        if (!y || !x)
            return CUDA_ILLEGAL_ADDRESS;
        for (size_t i = 0; i < n; i++)
            y[i] = x[i] + (bias ? bias[i] : 0);
    }
    *microseconds = 500;
    return 0;
}

typedef struct weighted_job {
    CUdeviceptr y, rows;
    CUtexObject shifts;
    int n;
    float scale;
} weighted_job;

static CUresult weighted(const kernel_call *call, double *microseconds)
{
    weighted_job job;
    memcpy(&job, call->wide, sizeof job);
    size_t m = call->grid[1], n = (size_t)job.n;
    const struct {
        CUdeviceptr data;
        float weight;
    } *rows = fake_resolve(job.rows, m * sizeof *rows);
    float *y = fake_resolve(job.y, 4 * m * n);
    for (size_t r = 0; r < m; r++) {
        const float *data = rows && y ? fake_resolve(rows[r].data, 4 * n) : NULL;
        if (!data)
            return CUDA_ILLEGAL_ADDRESS;
        for (size_t i = 0; i < n; i++)
            y[r * n + i] = job.scale * rows[r].weight * data[i] + fake_texture_fetch(job.shifts, i, 0);
    }
    *microseconds = 500;
    return 0;
}

static CUresult linked(const kernel_call *call, double *microseconds)
{
    size_t n = (size_t)call->parameters[2].integer;
    struct node {
        CUdeviceptr next;
        float value, sum;
    } *nodes = fake_resolve(call->parameters[0].address, n * sizeof *nodes);
    const float *end = fake_resolve(call->parameters[1].address, sizeof *end);
    if (!nodes || !end)
        return CUDA_ILLEGAL_ADDRESS;
    for (size_t i = 0; i < n; i++) {
        const struct node *next = fake_resolve(nodes[i].next, sizeof *next);
        if (!next && nodes[i].next)
            return CUDA_ILLEGAL_ADDRESS;
        nodes[i].sum += next ? next->value : *end;
    }
    *microseconds = 500;
    return 0;
}

static CUresult sampled(const kernel_call *call, double *microseconds)
{
    const parameter *given = call->parameters;
    size_t width = (size_t)given[5].integer, height = call->grid[1];
    float(*y)[4] = fake_resolve(given[0].address, width * height * sizeof *y);
    for (size_t i = 0; y && i < width * height; i++) {
        size_t row = i / width, slice_row = row / 2;
        float column = (float)(i % width), middle = (float)row + 0.5F;
        y[i][0] = fake_texture_fetch(given[1].address, i / 2, 1);
        y[i][1] = fake_texture_sample(given[2].address, column + 1.5F, middle, 0.5F);
        y[i][2] =
            fake_texture_sample(given[3].address, (column + 1) / (float)width, middle / (float)height, 0.5F);
        y[i][3] = fake_texture_sample(given[4].address, column + 0.5F, (float)slice_row + 0.5F,
                                      (float)(row % 2 * 5) + 0.5F);
    }
    *microseconds = 500;
    return y ? 0 : CUDA_ILLEGAL_ADDRESS;
}

const fake_kernel fake_indirect_kernels[] = {
    {"ktune_store", "84W", 0, 1024, store, 0, 0, MAX_WIDE_BYTES},
    {"ktune_store_part", "84W", 0, 1024, store, 0, 0, 2048},
    {"batched", "8884", 0, 1024, batched, 0, 0, 0},
    {"weighted", "W", 0, 1024, weighted, 0, 0, sizeof(weighted_job)},
    {"linked", "884", 0, 1024, linked, 0, 0, 0},
    {"sampled", "888884", 0, 1024, sampled, 0, 0, 0},
    {0},
};
