#include "device/cuda/interpreter/order.h"

#include <stdlib.h>
#include <string.h>

/* A vector has a time for each agent of each block: what that agent did before then is over. A block's agents
 * are its warps. In an asynchronous module they are followed by a row of as many for each further kind of
 * ptx_agent but the last, a row for what the warps have fenced off from the asynchronous proxy, and its
 * mbarriers. */
enum { ROW_FENCED = AGENT_MBARRIER, ROW_COUNT };
/* More than these share their vectors, which only orders more. */
enum { MBARRIERS = 64, GROUPS = 8 };

typedef struct order_warp {
    uint32_t lanes[WARP_SIZE][WARP_SIZE]; /* a vector for each lane, over the warp's lanes */
    uint32_t released, acquired;
    uint32_t copy_groups[WARP_SIZE], commit_times[WARP_SIZE][GROUPS];
} order_warp;

/* Its vectors follow its warps. They are each warp's own, then two for each barrier, then a ring of groups
 * for each warpgroup. A barrier's first gathers the arrivals, and its second is a copy from the end of the
 * last phase. The first barrier is the cluster's, in its first block. */
typedef struct block_notes {
    uint32_t acquired, mbarrier_count;
    uint32_t mbarriers[MBARRIERS]; /* addresses */
    order_warp warps[];
} block_notes;

static uint32_t warp_count(const ptx_machine *machine)
{
    return (machine->threads + WARP_SIZE - 1) / WARP_SIZE;
}

static uint32_t agent_count(const ptx_machine *machine)
{
    return machine->launch->module->is_asynchronous ? ROW_COUNT * warp_count(machine) + MBARRIERS
                                                    : warp_count(machine);
}

static size_t vector_length(const ptx_machine *machine)
{
    return (size_t)agent_count(machine) * machine->cluster_blocks;
}

size_t order_block_bytes(const ptx_machine *machine)
{
    size_t warps = warp_count(machine), vectors = warps + 2;
    if (machine->launch->module->is_asynchronous)
        vectors += 2 * MBARRIERS + (warps + WARPGROUP_WARPS - 1) / WARPGROUP_WARPS * GROUPS;
    size_t bytes = sizeof(block_notes) + warps * sizeof(order_warp) +
                   vectors * vector_length(machine) * sizeof(uint32_t);
    return (bytes + 15) / 16 * 16;
}

void order_close(order_tracker *self)
{
    free(self->released.items);
}

static order_warp *notes_of(const ptx_warp *warp)
{
    return &((block_notes *)warp->block->notes)->warps[warp->number];
}

static uint32_t *vector_at(const ptx_machine *machine, const ptx_block *block, uint32_t number)
{
    return (uint32_t *)(((block_notes *)block->notes)->warps + block->warp_count) +
           number * vector_length(machine);
}

static uint32_t *vector_of(const ptx_machine *machine, const ptx_warp *warp)
{
    return vector_at(machine, warp->block, warp->number);
}

static uint32_t entry_of(const ptx_machine *machine, const ptx_warp *warp, uint32_t row)
{
    return warp->block->rank * agent_count(machine) + row * warp->block->warp_count + warp->number;
}

static uint32_t mbarrier_number(ptx_shared_place place)
{
    block_notes *notes = place.block->notes;
    for (uint32_t i = 0; i < notes->mbarrier_count; i++)
        if (notes->mbarriers[i] == place.address)
            return i;
    if (notes->mbarrier_count == MBARRIERS)
        return place.address / 8 % MBARRIERS;
    notes->mbarriers[notes->mbarrier_count] = place.address;
    return notes->mbarrier_count++;
}

static uint32_t mbarrier_entry(const ptx_machine *machine, ptx_shared_place place)
{
    return place.block->rank * agent_count(machine) + ROW_COUNT * place.block->warp_count +
           mbarrier_number(place);
}

static uint32_t *barrier_vectors(const ptx_machine *machine, ptx_shared_place place)
{
    const ptx_block *block = place.address ? place.block : place.block->cluster->blocks[0];
    return vector_at(machine, block,
                     block->warp_count + (place.address ? 2 + 2 * mbarrier_number(place) : 0));
}

static uint32_t *group_vector(const ptx_machine *machine, const ptx_warp *warp, uint32_t group)
{
    return vector_at(machine, warp->block,
                     warp->block->warp_count + 2 + 2 * MBARRIERS + warp->number / WARPGROUP_WARPS * GROUPS +
                         group % GROUPS);
}

static uint32_t block_serial(const ptx_machine *machine, const ptx_block *block)
{
    return (uint32_t)(block->cluster->number * machine->cluster_blocks + block->rank);
}

uint64_t order_block_number(const ptx_machine *machine, const order_stamp *stamp)
{
    return machine_block_number(machine, stamp->block / machine->cluster_blocks,
                                stamp->block % machine->cluster_blocks);
}

/* ---- What orders ---- */

static void join(const ptx_machine *machine, uint32_t *to, const uint32_t *from)
{
    for (size_t i = 0, length = vector_length(machine); i < length; i++)
        to[i] = MAXIMUM(to[i], from[i]);
}

static void publish(order_tracker *self, const ptx_machine *machine, const ptx_warp *warp, uint32_t *to)
{
    join(machine, to, vector_of(machine, warp));
    to[entry_of(machine, warp, AGENT_THREAD)] = ++self->now;
}

static void join_lanes(order_tracker *self, order_warp *warp, uint32_t lanes)
{
    uint32_t joined[WARP_SIZE] = {0};
    self->now++;
    EACH_LANE (lane, lanes == ALL_LANES ? 0 : lanes)
        for (int other = 0; other < WARP_SIZE; other++)
            joined[other] = MAXIMUM(joined[other], warp->lanes[lane][other]);
    EACH_LANE (lane, lanes)
        joined[lane] = self->now;
    EACH_LANE (lane, lanes)
        memcpy(warp->lanes[lane], joined, sizeof joined);
}

void order_pass_barrier(order_tracker *self, const ptx_machine *machine, ptx_block *block,
                        const ptx_barrier *barrier)
{
    uint32_t *joined = NULL;
    for (uint32_t i = 0; i < block->warp_count && !joined; i++)
        joined = barrier->arrived[i] ? vector_of(machine, &block->warps[i]) : NULL;
    for (uint32_t i = 0; joined && i < block->warp_count; i++)
        if (barrier->arrived[i] || !barrier->expected)
            publish(self, machine, &block->warps[i], joined);
    for (uint32_t i = 0; joined && i < block->warp_count; i++)
        if (barrier->arrived[i])
            memmove(vector_of(machine, &block->warps[i]), joined, vector_length(machine) * sizeof *joined);
}

ktune_status order_note_step(order_tracker *self, const ptx_step *step)
{
    const ptx_opcode *opcode = step->form->opcode;
    if (opcode->flow == FLOW_COMPUTE || !step->lanes)
        return KTUNE_OK;
    order_warp *warp = notes_of(step->warp);
    if (opcode->flow == FLOW_WARP)
        join_lanes(self, warp, step->lanes);
    /* Of the instructions that name their lanes, only __syncwarp orders memory. */
    for (uint32_t left = opcode->flow == FLOW_MEMBERS && opcode->cost == COST_CONTROL ? step->lanes : 0;
         left;) {
        uint32_t first = (uint32_t)__builtin_ctz(left),
                 members = (uint32_t)step_row(step, 0)[first] | 1U << first;
        join_lanes(self, warp, members & (step->lanes | ~step->warp->alive));
        left &= ~members;
    }
    if (opcode->cost != COST_FENCE && !(opcode->cost == COST_MEMORY && (step->form->with & WITH_RELEASE)))
        return KTUNE_OK;
    uint32_t block = block_serial(step->machine, step->warp->block);
    while (self->released.count <= block)
        TRY(ARRAY_PUSH(&self->released, 0));
    warp->released = self->released.items[block] = ++self->now;
    return KTUNE_OK;
}

void order_note_access(order_tracker *self, const ptx_step *step, bool acquires)
{
    if (acquires)
        ((block_notes *)step->warp->block->notes)->acquired = notes_of(step->warp)->acquired = self->now;
    if (step->form->opcode->flow == FLOW_WARP)
        join_lanes(self, notes_of(step->warp), step->lanes);
}

static void end_phase(order_tracker *self, const ptx_machine *machine, ptx_shared_place place)
{
    uint32_t *gathered = barrier_vectors(machine, place);
    if (place.address)
        gathered[mbarrier_entry(machine, place)] = ++self->now;
    for (uint32_t rank = 0; !place.address && rank < machine->cluster_blocks; rank++) {
        const ptx_block *block = place.block->cluster->blocks[rank];
        for (const ptx_warp *warp = block->warps; warp < block->warps + block->warp_count; warp++)
            if (!warp->alive)
                publish(self, machine, warp, gathered);
    }
    memcpy(gathered + vector_length(machine), gathered, vector_length(machine) * sizeof *gathered);
}

static void commit_copies(order_tracker *self, const ptx_step *step)
{
    order_warp *warp = notes_of(step->warp);
    self->now++;
    EACH_LANE (lane, step->lanes)
        warp->commit_times[lane][++warp->copy_groups[lane] % GROUPS] = self->now;
}

static void await_copies(const ptx_step *step, uint32_t *vector)
{
    const order_warp *warp = notes_of(step->warp);
    uint32_t *reads = &vector[entry_of(step->machine, step->warp, AGENT_BULK_READ)],
             *writes = &vector[entry_of(step->machine, step->warp, AGENT_BULK_WRITE)];
    EACH_LANE (lane, step->lanes) {
        uint32_t pending = (uint32_t)step_row(step, 0)[lane], groups = warp->copy_groups[lane];
        uint32_t time = groups > pending ? warp->commit_times[lane][(groups - pending) % GROUPS] : 0;
        *reads = MAXIMUM(*reads, time);
        *writes = step->form->with & WITH_READS_ONLY ? *writes : MAXIMUM(*writes, time);
    }
}

/* It covers all that the warp knows of, so it may stand on either side of a barrier. */
static void fence_proxy(order_tracker *self, const ptx_step *step, uint32_t *vector)
{
    const ptx_machine *machine = step->machine;
    uint32_t warps = warp_count(machine);
    for (uint32_t *block = vector; block < vector + vector_length(machine); block += agent_count(machine))
        for (uint32_t i = 0; i < warps; i++)
            block[ROW_FENCED * warps + i] = MAXIMUM(block[ROW_FENCED * warps + i], block[i]);
    vector[entry_of(machine, step->warp, ROW_FENCED)] = ++self->now;
}

void order_note_event(order_tracker *self, const ptx_step *step, ptx_event event, ptx_shared_place place)
{
    const ptx_machine *machine = step->machine;
    const ptx_warp *warp = step->warp;
    uint32_t *vector = vector_of(machine, warp);
    switch (event) {
    case EVENT_ARRIVAL:
        publish(self, machine, warp, barrier_vectors(machine, place));
        break;
    case EVENT_PHASE_END:
        end_phase(self, machine, place);
        break;
    case EVENT_PHASE_SEEN:
        join(machine, vector, barrier_vectors(machine, place) + vector_length(machine));
        break;
    case EVENT_PRODUCTS_COMMITTED:
        vector = group_vector(machine, warp, warp->committed_products);
        publish(self, machine, warp, vector);
        vector[entry_of(machine, warp, AGENT_PRODUCT)] = self->now;
        break;
    case EVENT_PRODUCTS_AWAITED:
        join(machine, vector, group_vector(machine, warp, warp->completed_products));
        break;
    case EVENT_COPIES_COMMITTED:
        commit_copies(self, step);
        break;
    case EVENT_COPIES_AWAITED:
        await_copies(step, vector);
        break;
    case EVENT_PROXY_FENCE:
        fence_proxy(self, step, vector);
        break;
    case EVENT_BLOCK_END:
        break;
    }
}

/* ---- What is ordered ---- */

order_stamp order_stamp_now(order_tracker *self, const ptx_step *step, ptx_access_kind kind, ptx_agent agent,
                            ptx_shared_place mbarrier)
{
    const ptx_machine *machine = step->machine;
    return (order_stamp){.instruction = step->instruction,
                         .time = ++self->now,
                         .block = block_serial(machine, step->warp->block),
                         .thread = (uint16_t)(step->warp->number * WARP_SIZE),
                         .clock = (uint16_t)(agent == AGENT_MBARRIER ? mbarrier_entry(machine, mbarrier)
                                                                     : entry_of(machine, step->warp, agent)),
                         .kind = (uint8_t)kind,
                         .agent = (uint8_t)agent};
}

order_view order_view_of(const order_tracker *self, const ptx_machine *machine, const ptx_warp *warp)
{
    const block_notes *notes = warp->block->notes;
    uint32_t block = block_serial(machine, warp->block);
    return (order_view){self,
                        vector_of(machine, warp),
                        notes->warps,
                        notes_of(warp),
                        block,
                        block - warp->block->rank,
                        machine->cluster_blocks,
                        warp->block->warp_count,
                        notes->acquired};
}

bool order_follows_otherwise(const order_view *view, const order_stamp *old, uint32_t thread)
{
    const order_tracker *self = view->tracker;
    if (old->block != view->block)
        return old->block < self->released.count && self->released.items[old->block] > old->time &&
               view->acquired > old->time;
    const order_warp *other = &view->warps[old->thread / WARP_SIZE];
    return (other == view->warp && old->agent == AGENT_THREAD &&
            other->lanes[thread % WARP_SIZE][old->thread % WARP_SIZE] > old->time) ||
           (other->released > old->time && view->warp->acquired > old->time);
}

bool order_is_fenced(const order_view *view, const order_stamp *old)
{
    return view->vector[old->clock + ROW_FENCED * view->warp_count] > old->time;
}
