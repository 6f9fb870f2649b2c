/* Integer arithmetic. */
#include "device/cuda/interpreter/instructions.h"
#include "device/cuda/interpreter/lanes.h"

PER_LANE(add)
{
    return in.a + in.b;
}

PER_LANE(subtract)
{
    return in.a - in.b;
}

PER_LANE(add_saturated)
{
    return integer_saturate((int64_t)(int32_t)in.a + (int32_t)in.b, 32, true);
}

PER_LANE(subtract_saturated)
{
    return integer_saturate((int64_t)(int32_t)in.a - (int32_t)in.b, 32, true);
}

PER_LANE(add_packed)
{
    return map_packed(form, in, add_in_lane);
}

PER_LANE(multiply_low)
{
    return in.a * in.b;
}

PER_LANE(multiply_add_low)
{
    return in.a * in.b + in.c;
}

PER_LANE(multiply_wide)
{
    return integer_extend(form->types[0], in.a) * integer_extend(form->types[0], in.b);
}

PER_LANE(multiply_add_wide)
{
    return multiply_wide_in_lane(form, in) + in.c;
}

PER_LANE(multiply_high)
{
    __extension__ typedef unsigned __int128 wrapping;
    const ptx_type *type = form->types[0];
    return (uint64_t)((wrapping)integer_decode(type, in.a) * (wrapping)integer_decode(type, in.b) >>
                      type->bits);
}

static uint64_t add_to_product(const ptx_form *form, uint64_t product, uint64_t addend)
{
    return form->with & WITH_SAT ? add_saturated_in_lane(form, (lane_operands){product, addend, 0, 0})
                                 : product + addend;
}

PER_LANE(multiply_add_high)
{
    return add_to_product(form, multiply_high_in_lane(form, in), in.c);
}

PER_LANE(multiply_24)
{
    bool is_signed = form->types[0]->kind == KIND_SIGNED;
    return extend_bits(in.a, 24, is_signed) * extend_bits(in.b, 24, is_signed) >>
           (form->with & WITH_HI ? 16 : 0);
}

PER_LANE(multiply_add_24)
{
    return add_to_product(form, multiply_24_in_lane(form, in), in.c);
}

/* A subtraction's carry is its borrow. */
static ktune_status with_carry(ptx_step *step)
{
    const ptx_form *form = step->form;
    bool subtracts = form->spelling[0] == 's', multiplies = form->spelling[0] == 'm',
         reads = form->spelling[3] == 'c';
    uint64_t mask = low_bits(form->types[0]->bits);
    EACH_LANE (lane, step->lanes) {
        lane_operands in = {step_row(step, 1)[lane], step_row(step, 2)[lane], 0, 0};
        if (multiplies)
            in = (lane_operands){form->with & WITH_HI ? multiply_high_in_lane(form, in) : in.a * in.b,
                                 step_row(step, 3)[lane], 0, 0};
        int128 second = (int128)(in.b & mask) + (reads & (step->warp->carries >> lane));
        int128 sum = (int128)(in.a & mask) + (subtracts ? -second : second);
        step_row(step, 0)[lane] = (uint64_t)sum;
        if (form->with & WITH_CARRY_OUT)
            step->warp->carries = (step->warp->carries & ~(1U << lane)) | (uint32_t)(sum < 0 || sum > mask)
                                                                              << lane;
    }
    return KTUNE_OK;
}

/* PTX leaves a division by zero unspecified. */
PER_LANE(divide)
{
    const ptx_type *type = form->types[0];
    uint64_t a = integer_extend(type, in.a), b = integer_extend(type, in.b);
    if (!b || type->kind != KIND_SIGNED)
        return b ? a / b : UINT64_MAX;
    return b == UINT64_MAX ? 0 - a : (uint64_t)((int64_t)a / (int64_t)b);
}

PER_LANE(remainder_of)
{
    return integer_extend(form->types[0], in.b) ? in.a - divide_in_lane(form, in) * in.b : UINT64_MAX;
}

PER_LANE(absolute)
{
    return integer_decode(form->types[0], in.a) < 0 ? 0 - in.a : in.a;
}

PER_LANE(negate)
{
    return 0 - in.a;
}

static inline uint64_t choose_extreme(const ptx_form *form, lane_operands in)
{
    int128 a = integer_decode(form->types[0], in.a), b = integer_decode(form->types[0], in.b);
    int128 chosen = form->spelling[1] == 'i' ? MINIMUM(a, b) : MAXIMUM(a, b);
    return (form->with & WITH_RELU) && chosen < 0 ? 0 : (uint64_t)chosen;
}

PER_LANE(extreme)
{
    return map_packed(form, in, choose_extreme);
}

PER_LANE(add_difference)
{
    return in.c + (integer_decode(form->types[0], in.a) < integer_decode(form->types[0], in.b) ? in.b - in.a
                                                                                               : in.a - in.b);
}

PER_LANE(dot_product)
{
    unsigned count = form->spelling[2] == '4' ? 4 : 2, width = 32 / count,
             first = form->with & WITH_HI ? 2 : 0;
    for (unsigned i = 0; i < count; i++)
        in.c += extend_bits(in.a >> (width * i), width, form->types[0]->kind == KIND_SIGNED) *
                extend_bits(in.b >> (8 * (first + i)), 8, form->types[1]->kind == KIND_SIGNED);
    return in.c;
}

/* The SIMD video instructions, on all bytes or halves in their places. */
PER_LANE(video)
{
    unsigned width = strchr(form->opcode->name, '4') ? 8 : 16;
    uint64_t result = form->mode == MODE_ADD ? in.c : 0;
    for (unsigned shift = 0; shift < 32; shift += width) {
        int64_t a = (int64_t)extend_bits(in.a >> shift, width, form->types[1]->kind == KIND_SIGNED);
        int64_t b = (int64_t)extend_bits(in.b >> shift, width, form->types[2]->kind == KIND_SIGNED), own = 0;
        switch (form->spelling[2]) {
        case 'd':
            own = a + b;
            break;
        case 'u':
            own = a - b;
            break;
        case 'v':
            own = a + b >= 0 ? (a + b + 1) / 2 : (a + b - 1) / 2;
            break;
        case 'b':
            own = MAXIMUM(a, b) - MINIMUM(a, b);
            break;
        default:
            own = form->spelling[2] == 'i' ? MINIMUM(a, b) : MAXIMUM(a, b);
        }
        uint64_t bits = form->with & WITH_SAT
                            ? integer_saturate(own, width, form->types[0]->kind == KIND_SIGNED)
                            : (uint64_t)own;
        result += form->mode == MODE_ADD ? bits : (bits & low_bits(width)) << shift;
    }
    return result;
}

#define WORDS "u32 s32"
#define CARRYING "u32 s32 u64 s64"
#define VIDEO(name)                                                                                          \
    {                                                                                                        \
        name, "dsss", WORDS, WORDS, "sat add", video, COST_ADD, FLOW_COMPUTE                                 \
    }

/* The first row that fits counts. */
/* clang-format off */
const ptx_opcode ptx_integer_instructions[] = {
    {"add", "dss", INTEGER_TYPES, NULL, NULL, add, COST_ADD, FLOW_COMPUTE},
    {"add", "dss", "u16x2 s16x2", NULL, NULL, add_packed, COST_ADD, FLOW_COMPUTE},
    {"add", "dss", "s32", NULL, "sat", add_saturated, COST_ADD, FLOW_COMPUTE},
    {"add", "dss", CARRYING, NULL, "cc", with_carry, COST_ADD, FLOW_EFFECT},
    {"addc", "dss", CARRYING, NULL, "cc", with_carry, COST_ADD, FLOW_EFFECT},
    {"sub", "dss", INTEGER_TYPES, NULL, NULL, subtract, COST_ADD, FLOW_COMPUTE},
    {"sub", "dss", "s32", NULL, "sat", subtract_saturated, COST_ADD, FLOW_COMPUTE},
    {"sub", "dss", CARRYING, NULL, "cc", with_carry, COST_ADD, FLOW_EFFECT},
    {"subc", "dss", CARRYING, NULL, "cc", with_carry, COST_ADD, FLOW_EFFECT},
    {"mul", "dss", INTEGER_TYPES, NULL, "lo", multiply_low, COST_MULTIPLY, FLOW_COMPUTE},
    {"mul", "dss", INTEGER_TYPES, NULL, "wide", multiply_wide, COST_MULTIPLY, FLOW_COMPUTE},
    {"mul", "dss", INTEGER_TYPES, NULL, "hi", multiply_high, COST_MULTIPLY, FLOW_COMPUTE},
    {"mad", "dsss", INTEGER_TYPES, NULL, "lo", multiply_add_low, COST_MULTIPLY, FLOW_COMPUTE},
    {"mad", "dsss", INTEGER_TYPES, NULL, "wide", multiply_add_wide, COST_MULTIPLY, FLOW_COMPUTE},
    {"mad", "dsss", INTEGER_TYPES, NULL, "hi sat", multiply_add_high, COST_MULTIPLY, FLOW_COMPUTE},
    {"mad", "dsss", CARRYING, NULL, "lo hi cc", with_carry, COST_MULTIPLY, FLOW_EFFECT},
    {"madc", "dsss", CARRYING, NULL, "lo hi cc", with_carry, COST_MULTIPLY, FLOW_EFFECT},
    {"mul24", "dss", WORDS, NULL, "lo hi", multiply_24, COST_MULTIPLY, FLOW_COMPUTE},
    {"mad24", "dsss", WORDS, NULL, "lo hi sat", multiply_add_24, COST_MULTIPLY, FLOW_COMPUTE},
    {"div", "dss", INTEGER_TYPES, NULL, NULL, divide, COST_DIVIDE, FLOW_COMPUTE},
    {"rem", "dss", INTEGER_TYPES, NULL, NULL, remainder_of, COST_DIVIDE, FLOW_COMPUTE},
    {"abs", "ds", "s16 s32 s64", NULL, NULL, absolute, COST_LOGIC, FLOW_COMPUTE},
    {"neg", "ds", "s16 s32 s64", NULL, NULL, negate, COST_ADD, FLOW_COMPUTE},
    {"min", "dss", INTEGER_TYPES " u16x2 s16x2", NULL, "relu", extreme, COST_LOGIC, FLOW_COMPUTE},
    {"max", "dss", INTEGER_TYPES " u16x2 s16x2", NULL, "relu", extreme, COST_LOGIC, FLOW_COMPUTE},
    {"sad", "dsss", INTEGER_TYPES, NULL, NULL, add_difference, COST_LOGIC, FLOW_COMPUTE},
    {"dp4a", "dsss", WORDS, WORDS, NULL, dot_product, COST_MULTIPLY, FLOW_COMPUTE},
    {"dp2a", "dsss", WORDS, WORDS, "lo hi", dot_product, COST_MULTIPLY, FLOW_COMPUTE},
    VIDEO("vadd2"), VIDEO("vsub2"), VIDEO("vavrg2"), VIDEO("vabsdiff2"), VIDEO("vmin2"), VIDEO("vmax2"),
    VIDEO("vadd4"), VIDEO("vsub4"), VIDEO("vavrg4"), VIDEO("vabsdiff4"), VIDEO("vmin4"), VIDEO("vmax4"),
    {0},
};
/* clang-format on */
