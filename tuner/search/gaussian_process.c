#include "tuner/search/gaussian_process.h"

#include <math.h>
#include <stdint.h>
#include <string.h>

#include "base/array.h"

enum { BLOCK = 32, MAX_STEPS = 30 };

static const double BIAS = 0.05; /* the variance of the constant term */
/* The medians of the hyperpriors, and the standard deviations of their logarithms. */
static const double LENGTH_SCALE = 0.8, INFORMED_LENGTH_SCALE = 0.5, PRIOR_COLUMN_SCALE = 0.5, SIGNAL = 0.25,
                    NOISE = 0.02, LINEAR = 0.4;
static const double LENGTH_SCALE_SIGMA = 1, OTHER_SIGMA = 0.7;
static const double SCALE_SPREAD = 0.8; /* the standard deviation of the logarithm of a drawn length scale */
static const double LEARNING_RATE = 0.1;
static const float ROOT_THREE = 1.7320508F;

void gp_start(gaussian_process *process, size_t width, size_t prior_count)
{
    memset(process, 0, offsetof(gaussian_process, offset));
    process->width = width;
    process->prior_count = prior_count;
    /* Points lie further apart in more dimensions, and the length scales grow to match. The residual
     * after subtracting the priors varies over shorter distances. */
    for (size_t d = 0; d < width; d++)
        process->hyperprior[d] =
            log((prior_count ? INFORMED_LENGTH_SCALE : LENGTH_SCALE) * sqrt((double)width) *
                (d >= width - prior_count ? PRIOR_COLUMN_SCALE : 1));
    process->hyperprior[HYPER_SIGNAL] = log(SIGNAL);
    process->hyperprior[HYPER_NOISE] = log(NOISE);
    process->hyperprior[HYPER_LINEAR] = log(LINEAR);
    memcpy(process->hyper, process->hyperprior, sizeof process->hyper);
}

static double distance_between(const gaussian_process *process, size_t i, size_t j)
{
    float sum = 0;
    for (size_t d = 0; d < process->width; d++)
        sum +=
            (process->scaled[i][d] - process->scaled[j][d]) * (process->scaled[i][d] - process->scaled[j][d]);
    return sqrt(3.0 * sum);
}

static double linear_kernel(const gaussian_process *process, size_t i, size_t j)
{
    double sum = 0;
    for (size_t d = process->width - process->prior_count; d < process->width; d++)
        sum += (double)(process->points[i][d] - process->centre[d]) *
               (process->points[j][d] - process->centre[d]);
    return sum;
}

static double variance_of(const gaussian_process *process, int hyper)
{
    return exp(2 * process->hyper[hyper]);
}

/* Four partial sums, so that it vectorises without reassociation. */
static double dot(const double *a, const double *b, size_t count)
{
    double sums[4] = {0};
    size_t i = 0;
    for (; i + 4 <= count; i += 4)
        for (size_t k = 0; k < 4; k++)
            sums[k] += a[i + k] * b[i + k];
    for (; i < count; i++)
        sums[0] += a[i] * b[i];
    return sums[0] + sums[1] + sums[2] + sums[3];
}

/* The Cholesky factor of the covariance, and the weights that solve it for the targets. */
static void factorise(gaussian_process *process, size_t count, random_state *random)
{
    double signal = variance_of(process, HYPER_SIGNAL), linear = variance_of(process, HYPER_LINEAR),
           *weights = process->weights;
    process->offset = 0;
    for (size_t d = 0; d < process->width; d++) {
        double draw = 0; /* approximately normal */
        for (int i = 0; random && i < 3; i++)
            draw += 2 * random_unit(random) - 1;
        float scale = process->scales[d] = (float)exp(-process->hyper[d] - SCALE_SPREAD * draw), sum = 0;
        for (size_t i = 0; i < count; i++) {
            process->scaled[i][d] = process->points[i][d] * scale;
            sum += process->points[i][d];
        }
        process->centre[d] = sum / (float)MAXIMUM(count, 1);
    }
    for (size_t i = 0; i < count; i++)
        process->offset += process->targets[i] / (double)count;
    for (size_t i = 0; i < count; i++) {
        double *row = process->factor[i];
        for (size_t j = 0; j <= i; j++) {
            double r = distance_between(process, i, j);
            double rest = signal * (1 + r) * exp(-r) + linear * linear_kernel(process, i, j) + BIAS -
                          dot(row, process->factor[j], j);
            row[j] = j < i ? rest / process->factor[j][j]
                           : sqrt(fmax(rest, 0) + variance_of(process, HYPER_NOISE));
        }
        weights[i] = (process->targets[i] - process->offset - dot(row, weights, i)) / row[i];
    }
    for (size_t i = count; i-- > 0;) {
        weights[i] /= process->factor[i][i];
        for (size_t j = 0; j < i; j++)
            weights[j] -= process->factor[i][j] * weights[i];
    }
}

void gp_condition(gaussian_process *process, random_state *random)
{
    factorise(process, process->count, random);
}

/* The gradient of the log marginal likelihood. */
static void find_gradient(gaussian_process *process, size_t count, double *gradient)
{
    /* Row j of `work` becomes column j of the factor's inverse. */
    for (size_t j = 0; j < count; j++)
        for (size_t i = j; i < count; i++)
            process->work[j][i] =
                ((i == j) - dot(process->factor[i] + j, process->work[j] + j, i - j)) / process->factor[i][i];
    double signal = variance_of(process, HYPER_SIGNAL), linear = variance_of(process, HYPER_LINEAR);
    float scales[GP_MAX_WIDTH] = {0};
    for (size_t i = 0; i < count; i++) {
        for (size_t j = 0; j <= i; j++) {
            double sensitivity = process->weights[i] * process->weights[j] -
                                 dot(process->work[i] + i, process->work[j] + i, count - i);
            double r = distance_between(process, i, j), decay = signal * exp(-r), pairs = i == j ? 1 : 2;
            gradient[HYPER_SIGNAL] += pairs * sensitivity * decay * (1 + r);
            gradient[HYPER_LINEAR] += pairs * sensitivity * linear * linear_kernel(process, i, j);
            gradient[HYPER_NOISE] += i == j ? sensitivity * variance_of(process, HYPER_NOISE) : 0;
            float slope = (float)(3 * sensitivity * decay);
            for (size_t d = 0; d < process->width; d++)
                scales[d] += slope * (process->scaled[i][d] - process->scaled[j][d]) *
                             (process->scaled[i][d] - process->scaled[j][d]);
        }
    }
    for (size_t d = 0; d < process->width; d++)
        gradient[d] = scales[d];
}

void gp_learn(gaussian_process *process, size_t count, double effort)
{
    double per_step = (double)(count * count) * ((double)count / 2 + 2 * (double)process->width + 60) + 1;
    for (int step = 0; step < MAX_STEPS && count >= 3 && (step == 0 || (step + 1) * per_step <= effort);
         step++) {
        double gradient[HYPER_COUNT] = {0};
        factorise(process, count, NULL);
        find_gradient(process, count, gradient);
        process->steps++;
        /* Adam, with a normal prior on each logarithm. */
        for (int h = 0; h < HYPER_COUNT; h++) {
            double width = h < HYPER_SIGNAL ? LENGTH_SCALE_SIGMA : OTHER_SIGMA,
                   slope = gradient[h] - (process->hyper[h] - process->hyperprior[h]) / (width * width);
            process->momentum[h] += 0.3 * (slope - process->momentum[h]);
            process->velocity[h] += fmax(0.05, 1.0 / process->steps) * (slope * slope - process->velocity[h]);
            process->hyper[h] += LEARNING_RATE * process->momentum[h] / (sqrt(process->velocity[h]) + 0.1);
            process->hyper[h] =
                fmin(fmax(process->hyper[h], process->hyperprior[h] - 3), process->hyperprior[h] + 4);
        }
    }
}

/* exp(-x) for x >= 0, to 1e-7 or so, in a form that vectorises. */
static inline float decay_of(float x)
{
    float twos = (x < 60 ? x : 60) * -1.442695F;
    int32_t whole = (int32_t)(twos - 0.5F), bits = (whole + 127) * (1 << 23);
    float t = (twos - (float)whole) * 0.6931472F, power = 0;
    memcpy(&power, &bits, sizeof power);
    return power * (1 + t * (1 + t * (0.5F + t * (1.0F / 6 + t * (1.0F / 24 + t * (1.0F / 120 + t / 720))))));
}

/* Every loop runs across the block's points, which is what the compiler vectorises. */
static void predict_block(const gaussian_process *process, float columns[][BLOCK], float priors[][BLOCK],
                          float *mean, float *variance)
{
    float solved[GP_MAX_POINTS][BLOCK];
    float signal = (float)variance_of(process, HYPER_SIGNAL),
          linear = (float)variance_of(process, HYPER_LINEAR);
    size_t first_prior = process->width - process->prior_count;
    for (size_t i = 0; i < process->count; i++) {
        float row[BLOCK] = {0}, weight = (float)process->weights[i];
        for (size_t d = 0; d < process->width; d++)
            for (size_t b = 0; b < BLOCK; b++)
                row[b] += (columns[d][b] - process->scaled[i][d]) * (columns[d][b] - process->scaled[i][d]);
        for (size_t b = 0; b < BLOCK; b++) {
            float r = ROOT_THREE * sqrtf(row[b]);
            row[b] = signal * (1 + r) * decay_of(r) + (float)BIAS;
        }
        for (size_t d = first_prior; d < process->width; d++)
            for (size_t b = 0; b < BLOCK; b++)
                row[b] += linear * (process->points[i][d] - process->centre[d]) * priors[d][b];
        for (size_t b = 0; b < BLOCK; b++)
            mean[b] += weight * row[b];
        for (size_t j = 0; variance && j < i; j++)
            for (size_t b = 0; b < BLOCK; b++)
                row[b] -= (float)process->factor[i][j] * solved[j][b];
        for (size_t b = 0; variance && b < BLOCK; b++) {
            solved[i][b] = row[b] / (float)process->factor[i][i];
            variance[b] -= solved[i][b] * solved[i][b];
        }
    }
}

void gp_predict(const gaussian_process *process, const float *const *points, size_t count, float *mean,
                float *deviation)
{
    float signal = (float)variance_of(process, HYPER_SIGNAL),
          linear = (float)variance_of(process, HYPER_LINEAR);
    for (size_t first = 0; first < count; first += BLOCK) {
        float columns[GP_MAX_WIDTH][BLOCK], priors[GP_MAX_WIDTH][BLOCK], means[BLOCK], variances[BLOCK];
        for (size_t b = 0; b < BLOCK; b++) {
            const float *point = points[MINIMUM(first + b, count - 1)];
            means[b] = (float)process->offset;
            variances[b] = signal + (float)BIAS;
            for (size_t d = 0; d < process->width; d++) {
                columns[d][b] = point[d] * process->scales[d];
                priors[d][b] = d + process->prior_count < process->width ? 0 : point[d] - process->centre[d];
                variances[b] += linear * priors[d][b] * priors[d][b];
            }
        }
        predict_block(process, columns, priors, means, deviation ? variances : NULL);
        for (size_t b = 0; b < BLOCK && first + b < count; b++) {
            mean[first + b] = means[b];
            if (deviation)
                deviation[first + b] = sqrtf(fmaxf(variances[b], 1e-8F));
        }
    }
}
