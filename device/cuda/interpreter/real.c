/* Floating-point arithmetic. It is exact as on a GPU, except that `approx` gives the rounded true value, and
 * that ptxas may fuse a multiplication and an addition that name no rounding. */
#include <fenv.h>
#include <math.h>

#include "device/cuda/interpreter/instructions.h"
#include "device/cuda/interpreter/lanes.h"

typedef double (*real_function)(double a, double b, double c);

/* A narrower result is rounded twice, by way of a double. That is exact if both go in one direction; and to
 * the nearest it is exact too, but for a fused multiply-add. */
static ktune_status map_reals(ptx_step *step, real_function compute)
{
    static const int modes[] = {
        [ROUND_TO_ZERO] = FE_TOWARDZERO, [ROUND_DOWN] = FE_DOWNWARD, [ROUND_UP] = FE_UPWARD};
    const ptx_form *form = step->form;
    const ptx_type *type = form->types[0];
    real_function volatile opaque = compute; /* so that no arithmetic moves across a change of the mode */
    int last = step->instruction->operand_count - 1;
    if (form->rounding)
        fesetround(modes[form->rounding]);
    EACH_LANE (lane, step->lanes) {
        uint64_t result = 0;
        for (unsigned shift = 0; shift < type->packed * type->bits; shift += type->bits) {
            double in[3] = {0};
            for (int i = 0; i < last; i++)
                in[i] = real_operand(form, type, step_row(step, i + 1)[lane] >> shift);
            result |= real_result(form, type, opaque(in[0], in[1], in[2])) << shift;
        }
        step_row(step, 0)[lane] = result;
    }
    if (form->rounding)
        fesetround(FE_TONEAREST);
    return KTUNE_OK;
}

#define REAL_INSTRUCTION(name, formula)                                                                      \
    static double name##_of(double a, __attribute__((unused)) double b, __attribute__((unused)) double c)    \
    {                                                                                                        \
        return formula;                                                                                      \
    }                                                                                                        \
    static ktune_status name(ptx_step *step)                                                                 \
    {                                                                                                        \
        return map_reals(step, name##_of);                                                                   \
    }

REAL_INSTRUCTION(sum, a + b)
REAL_INSTRUCTION(difference, a - b)
REAL_INSTRUCTION(product, (a * b))
REAL_INSTRUCTION(fused, fma(a, b, c))
REAL_INSTRUCTION(fused_float, fmaf((float)a, (float)b, (float)c))
REAL_INSTRUCTION(quotient, a / b)
/* The divisor's reciprocal would be subnormal there, and is flushed. */
REAL_INSTRUCTION(fast_quotient, fabs(b) > 0x1p126 && isfinite(b) ? a * copysign(0, b) : a / b)
REAL_INSTRUCTION(reciprocal, 1 / a)
REAL_INSTRUCTION(root, sqrt(a))
REAL_INSTRUCTION(reciprocal_root, 1 / sqrt(a))
REAL_INSTRUCTION(sine, sin(a))
REAL_INSTRUCTION(cosine, cos(a))
REAL_INSTRUCTION(logarithm, log2(a))
REAL_INSTRUCTION(power, exp2(a))
REAL_INSTRUCTION(hyperbolic_tangent, tanh(a))

/* Most of a kernel's arithmetic is one of these four. */
PER_LANE(add_floats)
{
    return bits_of_float(float_of(in.a) + float_of(in.b));
}

PER_LANE(subtract_floats)
{
    return bits_of_float(float_of(in.a) - float_of(in.b));
}

PER_LANE(multiply_floats)
{
    return bits_of_float(float_of(in.a) * float_of(in.b));
}

PER_LANE(fuse_floats)
{
    return bits_of_float(fmaf(float_of(in.a), float_of(in.b), float_of(in.c)));
}

static inline uint64_t sign_of(const ptx_type *type)
{
    return (uint64_t)1 << (type->bits - 1);
}

static inline uint64_t change_sign(const ptx_form *form, lane_operands in)
{
    const ptx_type *type = form->types[0];
    uint64_t bits = form->with & WITH_FTZ ? real_flush(type, in.a) : in.a;
    return form->spelling[0] == 'n' ? bits ^ sign_of(type) : bits & ~sign_of(type);
}

PER_LANE(negate_or_absolute)
{
    return map_packed(form, in, change_sign);
}

PER_LANE(copy_sign)
{
    return in.b ^ ((in.a ^ in.b) & sign_of(form->types[0]));
}

/* -0 is below +0. */
static inline uint64_t choose_extreme(const ptx_form *form, lane_operands in)
{
    const ptx_type *type = form->types[0];
    double a = real_operand(form, type, in.a), b = real_operand(form, type, in.b);
    if (form->with & WITH_XORSIGN) {
        a = fabs(a);
        b = fabs(b);
    }
    bool is_lower = a < b || (a == b && signbit(a));
    double chosen = isnan(b) || (!isnan(a) && is_lower == (form->spelling[1] == 'i')) ? a : b;
    if ((form->with & WITH_NAN) && (isnan(a) || isnan(b)))
        chosen = NAN;
    bool flips = (form->with & WITH_XORSIGN) && ((in.a ^ in.b) & sign_of(type));
    return real_encode(type, flips ? -chosen : chosen, ROUND_NEAREST, false);
}

PER_LANE(extreme)
{
    return map_packed(form, in, choose_extreme);
}

#define REALS "f32 f64 " HALF_TYPES
#define BASIC ROUNDINGS " ftz sat"

/* The first row that fits counts. */
/* clang-format off */
const ptx_opcode ptx_real_instructions[] = {
    {"add", "dss", "f32", NULL, "rn", add_floats, COST_REAL, FLOW_COMPUTE},
    {"sub", "dss", "f32", NULL, "rn", subtract_floats, COST_REAL, FLOW_COMPUTE},
    {"mul", "dss", "f32", NULL, "rn", multiply_floats, COST_REAL, FLOW_COMPUTE},
    {"fma", "dsss", "f32", NULL, "rn", fuse_floats, COST_REAL, FLOW_COMPUTE},
    {"add", "dss", REALS, NULL, BASIC, sum, COST_REAL, FLOW_COMPUTE},
    {"sub", "dss", REALS, NULL, BASIC, difference, COST_REAL, FLOW_COMPUTE},
    {"mul", "dss", REALS, NULL, BASIC, product, COST_REAL, FLOW_COMPUTE},
    {"fma", "dsss", "f32", NULL, BASIC, fused_float, COST_REAL, FLOW_COMPUTE},
    {"fma", "dsss", REALS, NULL, BASIC " relu", fused, COST_REAL, FLOW_COMPUTE},
    {"mad", "dsss", "f32", NULL, BASIC, fused_float, COST_REAL, FLOW_COMPUTE},
    {"mad", "dsss", "f64", NULL, ROUNDINGS, fused, COST_REAL, FLOW_COMPUTE},
    {"div", "dss", "f32 f64", NULL, ROUNDINGS " full ftz", quotient, COST_REAL_DIVIDE, FLOW_COMPUTE},
    {"div", "dss", "f32", NULL, "approx ftz", fast_quotient, COST_REAL_DIVIDE, FLOW_COMPUTE},
    {"rcp", "ds", "f32 f64", NULL, ROUNDINGS " approx ftz", reciprocal, COST_FUNCTION, FLOW_COMPUTE},
    {"sqrt", "ds", "f32 f64", NULL, ROUNDINGS " approx ftz", root, COST_FUNCTION, FLOW_COMPUTE},
    {"rsqrt", "ds", "f32 f64", NULL, "approx ftz", reciprocal_root, COST_FUNCTION, FLOW_COMPUTE},
    {"sin", "ds", "f32", NULL, "approx ftz", sine, COST_FUNCTION, FLOW_COMPUTE},
    {"cos", "ds", "f32", NULL, "approx ftz", cosine, COST_FUNCTION, FLOW_COMPUTE},
    {"lg2", "ds", "f32", NULL, "approx ftz", logarithm, COST_FUNCTION, FLOW_COMPUTE},
    {"ex2", "ds", "f32 " HALF_TYPES, NULL, "approx ftz", power, COST_FUNCTION, FLOW_COMPUTE},
    {"tanh", "ds", "f32 " HALF_TYPES, NULL, "approx", hyperbolic_tangent, COST_FUNCTION, FLOW_COMPUTE},
    /* These two become modifiers of the operand that uses them. */
    {"abs", "ds", REALS, NULL, "ftz", negate_or_absolute, COST_MOVE, FLOW_COMPUTE},
    {"neg", "ds", REALS, NULL, "ftz", negate_or_absolute, COST_MOVE, FLOW_COMPUTE},
    {"copysign", "dss", "f32 f64", NULL, NULL, copy_sign, COST_LOGIC, FLOW_COMPUTE},
    {"min", "dss", REALS, NULL, "ftz NaN xorsign abs", extreme, COST_LOGIC, FLOW_COMPUTE},
    {"max", "dss", REALS, NULL, "ftz NaN xorsign abs", extreme, COST_LOGIC, FLOW_COMPUTE},
    {0},
};
/* clang-format on */
