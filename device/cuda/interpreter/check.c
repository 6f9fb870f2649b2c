/* Runs a launch under the checks for what a GPU lets pass. */
#include <stdio.h>

#include "device/cuda/interpreter/accumulators.h"
#include "device/cuda/interpreter/races.h"
#include "device/cuda/interpreter/report.h"
#include "device/cuda/interpreter/schedule.h"
#include "device/cuda/interpreter/undefined.h"

typedef struct checker {
    race_finder races;
    undefined_tracker undefined;
    size_t race_bytes; /* of a block's notes; the states of its shared memory follow them */
} checker;

/* Each row's undefined lanes, and then each row's group of products. */
static size_t frame_bytes(const ptx_function *function)
{
    return function->row_count * (sizeof(undefined_lanes) + sizeof(uint32_t));
}

static size_t block_bytes(const ptx_machine *machine)
{
    return races_block_bytes(machine) + machine->shared_bytes;
}

/* Unlike `barrier.sync`, __syncthreads must be the same instruction for all. */
static void check_same_barrier(const ptx_step *step)
{
    const ptx_instruction *own = step->instruction;
    int reduces = own->atoms[0].is_written;
    uint32_t lane = (uint32_t)__builtin_ctz(step->lanes);
    const ptx_instruction *first =
        step->warp->block->barriers[step_row(step, reduces)[lane] % BARRIER_COUNT].first;
    bool is_aligned = own->form->spelling[3] == '.' || (own->form->with & WITH_ALIGNED);
    if (first && first != own && is_aligned && own->operand_count == 1 + 2 * reduces)
        ptx_report(step->machine, FINDING_BARRIER, own,
                   "%s waits at this barrier, while others of its block wait at %s",
                   ptx_name_lane(step, lane).text, ptx_name_place(first).text);
}

static void check_own_lane(const ptx_step *step)
{
    const uint64_t *masks = step_row(step, step->instruction->operand_count - 1);
    EACH_LANE (lane, step->lanes)
        if (!(masks[lane] >> lane & 1))
            ptx_report(step->machine, FINDING_BARRIER, step->instruction,
                       "%s runs this, and the mask %#x leaves it out", ptx_name_lane(step, lane).text,
                       (uint32_t)masks[lane]);
}

static ktune_status before(ptx_step *step)
{
    checker *self = step->machine->context;
    if (step->lanes && step->form->opcode->flow == FLOW_BARRIER)
        check_same_barrier(step);
    if (step->form->opcode->flow == FLOW_MEMBERS)
        check_own_lane(step);
    if (step->machine->launch->module->is_asynchronous)
        accumulators_check(
            step, (uint32_t *)((undefined_lanes *)step->frame->notes + step->frame->function->row_count));
    undefined_before(&self->undefined, step);
    return order_note_step(&self->races.order, step);
}

static ktune_status after(ptx_step *step)
{
    undefined_after(&((checker *)step->machine->context)->undefined, step);
    return KTUNE_OK;
}

static void note_writer(store_watch *watch, const ptx_instruction *instruction, uint64_t address,
                        uint64_t bytes)
{
    if (watch->address - address >= bytes)
        return;
    watch->writer.line = instruction->place.line;
    snprintf(watch->writer.file, sizeof watch->writer.file, "%s",
             watch->writer.line ? instruction->place.file : "");
}

static ktune_status note_access(ptx_step *step, const ptx_access *access)
{
    checker *self = step->machine->context;
    store_watch *watch = step->machine->launch->watch;
    if (watch && access->space == SPACE_GLOBAL && access->kind != ACCESS_READ)
        EACH_LANE (lane, access->lanes)
            note_writer(watch, access->instruction, access->addresses[lane], access->bytes);
    undefined_access(&self->undefined, step, access, (uint8_t *)access->block->notes + self->race_bytes);
    return races_note_access(&self->races, step, access);
}

static ktune_status note_span(ptx_step *step, const ptx_span *span)
{
    checker *self = step->machine->context;
    store_watch *watch = step->machine->launch->watch;
    if (watch && span->space == SPACE_GLOBAL && span->kind != ACCESS_READ)
        note_writer(watch, step->instruction, span->address, span->bytes);
    if (span->space == SPACE_SHARED)
        undefined_span(&self->undefined, step, span, (uint8_t *)span->block->notes + self->race_bytes);
    return races_note_span(&self->races, step, span);
}

static void note_event(const ptx_step *step, ptx_event event, ptx_shared_place place)
{
    checker *self = step->machine->context;
    if (event == EVENT_BLOCK_END)
        races_note_block_end(&self->races, step->machine, place.block);
    order_note_event(&self->races.order, step, event, place);
}

static void pass_barrier(ptx_machine *machine, ptx_block *block, const ptx_barrier *barrier)
{
    for (uint32_t i = 0; i < block->warp_count && !barrier->expected; i++) {
        uint32_t missing = machine_lanes(machine, i) & ~barrier->arrived[i];
        if (missing)
            ptx_report(
                machine, FINDING_BARRIER, barrier->first,
                "%s exits without reaching this barrier; GPUs let that pass, but CUDA leaves it undefined",
                ptx_name_thread(machine, block->number, i * WARP_SIZE + (uint32_t)__builtin_ctz(missing))
                    .text);
    }
    order_pass_barrier(&((checker *)machine->context)->races.order, machine, block, barrier);
}

ktune_status ptx_run_checked(const ptx_launch *launch, uint64_t *steps)
{
    static const ptx_observer observer = {frame_bytes, block_bytes,  before,    after,
                                          note_access, pass_barrier, note_span, note_event};
    checker self = {0};
    ptx_machine machine;
    TRY(machine_open(&machine, launch, &observer, &self));
    self.races = races_open(&machine);
    self.race_bytes = races_block_bytes(&machine);
    ktune_status status = grid_run(&machine);
    *steps += machine.steps;
    races_close(&self.races, &machine);
    machine_close(&machine);
    return status;
}
