/* Chooses the blocks and warps of a sample, runs them, and sums up their counts. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "device/cuda/interpreter/counter.h"
#include "device/cuda/interpreter/loops.h"
#include "device/cuda/interpreter/lowering.h"
#include "device/cuda/interpreter/schedule.h"

enum {
    SAMPLE_STEPS = 80000,
    TURN_STEPS = 64,
    MAX_INNER_BLOCKS = 3,
    MAX_BLOCKS = 7 + MAX_INNER_BLOCKS,
    MAX_BISECTIONS = 5
};
static const double NEGLIGIBLE_SHARE = 0.01; /* of the blocks */
static const double ALIKE = 0.03;            /* two warps whose instructions differ by less */

typedef struct sampler {
    ptx_machine machine;
    ptx_counter block;
    unsigned warp_count;
    double block_count;
    /* Of the whole launch: */
    launch_counts counts;
    ARRAY(line_counts) lines;
    ARRAY(region_counts) regions; /* numbered as the block's */
} sampler;

/* ---- Studying the module ---- */

static ktune_status number_lines(sampler *self, const ptx_function *function, keyset *numbers)
{
    for (size_t i = 0; i < function->code.count; i++) {
        ptx_place place = function->code.items[i].place;
        lowered_instruction *lowered = &function->study->code[i];
        self->counts.code_instructions += lowered->pipes[DEMAND_ISSUE];
        TRY(keyset_add(numbers, (uint64_t[]){(uintptr_t)place.file, place.line}, &lowered->line));
        if (lowered->line < self->lines.count)
            continue;
        TRY(ARRAY_PUSH(&self->lines, (line_counts){.place = place}));
        TRY(ARRAY_PUSH(&self->block.lines, (line_counts){.place = place}));
    }
    return KTUNE_OK;
}

static ktune_status study(sampler *self, ptx_module *module, arena *memory)
{
    keyset numbers = {.width = 4};
    ktune_status status = study_module(module, memory);
    for (size_t i = 0; i < module->functions.count && !status; i++) {
        const ptx_function *function = module->functions.items[i];
        if (!function->study)
            continue;
        lower_function(module, function);
        if (!(status = loops_study(function)))
            status = number_lines(self, function, &numbers);
    }
    keyset_free(&numbers);
    return status;
}

/* ---- The sample ---- */

typedef struct sampled_block {
    uint64_t number; /* of its cluster */
    double weight;
    uint32_t rank;
} sampled_block;

/* The last block along each axis may be partly idle, and the others are taken to be alike. `edges` has a bit
 * for each axis along which it is the last, and `place` is from 0 to 1 along the others. */
static sampled_block block_of_kind(const uint32_t *grid, unsigned edges, double place)
{
    sampled_block block = {0, 1, 0};
    for (int axis = 3; axis--;) {
        uint32_t inner = grid[axis] - 1;
        bool is_edge = edges >> axis & 1;
        block.number = block.number * grid[axis] + (is_edge ? inner : (uint32_t)(place * inner));
        block.weight *= is_edge ? inner > 0 : MAXIMUM(inner, 1);
    }
    return block;
}

static size_t choose_blocks(const uint32_t *grid, unsigned inner_count, sampled_block *blocks)
{
    double total = (double)grid[0] * grid[1] * grid[2];
    sampled_block inner = block_of_kind(grid, 0, 0.5);
    size_t count = 0;
    inner_count = (unsigned)MINIMUM(inner_count, inner.weight);
    for (unsigned edges = 1; edges < 8; edges++) {
        blocks[count] = block_of_kind(grid, edges, 0.5);
        if (blocks[count].weight >= NEGLIGIBLE_SHARE * total)
            count++;
        else
            inner.weight += blocks[count].weight;
    }
    for (unsigned i = 0; i < inner_count; i++)
        blocks[count++] = (sampled_block){block_of_kind(grid, 0, (i + 0.5) / inner_count).number,
                                          inner.weight / inner_count, 0};
    return count;
}

/* Pairs of warps, spread over the block, and its last. The second of a pair is in the next row of threads,
 * and shows how much a warp finds in the cache that its neighbours have read. */
static uint32_t choose_warps(sampler *self, unsigned wanted)
{
    warp_counter *warps = self->block.warps;
    unsigned count = self->warp_count, pairs = MAXIMUM(wanted / 2, 1),
             gap = MAXIMUM(self->machine.launch->block[0] / WARP_SIZE, 1);
    /* Warps that hand buffers to each other have different jobs, so none stands for another. */
    bool takes_all = MAXIMUM(wanted, 3) >= count || self->machine.launch->module->is_asynchronous;
    uint32_t chosen = 1U << (count - 1);
    for (unsigned i = 0; i < MAX_WARPS; i++)
        warps[i].weight = warps[i].miss_weight = takes_all && i < count;
    if (takes_all)
        return chosen | (chosen - 1);
    gap = gap * 2 * pairs <= count ? gap : 1;
    for (unsigned i = 0; i < pairs; i++) {
        unsigned start = i * count / pairs, span = (i + 1) * count / pairs - start;
        unsigned first = !i ? 0 : i + 1 == pairs ? count - 1 - gap : start + (span - gap) / 2;
        chosen |= 1U << first | 1U << (first + gap);
        warps[first].weight = i ? span / 2.0 : 1;
        warps[first + gap].weight = span - warps[first].weight;
        warps[first].miss_weight = !i;
        warps[first + gap].miss_weight = span - !i;
    }
    return chosen;
}

static ktune_status run_warps(sampler *self, sampled_block chosen, uint32_t warps)
{
    ptx_counter *counter = &self->block;
    ptx_cluster *cluster = NULL;
    int64_t words = MINIMUM(MAXIMUM((self->machine.launch->registers - 8) / 2, 8), MAX_WORDS_IN_FLIGHT);
    EACH_LANE (i, warps) {
        counter->warps[i].chain = (warp_chain){.words_in_flight = (unsigned)words};
        counter->warps[i].steps = 0;
        counter->warps[i].era++;
    }
    counter->sectors.now = (fetch_time){0};
    counter->sectors.era++;
    ktune_status status = cluster_open(&self->machine, chosen.number, 1U << chosen.rank, warps, &cluster);
    while (!status && cluster->live_blocks)
        status = cluster_advance(&self->machine, cluster, 0, TURN_STEPS);
    cluster_close(&self->machine, cluster);
    return status;
}

/* It adds nothing to the block's counts. */
static ktune_status run_alone(sampler *self, sampled_block chosen, unsigned warp)
{
    self->block.warps[warp].weight = self->block.warps[warp].miss_weight = 0;
    return run_warps(self, chosen, 1U << warp);
}

static double issued_by(const sampler *self, unsigned warp)
{
    return self->block.warps[warp].chain.total.issued;
}

/* The instructions of all the block's warps. Where two that have run differ, as at the edge of a problem, it
 * looks for the step between them. */
static ktune_status count_all_warps(sampler *self, sampled_block chosen, uint32_t known, double *issued)
{
    *issued = issued_by(self, 0);
    for (unsigned low = 0, bisections = 0; low + 1 < self->warp_count;) {
        unsigned high = low + 1 + (unsigned)__builtin_ctz(known >> (low + 1)), between = high - low - 1;
        double left = issued_by(self, low), right = issued_by(self, high);
        if (between && fabs(left - right) > ALIKE * fmax(left, right) && bisections++ < MAX_BISECTIONS) {
            known |= 1U << (low + high) / 2;
            TRY(run_alone(self, chosen, (low + high) / 2));
            continue;
        }
        *issued += right + between * (left + right) / 2;
        low = high;
    }
    return KTUNE_OK;
}

static double length_of(const dependency_chain *chain)
{
    return chain->cycles + chain->issued + chain->misses * MISS_CYCLES;
}

/* Moves the block's counts to the launch's. */
static ktune_status add_block(sampler *self, double factor)
{
    ptx_counter *block = &self->block;
    for (size_t i = 0; i < block->lines.count; i++) {
        line_counts *from = &block->lines.items[i], *to = &self->lines.items[i];
        for (int k = 0; k < DEMAND_COUNT; k++)
            to->of[k] += factor * from->of[k];
        to->ideal_sectors = from->degrees[WASTE_UNCOALESCED] > to->degrees[WASTE_UNCOALESCED]
                                ? from->ideal_sectors
                                : to->ideal_sectors;
        for (int k = 0; k < WASTE_KIND_COUNT; k++) {
            to->wastes[k] += factor * from->wastes[k];
            to->degrees[k] = fmax(to->degrees[k], from->degrees[k]);
        }
        *from = (line_counts){.place = from->place};
    }
    for (size_t i = 0; i < block->regions.count; i++) {
        region_counts *from = &block->regions.items[i], empty = {.region = from->region};
        TRY(i < self->regions.count ? KTUNE_OK : ARRAY_PUSH(&self->regions, empty));
        self->regions.items[i].read_bytes += factor * from->read_bytes;
        self->regions.items[i].written_bytes += factor * from->written_bytes;
        self->regions.items[i].atomics += factor * from->atomics;
        *from = empty;
    }
    for (int i = 0; i < REUSE_BINS; i++)
        self->counts.reused[i] += factor * block->reused[i];
    for (int i = 0; i < DEMAND_COUNT; i++)
        self->counts.asynchronous[i] += factor * block->asynchronous[i];
    memset(block->asynchronous, 0, sizeof block->asynchronous);
    self->counts.l2_requests += factor * block->l2_requests;
    memset(block->reused, 0, sizeof block->reused);
    block->l2_requests = 0;
    return KTUNE_OK;
}

static ktune_status sample_block(sampler *self, sampled_block chosen, unsigned wanted_warps)
{
    uint32_t warps = choose_warps(self, wanted_warps);
    dependency_chain longest = {0}, *mean = &self->counts.chain;
    double sampled = 0, issued = 0, share = chosen.weight / self->block_count;
    TRY(run_warps(self, chosen, warps));
    EACH_LANE (i, warps) {
        const warp_counter *warp = &self->block.warps[i];
        longest = length_of(&warp->chain.total) > length_of(&longest) ? warp->chain.total : longest;
        sampled += warp->weight * issued_by(self, i);
    }
    mean->cycles += share * longest.cycles;
    mean->misses += share * longest.misses;
    mean->joint_misses += share * longest.joint_misses;
    mean->issued += share * longest.issued;
    TRY(count_all_warps(self, chosen, warps, &issued));
    self->counts.slowest_block = fmax(self->counts.slowest_block, issued);
    return add_block(self, sampled > 0 ? chosen.weight * issued / sampled : 0);
}

/* One warp shows how many the sample can afford. The blocks of a cluster may have different jobs, so it has
 * each. */
static ktune_status run_sample(sampler *self)
{
    const uint32_t *grid = self->machine.cluster_grid, ranks = self->machine.cluster_blocks;
    sampled_block blocks[MAX_BLOCKS];
    TRY(run_alone(self, block_of_kind(grid, 0, 0.5), 0));
    unsigned affordable = (unsigned)(SAMPLE_STEPS / (self->machine.steps + 1)) / ranks,
             whole_blocks = affordable / self->warp_count;
    size_t count = choose_blocks(grid, 1, blocks);
    if (whole_blocks > count && !self->machine.launch->module->is_asynchronous)
        count = choose_blocks(grid, (unsigned)MINIMUM(whole_blocks - count + 1, MAX_INNER_BLOCKS), blocks);
    for (sampled_block *next = blocks; next < blocks + count; next++) {
        double share = (ranks * next->weight / self->block_count + 1.0 / (double)count) / 2;
        for (; next->rank < ranks; next->rank++)
            TRY(sample_block(self, *next, (unsigned)(affordable * share)));
    }
    return KTUNE_OK;
}

/* ---- Summing up ---- */

static void offer(hot_spot *spot, const line_counts *line, double amount, double degree)
{
    if (amount <= spot->amount)
        return;
    *spot = (hot_spot){
        .place.line = line->place.line, .amount = amount, .degree = degree, .ideal = line->ideal_sectors};
    snprintf(spot->place.file, sizeof spot->place.file, "%s", line->place.file ? line->place.file : "");
}

static void sum_up(sampler *self)
{
    launch_counts *counts = &self->counts;
    for (line_counts *line = self->lines.items; line < self->lines.items + self->lines.count; line++) {
        line->degrees[WASTE_DIVERGENCE] =
            WARP_SIZE * (1 - line->wastes[WASTE_DIVERGENCE] / MAXIMUM(line->of[DEMAND_ISSUE], 1));
        for (int i = 0; i < DEMAND_COUNT; i++) {
            counts->of[i] += line->of[i];
            offer(&counts->busiest[i], line, line->of[i], 0);
        }
        for (int i = 0; i < WASTE_KIND_COUNT; i++)
            offer(&counts->wastes[i], line, line->wastes[i], line->degrees[i]);
    }
    for (size_t i = 0; i < self->regions.count; i++) {
        const region_counts *own = &self->regions.items[i];
        double bytes = (double)own->region.bytes;
        counts->memory_bytes += fmin(own->read_bytes, bytes) + fmin(own->written_bytes, bytes);
        counts->footprint_bytes += fmin(fmax(own->read_bytes, own->written_bytes), bytes);
        counts->serial_atomics =
            fmax(counts->serial_atomics, bytes ? own->atomics / ceil(bytes / SECTOR_BYTES) : 0);
    }
    double mean = counts->of[DEMAND_ISSUE] / self->block_count;
    counts->is_cut_short = self->block.is_cut_short;
    counts->slowest_block = fmax(counts->slowest_block / fmax(mean, 1), 1);
}

ktune_status ptx_count(const ptx_launch *launch, launch_counts *counts, uint64_t *steps)
{
    arena memory = {0};
    sampler *self = calloc(1, sizeof *self);
    if (!self)
        return FAIL_MEMORY();
    ktune_status status = machine_open(&self->machine, launch, &ptx_counting, &self->block);
    self->machine.is_sample = true;
    self->warp_count = (self->machine.threads + WARP_SIZE - 1) / WARP_SIZE;
    self->block_count = (double)launch->grid[0] * launch->grid[1] * launch->grid[2];
    if (status || (status = study(self, launch->module, &memory)) || (status = run_sample(self)))
        goto done;
    sum_up(self);
    *counts = self->counts;
done:
    *steps += self->machine.steps;
    machine_close(&self->machine);
    study_forget(launch->module);
    arena_free(&memory);
    free(self->block.lines.items);
    free(self->block.regions.items);
    free(self->lines.items);
    free(self->regions.items);
    free(self);
    return status;
}
