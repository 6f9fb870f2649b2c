/* Logic, shifts and bit fields. */
#include "device/cuda/interpreter/instructions.h"
#include "device/cuda/interpreter/lanes.h"

static inline lane_operands with_negations(const ptx_step *step, int lane)
{
    const ptx_operand *operands = step->instruction->operands;
    return (lane_operands){step_row(step, 1)[lane] ^ operands[1].is_negated,
                           step_row(step, 2)[lane] ^ operands[2].is_negated, 0, 0};
}

PER_LANE(and_bits)
{
    return in.a & in.b;
}

PER_LANE(or_bits)
{
    return in.a | in.b;
}

PER_LANE(xor_bits)
{
    return in.a ^ in.b;
}

static ktune_status combine_predicates(ptx_step *step)
{
    char which = step->form->spelling[0];
    ptx_row results;
    for (int lane = 0; lane < WARP_SIZE; lane++) {
        lane_operands in = with_negations(step, lane);
        results[lane] = which == 'a' ? in.a & in.b : which == 'o' ? in.a | in.b : in.a ^ in.b;
    }
    row_write(step_row(step, 0), results, step->lanes);
    return KTUNE_OK;
}

PER_LANE(not_bits)
{
    return ~in.a;
}

PER_LANE(is_zero)
{
    return !(in.a & low_bits(form->types[0]->bits));
}

PER_LANE(look_up)
{
    uint64_t result = 0;
    for (int row = 0; row < 8; row++)
        if (in.d >> row & 1)
            result |= (row & 4 ? in.a : ~in.a) & (row & 2 ? in.b : ~in.b) & (row & 1 ? in.c : ~in.c);
    return result;
}

PER_LANE(shift_left)
{
    return (uint32_t)in.b < 64 ? in.a << (uint32_t)in.b : 0;
}

PER_LANE(shift_right)
{
    uint64_t number = integer_extend(form->types[0], in.a);
    uint64_t sign = form->types[0]->kind == KIND_SIGNED ? 0 - (number >> 63) : 0;
    return (uint32_t)in.b < 64 ? ((number ^ sign) >> (uint32_t)in.b) ^ sign : sign;
}

static unsigned limit_amount(const ptx_form *form, uint64_t amount)
{
    return form->with & WITH_CLAMP ? MINIMUM((uint32_t)amount, 32) : amount & 31;
}

PER_LANE(funnel_shift)
{
    uint64_t both = in.b << 32 | (uint32_t)in.a;
    return form->mode == MODE_LEFT ? both << limit_amount(form, in.c) >> 32
                                   : both >> limit_amount(form, in.c);
}

PER_LANE(count_ones)
{
    return (uint64_t)__builtin_popcountll(in.a & low_bits(form->types[0]->bits));
}

static unsigned bit_length(uint64_t bits)
{
    return bits ? 64 - (unsigned)__builtin_clzll(bits) : 0;
}

PER_LANE(count_leading_zeros)
{
    return form->types[0]->bits - bit_length(in.a & low_bits(form->types[0]->bits));
}

PER_LANE(find_highest)
{
    const ptx_type *type = form->types[0];
    unsigned length = bit_length((integer_decode(type, in.a) < 0 ? ~in.a : in.a) & low_bits(type->bits));
    return !length ? UINT32_MAX : form->with & WITH_SHIFT_AMOUNT ? type->bits - length : length - 1;
}

PER_LANE(find_nth)
{
    int64_t offset = (int32_t)in.c, left = offset < 0 ? -offset : offset;
    for (uint32_t at = (uint32_t)in.b; at<32; at += offset> 0 ? 1 : UINT32_MAX) {
        if ((in.a >> at & 1) && --left <= 0)
            return at;
        if (!offset)
            break;
    }
    return UINT32_MAX;
}

PER_LANE(reverse)
{
    uint64_t result = 0;
    for (unsigned i = 0; i < form->types[0]->bits; i++)
        result = result << 1 | (in.a >> i & 1);
    return result;
}

PER_LANE(extract_field)
{
    const ptx_type *type = form->types[0];
    unsigned length = in.c & 0xff;
    uint64_t shifted = shift_right_in_lane(form, (lane_operands){in.a, in.b & 0xff, 0, 0});
    return length ? extend_bits(shifted, MINIMUM(length, 64), type->kind == KIND_SIGNED) : 0;
}

PER_LANE(insert_field)
{
    unsigned first = in.c & 0xff;
    return first >= 64 ? in.b : in.b ^ ((in.b ^ in.a << first) & low_bits(in.d & 0xff) << first);
}

PER_LANE(extend_low_bits)
{
    unsigned count = limit_amount(form, in.b);
    return count ? extend_bits(in.a, count, form->types[0]->kind == KIND_SIGNED) : 0;
}

PER_LANE(make_mask)
{
    return low_bits(limit_amount(form, in.b)) << limit_amount(form, in.a);
}

PER_LANE(permute)
{
    uint64_t bytes = in.b << 32 | (uint32_t)in.a, result = 0;
    for (unsigned i = 0, chosen = in.c & 3; i < 4; i++) {
        const unsigned by_mode[] = {chosen + i,         (chosen - i) & 7,   chosen,
                                    MAXIMUM(i, chosen), MINIMUM(i, chosen), (chosen & 1) * 2 + (i & 1)};
        unsigned selector =
            form->mode ? by_mode[form->mode - MODE_FORWARD] : (unsigned)(in.c >> (4 * i)) & 15;
        uint64_t byte = bytes >> (8 * (selector & 7)) & 0xff;
        result |= (selector & 8 ? (byte >> 7) * 0xff : byte) << (8 * i);
    }
    return result;
}

#define LONG_TYPES "u32 s32 u64 s64"

/* clang-format off */
const ptx_opcode ptx_bit_instructions[] = {
    {"and", "dss", BIT_TYPES, NULL, NULL, and_bits, COST_LOGIC, FLOW_COMPUTE},
    {"or", "dss", BIT_TYPES, NULL, NULL, or_bits, COST_LOGIC, FLOW_COMPUTE},
    {"xor", "dss", BIT_TYPES, NULL, NULL, xor_bits, COST_LOGIC, FLOW_COMPUTE},
    {"not", "ds", BIT_TYPES, NULL, NULL, not_bits, COST_LOGIC, FLOW_COMPUTE},
    /* These fold into the comparisons and the guards. */
    {"and", "dss", "pred", NULL, NULL, combine_predicates, COST_MOVE, FLOW_COMPUTE},
    {"or", "dss", "pred", NULL, NULL, combine_predicates, COST_MOVE, FLOW_COMPUTE},
    {"xor", "dss", "pred", NULL, NULL, combine_predicates, COST_MOVE, FLOW_COMPUTE},
    {"not", "ds", "pred", NULL, NULL, not_bits, COST_MOVE, FLOW_COMPUTE},
    {"cnot", "ds", BIT_TYPES, NULL, NULL, is_zero, COST_LOGIC, FLOW_COMPUTE},
    {"lop3", "dssss", "b32", NULL, NULL, look_up, COST_LOGIC, FLOW_COMPUTE},
    {"shl", "dss", BIT_TYPES, NULL, NULL, shift_left, COST_LOGIC, FLOW_COMPUTE},
    {"shr", "dss", BIT_TYPES " " INTEGER_TYPES, NULL, NULL, shift_right, COST_LOGIC, FLOW_COMPUTE},
    {"shf", "dsss", "b32", NULL, "l r clamp wrap", funnel_shift, COST_LOGIC, FLOW_COMPUTE},
    {"popc", "ds", "b32 b64", NULL, NULL, count_ones, COST_BITS, FLOW_COMPUTE},
    {"clz", "ds", "b32 b64", NULL, NULL, count_leading_zeros, COST_BITS, FLOW_COMPUTE},
    {"bfind", "ds", LONG_TYPES, NULL, "shiftamt", find_highest, COST_BITS, FLOW_COMPUTE},
    {"fns", "dsss", "b32", NULL, NULL, find_nth, COST_BITS, FLOW_COMPUTE},
    {"brev", "ds", "b32 b64", NULL, NULL, reverse, COST_BITS, FLOW_COMPUTE},
    {"bfe", "dsss", LONG_TYPES, NULL, NULL, extract_field, COST_LOGIC, FLOW_COMPUTE},
    {"bfi", "dssss", "b32 b64", NULL, NULL, insert_field, COST_LOGIC, FLOW_COMPUTE},
    {"szext", "dss", "u32 s32", NULL, "clamp wrap", extend_low_bits, COST_LOGIC, FLOW_COMPUTE},
    {"bmsk", "dss", "b32", NULL, "clamp wrap", make_mask, COST_LOGIC, FLOW_COMPUTE},
    {"prmt", "dsss", "b32", NULL, "f4e b4e rc8 ecl ecr rc16", permute, COST_LOGIC, FLOW_COMPUTE},
    {0},
};
/* clang-format on */
