#include "kernels/element.h"

#include <math.h>
#include <string.h>

#include "base/name.h"

static const struct scalar {
    const char *name, *alias;
    element_kind kind;
    uint32_t bytes;
} scalars[] = {
    {"float", "float32", ELEMENT_REAL, 4},     {"double", "float64", ELEMENT_REAL, 8},
    {"half", "float16", ELEMENT_REAL, 2},      {"char", "int8", ELEMENT_SIGNED, 1},
    {"uchar", "uint8", ELEMENT_UNSIGNED, 1},   {"short", "int16", ELEMENT_SIGNED, 2},
    {"ushort", "uint16", ELEMENT_UNSIGNED, 2}, {"int", "int32", ELEMENT_SIGNED, 4},
    {"uint", "uint32", ELEMENT_UNSIGNED, 4},   {"long", "int64", ELEMENT_SIGNED, 8},
    {"ulong", "uint64", ELEMENT_UNSIGNED, 8},
};

ktune_status element_parse(const char *name, element_type *type)
{
    static const char *const widths[] = {"", "2", "4", "8", "16"};
    suggestion nearest = {.typed = name};
    /* Sized names win, so int8 is a byte and float16 a half; eight ints are int32x8. */
    for (int pass = 0; pass < 2; pass++) {
        for (size_t i = 0; i < COUNT_OF(scalars); i++) {
            const char *stem = pass ? scalars[i].name : scalars[i].alias;
            suggestion_offer(&nearest, stem);
            if (!name_starts_with(name, stem))
                continue;
            const char *rest = name + strlen(stem);
            if (!pass && *rest && (*rest++ != 'x' || !*rest))
                continue;
            for (uint32_t k = 0; k < COUNT_OF(widths); k++) {
                *type = (element_type){scalars[i].kind, scalars[i].bytes, 1U << k};
                if (strcmp(rest, widths[k]) == 0)
                    return KTUNE_OK;
            }
        }
    }
    error_set("unknown type '%s'", name);
    if (!suggestion_append(&nearest))
        error_append("; the types are half, float, double, int8 to int64, uint8 to uint64, and vectors such "
                     "as float4");
    return KTUNE_INVALID_INPUT;
}

static double from_half(uint16_t bits)
{
    int exponent = (bits >> 10) & 31, fraction = bits & 1023;
    double size = exponent == 31 ? (fraction ? NAN : INFINITY)
                  : exponent     ? ldexp(1024 + fraction, exponent - 25)
                                 : ldexp(fraction, -24);
    return bits & 0x8000 ? -size : size;
}

static uint16_t to_half(double number)
{
    int sign = signbit(number) ? 0x8000 : 0;
    double size = fabs(number);
    if (!(size < 65520))
        return (uint16_t)(sign | (isnan(size) ? 0x7e00 : 0x7c00));
    int exponent = size < 0x1p-14 ? -14 : ilogb(size);
    /* A fraction that rounds up to 2 carries into the exponent by itself. */
    return (uint16_t)(sign | (((exponent + 14) << 10) + (int)nearbyint(ldexp(size, 10 - exponent))));
}

typedef union scalar_bits {
    uint8_t u8;
    uint16_t u16;
    uint32_t u32;
    uint64_t u64;
    float f32;
    double f64;
} scalar_bits;

value element_load(element_type type, const void *data, size_t index)
{
    uint32_t bytes = type.scalar_bytes;
    if (type.kind == ELEMENT_REAL)
        return value_real(bytes == 4   ? (double)((const float *)data)[index]
                          : bytes == 8 ? ((const double *)data)[index]
                                       : from_half(((const uint16_t *)data)[index]));
    scalar_bits bits = {0};
    memcpy(&bits, (const char *)data + index * bytes, bytes);
    uint64_t pattern = bytes == 1 ? bits.u8 : bytes == 2 ? bits.u16 : bytes == 4 ? bits.u32 : bits.u64;
    uint64_t sign = type.kind == ELEMENT_SIGNED ? 1ULL << (8 * bytes - 1) : 0;
    return value_integer((int64_t)((pattern ^ sign) - sign));
}

void element_store(element_type type, void *data, size_t index, value number)
{
    uint32_t bytes = type.scalar_bytes;
    if (type.kind == ELEMENT_REAL && bytes == 4) {
        ((float *)data)[index] = (float)value_as_real(number);
        return;
    }
    scalar_bits bits = {.f64 = value_as_real(number)};
    if (type.kind != ELEMENT_REAL) {
        uint64_t pattern = (uint64_t)(value_is_integer(number)     ? number.integer
                                      : fabs(number.real) < 0x1p63 ? (int64_t)number.real
                                                                   : 0);
        bits = bytes == 1   ? (scalar_bits){.u8 = (uint8_t)pattern}
               : bytes == 2 ? (scalar_bits){.u16 = (uint16_t)pattern}
               : bytes == 4 ? (scalar_bits){.u32 = (uint32_t)pattern}
                            : (scalar_bits){.u64 = pattern};
    } else if (bytes == 2) {
        bits.u16 = to_half(bits.f64);
    }
    memcpy((char *)data + index * bytes, &bits, bytes);
}

void element_range(element_type type, int64_t *low, int64_t *high)
{
    uint32_t bits = 8 * type.scalar_bytes - (type.kind == ELEMENT_SIGNED);
    *high = bits >= 63 ? INT64_MAX : ((int64_t)1 << bits) - 1;
    *low = type.kind == ELEMENT_SIGNED ? -*high - 1 : 0;
}

void element_tolerances(element_type type, double *relative, double *absolute)
{
    *relative = type.kind != ELEMENT_REAL ? 0
                : type.scalar_bytes == 2  ? 1e-2
                : type.scalar_bytes == 4  ? 1e-5
                                          : 1e-12;
    *absolute = *relative / 10;
}
