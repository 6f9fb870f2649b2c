#include "device/cuda/interpreter/accumulators.h"

#include "device/cuda/interpreter/report.h"

void accumulators_check(const ptx_step *step, uint32_t *groups)
{
    const ptx_instruction *instruction = step->instruction;
    const ptx_atom *end = instruction->atoms + instruction->atom_count;
    const ptx_warp *warp = step->warp;
    uint32_t group = 0; /* that has to be complete before the result is */
    if (!step->lanes)
        return;
    uint32_t lane = (uint32_t)__builtin_ctz(step->lanes);
    for (const ptx_atom *atom = instruction->atoms; atom < end; atom++)
        if (atom->bank == BANK_REGISTER && !atom->is_written)
            group = MAXIMUM(group, groups[atom->row]);
    if (group > warp->completed_products && step->form->opcode->cost != COST_MOVE) {
        ptx_report(step->machine, FINDING_RACE, instruction,
                   "%s reads the result of a wgmma, with no wgmma.wait_group for its group between",
                   ptx_name_lane(step, lane).text);
        group = 0;
    }
    if (ptx_is_warpgroup_product(step->form)) {
        if (!warp->has_fenced_products)
            ptx_report(step->machine, FINDING_RACE, instruction,
                       "%s runs its first wgmma with no wgmma.fence before it",
                       ptx_name_lane(step, lane).text);
        group = warp->committed_products + 1;
    }
    for (const ptx_atom *atom = instruction->atoms; atom < end && atom->is_written; atom++)
        groups[atom->row] = group;
}
