/* Copies of runs of bytes, their groups, and the stores that signal an mbarrier as a copy does. */
#include "device/cuda/interpreter/bulk.h"

#include <string.h>

#include "device/cuda/interpreter/access.h"
#include "device/cuda/interpreter/instructions.h"
#include "device/cuda/interpreter/mbarrier.h"
#include "device/cuda/interpreter/memory.h"
#include "device/cuda/interpreter/report.h"

static ktune_status add_target(ptx_step *step, ptx_span span, int mbarrier, uint32_t alignment,
                               bulk_targets *targets)
{
    ptx_block *chosen = span.block;
    span.address = chosen ? SHARED_OFFSET(span.address) : span.address;
    TRY(span_resolve(step, &span, alignment));
    TRY(mbarrier_find(step, mbarrier, span.lane, chosen, &span.mbarrier));
    targets->spans[targets->count++] = span;
    if (span.mbarrier.block == span.block)
        return KTUNE_OK;
    return ptx_fault(step->machine, FINDING_BARRIER, step->instruction,
                     "%s writes to one block's shared memory, and signals an mbarrier of another",
                     ptx_name_lane(step, span.lane).text);
}

ktune_status bulk_find_targets(ptx_step *step, uint32_t lane, int mbarrier, uint64_t bytes,
                               uint32_t alignment, bulk_targets *result)
{
    ptx_block *own = step->warp->block;
    bool multicasts = step->form->with & WITH_MULTICAST;
    uint32_t blocks = step->machine->cluster_blocks;
    ptx_span span = {step->form->mode ? ACCESS_ATOMIC : ACCESS_WRITE,
                     SPACE_SHARED,
                     AGENT_MBARRIER,
                     lane,
                     access_address(step, 0, lane),
                     .bytes = bytes};
    result->count = 0;
    if (mbarrier + multicasts >= step->instruction->operand_count ||
        step->instruction->operands[mbarrier].kind != OPERAND_ADDRESS)
        return ptx_refuse_instruction(step->instruction, " with these operands");
    if (!multicasts)
        return add_target(step, span, mbarrier, alignment, result);
    uint32_t mask = (uint16_t)step_row(step, mbarrier + 1)[lane];
    if ((!mask || mask >> blocks) && !step->machine->is_sample)
        return ptx_fault(step->machine, FINDING_OUT_OF_BOUNDS, step->instruction,
                         "%s multicasts with the mask %#x, and its cluster has %u block%s",
                         ptx_name_lane(step, lane).text, mask, blocks, blocks == 1 ? "" : "s");
    for (uint32_t i = 0; i < blocks; i++) {
        uint32_t rank = (own->rank + i) % blocks;
        span.block = step->machine->is_sample ? own : own->cluster->blocks[rank];
        TRY(mask >> rank & 1 ? add_target(step, span, mbarrier, alignment, result) : KTUNE_OK);
    }
    return KTUNE_OK;
}

ktune_status bulk_signal_targets(ptx_step *step, const bulk_targets *targets)
{
    for (const ptx_span *span = targets->spans; span < targets->spans + targets->count; span++)
        TRY(mbarrier_complete(step, span->lane, span->mbarrier, span->bytes));
    return KTUNE_OK;
}

ktune_status bulk_write(ptx_step *step, const ptx_span *to, const char *from, const ptx_type *type)
{
    TRY(span_tell(step, to));
    if (!to->data || !from || step->instruction->is_unneeded)
        return KTUNE_OK;
    if (step->form->mode)
        memory_reduce(step->form, type, to->data, from, to->bytes);
    else
        memmove(to->data, from, to->bytes);
    return KTUNE_OK;
}

/* ---- Copies ---- */

static ktune_status copy_to_global(ptx_step *step, ptx_span from)
{
    ptx_span to = {step->form->mode ? ACCESS_ATOMIC : ACCESS_WRITE,
                   SPACE_GLOBAL,
                   AGENT_BULK_WRITE,
                   from.lane,
                   access_address(step, 0, from.lane),
                   .bytes = from.bytes};
    from.agent = AGENT_BULK_READ;
    TRY(span_resolve(step, &to, BULK_GRAIN));
    TRY(span_tell(step, &from));
    return bulk_write(step, &to, from.data, step->form->types[0]);
}

static ktune_status copy_to_shared(ptx_step *step, ptx_span from)
{
    bulk_targets targets;
    TRY(bulk_find_targets(step, from.lane, 3, from.bytes, BULK_GRAIN, &targets));
    for (uint32_t i = 0; i < targets.count; i++) {
        from.agent = AGENT_MBARRIER;
        from.mbarrier = targets.spans[i].mbarrier;
        TRY(i ? KTUNE_OK : span_tell(step, &from));
        TRY(bulk_write(step, &targets.spans[i], from.data, step->form->types[0]));
    }
    return bulk_signal_targets(step, &targets);
}

static ktune_status copy(ptx_step *step)
{
    ptx_space to = step->form->first_space, space = step->form->space;
    if (!to || (to == SPACE_GLOBAL && space == SPACE_GLOBAL))
        return ptx_refuse_instruction(step->instruction, "");
    EACH_LANE (lane, step->lanes) {
        ptx_span from = {ACCESS_READ, space, .lane = lane, .address = access_address(step, 1, lane),
                         .bytes = (uint32_t)step_row(step, 2)[lane]};
        if (from.bytes % BULK_GRAIN && !step->machine->is_sample)
            return ptx_fault(step->machine, FINDING_MISALIGNED, step->instruction,
                             "%s copies %u bytes, which is no multiple of %d", ptx_name_lane(step, lane).text,
                             (uint32_t)from.bytes, BULK_GRAIN);
        if (!from.bytes)
            continue;
        TRY(span_resolve(step, &from, BULK_GRAIN));
        TRY(to == SPACE_GLOBAL ? copy_to_global(step, from) : copy_to_shared(step, from));
        step_charge(step, from.bytes / BULK_BYTES_PER_STEP);
    }
    return KTUNE_OK;
}

static ktune_status store(ptx_step *step)
{
    size_t width = step->form->types[0]->bits / 8U, count = step->form->vector;
    char data[BULK_GRAIN];
    bulk_targets targets = {0};
    if (step->instruction->operands[1].count != count || width * count > sizeof data)
        return ptx_refuse_instruction(step->instruction, " with these operands");
    EACH_LANE (lane, step->lanes) {
        for (unsigned i = 0; i < count; i++)
            memcpy(data + i * width, &step_element(step, 1, i)[lane], width);
        TRY(bulk_find_targets(step, lane, 2, width * count, (uint32_t)(width * count), &targets));
        TRY(bulk_write(step, targets.spans, data, step->form->types[0]));
        TRY(bulk_signal_targets(step, &targets));
    }
    return KTUNE_OK;
}

/* ---- What matters only to the checks ---- */

static ktune_status commit(ptx_step *step)
{
    step_tell(step, EVENT_COPIES_COMMITTED);
    return KTUNE_OK;
}

static ktune_status await_groups(ptx_step *step)
{
    step_tell(step, EVENT_COPIES_AWAITED);
    return KTUNE_OK;
}

static ktune_status fence_proxy(ptx_step *step)
{
    if (step->form->space != SPACE_GLOBAL)
        step_tell(step, EVENT_PROXY_FENCE);
    return KTUNE_OK;
}

static ktune_status prefetch(ptx_step *step)
{
    (void)step;
    return KTUNE_OK;
}

#define WORDS "b32 b64 u32 u64 s32 s64"
#define REMOTE "weak relaxed cluster shared::cluster " BULK_SIGNAL

/* clang-format off */
const ptx_opcode ptx_bulk_instructions[] = {
    {"cp.async.bulk", "aas*", NULL, NULL, BULK_SPACES " bulk_group multicast::cluster " BULK_SIGNAL, copy, COST_MEMORY, FLOW_EFFECT},
    {"cp.reduce.async.bulk", "aas*", WORDS " f16 bf16 f32 f64", NULL, BULK_SPACES " bulk_group noftz " BULK_SIGNAL " " BULK_OPERATIONS, copy, COST_MEMORY, FLOW_EFFECT},
    {"cp.async.bulk.prefetch", "a*", NULL, NULL, "tensor 1d 2d 3d 4d 5d tile L2 global L2::cache_hint", prefetch, COST_CONTROL, FLOW_EFFECT},
    {"cp.async.bulk.commit_group", "", NULL, NULL, NULL, commit, COST_CONTROL, FLOW_EFFECT},
    {"cp.async.bulk.wait_group", "s", NULL, NULL, "read", await_groups, COST_CONTROL, FLOW_EFFECT},
    {"st.async", "aSa", WORDS " f32 f64", NULL, REMOTE " v2 v4", store, COST_MEMORY, FLOW_EFFECT},
    {"red.async", "aSa", WORDS, NULL, REMOTE " " BULK_OPERATIONS, store, COST_MEMORY, FLOW_EFFECT},
    {"fence.proxy", "", NULL, NULL, "async async::generic global shared::cta shared::cluster acquire release cluster sync_restrict::*", fence_proxy, COST_CONTROL, FLOW_EFFECT},
    {0},
};
/* clang-format on */
