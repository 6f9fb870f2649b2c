/* Runs a launch under the checks for what a GPU lets pass. */
#include <stdio.h>

#include "device/cuda/interpreter/races.h"
#include "device/cuda/interpreter/report.h"
#include "device/cuda/interpreter/schedule.h"
#include "device/cuda/interpreter/undefined.h"

typedef struct checker {
    race_finder races;
    undefined_tracker undefined;
} checker;

static size_t frame_bytes(const ptx_function *function)
{
    return function->row_count * sizeof(undefined_lanes);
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
    undefined_before(&self->undefined, step);
    return races_note_step(&self->races, step);
}

static ktune_status after(ptx_step *step)
{
    undefined_after(&((checker *)step->machine->context)->undefined, step);
    return KTUNE_OK;
}

static void note_writer(store_watch *watch, const ptx_access *access)
{
    EACH_LANE (lane, access->lanes) {
        if (watch->address - access->addresses[lane] >= access->bytes)
            continue;
        watch->writer.line = access->instruction->place.line;
        snprintf(watch->writer.file, sizeof watch->writer.file, "%s",
                 watch->writer.line ? access->instruction->place.file : "");
    }
}

static ktune_status note_access(ptx_step *step, const ptx_access *access)
{
    checker *self = step->machine->context;
    if (step->machine->launch->watch && access->space == SPACE_GLOBAL && access->kind != ACCESS_READ)
        note_writer(step->machine->launch->watch, access);
    undefined_access(&self->undefined, step, access,
                     (uint8_t *)step->warp->block->notes + races_block_bytes(step->machine));
    return races_note_access(&self->races, step, access);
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
    races_pass_barrier(&((checker *)machine->context)->races, block, barrier);
}

ktune_status ptx_run_checked(const ptx_launch *launch, uint64_t *steps)
{
    static const ptx_observer observer = {frame_bytes, block_bytes, before, after, note_access, pass_barrier};
    checker self = {0};
    ptx_machine machine;
    TRY(machine_open(&machine, launch, &observer, &self));
    ktune_status status = grid_run(&machine);
    *steps += machine.steps;
    races_close(&self.races, &machine);
    machine_close(&machine);
    return status;
}
