#include "device/cuda/interpreter/counter.h"

#include <math.h>

#include "device/cuda/interpreter/access.h"
#include "device/cuda/interpreter/loops.h"
#include "device/cuda/interpreter/study.h"

enum {
    SHARED_LATENCY = 24,
    L1_LATENCY = 32,
    PASS_CYCLES = 2,
    TAGS_PER_PASS = 2,
    PASS_BYTES = 128,
    COPIED_PASS_BYTES =
        256, /* assumed: at 128, the banks would bind products that are known to reach the peak */
    ALWAYS_CACHED_BYTES = 512,
    SMALL_BUFFER_BYTES = 16 << 10,
    LIKELY_CACHED_BYTES = 64 << 10
};

/* A frame's notes: this, then what its loops keep, then a moment for each row. */
typedef struct frame_notes {
    double weight; /* of its call; it is set at its first instruction */
    bool has_begun;
} frame_notes;

static size_t frame_bytes(const ptx_function *function)
{
    return sizeof(frame_notes) + loops_frame_bytes(function) + function->row_count * sizeof(moment);
}

static size_t block_bytes(const ptx_machine *machine)
{
    (void)machine;
    return 0;
}

static double weight_in_frame(const ptx_frame *frame, const ptx_instruction *instruction)
{
    frame_notes *notes = frame->notes;
    if (!notes->has_begun)
        *notes = (frame_notes){frame->caller ? weight_in_frame(frame->caller, frame->call) : 1, true};
    return notes->weight * loops_weight(frame->function, notes + 1, instruction->block);
}

static line_counts *line_of(const ptx_counter *self, const ptx_step *step)
{
    return &self->lines.items[study_lowered(step->frame->function, step->instruction)->line];
}

static double weight_of(const ptx_counter *self, const ptx_step *step)
{
    return self->warps[step->warp->number].weight * self->loop_weight;
}

static ktune_status before(ptx_step *step)
{
    ptx_counter *self = step->machine->context;
    self->is_cut_short |=
        loops_advance(step, (frame_notes *)step->frame->notes + 1, self->warps[step->warp->number].steps++);
    self->loop_weight = weight_in_frame(step->frame, step->instruction);
    self->loaded = (load_time){0};
    self->is_repeated = false;
    return KTUNE_OK;
}

static ktune_status after(ptx_step *step)
{
    ptx_counter *self = step->machine->context;
    const ptx_function *function = step->frame->function;
    const lowered_instruction *lowered = study_lowered(function, step->instruction);
    const ptx_opcode *opcode = step->form->opcode;
    warp_counter *warp = &self->warps[step->warp->number];
    line_counts *line = line_of(self, step);
    double weight = self->is_repeated ? 0 : weight_of(self, step);
    for (int i = 0; i < PIPE_COUNT; i++)
        line->of[i] += weight * lowered->pipes[i];
    if (ptx_is_warpgroup_product(step->form))
        self->asynchronous[DEMAND_TENSOR] += weight * lowered->pipes[DEMAND_TENSOR];
    if (step->present != ALL_LANES)
        line->wastes[WASTE_DIVERGENCE] += weight * lowered->pipes[DEMAND_ISSUE] *
                                          (1 - __builtin_popcount(step->present) / (double)WARP_SIZE);
    if (opcode->flow != FLOW_COMPUTE) {
        line->of[DEMAND_ISSUE] += step->lanes == step->present ? weight * lowered->skipped_issue : 0;
        line->of[DEMAND_BARRIER] += opcode->cost == COST_BARRIER ? weight : 0;
        line->of[DEMAND_LOAD_STORE] += opcode->cost == COST_SHUFFLE ? weight : 0;
        line->of[DEMAND_SHARED] += opcode->cost == COST_SHUFFLE ? weight : 0;
        warp->era += opcode->flow >= FLOW_CALL && !lowered->is_merged;
    }
    moment *ready =
        (moment *)((char *)step->frame->notes + sizeof(frame_notes) + loops_frame_bytes(function));
    unsigned misses = chain_add(&warp->chain, step, ready, self->loaded, self->loop_weight);
    self->lines.items[warp->chain.horizon.line].wastes[WASTE_WAITING] += weight * misses * MISS_CYCLES;
    return KTUNE_OK;
}

/* ---- Accesses ---- */

static void note_waste(line_counts *line, waste_kind kind, double amount, double degree)
{
    line->wastes[kind] += amount;
    line->degrees[kind] = amount > 0 ? MAXIMUM(line->degrees[kind], degree) : line->degrees[kind];
}

static void count_shared(ptx_counter *self, const ptx_step *step, const ptx_access *access, unsigned bytes)
{
    bank_passes passes = traffic_bank_passes(access, bytes);
    line_counts *line = line_of(self, step);
    line->of[DEMAND_SHARED] += weight_of(self, step) * passes.needed;
    note_waste(line, WASTE_BANK_CONFLICT, weight_of(self, step) * (passes.needed - passes.ideal),
               (double)passes.needed / passes.ideal);
    self->loaded.cycles =
        MAXIMUM(self->loaded.cycles, (float)(SHARED_LATENCY + PASS_CYCLES * (passes.needed - 1)));
}

/* Each lane's words are interleaved with the others', so lanes at one offset share a line. */
static void count_local(ptx_counter *self, const ptx_step *step, const ptx_access *access)
{
    double passes = traffic_addresses(access, NULL) * MAXIMUM(access->bytes / 4, 1);
    line_of(self, step)->of[DEMAND_L1] += weight_of(self, step) * passes;
    note_waste(line_of(self, step), WASTE_LOCAL_MEMORY, weight_of(self, step) * passes, 0);
    self->loaded.cycles = (float)(L1_LATENCY + PASS_CYCLES * (passes - 1));
}

static ktune_status find_region(ptx_counter *self, ptx_step *step, uint64_t address, region_counts **result)
{
    ptx_region region = {0};
    access_find_region(step->machine, address, &region);
    for (size_t i = 0; i < self->regions.count; i++)
        if ((*result = &self->regions.items[i])->region.address == region.address)
            return KTUNE_OK;
    TRY(ARRAY_PUSH(&self->regions, (region_counts){.region = region}));
    *result = &self->regions.items[self->regions.count - 1];
    return KTUNE_OK;
}

static void count_cached_read(ptx_counter *self, const ptx_step *step, const sector_list *sectors,
                              region_counts *region)
{
    double warps = self->warps[step->warp->number].miss_weight, weight = warps * self->loop_weight;
    /* A small buffer stays in L1 from one block to the next. */
    if (region->region.bytes <= SMALL_BUFFER_BYTES && region->region.bytes)
        return;
    self->sectors.now.window = loops_window(step->frame->function, (frame_notes *)step->frame->notes + 1);
    uint64_t last_line = UINT64_MAX;
    for (unsigned i = 0; i < sectors->count; i++) {
        double since = traffic_recall(&self->sectors, sectors->items[i]);
        uint64_t line = sectors->items[i] / SECTORS_IN_LINE;
        if (since >= 0 && since < ALWAYS_CACHED_BYTES)
            continue;
        /* L1 sets a whole line aside, however few of its sectors are read. */
        if (line != last_line) {
            double line_since = traffic_recall(&self->sectors, ~line);
            double bytes = line_since < 0 || line_since > LIKELY_CACHED_BYTES
                               ? warps * SECTORS_IN_LINE * SECTOR_BYTES
                               : 0;
            self->sectors.now.run += bytes;
            self->sectors.now.all += bytes * self->loop_weight;
        }
        self->loaded.misses |= since < 0 || since > LIKELY_CACHED_BYTES;
        self->l2_requests += since < 0 && line != last_line ? weight : 0;
        last_line = line;
        if (since >= 0) {
            self->reused[MINIMUM(ilogb(since), REUSE_BINS - 1)] += weight;
            continue;
        }
        line_of(self, step)->of[DEMAND_L2] += weight;
        region->read_bytes += weight * SECTOR_BYTES;
    }
}

static ktune_status count_global(ptx_counter *self, ptx_step *step, const ptx_access *access)
{
    line_counts *line = line_of(self, step);
    double weight = weight_of(self, step);
    region_counts *region = NULL;
    sector_list sectors;
    traffic_sectors(access, &sectors);
    TRY(find_region(self, step, access->addresses[__builtin_ctz(access->lanes)], &region));
    bank_passes passes = sectors.lines > 1 || access->bytes > 4 ? traffic_bank_passes(access, access->bytes)
                                                                : (bank_passes){1, 1};
    double cycles = access->kind == ACCESS_ATOMIC
                        ? sectors.lines
                        : MAXIMUM(passes.needed, (double)sectors.lines / TAGS_PER_PASS);
    unsigned ideal =
        (access->bytes * (unsigned)__builtin_popcount(access->lanes) + SECTOR_BYTES - 1) / SECTOR_BYTES;
    line->of[DEMAND_L1] += weight * cycles;
    if (sectors.count >= 2 * ideal + 2 && step->form->opcode->cost != COST_TEXTURE) {
        note_waste(line, WASTE_UNCOALESCED, weight * (sectors.count - ideal), sectors.count);
        line->ideal_sectors = line->degrees[WASTE_UNCOALESCED] == sectors.count ? ideal : line->ideal_sectors;
    }
    self->loaded.cycles = (float)(L1_LATENCY + PASS_CYCLES * (cycles - 1));
    if (access->kind == ACCESS_READ && !(step->form->with & (WITH_L2_ONLY | WITH_STRONG))) {
        count_cached_read(self, step, &sectors, region);
        return KTUNE_OK;
    }
    self->loaded.misses = access->kind != ACCESS_WRITE;
    self->l2_requests += weight * sectors.lines;
    line->of[DEMAND_L2] += weight * sectors.count;
    region->read_bytes += access->kind == ACCESS_WRITE ? 0 : weight * sectors.count * SECTOR_BYTES;
    region->written_bytes += access->kind == ACCESS_READ ? 0 : weight * sectors.count * SECTOR_BYTES;
    if (access->kind == ACCESS_ATOMIC) {
        unsigned repeats = 1; /* the compiler has a warp add its integers up first */
        traffic_addresses(access, step->form->types[0]->kind == KIND_REAL || step->form->mode == MODE_CAS
                                      ? &repeats
                                      : NULL);
        line->of[DEMAND_ATOMIC] += weight * sectors.count * repeats;
        region->atomics += weight * sectors.count * repeats;
    }
    return KTUNE_OK;
}

/* NVVM leaves read-only loads as they are written, and ptxas drops those that repeat. */
static bool repeats_a_load(warp_counter *warp, const ptx_access *access)
{
    uint64_t key = hash_mix(warp->era) + access->bytes;
    EACH_LANE (lane, access->lanes)
        key = key * 31 + access->addresses[lane];
    uint64_t *entry = &warp->loads[hash_mix(key) % RECENT_LOADS];
    bool repeats = *entry == key;
    *entry = key;
    return repeats;
}

static ktune_status note_access(ptx_step *step, const ptx_access *access)
{
    ptx_counter *self = step->machine->context;
    const lowered_instruction *lowered = study_lowered(step->frame->function, step->instruction);
    unsigned bytes = MAXIMUM(access->bytes, lowered->widened);
    if (lowered->is_merged || access->kind == ACCESS_COPY_END || access->space == SPACE_PARAMETER)
        return KTUNE_OK;
    if ((step->form->with & WITH_READ_ONLY) &&
        (self->is_repeated = repeats_a_load(&self->warps[step->warp->number], access)))
        return KTUNE_OK;
    self->loaded.words += step->instruction->atoms[0].is_written ? (bytes + 3) / 4 : 0;
    if (access->space == SPACE_CONSTANT) {
        unsigned addresses = traffic_addresses(access, NULL);
        line_of(self, step)->of[DEMAND_CONSTANT] += weight_of(self, step) * addresses;
        self->loaded.cycles = (float)(SHARED_LATENCY + PASS_CYCLES * (addresses - 1));
        return KTUNE_OK;
    }
    line_of(self, step)->of[DEMAND_LOAD_STORE] +=
        access->kind == ACCESS_COPY_START ? 0 : weight_of(self, step);
    if (access->space == SPACE_GLOBAL)
        return count_global(self, step, access);
    if (access->space == SPACE_SHARED)
        count_shared(self, step, access, bytes);
    else
        count_local(self, step, access);
    return KTUNE_OK;
}

static ktune_status note_span(ptx_step *step, const ptx_span *span)
{
    ptx_counter *self = step->machine->context;
    line_counts *line = line_of(self, step);
    double bytes = weight_of(self, step) * (double)span->bytes, sectors = bytes / SECTOR_BYTES;
    region_counts *region = NULL;
    if (span->space == SPACE_SHARED)
        line->of[DEMAND_SHARED] += bytes / (span->agent == AGENT_PRODUCT ? PASS_BYTES : COPIED_PASS_BYTES);
    if (span->space != SPACE_GLOBAL)
        return KTUNE_OK;
    TRY(find_region(self, step, span->address, &region));
    line->of[DEMAND_L2] += sectors;
    self->asynchronous[DEMAND_L2] += sectors;
    self->l2_requests += sectors / SECTORS_IN_LINE;
    region->read_bytes += span->kind == ACCESS_WRITE ? 0 : bytes;
    region->written_bytes += span->kind == ACCESS_READ ? 0 : bytes;
    line->of[DEMAND_ATOMIC] += span->kind == ACCESS_ATOMIC ? sectors : 0;
    region->atomics += span->kind == ACCESS_ATOMIC ? sectors : 0;
    return KTUNE_OK;
}

static void pass_barrier(ptx_machine *machine, ptx_block *block, const ptx_barrier *barrier)
{
    (void)machine;
    (void)block;
    (void)barrier;
}

const ptx_observer ptx_counting = {frame_bytes, block_bytes,  before,    after,
                                   note_access, pass_barrier, note_span, NULL};
