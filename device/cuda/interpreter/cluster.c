#include "device/cuda/interpreter/cluster.h"

#include "device/cuda/interpreter/instructions.h"
#include "device/cuda/interpreter/report.h"

/* ---- The barrier. In a sample, nobody waits at it ---- */

static void end_phase_if_complete(const ptx_step *step)
{
    ptx_block *const *blocks = step->warp->block->cluster->blocks;
    uint32_t count = step->machine->cluster_blocks, any = 0;
    for (uint32_t rank = 0; rank < count; rank++) {
        for (uint32_t i = 0; i < blocks[rank]->warp_count; i++) {
            const ptx_warp *warp = &blocks[rank]->warps[i];
            if (warp->alive & ~warp->cluster_arrived)
                return;
            any |= warp->cluster_arrived;
        }
    }
    if (!any)
        return;
    step_tell(step, EVENT_PHASE_END);
    for (uint32_t rank = 0; rank < count; rank++)
        for (uint32_t i = 0; i < blocks[rank]->warp_count; i++)
            blocks[rank]->warps[i].cluster_arrived = 0;
}

void cluster_note_exit(const ptx_step *step)
{
    if (step->machine->is_sample)
        return;
    step->warp->block->cluster->idle_steps = 0;
    end_phase_if_complete(step);
    if (!step->warp->block->live_warps)
        step_tell(step, EVENT_BLOCK_END);
}

static ktune_status refuse_lanes(const ptx_step *step, uint32_t lanes, const char *deed)
{
    return ptx_fault(step->machine, FINDING_BARRIER, step->instruction, "%s %s",
                     ptx_name_lane(step, (uint32_t)__builtin_ctz(lanes)).text, deed);
}

static ktune_status arrive(ptx_step *step)
{
    ptx_warp *warp = step->warp;
    if (step->machine->is_sample)
        return KTUNE_OK;
    if (step->lanes & warp->cluster_arrived)
        return refuse_lanes(step, step->lanes & warp->cluster_arrived,
                            "arrives at the cluster's barrier again, before it has completed");
    warp->cluster_arrived |= step->lanes;
    warp->cluster_unwaited |= step->lanes;
    warp->block->cluster->idle_steps = 0;
    step_tell(step, EVENT_ARRIVAL);
    end_phase_if_complete(step);
    return KTUNE_OK;
}

static ktune_status await_phase(ptx_step *step)
{
    ptx_warp *warp = step->warp;
    if (step->machine->is_sample)
        return KTUNE_OK;
    if (step->lanes & ~warp->cluster_unwaited)
        return refuse_lanes(step, step->lanes & ~warp->cluster_unwaited,
                            "waits at the cluster's barrier without having arrived");
    if ((step->repeats = step->lanes & warp->cluster_arrived)) {
        step_stall(step, step->lanes);
        return KTUNE_OK;
    }
    warp->cluster_unwaited &= ~step->lanes;
    warp->stall.instruction = NULL;
    step_tell(step, EVENT_PHASE_SEEN);
    return KTUNE_OK;
}

/* ---- Addresses ---- */

/* A rank that the cluster lacks gives an address that is out of bounds. */
static ktune_status map_address(ptx_step *step)
{
    const uint64_t ranks = 0xff, offset = (uint64_t)step->instruction->operands[1].offset;
    EACH_LANE (lane, step->lanes) {
        uint64_t rank = (uint32_t)step_row(step, 2)[lane];
        step_row(step, 0)[lane] = ((step_row(step, 1)[lane] + offset) & ~(ranks << RANK_SHIFT)) |
                                  MINIMUM(rank + 1, ranks) << RANK_SHIFT;
    }
    return KTUNE_OK;
}

static ktune_status rank_of_address(ptx_step *step)
{
    EACH_LANE (lane, step->lanes) {
        uint32_t ranked = (uint32_t)step_row(step, 1)[lane] >> RANK_SHIFT;
        step_row(step, 0)[lane] = ranked ? ranked - 1 : step->warp->block->rank;
    }
    return KTUNE_OK;
}

/* clang-format off */
const ptx_opcode ptx_cluster_instructions[] = {
    {"barrier.cluster.arrive", "", NULL, NULL, "release relaxed aligned", arrive, COST_CONTROL, FLOW_EFFECT},
    {"barrier.cluster.wait", "", NULL, NULL, "acquire aligned", await_phase, COST_BARRIER, FLOW_EFFECT},
    {"mapa", "dss", "u32 u64", NULL, "shared::cluster", map_address, COST_LOGIC, FLOW_COMPUTE},
    {"getctarank", "ds", "u32 u64", NULL, "shared::cluster", rank_of_address, COST_LOGIC, FLOW_COMPUTE},
    {0},
};
/* clang-format on */
