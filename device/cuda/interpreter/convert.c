/* Conversions between types. */
#include <math.h>

#include "device/cuda/interpreter/instructions.h"
#include "device/cuda/interpreter/lanes.h"

/* A register that is wider than the result gets that with its sign, or with zeros. */
PER_LANE(integer_to_integer)
{
    const ptx_type *to = form->types[0];
    return integer_extend(to, integer_extend(form->types[1], in.a));
}

PER_LANE(integer_saturated)
{
    const ptx_type *to = form->types[0];
    return integer_saturate(integer_decode(form->types[1], in.a), to->bits, to->kind == KIND_SIGNED);
}

/* The magnitude is rounded as an integer, since a double may not hold it. */
PER_LANE(integer_to_real)
{
    const ptx_type *to = form->types[0];
    int128 number = integer_decode(form->types[1], in.a);
    uint64_t magnitude = (uint64_t)(number < 0 ? -number : number);
    int dropped = magnitude ? MAXIMUM(63 - __builtin_clzll(magnitude) - to->fraction_bits, 0) : 0;
    uint64_t kept = magnitude >> dropped, rest = magnitude & low_bits((unsigned)dropped);
    uint64_t half = (uint64_t)1 << dropped >> 1;
    if (form->rounding == ROUND_NEAREST)
        kept += rest > half || (rest && rest == half && (kept & 1));
    else
        kept += rest && form->rounding == (number < 0 ? ROUND_DOWN : ROUND_UP);
    double rounded = (double)kept * (double)((uint64_t)1 << dropped);
    return real_result(form, to, number < 0 ? -rounded : rounded);
}

/* `ftz` applies only to floats here. */
static double read_real(const ptx_form *form, const ptx_type *type, uint64_t bits)
{
    return type_is_float(type) ? real_operand(form, type, bits) : real_decode(type, bits);
}

PER_LANE(real_to_integer)
{
    const ptx_type *to = form->types[0], *from = form->types[1];
    double number = real_round_to_integer(read_real(form, from, in.a), form->rounding);
    if (isnan(number))
        return to->bits == 64 || from->bits == 64 ? integer_extend(to, (uint64_t)1 << (to->bits - 1)) : 0;
    int128 whole = fabs(number) < 0x1p63 ? (int64_t)number : (int128)fmax(fmin(number, 0x1p65), -0x1p65);
    return integer_saturate(whole, to->bits, to->kind == KIND_SIGNED);
}

static uint64_t convert_real(const ptx_form *form, uint64_t bits)
{
    ptx_form own = *form;
    double number = read_real(form, form->types[1], bits);
    own.with &= type_is_float(form->types[0]) ? UINT32_MAX : ~(uint32_t)WITH_FTZ;
    return real_result(&own, form->types[0],
                       form->with & WITH_INTEGRAL ? real_round_to_integer(number, form->rounding) : number);
}

/* Of two operands, the first goes to the upper half. */
PER_LANE(real_to_real)
{
    const ptx_type *to = form->types[0], *from = form->types[1];
    if (to->packed == 1)
        return convert_real(form, in.a);
    return from->packed == 1 ? convert_real(form, in.a) << to->bits | convert_real(form, in.b)
                             : convert_real(form, in.a >> from->bits) << to->bits | convert_real(form, in.a);
}

PER_LANE(pack)
{
    const ptx_type *to = form->types[0];
    uint64_t mask = low_bits(to->bits);
    uint64_t high = integer_saturate((int32_t)in.a, to->bits, to->kind == KIND_SIGNED) & mask;
    uint64_t low = integer_saturate((int32_t)in.b, to->bits, to->kind == KIND_SIGNED) & mask;
    return (in.c << to->bits | high) << to->bits | low;
}

#define INTEGERS "u8 s8 " INTEGER_TYPES
#define REALS "f16 bf16 f32 f64"
#define INTEGRAL "rni rzi rmi rpi"

/* clang-format off */
const ptx_opcode ptx_convert_instructions[] = {
    {"cvt", "ds", INTEGERS, INTEGERS, NULL, integer_to_integer, COST_CONVERT, FLOW_COMPUTE},
    {"cvt", "ds", INTEGERS, INTEGERS, "sat", integer_saturated, COST_CONVERT, FLOW_COMPUTE},
    {"cvt", "ds", REALS, INTEGERS, ROUNDINGS " ftz sat", integer_to_real, COST_CONVERT, FLOW_COMPUTE},
    {"cvt", "ds", INTEGERS, REALS, INTEGRAL " ftz sat", real_to_integer, COST_CONVERT, FLOW_COMPUTE},
    {"cvt", "ds", REALS " tf32", REALS, ROUNDINGS " rna " INTEGRAL " ftz sat satfinite relu", real_to_real, COST_CONVERT, FLOW_COMPUTE},
    {"cvt", "dss", "f16x2 bf16x2 e4m3x2 e5m2x2", "f32", "rn rz satfinite relu", real_to_real, COST_CONVERT, FLOW_COMPUTE},
    {"cvt", "ds", "f16x2 e4m3x2 e5m2x2", "f16x2 e4m3x2 e5m2x2", "rn satfinite relu", real_to_real, COST_CONVERT, FLOW_COMPUTE},
    {"cvt.pack", "dss?s", "u4 s4 u8 s8 u16 s16", "s32 b32", "sat", pack, COST_LOGIC, FLOW_COMPUTE},
    {0},
};
/* clang-format on */
