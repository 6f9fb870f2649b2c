/* Moves, selections and comparisons. */
#include <math.h>

#include "device/cuda/interpreter/instructions.h"
#include "device/cuda/interpreter/lanes.h"
#include "device/cuda/interpreter/report.h"

/* It packs or unpacks if an operand is a vector. */
static ktune_status move(ptx_step *step)
{
    const ptx_operand *to = &step->instruction->operands[0], *from = to + 1;
    const uint64_t *first = step_row(step, 1);
    unsigned bits = step->form->types[0]->bits, count = MAXIMUM(to->count, from->count);
    ptx_row whole, part;
    if (count > 1 && (count > 4 || bits < 8 * count || MINIMUM(to->count, from->count) > 1))
        return ptx_refuse_instruction(step->instruction, " with these operands");
    for (int lane = 0; lane < WARP_SIZE; lane++)
        whole[lane] = (first[lane] + (uint64_t)from->offset) ^ from->is_negated;
    for (unsigned i = 1; i < from->count; i++)
        for (int lane = 0; lane < WARP_SIZE; lane++)
            whole[lane] = (whole[lane] & low_bits(i * bits / count)) | step_element(step, 1, i)[lane]
                                                                           << (i * bits / count);
    row_write(step_row(step, 0), whole, step->lanes);
    for (unsigned i = 1; i < to->count; i++) {
        for (int lane = 0; lane < WARP_SIZE; lane++)
            part[lane] = whole[lane] >> (i * bits / count);
        row_write(step_element(step, 0, i), part, step->lanes);
    }
    return KTUNE_OK;
}

static uint64_t window_of(ptx_space space)
{
    return space == SPACE_SHARED  ? WINDOW_BASE(WINDOW_SHARED)
           : space == SPACE_LOCAL ? WINDOW_BASE(WINDOW_LOCAL)
                                  : 0;
}

/* Addresses in the other spaces are generic ones already. */
static ktune_status convert_address(ptx_step *step)
{
    const uint64_t *from = step_row(step, 1), window = window_of(step->form->space);
    ptx_row results;
    for (int lane = 0; lane < WARP_SIZE; lane++) {
        uint64_t address = from[lane] + (uint64_t)step->instruction->operands[1].offset;
        results[lane] =
            !window ? address : (address & UINT32_MAX) | (step->form->with & WITH_TO ? 0 : window);
    }
    row_write(step_row(step, 0), results, step->lanes);
    return KTUNE_OK;
}

static bool space_holds(const ptx_step *step, uint64_t address)
{
    const ptx_form *form = step->form;
    const ptx_module *module = step->machine->launch->module;
    uint64_t window = address >> 56, rank = (uint32_t)address >> RANK_SHIFT,
             variable = (address - VARIABLE_ADDRESS(0)) >> 40;
    if (form->space == SPACE_GLOBAL)
        return window != WINDOW_SHARED && window != WINDOW_LOCAL;
    if (form->space == SPACE_CONSTANT)
        return variable < module->variables.count &&
               module->variables.items[variable].space == SPACE_CONSTANT;
    if (form->space == SPACE_SHARED && !(form->with & WITH_CLUSTER) && rank &&
        rank - 1 != step->warp->block->rank)
        return false;
    return window == (form->space == SPACE_PARAMETER ? WINDOW_PARAMETER : window_of(form->space) >> 56);
}

static ktune_status is_in_space(ptx_step *step)
{
    EACH_LANE (lane, step->lanes)
        step_row(step, 0)[lane] = space_holds(step, step_row(step, 1)[lane]);
    return KTUNE_OK;
}

PER_LANE(select_by_predicate)
{
    return in.c & 1 ? in.a : in.b;
}

PER_LANE(select_by_sign)
{
    const ptx_type *type = form->types[1];
    return (type->kind == KIND_REAL ? real_operand(form, type, in.c) >= 0 : (int32_t)in.c >= 0) ? in.a : in.b;
}

static inline bool compare(const ptx_form *form, const ptx_type *type, uint64_t a, uint64_t b)
{
    if (type->kind == KIND_REAL) {
        double left = real_operand(form, type, a), right = real_operand(form, type, b);
        return form->comparison & (left < right    ? OUTCOME_LESS
                                   : left > right  ? OUTCOME_GREATER
                                   : left == right ? OUTCOME_EQUAL
                                                   : OUTCOME_UNORDERED);
    }
    uint64_t sign = (uint64_t)(type->kind == KIND_SIGNED) << 63;
    uint64_t left = (a << (64 - type->bits)) ^ sign, right = (b << (64 - type->bits)) ^ sign;
    return form->comparison >> ((left >= right) + (left > right)) & 1;
}

/* The lanes in which number `part` of the two operands compares as asked. */
static uint32_t compare_lanes(const ptx_step *step, const ptx_type *type, unsigned part)
{
    const uint64_t *a = step_row(step, 1), *b = step_row(step, 2);
    uint32_t lanes = 0;
    for (uint32_t lane = 0; lane < WARP_SIZE; lane++)
        lanes |= (uint32_t)compare(step->form, type, a[lane] >> (16 * part), b[lane] >> (16 * part)) << lane;
    return lanes;
}

static uint32_t combine(const ptx_step *step, uint32_t lanes)
{
    if (step->instruction->operand_count < 4)
        return lanes;
    uint32_t other = row_truths(step_row(step, 3), step->instruction->operands[3].is_negated);
    return step->form->mode == MODE_AND  ? lanes & other
           : step->form->mode == MODE_OR ? lanes | other
                                         : lanes ^ other;
}

static ktune_status set_predicate(ptx_step *step)
{
    const ptx_type *type = step->form->types[0];
    uint32_t holds = compare_lanes(step, type, 0), count = step->instruction->operands[0].count;
    uint32_t results[] = {combine(step, holds),
                          count > 1 ? combine(step, type->packed > 1 ? compare_lanes(step, type, 1) : ~holds)
                                    : 0};
    for (unsigned i = 0; i < MINIMUM(count, 2); i++) {
        ptx_row truths;
        for (int lane = 0; lane < WARP_SIZE; lane++)
            truths[lane] = results[i] >> lane & 1;
        row_write(step_element(step, 0, i), truths, step->lanes);
    }
    return KTUNE_OK;
}

static ktune_status set_number(ptx_step *step)
{
    const ptx_type *to = step->form->types[0], *from = step->form->types[1];
    uint64_t truth = to->kind == KIND_REAL ? real_encode(to, 1, ROUND_NEAREST, false)
                                           : low_bits(from->packed > 1 ? 16 : to->bits);
    uint32_t low = combine(step, compare_lanes(step, from, 0));
    uint32_t high = from->packed > 1 ? combine(step, compare_lanes(step, from, 1)) : 0;
    EACH_LANE (lane, step->lanes)
        step_row(step, 0)[lane] = (low >> lane & 1 ? truth : 0) | (high >> lane & 1 ? truth << 16 : 0);
    return KTUNE_OK;
}

PER_LANE(test_class)
{
    int class = type_is_float(form->types[0]) ? fpclassify(float_of(in.a))
                                              : fpclassify(real_decode(form->types[0], in.a));
    switch (form->mode) {
    case MODE_FINITE:
        return class != FP_INFINITE && class != FP_NAN;
    case MODE_INFINITE:
        return class == FP_INFINITE;
    case MODE_NUMBER:
        return class != FP_NAN;
    case MODE_NOT_A_NUMBER:
        return class == FP_NAN;
    case MODE_NORMAL:
        return class == FP_NORMAL || class == FP_ZERO;
    default:
        return class == FP_SUBNORMAL;
    }
}

#define PLAIN_TYPES BIT_TYPES " " INTEGER_TYPES " f32 f64"
#define COMPARISONS "eq ne lt le gt ge lo ls hi hs equ neu ltu leu gtu geu num nan and or xor ftz"

/* clang-format off */
const ptx_opcode ptx_move_instructions[] = {
    {"mov", "DS", PLAIN_TYPES " pred", NULL, NULL, move, COST_MOVE, FLOW_COMPUTE},
    {"cvta", "ds", "u32 u64", NULL, "to global shared shared::cta shared::cluster local const param param::entry", convert_address, COST_MOVE, FLOW_COMPUTE},
    {"isspacep", "ds", NULL, NULL, "global shared shared::cta shared::cluster local const param param::entry", is_in_space, COST_LOGIC, FLOW_COMPUTE},
    {"selp", "dsss", PLAIN_TYPES, NULL, NULL, select_by_predicate, COST_LOGIC, FLOW_COMPUTE},
    {"slct", "dsss", PLAIN_TYPES, "s32 f32", "ftz", select_by_sign, COST_LOGIC, FLOW_COMPUTE},
    {"setp", "pss?s", PLAIN_TYPES " " HALF_TYPES, NULL, COMPARISONS, set_predicate, COST_LOGIC, FLOW_COMPUTE},
    {"set", "dss?s", "u16 s16 u32 s32 f32 " HALF_TYPES, PLAIN_TYPES " " HALF_TYPES, COMPARISONS, set_number, COST_LOGIC, FLOW_COMPUTE},
    {"testp", "ds", "f32 f64", NULL, "finite infinite number notanumber normal subnormal", test_class, COST_LOGIC, FLOW_COMPUTE},
    {0},
};
/* clang-format on */
