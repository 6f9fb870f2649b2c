/* Host imitations of the tuner's own kernels (kernels/library/data_kernels.gpu), for floats. */
#include <math.h>
#include <string.h>

#include "base/random.h"
#include "tests/backend/fake/fake.h"

typedef struct task {
    uint64_t first, count, span, seed, poison, prefill, relative, absolute, layout[5];
} task;

typedef uint32_t (*item_function)(const task *job, uint32_t *data, const uint32_t *expected, uint64_t i);

static float as_float(uint64_t bits)
{
    float number = 0;
    memcpy(&number, &(uint32_t){(uint32_t)bits}, sizeof number);
    return number;
}

static inline CUresult run_blocks(const kernel_call *call, item_function work, double *microseconds)
{
    task job;
    memcpy(&job, call->wide, sizeof job);
    uint32_t *results = fake_resolve(call->parameters[0].address, 4 * (size_t)call->grid[0]);
    uint32_t *data = fake_resolve(call->parameters[1].address, 4 * (job.first + job.count));
    const uint32_t *expected = fake_resolve(call->parameters[2].address, 4 * (job.first + job.count));
    if (!results || !data || !expected)
        return CUDA_ILLEGAL_ADDRESS;
    for (uint64_t block = 0; block < call->grid[0]; block++) {
        uint32_t sum = 0;
        for (uint64_t i = block * job.span; i < (block + 1) * job.span && i < job.count; i++)
            sum += work(&job, data, expected, job.first + i);
        results[block] = sum;
    }
    *microseconds = 2 + (double)job.count * 4e-6;
    return 0;
}

// NOLINTBEGIN(readability-non-const-parameter): all three have one type
static uint32_t mix_word(const task *job, uint32_t *data, const uint32_t *expected, uint64_t i)
{
    (void)job, (void)expected;
    uint32_t mixed = data[i] ^ (uint32_t)i * 0x9e3779b9U;
    mixed = (mixed ^ mixed >> 16) * 0x85ebca6bU;
    mixed = (mixed ^ mixed >> 13) * 0xc2b2ae35U;
    return mixed ^ mixed >> 16;
}

static uint32_t draw_float(const task *job, uint32_t *data, const uint32_t *expected, uint64_t i)
{
    (void)expected;
    memcpy(&data[i], &(float){(float)(int32_t)(random_at(job->seed, i) >> 40) / 0x1p23F - 1}, sizeof *data);
    return 0;
}

static uint32_t differs(const task *job, uint32_t *data, const uint32_t *expected, uint64_t i)
{
    float a = as_float(data[i]), e = as_float(expected[i]);
    return !(a == e || fabsf(a - e) < as_float(job->absolute) + as_float(job->relative) * fabsf(e) ||
             (isnan(a) && isnan(e)) ||
             (data[i] == (uint32_t)job->prefill && expected[i] == (uint32_t)job->poison));
}
// NOLINTEND(readability-non-const-parameter)

static CUresult checksum(const kernel_call *call, double *microseconds)
{
    return run_blocks(call, mix_word, microseconds);
}

static CUresult fill(const kernel_call *call, double *microseconds)
{
    return run_blocks(call, draw_float, microseconds);
}

static CUresult compare(const kernel_call *call, double *microseconds)
{
    return run_blocks(call, differs, microseconds);
}

const fake_kernel fake_data_kernels[] = {
    {"ktune_checksum_words", "888W", 0, 1024, checksum, 0, 0, sizeof(task)},
    {"ktune_fill_float32", "888W", 0, 1024, fill, 0, 0, sizeof(task)},
    {"ktune_compare_float32", "888W", 0, 1024, compare, 0, 0, sizeof(task)},
    {0},
};
