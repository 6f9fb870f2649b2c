#include "kernels/data/number_format.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "base/array.h"

typedef union scalar_bits {
    uint8_t u8;
    uint16_t u16;
    uint32_t u32;
    uint64_t u64;
    float f32;
    double f64;
} scalar_bits;

/* The field of a packed struct may lie anywhere. A copy of a constant size is still one instruction. */
static inline uint64_t load_bits(const void *data, size_t index, uint32_t bytes)
{
    const char *at = (const char *)data + index * bytes;
    scalar_bits bits;
    switch (bytes) {
    case 1:
        return (unsigned char)*at;
    case 2:
        memcpy(&bits.u16, at, 2);
        return bits.u16;
    case 4:
        memcpy(&bits.u32, at, 4);
        return bits.u32;
    default:
        memcpy(&bits.u64, at, 8);
        return bits.u64;
    }
}

static inline void store_bits(void *data, size_t index, uint32_t bytes, uint64_t bits)
{
    char *at = (char *)data + index * bytes;
    switch (bytes) {
    case 1:
        *at = (char)bits;
        break;
    case 2:
        memcpy(at, &(uint16_t){(uint16_t)bits}, 2);
        break;
    case 4:
        memcpy(at, &(uint32_t){(uint32_t)bits}, 4);
        break;
    default:
        memcpy(at, &bits, 8);
    }
}

static void decode_integers(const number_format *format, const void *data, size_t count, wide_number *numbers)
{
    uint32_t bytes = format->bytes;
    uint64_t sign = format->kind == ELEMENT_SIGNED ? 1ULL << (8 * bytes - 1) : 0;
    for (size_t i = 0; i < count; i++)
        numbers[i].integer = (int64_t)((load_bits(data, i, bytes) ^ sign) - sign);
}

static void encode_integers(const number_format *format, const wide_number *numbers, size_t count, void *data)
{
    uint32_t bytes = format->bytes;
    for (size_t i = 0; i < count; i++)
        store_bits(data, i, bytes, (uint64_t)numbers[i].integer);
}

static void decode_doubles(const number_format *format, const void *data, size_t count, wide_number *numbers)
{
    memcpy(numbers, data, count * format->bytes);
}

static void encode_doubles(const number_format *format, const wide_number *numbers, size_t count, void *data)
{
    memcpy(data, numbers, count * format->bytes);
}

static void decode_floats(const number_format *format, const void *data, size_t count, wide_number *numbers)
{
    (void)format;
    for (size_t i = 0; i < count; i++)
        numbers[i].real = (scalar_bits){.u32 = (uint32_t)load_bits(data, i, 4)}.f32;
}

static void encode_floats(const number_format *format, const wide_number *numbers, size_t count, void *data)
{
    (void)format;
    for (size_t i = 0; i < count; i++)
        store_bits(data, i, 4, (scalar_bits){.f32 = (float)numbers[i].real}.u32);
}

/* A bfloat16 is the upper half of a float. */
static void decode_bfloats(const number_format *format, const void *data, size_t count, wide_number *numbers)
{
    (void)format;
    for (size_t i = 0; i < count; i++)
        numbers[i].real = (scalar_bits){.u32 = (uint32_t)load_bits(data, i, 2) << 16}.f32;
}

/* Rounds twice, by way of a float, as a kernel does that computes in floats. */
static void encode_bfloats(const number_format *format, const wide_number *numbers, size_t count, void *data)
{
    (void)format;
    for (size_t i = 0; i < count; i++) {
        uint32_t bits = (scalar_bits){.f32 = (float)numbers[i].real}.u32;
        store_bits(data, i, 2, isnan(numbers[i].real) ? 0x7fc0 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16);
    }
}

/* A minifloat is a narrow real with a sign, a biased exponent, a fraction and subnormals. Its row's width,
 * precision and largest number decide the rest: a code above that of the largest number is an infinity if its
 * fraction is zero, and else a NaN. Those of one byte saturate, as in a GPU's conversions. */
typedef struct minifloat {
    uint64_t sign, fraction; /* masks */
    int shift;               /* from its fraction to a double's */
    uint64_t rebias;         /* from its exponent to a double's, in a double's bits */
    uint64_t overflow;       /* the code after that of the largest number */
    uint64_t too_large;      /* the code of a finite number that is above that one */
    double subnormal_step;
} minifloat;

static minifloat minifloat_of(const number_format *format)
{
    int bits = 8 * (int)format->bytes, bias = (1 << (bits - format->precision - 1)) - 1;
    minifloat layout = {.sign = 1ULL << (bits - 1),
                        .fraction = (1ULL << (format->precision - 1)) - 1,
                        .shift = DBL_MANT_DIG - format->precision,
                        .rebias = (uint64_t)(DBL_MAX_EXP - 1 - bias) << (DBL_MANT_DIG - 1)};
    layout.overflow = (((scalar_bits){.f64 = format->largest}.u64 - layout.rebias) >> layout.shift) + 1;
    layout.too_large = layout.overflow - (format->bytes == 1);
    double smallest_normal = (scalar_bits){.u64 = layout.rebias + (1ULL << (DBL_MANT_DIG - 1))}.f64;
    layout.subnormal_step = smallest_normal / (double)(layout.fraction + 1);
    return layout;
}

static void decode_minifloats(const number_format *format, const void *data, size_t count,
                              wide_number *numbers)
{
    const minifloat layout = minifloat_of(format);
    for (size_t i = 0; i < count; i++) {
        uint64_t bits = load_bits(data, i, format->bytes), code = bits & (layout.sign - 1);
        scalar_bits wide = {.u64 = (code << layout.shift) + layout.rebias};
        if (code <= layout.fraction)
            wide.f64 = (double)code * layout.subnormal_step;
        else if (code >= layout.overflow)
            wide.f64 = code & layout.fraction ? NAN : INFINITY;
        wide.u64 |= (uint64_t)(bits != code) << 63;
        numbers[i].real = wide.f64;
    }
}

static uint64_t minifloat_code(const minifloat *layout, double magnitude)
{
    if (isnan(magnitude))
        return layout->overflow | (layout->fraction + 1) >> 1;
    if (isinf(magnitude) && !(layout->overflow & layout->fraction))
        return layout->overflow;
    if (magnitude < layout->subnormal_step * (double)(layout->fraction + 1))
        return (uint64_t)nearbyint(magnitude / layout->subnormal_step);
    /* A fraction that rounds up to 2 carries into the exponent by itself. */
    uint64_t bits = (scalar_bits){.f64 = magnitude}.u64 - layout->rebias;
    bits += (1ULL << (layout->shift - 1)) - 1 + (bits >> layout->shift & 1);
    return MINIMUM(bits >> layout->shift, layout->too_large);
}

static void encode_minifloats(const number_format *format, const wide_number *numbers, size_t count,
                              void *data)
{
    const minifloat layout = minifloat_of(format);
    for (size_t i = 0; i < count; i++) {
        uint64_t sign = signbit(numbers[i].real) ? layout.sign : 0;
        store_bits(data, i, format->bytes, sign | minifloat_code(&layout, fabs(numbers[i].real)));
    }
}

static inline bool is_within(double actual, double expected, number_tolerance allowed)
{
    return fabs(actual - expected) <= allowed.absolute + allowed.relative * fabs(expected);
}

static inline bool reals_match(wide_number actual, wide_number expected, number_tolerance allowed)
{
    if (isfinite(expected.real))
        return is_within(actual.real, expected.real, allowed);
    return actual.real == expected.real || (isnan(actual.real) && isnan(expected.real));
}

/* Large integers that differ may be the same double, so only a tolerance makes them doubles. */
static inline bool integers_match(wide_number actual, wide_number expected, number_tolerance allowed)
{
    return actual.integer == expected.integer ||
           (allowed.relative + allowed.absolute > 0 &&
            is_within((double)actual.integer, (double)expected.integer, allowed));
}

/* Inlined, so that `match` is too. */
static inline __attribute__((always_inline)) mismatches
compare_decoded(const number_format *format, const char *actual, const char *expected, size_t count,
                number_tolerance allowed, bool (*match)(wide_number, wide_number, number_tolerance))
{
    mismatches found = {0};
    for (size_t start = 0; start < count; start += NUMBER_FORMAT_BATCH) {
        size_t batch = MINIMUM(count - start, NUMBER_FORMAT_BATCH), offset = start * format->bytes;
        if (memcmp(actual + offset, expected + offset, batch * format->bytes) == 0)
            continue;
        wide_number left[NUMBER_FORMAT_BATCH], right[NUMBER_FORMAT_BATCH];
        format->decode(format, actual + offset, batch, left);
        format->decode(format, expected + offset, batch, right);
        for (size_t i = 0; i < batch; i++)
            if (!match(left[i], right[i], allowed))
                mismatches_add(&found, (mismatches){.count = 1}, start + i);
    }
    return found;
}

static mismatches compare_reals(const number_format *format, const void *actual, const void *expected,
                                size_t count, number_tolerance allowed)
{
    return compare_decoded(format, actual, expected, count, allowed, reals_match);
}

static mismatches compare_integers(const number_format *format, const void *actual, const void *expected,
                                   size_t count, number_tolerance allowed)
{
    return compare_decoded(format, actual, expected, count, allowed, integers_match);
}

/* The rest of a row, after its names. */
#define REAL(width, significand_bits, largest_finite, relative, decoder, encoder)                            \
    .kind = ELEMENT_REAL, .bytes = (width), .precision = (significand_bits), .largest = (largest_finite),    \
    .poison = 0xff, .default_tolerance = {(relative), (relative) / 10}, .decode = (decoder),                 \
    .encode = (encoder), .compare = compare_reals
#define INTEGER(integer_kind, width, lowest, highest)                                                        \
    .kind = (integer_kind), .bytes = (width), .low = (lowest), .high = (highest), .poison = 0xa5,            \
    .decode = decode_integers, .encode = encode_integers, .compare = compare_integers

/* clang-format off */
const number_format number_formats[] = {
    {"float", "float32", {NULL}, "f4", REAL(4, 24, FLT_MAX, 1e-5, decode_floats, encode_floats)},
    {"double", "float64", {NULL}, "f8", REAL(8, 53, DBL_MAX, 1e-12, decode_doubles, encode_doubles)},
    {"half", "float16", {"__half"}, "f2", REAL(2, 11, 65504, 1e-2, decode_minifloats, encode_minifloats)},
    {"char", "int8", {"int8_t", "signed char"}, "i1", INTEGER(ELEMENT_SIGNED, 1, INT8_MIN, INT8_MAX)},
    {"uchar", "uint8", {"uint8_t", "unsigned char"}, "u1", INTEGER(ELEMENT_UNSIGNED, 1, 0, UINT8_MAX)},
    {"short", "int16", {"int16_t"}, "i2", INTEGER(ELEMENT_SIGNED, 2, INT16_MIN, INT16_MAX)},
    {"ushort", "uint16", {"uint16_t", "unsigned short"}, "u2", INTEGER(ELEMENT_UNSIGNED, 2, 0, UINT16_MAX)},
    {"int", "int32", {"int32_t"}, "i4", INTEGER(ELEMENT_SIGNED, 4, INT32_MIN, INT32_MAX)},
    {"uint", "uint32", {"uint32_t", "unsigned", "unsigned int"}, "u4",
        INTEGER(ELEMENT_UNSIGNED, 4, 0, UINT32_MAX)},
    {"long", "int64", {"int64_t", "long long"}, "i8", INTEGER(ELEMENT_SIGNED, 8, INT64_MIN, INT64_MAX)},
    {"ulong", "uint64", {"uint64_t", "unsigned long", "unsigned long long"}, "u8",
        INTEGER(ELEMENT_UNSIGNED, 8, 0, INT64_MAX)},
    {"bool", "bool", {NULL}, "b1", INTEGER(ELEMENT_BOOLEAN, 1, 0, 1)},
    {"bfloat16", "bfloat16", {"__nv_bfloat16"}, "V2",
        REAL(2, 8, 0x1.fep127, 5e-2, decode_bfloats, encode_bfloats)},
    {"float8_e4m3", "float8_e4m3fn", {"__nv_fp8_e4m3", "fp8_e4m3", "e4m3"}, "V1",
        REAL(1, 4, 448, 0.125, decode_minifloats, encode_minifloats)},
    {"float8_e5m2", "float8_e5m2", {"__nv_fp8_e5m2", "fp8_e5m2", "e5m2"}, "f1",
        REAL(1, 3, 57344, 0.25, decode_minifloats, encode_minifloats)},
    {0},
};
/* clang-format on */

wide_number number_format_from_value(const number_format *format, value number)
{
    if (format->kind == ELEMENT_REAL)
        return (wide_number){.real = value_as_real(number)};
    if (format->kind == ELEMENT_BOOLEAN)
        return (wide_number){.integer = value_is_true(number)};
    if (value_is_integer(number))
        return (wide_number){.integer = number.integer};
    return (wide_number){.integer = fabs(number.real) < 0x1p63 ? (int64_t)number.real : 0};
}
