/* Shuffles, votes and reductions within a warp. The last operand of each names the lanes that take part. */
#include "device/cuda/interpreter/instructions.h"
#include "device/cuda/interpreter/lanes.h"

static uint32_t members_of(const ptx_step *step, uint32_t lane)
{
    return (uint32_t)step_row(step, step->instruction->operand_count - 1)[lane] & step->lanes;
}

static ktune_status write_results(ptx_step *step, const uint64_t *values, const uint64_t *predicates)
{
    row_write(step_row(step, 0), values, step->lanes);
    if (step->instruction->operands[0].count > 1)
        row_write(step_element(step, 0, 1), predicates, step->lanes);
    return KTUNE_OK;
}

/* What a lane gets from one that takes no part is undefined, and zero here. */
static ktune_status shuffle(ptx_step *step)
{
    ptx_row values = {0}, in_range = {0};
    ptx_mode mode = step->form->mode;
    EACH_LANE (lane, step->lanes) {
        int own = (int)lane, given = step_row(step, 2)[lane] & 31,
            segment = step_row(step, 3)[lane] >> 8 & 31;
        int bound = (own & segment) | ((int)(step_row(step, 3)[lane] & 31) & ~segment);
        int source = mode == MODE_UP          ? own - given
                     : mode == MODE_DOWN      ? own + given
                     : mode == MODE_BUTTERFLY ? own ^ given
                                              : (own & segment) | (given & ~segment);
        in_range[lane] = mode == MODE_UP ? source >= bound : source <= bound;
        source = in_range[lane] ? source : own;
        values[lane] = step->lanes >> source & 1 ? step_row(step, 1)[source] : 0;
    }
    return write_results(step, values, in_range);
}

static ktune_status vote(ptx_step *step)
{
    uint32_t truths = row_truths(step_row(step, 1), step->instruction->operands[1].is_negated);
    ptx_row results = {0};
    EACH_LANE (lane, step->lanes) {
        uint32_t members = members_of(step, lane), ballot = truths & members;
        results[lane] = step->form->mode == MODE_BALLOT ? ballot
                        : step->form->mode == MODE_ANY  ? ballot != 0
                                                        : ballot == members || (!step->form->mode && !ballot);
    }
    return write_results(step, results, results);
}

static ktune_status match(ptx_step *step)
{
    const uint64_t *values = step_row(step, 1), mask = low_bits(step->form->types[0]->bits);
    ptx_row equals = {0}, are_all = {0};
    EACH_LANE (lane, step->lanes) {
        EACH_LANE (other, members_of(step, lane))
            equals[lane] |= (uint64_t) !((values[lane] ^ values[other]) & mask) << other;
        are_all[lane] = equals[lane] == members_of(step, lane);
        equals[lane] = step->form->mode == MODE_ANY || are_all[lane] ? equals[lane] : 0;
    }
    return write_results(step, equals, are_all);
}

static ktune_status reduce(ptx_step *step)
{
    ptx_mode mode = step->form->mode;
    ptx_row results = {0};
    EACH_LANE (lane, step->lanes) {
        int64_t total = (int64_t)integer_extend(step->form->types[0], step_row(step, 1)[lane]);
        EACH_LANE (other, members_of(step, lane) & ~(1U << lane)) {
            int64_t next = (int64_t)integer_extend(step->form->types[0], step_row(step, 1)[other]);
            const int64_t by_mode[] = {[MODE_AND] = total & next,         [MODE_OR] = total | next,
                                       [MODE_XOR] = total ^ next,         [MODE_ADD] = total + next,
                                       [MODE_MIN] = MINIMUM(total, next), [MODE_MAX] = MAXIMUM(total, next)};
            total = by_mode[mode];
        }
        results[lane] = (uint64_t)total;
    }
    return write_results(step, results, results);
}

static ktune_status elect(ptx_step *step)
{
    ptx_row leaders = {0}, is_leader = {0};
    EACH_LANE (lane, step->lanes) {
        leaders[lane] = (uint64_t)__builtin_ctz(members_of(step, lane) | 1U << lane);
        is_leader[lane] = leaders[lane] == lane;
    }
    return write_results(step, leaders, is_leader);
}

static ktune_status active_lanes(ptx_step *step)
{
    EACH_LANE (lane, step->lanes)
        step_row(step, 0)[lane] = step->lanes;
    return KTUNE_OK;
}

/* The lanes have met by the time that it runs. */
static ktune_status synchronise(ptx_step *step)
{
    (void)step;
    return KTUNE_OK;
}

const ptx_opcode ptx_warp_instructions[] = {
    {"shfl.sync", "pssss", "b32", NULL, "up down bfly idx", shuffle, COST_SHUFFLE, FLOW_MEMBERS},
    {"vote.sync", "dss", "pred b32", NULL, "all any uni ballot", vote, COST_LOGIC, FLOW_MEMBERS},
    {"match", "pss", "b32 b64", NULL, "any all sync", match, COST_SHUFFLE, FLOW_MEMBERS},
    {"redux.sync", "dss", "u32 s32 b32", NULL, "add min max and or xor", reduce, COST_SHUFFLE, FLOW_MEMBERS},
    {"elect.sync", "ps", NULL, NULL, NULL, elect, COST_LOGIC, FLOW_MEMBERS},
    {"activemask", "d", "b32", NULL, NULL, active_lanes, COST_LOGIC, FLOW_EFFECT},
    {"bar.warp.sync", "s", NULL, NULL, NULL, synchronise, COST_CONTROL, FLOW_MEMBERS},
    {0},
};
