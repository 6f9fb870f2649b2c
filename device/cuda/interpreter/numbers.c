#include "device/cuda/interpreter/numbers.h"

#include <math.h>

#include "base/array.h"

static int lowest_exponent(const ptx_type *type)
{
    return 2 - (1 << (type->exponent_bits - 1));
}

/* Below the fraction; only tf32 has any. */
static int unused_bits(const ptx_type *type)
{
    return type->bits - 1 - type->exponent_bits - type->fraction_bits;
}

/* e4m3 has no infinity, and only one NaN. */
static uint64_t largest_code(const ptx_type *type)
{
    return type->exponent_bits == 4 ? 0x7e : (low_bits(type->exponent_bits) << type->fraction_bits) - 1;
}

double real_decode(const ptx_type *type, uint64_t bits)
{
    double number = 0;
    if (type_is_float(type))
        return float_of(bits);
    if (type->bits == 64) {
        memcpy(&number, &bits, sizeof number);
        return number;
    }
    uint64_t code = (bits & low_bits(type->bits - 1U)) >> unused_bits(type);
    uint64_t fraction = code & low_bits(type->fraction_bits), exponent = code >> type->fraction_bits;
    if (code > largest_code(type))
        number = fraction ? NAN : INFINITY;
    else
        number = ldexp((double)(fraction + ((uint64_t)(exponent > 0) << type->fraction_bits)),
                       lowest_exponent(type) + (int)MAXIMUM(exponent, 1) - 1 - type->fraction_bits);
    return bits >> (type->bits - 1) & 1 ? -number : number;
}

double real_round_to_integer(double number, ptx_rounding rounding)
{
    static double (*const functions[])(double) = {[ROUND_NEAREST] = nearbyint,
                                                  [ROUND_TO_ZERO] = trunc,
                                                  [ROUND_DOWN] = floor,
                                                  [ROUND_UP] = ceil,
                                                  [ROUND_AWAY] = round};
    return functions[rounding](number);
}

uint64_t real_encode(const ptx_type *type, double number, ptx_rounding rounding, bool stays_finite)
{
    uint64_t code = 0;
    if (type->bits == 64) {
        memcpy(&code, &number, sizeof code);
        return code;
    }
    if (type_is_float(type) && rounding == ROUND_NEAREST && !stays_finite)
        return bits_of_float((float)number);
    if (isnan(number))
        return low_bits(type->bits - 1U) & ~low_bits(unused_bits(type));
    bool is_negative = signbit(number);
    if (isinf(number)) {
        code = largest_code(type) + !stays_finite;
    } else if (number != 0) {
        int exponent = MAXIMUM(ilogb(number), lowest_exponent(type));
        /* A significand that rounds up to 2 carries into the exponent by itself. */
        code = ((uint64_t)(exponent - lowest_exponent(type)) << type->fraction_bits) +
               (uint64_t)fabs(real_round_to_integer(ldexp(number, type->fraction_bits - exponent), rounding));
        stays_finite |= rounding == ROUND_TO_ZERO || rounding == (is_negative ? ROUND_UP : ROUND_DOWN);
        code = MINIMUM(code, largest_code(type) + !stays_finite);
    }
    return code << unused_bits(type) | (uint64_t)is_negative << (type->bits - 1);
}

uint64_t real_flush(const ptx_type *type, uint64_t bits)
{
    uint64_t sign = (uint64_t)1 << (type->bits - 1);
    return (bits & (sign - 1)) >> (type->bits - 1 - type->exponent_bits) ? bits : bits & sign;
}

double real_operand(const ptx_form *form, const ptx_type *type, uint64_t bits)
{
    return real_decode(type, form->with & WITH_FTZ ? real_flush(type, bits) : bits);
}

uint64_t real_result(const ptx_form *form, const ptx_type *type, double number)
{
    if (form->with & WITH_SAT)
        number = number > 0 ? fmin(number, 1) : 0;
    if ((form->with & WITH_RELU) && number <= 0)
        number = 0;
    uint64_t bits = real_encode(type, number, form->rounding, form->with & WITH_SATFINITE);
    return form->with & WITH_FTZ ? real_flush(type, bits) : bits;
}
