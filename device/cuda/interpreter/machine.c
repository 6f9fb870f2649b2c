#include "device/cuda/interpreter/machine.h"

#include <stdlib.h>
#include <string.h>

#include "device/cuda/interpreter/copies.h"

static const size_t DEFAULT_MAX_BYTES = (size_t)2 << 30;
enum { MAX_CALL_DEPTH = 1024, MAX_DYNAMIC_SHARED = 1 << 20 };

ktune_status machine_open(ptx_machine *machine, const ptx_launch *launch, const ptx_observer *observer,
                          void *context)
{
    double threads = (double)launch->block[0] * launch->block[1] * launch->block[2];
    /* As on a GPU, it is aligned only as it is declared, which matters to a swizzle. */
    size_t alignment = MAXIMUM(launch->module->dynamic_alignment, 16),
           dynamic =
               (launch->module->shared_end + 2 * PTX_SHARED_GAP + alignment - 1) / alignment * alignment;
    *machine = (ptx_machine){.launch = launch,
                             .observer = observer,
                             .context = context,
                             .dynamic_shared = dynamic,
                             .shared_bytes = dynamic + launch->dynamic_shared_bytes};
    if (threads < 1 || threads > MAX_WARPS * WARP_SIZE || launch->dynamic_shared_bytes > MAX_DYNAMIC_SHARED ||
        !launch->grid[0] || !launch->grid[1] || !launch->grid[2])
        return FAIL(KTUNE_OUT_OF_RESOURCES, "no GPU can launch this grid and block");
    machine->threads = (uint32_t)threads;
    TRY(ptx_cluster_shape(launch, machine->cluster_shape));
    machine->cluster_blocks =
        machine->cluster_shape[0] * machine->cluster_shape[1] * machine->cluster_shape[2];
    for (int axis = 0; axis < 3; axis++)
        machine->cluster_grid[axis] = launch->grid[axis] / machine->cluster_shape[axis];
    return launch->entry->is_parsed ? KTUNE_OK : FAIL(KTUNE_INVALID_INPUT, "the kernel has no body");
}

void machine_close(ptx_machine *machine)
{
    free(machine->joined);
}

ktune_status machine_allocate(ptx_machine *machine, size_t bytes, void **memory)
{
    size_t most = machine->launch->max_bytes ? machine->launch->max_bytes : DEFAULT_MAX_BYTES;
    *memory = NULL;
    if (bytes > most - machine->bytes)
        return FAIL(KTUNE_UNDECIDED, "the launch needs more than the interpreter's %zu MiB of memory",
                    most >> 20);
    if (!(*memory = calloc(bytes + 1, 1)))
        return FAIL_MEMORY();
    machine->bytes += bytes;
    return KTUNE_OK;
}

void machine_release(ptx_machine *machine, void *memory, size_t bytes)
{
    machine->bytes -= memory ? bytes : 0;
    free(memory);
}

/* ---- Frames ---- */

static ktune_status grow_stacks(ptx_machine *machine, ptx_warp *warp, size_t needed)
{
    if (needed <= warp->stack_bytes)
        return KTUNE_OK;
    size_t bytes = MAXIMUM((needed + 15) / 16 * 16, 2 * warp->stack_bytes);
    void *stacks = NULL;
    TRY(machine_allocate(machine, WARP_SIZE * bytes, &stacks));
    for (size_t lane = 0; warp->stacks && lane < WARP_SIZE; lane++)
        memcpy((char *)stacks + lane * bytes, warp->stacks + lane * warp->stack_bytes, warp->stack_bytes);
    machine_release(machine, warp->stacks, WARP_SIZE * warp->stack_bytes);
    warp->stacks = stacks;
    warp->stack_bytes = bytes;
    return KTUNE_OK;
}

ktune_status frame_open(ptx_machine *machine, ptx_warp *warp, const ptx_function *function, ptx_frame *caller,
                        uint32_t lanes, ptx_frame **result)
{
    enum { FRAME_ALIGNMENT = 128 };
    if (caller && caller->depth == MAX_CALL_DEPTH)
        return FAIL(KTUNE_UNDECIDED, "calls are nested more than %d deep", MAX_CALL_DEPTH);
    uint32_t base = caller ? caller->stack_base + caller->function->frame_bytes : 0;
    base = (base + FRAME_ALIGNMENT - 1) / FRAME_ALIGNMENT * FRAME_ALIGNMENT;
    size_t bytes = sizeof(ptx_frame) + function->row_count * sizeof(ptx_row) +
                   (machine->observer ? machine->observer->frame_bytes(function) : 0);
    TRY(grow_stacks(machine, warp, base + function->frame_bytes));
    TRY(machine_allocate(machine, bytes, (void **)result));
    ptx_frame *frame = *result;
    *frame = (ptx_frame){.function = function,
                         .caller = caller,
                         .older = warp->frames,
                         .lanes = lanes,
                         .depth = caller ? caller->depth + 1 : 0,
                         .stack_base = base,
                         .bytes = bytes,
                         .notes = frame->registers + function->row_count};
    warp->frames = frame;
    for (size_t i = 0; i < function->slots.count; i++) {
        const ptx_slot *slot = &function->slots.items[i];
        for (int lane = 0; slot->address.bank == BANK_REGISTER && lane < WARP_SIZE; lane++)
            frame->registers[slot->address.row][lane] = base + slot->offset;
    }
    return KTUNE_OK;
}

void frames_close_empty(ptx_machine *machine, ptx_warp *warp)
{
    for (ptx_frame **link = &warp->frames; *link;) {
        ptx_frame *frame = *link;
        if (frame->lanes & warp->alive) {
            link = &frame->older;
            continue;
        }
        *link = frame->older;
        machine_release(machine, frame, frame->bytes);
    }
    warp->has_empty_frames = false;
}

/* ---- Warps and blocks ---- */

void warp_move(ptx_warp *warp, ptx_path to)
{
    uint32_t kept = 0, left = to.frame ? to.lanes : 0;
    if (!to.lanes)
        return;
    for (uint32_t i = 0; i < warp->path_count; i++) {
        ptx_path path = warp->paths[i];
        if (!(path.lanes &= ~to.lanes))
            continue;
        bool both_at_barrier = path.wait == WAIT_AT_BARRIER && to.wait == WAIT_AT_BARRIER;
        if (left && path.frame == to.frame && path.next == to.next &&
            (both_at_barrier ? path.barrier == to.barrier
                             : path.wait != WAIT_AT_BARRIER && to.wait != WAIT_AT_BARRIER)) {
            path.lanes |= left;
            path.wait = to.wait;
            left = 0;
        }
        warp->paths[kept++] = path;
    }
    if (left)
        warp->paths[kept++] = to;
    warp->path_count = kept;
    if (to.frame)
        return;
    warp->has_empty_frames = true;
    warp->alive &= ~to.lanes;
    warp->block->live_warps -= !warp->alive;
    warp->block->cluster->live_blocks -= !warp->block->live_warps;
}

uint32_t machine_lanes(const ptx_machine *machine, uint32_t warp)
{
    uint32_t threads = machine->threads - MINIMUM(warp * WARP_SIZE, machine->threads);
    return threads >= WARP_SIZE ? ALL_LANES : (1U << threads) - 1;
}

static void set_special(ptx_warp *warp, int special, uint64_t number)
{
    for (int lane = 0; lane < WARP_SIZE; lane++)
        warp->specials[special][lane] = number;
}

static void set_launch_specials(const ptx_machine *machine, ptx_warp *warp)
{
    const ptx_launch *launch = machine->launch;
    for (int axis = 0; axis < 3; axis++) {
        uint32_t index = warp->block->index[axis], extent = machine->cluster_shape[axis];
        set_special(warp, SPECIAL_CLUSTER + axis, index / extent);
        set_special(warp, SPECIAL_CLUSTER_GRID + axis, machine->cluster_grid[axis]);
        set_special(warp, SPECIAL_BLOCK_IN_CLUSTER + axis, index % extent);
        set_special(warp, SPECIAL_CLUSTER_SHAPE + axis, extent);
    }
    set_special(warp, SPECIAL_RANK, warp->block->rank);
    set_special(warp, SPECIAL_CLUSTER_BLOCKS, machine->cluster_blocks);
    set_special(warp, SPECIAL_HAS_CLUSTERS, launch->cluster[0] || launch->entry->cluster[0]);
    if (launch->is_cooperative || machine->is_sample) {
        set_special(warp, SPECIAL_WORKSPACE_HIGH, WORKSPACE_ADDRESS >> 32);
        set_special(warp, SPECIAL_WORKSPACE_LOW, WORKSPACE_ADDRESS & UINT32_MAX);
    }
}

static void set_specials(const ptx_machine *machine, ptx_warp *warp)
{
    const ptx_launch *launch = machine->launch;
    for (uint32_t lane = 0; lane < WARP_SIZE; lane++) {
        uint32_t thread = warp->number * WARP_SIZE + lane, bit = 1U << lane;
        for (int axis = 0; axis < 3; thread /= launch->block[axis++]) {
            warp->specials[SPECIAL_THREAD + axis][lane] = thread % launch->block[axis];
            warp->specials[SPECIAL_BLOCK_SHAPE + axis][lane] = launch->block[axis];
            warp->specials[SPECIAL_BLOCK + axis][lane] = warp->block->index[axis];
            warp->specials[SPECIAL_GRID_SHAPE + axis][lane] = launch->grid[axis];
        }
        warp->specials[SPECIAL_LANE][lane] = lane;
        warp->specials[SPECIAL_LANES_EQUAL][lane] = bit;
        warp->specials[SPECIAL_LANES_BELOW][lane] = bit - 1;
        warp->specials[SPECIAL_LANES_UP_TO][lane] = bit | (bit - 1);
        warp->specials[SPECIAL_LANES_FROM][lane] = ~(bit - 1);
        warp->specials[SPECIAL_LANES_ABOVE][lane] = ~(bit | (bit - 1));
        warp->specials[SPECIAL_WARP][lane] = warp->number;
        warp->specials[SPECIAL_DYNAMIC_SHARED][lane] = machine->dynamic_shared;
        warp->specials[SPECIAL_DYNAMIC_SHARED_BYTES][lane] = launch->dynamic_shared_bytes;
    }
}

uint64_t machine_block_number(const ptx_machine *machine, uint64_t cluster, uint32_t rank)
{
    uint64_t number = 0, stride = 1;
    for (int axis = 0; axis < 3; stride *= machine->launch->grid[axis++]) {
        uint32_t extent = machine->cluster_shape[axis];
        number += stride * (cluster % machine->cluster_grid[axis] * extent + rank % extent);
        cluster /= machine->cluster_grid[axis];
        rank /= extent;
    }
    return number;
}

static ktune_status block_open(ptx_machine *machine, ptx_cluster *cluster, uint32_t rank, uint32_t warps)
{
    uint64_t number = machine_block_number(machine, cluster->number, rank);
    const ptx_launch *launch = machine->launch;
    uint32_t count = (machine->threads + WARP_SIZE - 1) / WARP_SIZE;
    size_t own = sizeof(ptx_block) + count * sizeof(ptx_warp),
           shared = (machine->shared_bytes + 15) / 16 * 16;
    size_t bytes = own + shared + (machine->observer ? machine->observer->block_bytes(machine) : 0);
    TRY(machine_allocate(machine, bytes, (void **)&cluster->blocks[rank]));
    ptx_block *block = cluster->blocks[rank];
    cluster->live_blocks++;
    *block = (ptx_block){.cluster = cluster,
                         .number = number,
                         .rank = rank,
                         .warp_count = count,
                         .shared = (char *)block + own,
                         .bytes = bytes,
                         .notes = (char *)block + own + shared};
    /* A NaN in every real type, so that a use shows in the outputs. */
    memset(block->shared, machine->is_sample ? 0 : 0xff, shared);
    const ptx_variable *reserved = ptx_reserved_shared(launch->module);
    if (reserved->address)
        memset(block->shared + reserved->address, 0, reserved->bytes);
    for (int axis = 0; axis < 3; number /= launch->grid[axis++])
        block->index[axis] = (uint32_t)(number % launch->grid[axis]);
    for (uint32_t i = 0; i < count; i++) {
        ptx_warp *warp = &block->warps[i];
        ptx_frame *frame = NULL;
        warp->block = block;
        warp->number = i;
        if (!(warps >> i & 1))
            continue;
        warp->alive = machine_lanes(machine, i);
        block->live_warps++;
        set_specials(machine, warp);
        set_launch_specials(machine, warp);
        TRY(frame_open(machine, warp, launch->entry, NULL, warp->alive, &frame));
        warp_move(warp, (ptx_path){frame, 0, warp->alive, PTX_NONE, WAIT_NONE, 0});
    }
    return KTUNE_OK;
}

static void block_close(ptx_machine *machine, ptx_block *block)
{
    if (!block)
        return;
    for (ptx_warp *warp = block->warps; warp < block->warps + block->warp_count; warp++) {
        warp->alive = 0;
        frames_close_empty(machine, warp);
        machine_release(machine, warp->stacks, WARP_SIZE * warp->stack_bytes);
        if (warp->copies)
            machine_release(machine, warp->copies, ptx_copies_bytes(warp->copies->capacity));
    }
    machine_release(machine, block, block->bytes);
}

ktune_status cluster_open(ptx_machine *machine, uint64_t number, uint32_t ranks, uint32_t warps,
                          ptx_cluster **result)
{
    TRY(machine_allocate(machine, sizeof **result, (void **)result));
    (*result)->number = number;
    for (uint32_t rank = 0; rank < machine->cluster_blocks; rank++)
        TRY(ranks >> rank & 1 ? block_open(machine, *result, rank, warps) : KTUNE_OK);
    return KTUNE_OK;
}

void cluster_close(ptx_machine *machine, ptx_cluster *cluster)
{
    for (uint32_t rank = 0; cluster && rank < machine->cluster_blocks; rank++)
        block_close(machine, cluster->blocks[rank]);
    machine_release(machine, cluster, sizeof *cluster);
}
