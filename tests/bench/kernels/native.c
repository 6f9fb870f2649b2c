#include "tests/bench/kernels/native.h"

#include <math.h>
#include <string.h>

#if defined(__AVX512F__)
#include <immintrin.h>
#define LANES 16
#define STREAM _mm512_stream_ps
#elif defined(__AVX__)
#include <immintrin.h>
#define LANES 8
#define STREAM _mm256_stream_ps
#else
#define LANES 4
#define STREAM(to, item) (*(vector *)(to) = (item))
#endif

typedef float vector __attribute__((vector_size(4 * LANES), may_alias));

enum { PARTS = 16, CHAINS = 12 };

static volatile float sink;

static inline void read_streams(const bench_operands *data, size_t streams)
{
    size_t length = data->inputs[0].count / LANES / PARTS / streams, adjacent = 8 / streams;
    float total = 0;
#pragma omp parallel for reduction(+ : total)
    for (size_t part = 0; part < PARTS; part++) {
        const vector *from = (const vector *)data->inputs[0].items + part * streams * length;
        vector sums[8] = {0};
        for (size_t i = 0; i < length; i += adjacent)
#pragma GCC unroll 8
            for (size_t j = 0; j < 8; j++)
                sums[j] += from[j / adjacent * length + i + j % adjacent];
        for (size_t j = 0; j < 8 * LANES; j++)
            total += sums[j / LANES][j % LANES];
    }
    sink = total;
}

void native_read_one_stream(const bench_operands *data)
{
    read_streams(data, 1);
}

void native_read_four_streams(const bench_operands *data)
{
    read_streams(data, 4);
}

void native_copy_by_memcpy(const bench_operands *data)
{
    size_t length = data->inputs[0].count / PARTS;
#pragma omp parallel for
    for (size_t part = 0; part < PARTS; part++)
        memcpy(data->output.items + part * length, data->inputs[0].items + part * length, 4 * length);
}

void native_copy_by_streaming(const bench_operands *data)
{
    const vector *from = (const vector *)data->inputs[0].items;
    float *to = data->output.items;
    size_t count = data->inputs[0].count / LANES;
#pragma omp parallel for
    for (size_t i = 0; i < count; i++)
        STREAM(to + i * LANES, from[i]);
}

void native_fma_peak(const bench_operands *data)
{
    (void)data;
    long steps = (long)(NATIVE_FMA_FLOPS / (2.0 * PARTS * CHAINS * LANES));
    float total = 0, seed = 0.5F + 0 * sink;
#pragma omp parallel for reduction(+ : total)
    for (int part = 0; part < PARTS; part++) {
        vector sums[CHAINS], factor = seed + (vector){0};
        for (int j = 0; j < CHAINS; j++)
            sums[j] = factor + (float)(j + part);
        for (long i = 0; i < steps; i++)
#pragma GCC unroll 12
            for (int j = 0; j < CHAINS; j++)
                sums[j] = sums[j] * factor + factor;
        for (int j = 0; j < CHAINS * LANES; j++)
            total += sums[j / LANES][j % LANES];
    }
    sink = total;
}

void native_reduce(const bench_operands *data)
{
    double sum = 0;
#pragma omp parallel for reduction(+ : sum)
    for (size_t i = 0; i < data->inputs[0].count; i++)
        sum += data->inputs[0].items[i];
    data->output.items[0] = (float)sum;
}

void native_scan(const bench_operands *data)
{
    double sum = 0;
    for (size_t i = 0; i < data->inputs[0].count; i++)
        data->output.items[i] = (float)(sum += data->inputs[0].items[i]);
}

static int64_t plan_number(const bench_operands *data, const char *name)
{
    int64_t number = 0;
    bench_require((int)ktune_plan_int(data->plan, name, &number), "read the plan");
    return number;
}

void native_conv2d(const bench_operands *data)
{
    int64_t width = data->sizes[0], height = data->sizes[1];
    int64_t across = plan_number(data, "filter_width"), down = plan_number(data, "filter_height");
    const float *input = data->inputs[0].items, *filter = data->inputs[1].items;
#pragma omp parallel for
    for (int64_t i = 0; i < width * height; i++) {
        const float *corner = input + i / width * (width + across - 1) + i % width;
        double sum = 0;
        for (int64_t y = 0; y < down; y++)
            for (int64_t x = 0; x < across; x++)
                sum += (double)filter[y * across + x] * corner[y * (width + across - 1) + x];
        data->output.items[i] = (float)sum;
    }
}

static int64_t place_of(int64_t body, int64_t field, int64_t fields, int64_t group)
{
    return (body / group * fields + field) * group + body % group;
}

void native_nbody(const bench_operands *data)
{
    int64_t n = data->sizes[0], group = plan_number(data, "group");
    const float *bodies = data->inputs[0].items;
#pragma omp parallel for
    for (int64_t target = 0; target < n; target++) {
        double here[3], sums[3] = {0};
        for (int axis = 0; axis < 3; axis++)
            here[axis] = bodies[place_of(target, axis, 4, group)];
        for (int64_t source = 0; source < n; source++) {
            const float *fields = bodies + place_of(source, 0, 4, group);
            double toward[3], squared = BENCH_SOFTENING;
            for (int axis = 0; axis < 3; axis++) {
                toward[axis] = fields[axis * group] - here[axis];
                squared += toward[axis] * toward[axis];
            }
            double strength = fields[3 * group] / (squared * sqrt(squared));
            for (int axis = 0; axis < 3; axis++)
                sums[axis] += strength * toward[axis];
        }
        for (int axis = 0; axis < 3; axis++)
            data->output.items[place_of(target, axis, 3, group)] = (float)sums[axis];
    }
}
