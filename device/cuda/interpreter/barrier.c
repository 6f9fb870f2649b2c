#include "device/cuda/interpreter/barrier.h"

#include "device/cuda/interpreter/instructions.h"
#include "device/cuda/interpreter/report.h"

/* Threads that have exited are not waited for. A count of threads goes by whole warps. */
static bool is_complete(const ptx_block *block, const ptx_barrier *barrier)
{
    uint32_t warps = 0;
    for (uint32_t i = 0; i < block->warp_count; i++) {
        bool is_missing = block->warps[i].alive & ~barrier->arrived[i];
        if (is_missing && !barrier->expected)
            return false;
        warps += barrier->arrived[i] && !is_missing;
    }
    return warps * WARP_SIZE >= barrier->expected;
}

static uint64_t reduction_of(const ptx_block *block, const ptx_barrier *barrier, ptx_mode mode)
{
    uint32_t threads = 0;
    for (uint32_t i = 0; i < block->warp_count; i++)
        threads += (uint32_t)__builtin_popcount(barrier->arrived[i]);
    return mode == MODE_COUNT ? barrier->true_count
           : mode == MODE_AND ? barrier->true_count == threads
                              : barrier->true_count > 0;
}

static void wake(ptx_warp *warp, uint32_t number)
{
    for (uint32_t i = 0; i < warp->path_count;) {
        ptx_path path = warp->paths[i++];
        if (path.wait != WAIT_AT_BARRIER || path.barrier != number)
            continue;
        const ptx_instruction *instruction = &path.frame->function->code.items[path.next];
        if (instruction->atoms[0].is_written) {
            uint64_t result =
                reduction_of(warp->block, &warp->block->barriers[number], instruction->form->mode);
            EACH_LANE (lane, path.lanes)
                path.frame->registers[instruction->atoms[0].row][lane] = result;
        }
        warp_move(warp, (ptx_path){path.frame, path.next + 1, path.lanes, instruction->block, WAIT_NONE, 0});
        i = 0;
    }
}

static void release(ptx_machine *machine, ptx_block *block, uint32_t number)
{
    if (machine->observer)
        machine->observer->pass_barrier(machine, block, &block->barriers[number]);
    for (uint32_t i = 0; i < block->warp_count; i++)
        wake(&block->warps[i], number);
    block->barriers[number] = (ptx_barrier){0};
}

void barriers_release(ptx_machine *machine, ptx_block *block, bool is_forced)
{
    for (uint32_t i = 0; i < BARRIER_COUNT; i++)
        if (block->barriers[i].first && (is_forced || is_complete(block, &block->barriers[i])))
            release(machine, block, i);
}

static ktune_status arrive(ptx_step *step)
{
    const ptx_instruction *instruction = step->instruction;
    int reduces = instruction->atoms[0].is_written, last = instruction->operand_count - 1;
    uint32_t lane = (uint32_t)__builtin_ctz(step->lanes),
             number = step_row(step, reduces)[lane] % BARRIER_COUNT;
    ptx_barrier *barrier = &step->warp->block->barriers[number];
    barrier->first = barrier->first ? barrier->first : instruction;
    barrier->expected = last > 2 * reduces ? (uint32_t)step_row(step, reduces + 1)[lane] : 0;
    barrier->arrived[step->warp->number] |= step->lanes;
    if (reduces)
        barrier->true_count += (uint32_t)__builtin_popcount(
            step->lanes & row_truths(step_row(step, last), instruction->operands[last].is_negated));
    uint32_t position = frame_position(step->frame, instruction);
    if (!reduces && step->form->opcode->operands[1] == 's') /* only `arrive` needs a count */
        step_move(step, step->lanes, position + 1);
    else
        warp_move(step->warp, (ptx_path){step->frame, position, step->lanes, instruction->block,
                                         WAIT_AT_BARRIER, (uint8_t)number});
    if (is_complete(step->warp->block, barrier))
        release(step->machine, step->warp->block, number);
    return KTUNE_OK;
}

#define BARRIERS(name)                                                                                       \
    {name ".sync", "s?s", NULL, NULL, "aligned", arrive, COST_BARRIER, FLOW_BARRIER},                        \
        {name ".arrive", "ss", NULL, NULL, "aligned", arrive, COST_CONTROL, FLOW_BARRIER},                   \
    {                                                                                                        \
        name ".red", "dss?s", "u32 pred", NULL, "aligned popc and or", arrive, COST_BARRIER, FLOW_BARRIER    \
    }

const ptx_opcode ptx_barrier_instructions[] = {
    BARRIERS("bar"), BARRIERS("bar.cta"), BARRIERS("barrier"), BARRIERS("barrier.cta"), {0},
};
