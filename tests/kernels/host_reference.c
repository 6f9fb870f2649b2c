#include "tests/kernels/host_reference.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/random.h"

static const float GAP_OF_C = 12345;

static float *new_matrix(int64_t rows, int64_t columns, int64_t pitch, float gap, uint64_t seed)
{
    random_state random = random_seeded(seed);
    float *items = calloc((size_t)(rows * pitch), sizeof *items);
    if (!items)
        abort();
    for (int64_t i = 0; i < rows * pitch; i++)
        items[i] = i % pitch < columns ? (float)(2 * random_unit(&random) - 1) : gap;
    return items;
}

static void assert_near(const rig *bench, const int64_t *sizes, int64_t index, double found, double expected,
                        double tolerance)
{
    if (fabs(found - expected) <= tolerance)
        return;
    rig_describe(bench, sizes);
    fail_msg("element %lld is %.9g, and not %.9g within %g", (long long)index, found, expected, tolerance);
}

void check_dot(rig *bench, int64_t n, stage_role role)
{
    float *x = new_matrix(1, n, n, 0, 1), *y = new_matrix(1, n, n, 0, 2), result = NAN;
    /* The ends are what a kernel is likeliest to drop, so they are made too large for any tolerance. */
    x[0] = y[0] = 2;
    x[n - 1] = y[n - 1] = 3;
    double expected = 0;
    for (int64_t i = 0; i < n; i++)
        expected += (double)x[i] * y[i];
    rig_run(bench, &n, role, (void *[]){x, y, &result, NULL});
    assert_near(bench, &n, 0, result, expected, rig_tolerance(bench, &n, DOT_RESULT, expected));
    free(x);
    free(y);
}

void check_gemm(rig *bench, const int64_t sizes[GEMM_SIZES], float alpha, float beta, stage_role role)
{
    int64_t m = sizes[0], n = sizes[1], k = sizes[2], lda = sizes[3], ldb = sizes[4], ldc = sizes[5];
    float *a = new_matrix(m, k, lda, NAN, 1), *b = new_matrix(k, n, ldb, NAN, 2);
    float *c = new_matrix(m, n, ldc, GAP_OF_C, 3), *before = new_matrix(m, n, ldc, GAP_OF_C, 3);
    for (int64_t i = 0; i < m * ldc && beta == 0; i++)
        c[i] = i % ldc < n ? NAN : GAP_OF_C;
    rig_run(bench, sizes, role, (void *[]){a, b, c, &alpha, &beta, NULL});

    double absolute = rig_tolerance(bench, sizes, GEMM_C, 0);
    double relative = rig_tolerance(bench, sizes, GEMM_C, 1) - absolute;
    for (int64_t i = 0; i < m * ldc; i++) {
        int64_t row = i / ldc, column = i % ldc;
        if (column >= n) {
            assert_near(bench, sizes, i, c[i], GAP_OF_C, 0);
            continue;
        }
        double sum = 0;
        for (int64_t p = 0; p < k; p++)
            sum += (double)a[row * lda + p] * b[p * ldb + column];
        double expected = alpha * sum + (double)beta * before[i];
        assert_near(bench, sizes, i, c[i], expected, absolute + relative * fabs(expected));
    }
    free(a);
    free(b);
    free(c);
    free(before);
}

void check_portable_form(const device_info *on, int width)
{
    enum { THREADS = 8, BLOCKS = 3, ALL = THREADS * BLOCKS, MOST = ALL * 16 + 1 }; /* as in portable.json */
    float in[MOST], out[MOST], total = 0;
    double expected_total = 0;
    int32_t places[ALL];
    for (int i = 0; i < MOST; i++) {
        in[i] = (float)(i % 29);
        out[i] = -1;
    }
    char where[32];
    snprintf(where, sizeof where, "WIDTH == %d", width);
    rig bench = rig_open(on, PORTABLE_TEMPLATE);
    rig_draw(&bench, NULL, where, 0);
    rig_run(&bench, NULL, ROLE_RUN, (void *[]){in, out, &total, places, NULL});

    assert_near(&bench, NULL, 0, out[0], -1, 0);
    for (int i = 0; i < ALL * width; i++) {
        int thread = i / width, lane = i % width;
        int mirrored = thread / THREADS * THREADS + THREADS - 1 - thread % THREADS;
        double item = in[1 + mirrored * width + lane];
        double expected = lane == 0 ? in[1 + mirrored * width + width - 1] : item * item + 2 * item - 1;
        assert_near(&bench, NULL, i + 1, out[i + 1], expected, 1e-3);
        expected_total += in[i] + (lane < width / 2 ? in[i] : 0);
    }
    assert_near(&bench, NULL, 0, total, expected_total, 0);
    for (int i = 0; i < ALL; i++)
        assert_int_equal(places[i], i * width);
    rig_close(&bench);
}
