#include "tuner/check/small_size.h"

#include <math.h>
#include <string.h>

#include "tuner/measure/counting.h"

enum {
    TARGET_STEPS = 500000,
    TOLERATED_STEPS = 4 * TARGET_STEPS,
    PIPELINE_STEPS = 20 * TARGET_STEPS,
    WANTED_REFILLS = 2,
    BYTES_PER_STEP = 16,             /* that are filled and compared in the time of one */
    HELPER_STEPS_PER_STEP = 4,       /* a reference runs without the checks */
    WARPGROUP_PRODUCTS_PER_STEP = 8, /* in the units of DEMAND_TENSOR, of which `mma` does one */
    LEAST_GRANULE = 16,              /* keeps rows aligned for vectors */
    TOP_RUNG = 60
};

static const double NOTABLE_FACTOR = 1.1;

/* At rung L, a size is its remainder plus 2^L granules. */
typedef struct ladder {
    const size_request *wanted;
    uint32_t shrinks, stated; /* the sizes that are not stated follow the others, by their defaults */
    int64_t granules[KTUNE_MAX_SIZES];
    uint64_t stages; /* that run at the full size */
} ladder;

/* Or `limit`, if that is less. */
static int64_t common_multiple(int64_t left, int64_t right, int64_t limit)
{
    int64_t divisor = left, rest = right;
    if (right < 1)
        return left;
    while (rest) {
        int64_t next = divisor % rest;
        divisor = rest;
        rest = next;
    }
    return left / divisor > limit / right ? limit : left / divisor * right;
}

/* ---- The tiles of a size ---- */

typedef struct grid_axis {
    const ladder *steps;
    const uint32_t *config;
    uint32_t size, stage, axis;
} grid_axis;

/* -1 where there is no such launch. */
static int64_t blocks_at(const grid_axis *along, int64_t size)
{
    const size_request *wanted = along->steps->wanted;
    int64_t sizes[KTUNE_MAX_SIZES];
    kernel_instance instance;
    ktune_stage shape;
    bool active = false;
    memcpy(sizes, wanted->full->sizes, sizeof sizes);
    sizes[along->size] = size;
    if (instance_open(&instance, wanted->full->kernel, wanted->constraints, sizes, along->steps->stated) ==
        KTUNE_OK) {
        instance_select(&instance, along->config);
        active = instance_stage(&instance, along->stage, &active, &shape) == KTUNE_OK && active;
    }
    instance_close(&instance);
    return active ? (int64_t)shape.grid[along->axis] : -1;
}

static int64_t least_size_with_same_blocks(const grid_axis *along, int64_t size)
{
    int64_t blocks = blocks_at(along, size), other = 0;
    while (other + 1 < size) {
        int64_t middle = other + (size - other) / 2;
        *(blocks_at(along, middle) == blocks ? &size : &other) = middle;
    }
    return size;
}

/* The least common multiple of what one block covers, along each axis that follows the size; 0 if none does.
 */
static int64_t tile_of(const ladder *steps, const uint32_t *config, uint32_t size)
{
    const kernel_instance *full = steps->wanted->full;
    const kernel_template *template = full->kernel->template;
    int64_t tile = 0;
    for (uint32_t i = 0; i < 3 * template->stage_count; i++) {
        grid_axis along = {steps, config, size, i / 3, i % 3};
        int64_t last = least_size_with_same_blocks(&along, full->sizes[size]);
        if (blocks_at(&along, last) > 1 && blocks_at(&along, last - 1) > 0)
            tile = common_multiple(MAXIMUM(tile, 1), last - least_size_with_same_blocks(&along, last - 1),
                                   full->sizes[size]);
    }
    return tile;
}

/* A loop's tile shows in no grid. It may be any parameter or derived value, and the source may count on its
 * dividing. */
static int64_t include_values(const ladder *steps, const uint32_t *config, int64_t size, int64_t granule)
{
    const bound_kernel *kernel = steps->wanted->full->kernel;
    kernel_instance instance;
    bool is_open = instance_open(&instance, kernel, steps->wanted->constraints, steps->wanted->full->sizes,
                                 ALL_SIZES) == KTUNE_OK;
    instance_select(&instance, config);
    for (size_t i = 0; is_open && i < kernel->parameter_count + kernel->template->derived.count; i++) {
        const expr *derived = i < kernel->parameter_count
                                  ? NULL
                                  : kernel->template->derived.items[i - kernel->parameter_count].tree;
        if (derived && (expr_find_variable(derived, SLOT_SIZES, KTUNE_MAX_SIZES) ||
                        expr_find_variable(derived, SLOT_DEVICE, PROPERTY_COUNT)))
            continue;
        value own = derived ? evaluate(&instance.values, derived) : kernel->parameters[i].values[config[i]];
        if (own.kind != VALUE_INTEGER || own.integer < 1 || own.integer >= size)
            continue;
        granule = size % own.integer ? granule : common_multiple(granule, own.integer, size);
        while (!derived && granule < own.integer)
            granule *= 2;
    }
    instance_close(&instance);
    return granule;
}

/* Unless it `is_cautious`, a size that has a grid's tile is taken to have no other. */
static void find_granules(ladder *steps, bool is_cautious)
{
    const size_request *wanted = steps->wanted;
    const uint32_t *configs[] = {wanted->config, wanted->baseline};
    EACH_BIT (i, steps->shrinks) {
        int64_t size = wanted->full->sizes[i], granule = LEAST_GRANULE;
        for (size_t k = 0; k < COUNT_OF(configs) && configs[k]; k++) {
            int64_t tile = tile_of(steps, configs[k], (uint32_t)i);
            granule = tile ? common_multiple(granule, tile, size) : granule;
            granule = is_cautious || !tile ? include_values(steps, configs[k], size, granule) : granule;
            granule *= !k && granule == tile ? 2 : 1;
        }
        steps->granules[i] = granule;
    }
}

/* ---- Rungs ---- */

/* A bit for each, of the selected configuration. All ones if some launch or buffer has no size. */
static uint64_t active_stages(kernel_instance *instance)
{
    const kernel_template *template = instance->kernel->template;
    uint64_t stages = 0;
    for (uint32_t i = 0; i < template->argument_count; i++)
        if (argument_is_buffer(&template->arguments[i]) && instance_bytes(instance, i, &(size_t){0}))
            return UINT64_MAX;
    for (uint32_t i = 0; i < template->stage_count; i++) {
        bool active = false;
        if (instance_stage(instance, i, &active, &(ktune_stage){0}))
            return UINT64_MAX;
        stages |= (uint64_t)active << i;
    }
    return stages;
}

static uint64_t stages_at_full_size(const size_request *wanted)
{
    kernel_instance instance;
    bool is_open = instance_open(&instance, wanted->full->kernel, wanted->constraints, wanted->full->sizes,
                                 ALL_SIZES) == KTUNE_OK;
    instance_select(&instance, wanted->config);
    uint64_t stages = is_open ? active_stages(&instance) : UINT64_MAX;
    instance_close(&instance);
    return stages;
}

/* Whether the configurations are valid there, and the same stages run. It fills in the sizes that follow. */
static bool is_valid_at(const ladder *steps, int64_t *sizes)
{
    const size_request *wanted = steps->wanted;
    kernel_instance instance;
    bool is_valid = instance_open(&instance, wanted->full->kernel, wanted->constraints, sizes,
                                  steps->stated) == KTUNE_OK &&
                    instance_accepts(&instance, wanted->config) && active_stages(&instance) == steps->stages;
    /* The caller's conditions are not for the baseline. */
    instance.hard.constraint_count = wanted->full->kernel->constraints.hard_count;
    is_valid = is_valid && (!wanted->baseline || instance_accepts(&instance, wanted->baseline));
    memcpy(sizes, instance.sizes, sizeof instance.sizes);
    instance_close(&instance);
    return is_valid;
}

static bool sizes_at(const ladder *steps, int rung, int64_t *sizes)
{
    memcpy(sizes, steps->wanted->full->sizes, sizeof steps->wanted->full->sizes);
    EACH_BIT (i, steps->shrinks)
        if (steps->granules[i] <= sizes[i] >> rung)
            sizes[i] = sizes[i] % steps->granules[i] + (steps->granules[i] << rung);
    return is_valid_at(steps, sizes);
}

static double steps_of(const launch_counts *counts)
{
    double by_warpgroups = counts->asynchronous[DEMAND_TENSOR];
    return counts->of[DEMAND_ISSUE] + counts->of[DEMAND_TENSOR] - by_warpgroups +
           by_warpgroups / WARPGROUP_PRODUCTS_PER_STEP + counts->asynchronous[DEMAND_L2] +
           counts->footprint_bytes / BYTES_PER_STEP;
}

static double refills_at(const size_request *wanted, const int64_t *sizes, const launch_counts *counts)
{
    const bound_kernel *kernel = wanted->full->kernel;
    kernel_instance instance;
    double least = 0;
    bool is_open = instance_open(&instance, kernel, wanted->constraints, sizes, ALL_SIZES) == KTUNE_OK;
    instance_select(&instance, wanted->config);
    for (uint32_t i = 0; is_open && i < kernel->template->stage_count; i++) {
        double copied = counts[i].asynchronous[DEMAND_L2] * SECTOR_BYTES;
        ktune_stage shape;
        bool active = false;
        if (copied == 0 || instance_stage(&instance, i, &active, &shape) || !active)
            continue;
        double shared = shape.dynamic_shared_bytes ? shape.dynamic_shared_bytes
                                                   : (double)kernel->device.properties.static_shared_bytes;
        double own = copied / (shared * shape.grid[0] * shape.grid[1] * shape.grid[2]);
        least = least > 0 ? fmin(least, own) : own;
    }
    instance_close(&instance);
    return least;
}

static ktune_status estimate(const size_request *wanted, small_size *at)
{
    const bound_kernel *kernel = wanted->full->kernel;
    launch_counts counts[KTUNE_MAX_STAGES] = {0};
    double helper_steps = 0;
    counting_request counted = {kernel, at->sizes, wanted->config, true, NULL, &helper_steps};
    ktune_status status = counting_run(&counted, &(compiled_config){0}, counts, &(runner_effort){0});
    at->steps = status ? 0 : helper_steps / HELPER_STEPS_PER_STEP;
    for (uint32_t i = 0; i < kernel->template->stage_count && !status; i++)
        at->steps += steps_of(&counts[i]);
    at->refills = status ? 0 : refills_at(wanted, at->sizes, counts);
    return status == KTUNE_UNDECIDED ? KTUNE_OK : status;
}

/* The highest valid rung within the target, or else the lowest. The top rung has the full sizes. */
static ktune_status climb(const ladder *steps, small_size *result)
{
    small_size next = {{0}, 0, 0};
    bool has_any = false;
    for (int rung = 0; rung <= TOP_RUNG; rung++) {
        if (!sizes_at(steps, rung, next.sizes) && rung < TOP_RUNG)
            continue;
        if (has_any && memcmp(next.sizes, result->sizes, sizeof next.sizes) == 0)
            continue;
        TRY(estimate(steps->wanted, &next));
        if (has_any && (next.steps > TARGET_STEPS || next.steps == 0))
            break;
        *result = next;
        has_any = true;
        if (2 * next.steps > TARGET_STEPS || next.steps == 0)
            break;
    }
    return KTUNE_OK;
}

/* A constraint on one size may have held all of them up. */
static ktune_status lower_singly(const ladder *steps, small_size *result)
{
    double excess = result->steps / TARGET_STEPS, before = 0;
    if (excess <= 1)
        return KTUNE_OK;
    while (excess > 1 && excess != before) {
        before = excess;
        EACH_BIT (i, steps->shrinks) {
            small_size lower = *result;
            int64_t granules = lower.sizes[i] / steps->granules[i];
            lower.sizes[i] -= (granules - granules / 2) * steps->granules[i];
            if (excess > 1 && granules > 1 && is_valid_at(steps, lower.sizes)) {
                *result = lower;
                excess /= 2;
            }
        }
    }
    return estimate(steps->wanted, result);
}

/* Halves each size that only adds blocks. */
static ktune_status drop_blocks(const ladder *steps, small_size *result)
{
    EACH_BIT (i, steps->shrinks) {
        small_size lower = *result;
        int64_t granules = lower.sizes[i] / steps->granules[i];
        lower.sizes[i] -= (granules - granules / 2) * steps->granules[i];
        if (result->steps <= TARGET_STEPS || granules < 2 || !is_valid_at(steps, lower.sizes))
            continue;
        TRY(estimate(steps->wanted, &lower));
        if (lower.refills * NOTABLE_FACTOR > result->refills)
            *result = lower;
    }
    return KTUNE_OK;
}

/* A pipeline's worst bugs show only once it reuses its buffers. This doubles the sizes that give a block more
 * to copy. */
static ktune_status deepen(const ladder *steps, small_size *result)
{
    EACH_BIT (i, steps->shrinks) {
        while (result->refills > 0 && result->refills < WANTED_REFILLS) {
            small_size deeper = *result;
            deeper.sizes[i] += MAXIMUM(deeper.sizes[i] / steps->granules[i], 1) * steps->granules[i];
            if (deeper.sizes[i] > steps->wanted->full->sizes[i] || !is_valid_at(steps, deeper.sizes))
                break;
            TRY(estimate(steps->wanted, &deeper));
            if (deeper.refills < NOTABLE_FACTOR * result->refills || deeper.steps > PIPELINE_STEPS)
                break;
            *result = deeper;
            TRY(drop_blocks(steps, result));
        }
    }
    return KTUNE_OK;
}

ktune_status small_size_choose(const size_request *wanted, small_size *result)
{
    const kernel_template *template = wanted->full->kernel->template;
    ladder steps = {wanted, 0, wanted->given, {0}, stages_at_full_size(wanted)};
    for (uint32_t i = 0; i < template->size_count && !template_has_data_files(template); i++)
        if (!(wanted->given >> i & 1) && wanted->full->sizes[i] > LEAST_GRANULE &&
            !expr_find_variable(template->sizes[i].fallback, SLOT_SIZES, KTUNE_MAX_SIZES))
            steps.shrinks |= 1U << i;
    steps.stated |= steps.shrinks;
    find_granules(&steps, true);
    TRY(climb(&steps, result));
    TRY(lower_singly(&steps, result));
    if (result->steps > TOLERATED_STEPS && steps.shrinks) {
        find_granules(&steps, false);
        TRY(climb(&steps, result));
        TRY(lower_singly(&steps, result));
    }
    return deepen(&steps, result);
}
