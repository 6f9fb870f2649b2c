#include "tests/kernels/host_reference.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/random.h"

static const double GAP = -320; /* between the rows of an output, where nothing may be written */

/* One run of a kernel. */
typedef struct trial {
    harness *self;
    const int64_t *sizes;
    stage_role role;
    arena memory;
    random_state random;
    double absolute, relative; /* the template's tolerances */
} trial;

static void assert_near(const harness *self, const int64_t *sizes, int64_t index, double found,
                        double expected, double tolerance)
{
    if (found == expected || (isnan(found) && isnan(expected)) || fabs(found - expected) <= tolerance)
        return;
    harness_describe(self, sizes);
    fail_msg("element %lld is %.9g, and not %.9g within %g", (long long)index, found, expected, tolerance);
}

static element_type item_type(const trial *run)
{
    return run->self->kernel->types[0].choices[0];
}

static double rounded(const trial *run, double real)
{
    uint64_t bits = 0;
    element_store(item_type(run), &bits, 0, value_real(real));
    return value_as_real(element_load(item_type(run), &bits, 0));
}

static void expect(const trial *run, const double *output, int64_t index, double expected)
{
    if (item_type(run).kind == ELEMENT_REAL)
        expected = rounded(run, expected);
    assert_near(run->self, run->sizes, index, output[index], expected,
                run->absolute + run->relative * fabs(expected));
}

static int64_t number(const trial *run, const char *expression)
{
    return harness_evaluate(run->self, run->sizes, expression).integer;
}

static double *new_filled(trial *run, int64_t count, double item)
{
    double *items = ARENA_NEW(&run->memory, double, (size_t)count);
    if (!items)
        abort();
    for (int64_t i = 0; i < count; i++)
        items[i] = item;
    return items;
}

/* It is exact in the kernel's type, and uses all its digits. */
static double random_item(trial *run)
{
    double item = 2 * random_unit(&run->random) - 1;
    return item_type(run).kind == ELEMENT_REAL ? rounded(run, item) : floor(1000 * item);
}

static double *new_matrix(trial *run, int64_t rows, int64_t columns, int64_t pitch, double gap)
{
    double *items = new_filled(run, rows * pitch, gap);
    for (int64_t i = 0; i < rows * pitch; i++)
        if (i % pitch < columns)
            items[i] = random_item(run);
    return items;
}

static double *new_vector(trial *run, int64_t count)
{
    return new_matrix(run, 1, count, count, 0);
}

static void check_dot(trial *run)
{
    int64_t n = run->sizes[0];
    double *x = new_vector(run, n), *y = new_vector(run, n), result = NAN;
    /* The ends are what a kernel is likeliest to drop, so they are made too large for any tolerance. */
    x[0] = y[0] = 2;
    x[n - 1] = y[n - 1] = 3;
    long double expected = 0;
    for (int64_t i = 0; i < n; i++)
        expected += x[i] * y[i];
    harness_run(run->self, run->sizes, run->role, (double *[]){x, y, &result, NULL});
    expect(run, &result, 0, (double)expected);
}

/* Where element [matrix][row][column] lies. */
typedef struct strides {
    int64_t matrix, row, column;
} strides;

typedef struct product {
    int64_t batch, m, n, k;
    strides a, b, c;
} product;

static int64_t index_of(strides of, int64_t matrix, int64_t row, int64_t column)
{
    return matrix * of.matrix + row * of.row + column * of.column;
}

static double *new_batch(trial *run, int64_t batch, int64_t rows, int64_t columns, strides of, double gap)
{
    double *items = new_filled(run, index_of(of, batch - 1, rows - 1, columns - 1) + 1, gap);
    for (int64_t i = 0; i < batch * rows * columns; i++)
        items[index_of(of, i / columns / rows, i / columns % rows, i % columns)] = random_item(run);
    return items;
}

/* c = alpha * a * b + beta * c. The gaps of the inputs hold NaN, and so does c if beta is 0. */
static void check_product(trial *run, const product *shape, double alpha, double beta)
{
    int64_t batch = shape->batch, m = shape->m, n = shape->n, k = shape->k;
    int64_t count = index_of(shape->c, batch - 1, m - 1, n - 1) + 1;
    double *a = new_batch(run, batch, m, k, shape->a, NAN), *b = new_batch(run, batch, k, n, shape->b, NAN);
    double *c = new_batch(run, batch, m, n, shape->c, GAP), *expected = new_filled(run, count, GAP);
    for (int64_t i = 0; i < batch * m * n; i++) {
        int64_t matrix = i / n / m, row = i / n % m, column = i % n;
        int64_t place = index_of(shape->c, matrix, row, column);
        double sum = 0;
        for (int64_t p = 0; p < k; p++)
            sum += a[index_of(shape->a, matrix, row, p)] * b[index_of(shape->b, matrix, p, column)];
        expected[place] = alpha * sum + beta * c[place];
        c[place] = beta == 0 ? NAN : c[place];
    }
    harness_run(run->self, run->sizes, run->role, (double *[]){a, b, c, &alpha, &beta, NULL});
    for (int64_t i = 0; i < count; i++)
        expect(run, c, i, expected[i]);
}

static void check_gemm(trial *run)
{
    const product shape = {number(run, "batch"),
                           run->sizes[0],
                           run->sizes[1],
                           run->sizes[2],
                           {number(run, "stride_a"), number(run, "1 if transpose_a else lda"),
                            number(run, "lda if transpose_a else 1")},
                           {number(run, "stride_b"), number(run, "1 if transpose_b else ldb"),
                            number(run, "ldb if transpose_b else 1")},
                           {number(run, "stride_c"), number(run, "ldc"), 1}};
    check_product(run, &shape, -1.25, 0.75);
    check_product(run, &shape, 1, 0);
}

static void check_gemv(trial *run)
{
    const product shape = {1,         run->sizes[0], 1, run->sizes[1], {0, number(run, "lda"), 1},
                           {0, 1, 0}, {0, 1, 0}};
    check_product(run, &shape, -1.25, 0.75);
    check_product(run, &shape, 1, 0);
}

/* The rows take turns: they are large, masked from their start on, masked whole, or plain. The last element
 * outweighs any other, and so does the first. */
static void shape_logits(const trial *run, double *row, int64_t turn, int64_t columns)
{
    bool has_infinity = strcmp(item_type(run).format->name, "float8_e4m3") != 0;
    row[0] = row[columns - 1] = 6;
    for (int64_t i = 0; i < columns; i++) {
        if (turn % 4 == 0)
            row[i] = rounded(run, row[i] + (item_type(run).scalar_bytes > 1 ? 200 : 0));
        else if ((turn % 4 == 1 && i < columns * 3 / 4) || turn % 4 == 2)
            row[i] = has_infinity ? -INFINITY : -448;
    }
}

static void softmax_row(const double *x, double *y, int64_t columns)
{
    double peak = -INFINITY;
    long double sum = 0;
    for (int64_t i = 0; i < columns; i++)
        peak = fmax(peak, x[i]);
    for (int64_t i = 0; i < columns; i++)
        sum += y[i] = exp(x[i] - peak);
    for (int64_t i = 0; i < columns; i++)
        y[i] /= (double)sum;
}

static void rmsnorm_row(const double *x, const double *weight, double epsilon, double *y, int64_t columns)
{
    long double sum = 0;
    for (int64_t i = 0; i < columns; i++)
        sum += x[i] * x[i];
    for (int64_t i = 0; i < columns; i++)
        y[i] = x[i] * weight[i] / sqrt((double)sum / (double)columns + epsilon);
}

static void check_rows_into(trial *run, const int64_t *sizes, bool in_place)
{
    bool is_softmax = strcmp(run->self->kernel->template->name, "softmax") == 0;
    int64_t rows = sizes[0], columns = sizes[1], x_pitch = sizes[2], y_pitch = sizes[3];
    double *x = new_matrix(run, rows, columns, x_pitch, in_place ? GAP : NAN);
    double *weight = new_vector(run, columns), epsilon = 0.125;
    double *y = in_place ? x : new_filled(run, rows * y_pitch, GAP);
    double *expected = new_filled(run, rows * y_pitch, GAP);
    for (int64_t row = 0; row < rows; row++) {
        double *from = x + row * x_pitch;
        if (is_softmax) {
            shape_logits(run, from, row, columns);
            softmax_row(from, expected + row * y_pitch, columns);
        } else {
            from[0] = from[columns - 1] = (double)(4 << row % 4);
            rmsnorm_row(from, weight, epsilon, expected + row * y_pitch, columns);
        }
    }
    harness_run(run->self, sizes, run->role,
                is_softmax ? (double *[]){x, y, NULL} : (double *[]){x, weight, y, &epsilon, NULL});
    for (int64_t i = 0; i < rows * y_pitch; i++)
        expect(run, y, i, expected[i]);
}

static void check_rows(trial *run)
{
    int64_t sizes[] = {run->sizes[0], run->sizes[1], number(run, "x_pitch"), number(run, "y_pitch")};
    check_rows_into(run, sizes, false);
    sizes[3] = sizes[2];
    check_rows_into(run, sizes, true);
}

static long double add(long double a, long double b)
{
    return a + b;
}

static long double last_nonzero(long double a, long double b)
{
    return b != 0 ? b : a;
}

static long double compose(long double a, long double b)
{
    uint32_t first = (uint32_t)a, then = (uint32_t)b;
    return (first >> 16) * (then >> 16) % 65536 * 65536 +
           ((first % 65536) * (then >> 16) + then % 65536) % 65536;
}

typedef struct monoid {
    long double (*combine)(long double a, long double b);
    double identity, *x;
} monoid;

/* Each comes with data on which a dropped or misplaced element shows. */
static monoid make_monoid(trial *run)
{
    int64_t n = run->sizes[0];
    const char *name = harness_evaluate(run->self, run->sizes, "operator").string;
    double *x = new_vector(run, n);
    if (strcmp(name, COMPOSE) == 0) {
        for (int64_t i = 0; i < n; i++)
            x[i] = (uint32_t)random_next(&run->random) | 65536; /* an odd factor is invertible */
        return (monoid){compose, 65536, x};
    }
    if (strcmp(name, LAST_NONZERO) == 0) {
        for (int64_t i = 0; i < n; i++)
            x[i] = random_below(&run->random, (uint64_t)n / 16 + 1) ? 0 : x[i];
        return (monoid){last_nonzero, 0, x};
    }
    if (strcmp(name, "max(a, b)") == 0) {
        for (int64_t i = 0; i < n; i++)
            x[i] = rounded(run, -fabs(x[i]) - 1); /* so that using 0 as the identity gives a wrong result */
        return (monoid){fmaxl, item_type(run).kind == ELEMENT_REAL ? -INFINITY : INT32_MIN, x};
    }
    assert_true(strcmp(name, "a + b") == 0 || strcmp(name, "b + a") == 0);
    x[0] = 2;
    x[n - 1] = 3;
    return (monoid){add, 0, x};
}

static void check_reduce(trial *run)
{
    monoid given = make_monoid(run);
    long double total = given.identity;
    double result = GAP;
    for (int64_t i = 0; i < run->sizes[0]; i++)
        total = given.combine(total, given.x[i]);
    harness_run(run->self, run->sizes, run->role, (double *[]){given.x, &result, NULL});
    expect(run, &result, 0, (double)total);
}

static void check_scan_into(trial *run, bool in_place)
{
    monoid given = make_monoid(run);
    bool exclusive = number(run, "int(exclusive)");
    double *y = new_filled(run, run->sizes[0], GAP);
    long double total = given.identity;
    if (in_place)
        memcpy(y, given.x, (size_t)run->sizes[0] * sizeof *y);
    harness_run(run->self, run->sizes, run->role, (double *[]){in_place ? y : given.x, y, NULL});
    for (int64_t i = 0; i < run->sizes[0]; i++) {
        long double next = given.combine(total, given.x[i]);
        expect(run, y, i, (double)(exclusive ? total : next));
        total = next;
    }
}

static void check_scan(trial *run)
{
    check_scan_into(run, false);
    check_scan_into(run, true);
}

static void check_transpose(trial *run)
{
    int64_t rows = run->sizes[0], columns = run->sizes[1];
    double *input = new_vector(run, rows * columns), *output = new_filled(run, rows * columns, NAN);
    harness_run(run->self, run->sizes, run->role, (double *[]){input, output, NULL});
    for (int64_t i = 0; i < rows * columns; i++)
        expect(run, output, i, input[i % rows * columns + i / rows]);
}

static void check_conv2d(trial *run)
{
    int64_t width = run->sizes[0], height = run->sizes[1];
    int64_t across = number(run, "filter_width"), down = number(run, "filter_height"),
            pitch = width + across - 1;
    double *input = new_vector(run, pitch * (height + down - 1)), *filter = new_vector(run, across * down);
    double *output = new_filled(run, width * height, NAN);
    harness_run(run->self, run->sizes, run->role, (double *[]){input, filter, output, NULL});
    for (int64_t i = 0; i < width * height; i++) {
        double sum = 0;
        for (int64_t tap = 0; tap < across * down; tap++)
            sum += filter[tap] * input[(i / width + tap / across) * pitch + i % width + tap % across];
        expect(run, output, i, sum);
    }
}

/* The layouts as the manual gives them. */
static int64_t place_of(int64_t body, int64_t field, int64_t fields, int64_t group)
{
    return (body / group * fields + field) * group + body % group;
}

static void check_nbody(trial *run)
{
    bool listed = run->role == ROLE_REFERENCE;
    int64_t n = run->sizes[0], group = listed ? 1 : number(run, "group");
    double *plain = new_vector(run, 4 * n), softening = 0.015625;
    double *bodies = new_filled(run, 4 * (n + 16), NAN), *found = new_filled(run, 3 * (n + 16), NAN);
    for (int64_t i = 0; i < 4 * n; i++)
        bodies[place_of(i / 4, i % 4, 4, group)] = plain[i];
    harness_run(run->self, run->sizes, run->role,
                (double *[]){bodies, found, &softening, listed ? plain : NULL, found, NULL});
    for (int64_t body = 0; body < n; body++) {
        double sums[3] = {0}, *here = plain + 4 * body;
        for (const double *there = plain; there < plain + 4 * n; there += 4) {
            double x = there[0] - here[0], y = there[1] - here[1], z = there[2] - here[2];
            double strength = there[3] * pow(x * x + y * y + z * z + softening, -1.5);
            sums[0] += strength * x;
            sums[1] += strength * y;
            sums[2] += strength * z;
        }
        for (int axis = 0; axis < 3; axis++)
            expect(run, found, place_of(body, axis, 3, group), sums[axis]);
    }
}

void check_built_in(harness *self, const int64_t *sizes, stage_role role)
{
    static const struct {
        const char *name;
        void (*check)(trial *run);
    } checks[] = {{"conv2d", check_conv2d},      {"dot", check_dot},     {"gemm", check_gemm},
                  {"gemv", check_gemv},          {"nbody", check_nbody}, {"reduce", check_reduce},
                  {"rmsnorm", check_rows},       {"scan", check_scan},   {"softmax", check_rows},
                  {"transpose", check_transpose}};
    trial run = {self, sizes, role, .random = random_seeded((uint64_t)sizes[0])};
    harness_tolerances(self, sizes, &run.absolute, &run.relative);
    for (size_t i = 0; i < COUNT_OF(checks); i++) {
        if (strcmp(checks[i].name, self->kernel->template->name) != 0)
            continue;
        checks[i].check(&run);
        arena_free(&run.memory);
        return;
    }
    fail_msg("%s has no host reference", self->kernel->template->name);
}

void check_portable_form(const device_info *device, int width)
{
    enum { THREADS = 8, BLOCKS = 3, ALL = THREADS * BLOCKS, MOST = ALL * 16 + 1 }; /* as in portable.json */
    double in[MOST], out[MOST], places[ALL] = {0}, total = 0, expected_total = 0;
    for (int i = 0; i < MOST; i++) {
        in[i] = i % 29;
        out[i] = -1;
    }
    char where[32];
    snprintf(where, sizeof where, "WIDTH == %d", width);
    harness self = harness_open(device, PORTABLE_TEMPLATE, NULL);
    harness_draw(&self, NULL, where, 0);
    harness_run(&self, NULL, ROLE_RUN, (double *[]){in, out, &total, places, NULL});

    assert_near(&self, NULL, 0, out[0], -1, 0);
    for (int i = 0; i < ALL * width; i++) {
        int thread = i / width, lane = i % width;
        int mirrored = thread / THREADS * THREADS + THREADS - 1 - thread % THREADS;
        double item = in[1 + mirrored * width + lane];
        double expected = lane == 0 ? in[1 + mirrored * width + width - 1] : item * item + 2 * item - 1;
        assert_near(&self, NULL, i + 1, out[i + 1], expected, 1e-3);
        expected_total += in[i] + (lane < width / 2 ? in[i] : 0);
    }
    assert_near(&self, NULL, 0, total, expected_total, 0);
    for (int i = 0; i < ALL; i++)
        assert_near(&self, NULL, i, places[i], i * width, 0);
    harness_close(&self);
}
