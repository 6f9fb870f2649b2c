#include "kernels/data/element.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/name.h"

static const struct scalar {
    const char *name, *alias;
    element_kind kind;
    uint32_t bytes;
    bool is_bfloat;
} scalars[] = {
    {"float", "float32", ELEMENT_REAL, 4, false},     {"double", "float64", ELEMENT_REAL, 8, false},
    {"half", "float16", ELEMENT_REAL, 2, false},      {"char", "int8", ELEMENT_SIGNED, 1, false},
    {"uchar", "uint8", ELEMENT_UNSIGNED, 1, false},   {"short", "int16", ELEMENT_SIGNED, 2, false},
    {"ushort", "uint16", ELEMENT_UNSIGNED, 2, false}, {"int", "int32", ELEMENT_SIGNED, 4, false},
    {"uint", "uint32", ELEMENT_UNSIGNED, 4, false},   {"long", "int64", ELEMENT_SIGNED, 8, false},
    {"ulong", "uint64", ELEMENT_UNSIGNED, 8, false},  {"size_t", "size_t", ELEMENT_UNSIGNED, 8, false},
    {"bool", "bool", ELEMENT_BOOLEAN, 1, false},      {"bfloat16", "bfloat16", ELEMENT_REAL, 2, true},
};

static element_type vector_of(const struct scalar *one, uint32_t lanes)
{
    uint32_t bytes = one->bytes * lanes;
    return (element_type){.kind = one->kind,
                          .scalar_bytes = one->bytes,
                          .lanes = lanes,
                          .is_bfloat = one->is_bfloat,
                          .bytes = bytes,
                          .alignment = lanes == 3 ? one->bytes : MINIMUM(bytes, 16)};
}

/* A setting that gives a buffer's type is a macro too, so it must be spelled as the source's language does.
 */
static const char *from_c_spelling(const char *name)
{
    static const char *const spellings[][2] = {{"__half", "half"},
                                               {"__half2", "half2"},
                                               {"__nv_bfloat16", "bfloat16"},
                                               {"__nv_bfloat162", "bfloat16x2"},
                                               {"signed char", "int8"},
                                               {"unsigned char", "uint8"},
                                               {"unsigned short", "uint16"},
                                               {"unsigned", "uint32"},
                                               {"unsigned int", "uint32"},
                                               {"unsigned long", "uint64"},
                                               {"long long", "int64"},
                                               {"unsigned long long", "uint64"},
                                               {"int8_t", "int8"},
                                               {"uint8_t", "uint8"},
                                               {"int16_t", "int16"},
                                               {"uint16_t", "uint16"},
                                               {"int32_t", "int32"},
                                               {"uint32_t", "uint32"},
                                               {"int64_t", "int64"},
                                               {"uint64_t", "uint64"}};
    for (size_t i = 0; i < COUNT_OF(spellings); i++)
        if (strcmp(name, spellings[i][0]) == 0)
            return spellings[i][1];
    return name;
}

ktune_status element_parse(const char *name, element_type *type)
{
    static const struct {
        const char *suffix;
        uint32_t lanes;
    } widths[] = {{"", 1}, {"2", 2}, {"3", 3}, {"4", 4}, {"8", 8}, {"16", 16}};
    name = from_c_spelling(name);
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
                *type = vector_of(&scalars[i], widths[k].lanes);
                if (strcmp(rest, widths[k].suffix) == 0)
                    return KTUNE_OK;
            }
        }
    }
    error_set("unknown type '%s'", name);
    if (!suggestion_append(&nearest))
        error_append("; the types are half, bfloat16, float, double, int8 to int64, uint8 to uint64, bool, "
                     "vectors such as float4, and the template's \"structs\"");
    return KTUNE_INVALID_INPUT;
}

element_type element_in_opencl(element_type type)
{
    type.bytes = type.alignment = type.scalar_bytes * (type.lanes == 3 ? 4 : type.lanes);
    return type;
}

element_type element_scalar(element_type type)
{
    type.lanes = 1;
    type.bytes = type.alignment = type.scalar_bytes;
    return type;
}

bool element_same_scalar(element_type a, element_type b)
{
    return a.kind == b.kind && a.scalar_bytes == b.scalar_bytes && a.is_bfloat == b.is_bfloat;
}

element_text element_name(element_type type)
{
    element_text name = {"struct"};
    for (const struct scalar *one = scalars; one < scalars + COUNT_OF(scalars); one++) {
        if (!element_same_scalar(type, vector_of(one, 1)))
            continue;
        if (type.lanes == 1)
            snprintf(name.text, sizeof name.text, "%s", type.kind == ELEMENT_REAL ? one->name : one->alias);
        else if (type.lanes <= 4 && strcmp(one->name, one->alias) != 0)
            snprintf(name.text, sizeof name.text, "%s%u", one->name, type.lanes);
        else
            snprintf(name.text, sizeof name.text, "%sx%u", one->alias, type.lanes);
        break;
    }
    return name;
}

static uint32_t align_up(uint32_t offset, uint32_t alignment)
{
    return (offset + alignment - 1) / alignment * alignment;
}

static ktune_status add_flat_field(element_builder *builder, element_field field)
{
    if (builder->fields.count == ELEMENT_MAX_FIELDS)
        return FAIL(KTUNE_INVALID_INPUT, "a struct may have %d fields, with those of the structs in it",
                    ELEMENT_MAX_FIELDS);
    return field.name ? ARRAY_PUSH(&builder->fields, field) : KTUNE_NO_MEMORY;
}

ktune_status element_add_field(element_builder *builder, arena *memory, const char *name, element_type type,
                               int64_t count, uint32_t alignment)
{
    alignment = alignment ? alignment : type.alignment;
    uint32_t offset = align_up(builder->bytes, alignment);
    if (count < 1 || count > ((int64_t)ELEMENT_MAX_STRUCT_BYTES - offset) / type.bytes)
        return FAIL(KTUNE_INVALID_INPUT, "a field needs at least one item, and a struct may have %d bytes",
                    ELEMENT_MAX_STRUCT_BYTES);
    builder->bytes = offset + (uint32_t)count * type.bytes;
    builder->alignment = MAXIMUM(builder->alignment, alignment);
    if (type.kind != ELEMENT_STRUCT)
        return add_flat_field(builder, (element_field){name, type, (uint32_t)count, offset, 0});
    for (uint32_t item = 0; item < count; item++) {
        for (uint32_t i = 0; i < type.field_count; i++) {
            element_field inner = type.fields[i];
            inner.offset += offset + item * type.bytes;
            inner.name = count > 1 ? arena_format(memory, "%s.%u.%s", name, item, inner.name)
                                   : arena_format(memory, "%s.%s", name, inner.name);
            TRY(add_flat_field(builder, inner));
        }
    }
    return KTUNE_OK;
}

ktune_status element_finish_struct(const element_builder *builder, arena *memory, element_type *type)
{
    if (!builder->fields.count)
        return FAIL(KTUNE_INVALID_INPUT, "a struct needs at least one field");
    element_field *fields = arena_copy(memory, builder->fields.items, builder->fields.count * sizeof *fields);
    *type = (element_type){.kind = ELEMENT_STRUCT,
                           .bytes = align_up(builder->bytes, builder->alignment),
                           .alignment = builder->alignment,
                           .field_count = (uint32_t)builder->fields.count,
                           .fields = fields};
    for (uint32_t i = 0; fields && i < type->field_count; i++)
        fields[i].stride = type->bytes;
    return fields ? KTUNE_OK : KTUNE_NO_MEMORY;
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

/* The upper half of a float, rounded to even. */
static uint16_t to_bfloat(double number)
{
    scalar_bits bits = {.f32 = (float)number};
    return (uint16_t)(isnan(number) ? 0x7fc0 : (bits.u32 + 0x7fff + (bits.u32 >> 16 & 1)) >> 16);
}

/* The field of a packed struct may lie anywhere. A copy of a constant size is still one instruction. */
static void copy_scalar(void *to, const void *from, uint32_t bytes)
{
    if (bytes == sizeof(float))
        memcpy(to, from, sizeof(float));
    else
        memcpy(to, from, bytes);
}

value element_load(element_type type, const void *data, size_t index)
{
    uint32_t bytes = type.scalar_bytes;
    scalar_bits bits = {0};
    copy_scalar(&bits, (const char *)data + index * bytes, bytes);
    if (type.is_bfloat)
        return value_real((scalar_bits){.u32 = (uint32_t)bits.u16 << 16}.f32);
    if (type.kind == ELEMENT_REAL)
        return value_real(bytes == 4 ? (double)bits.f32 : bytes == 8 ? bits.f64 : from_half(bits.u16));
    uint64_t pattern = bytes == 1 ? bits.u8 : bytes == 2 ? bits.u16 : bytes == 4 ? bits.u32 : bits.u64;
    uint64_t sign = type.kind == ELEMENT_SIGNED ? 1ULL << (8 * bytes - 1) : 0;
    return value_integer((int64_t)((pattern ^ sign) - sign));
}

void element_store(element_type type, void *data, size_t index, value number)
{
    uint32_t bytes = type.scalar_bytes;
    scalar_bits bits = {.f64 = value_as_real(number)};
    if (type.kind == ELEMENT_BOOLEAN) {
        bits.u8 = value_is_true(number);
    } else if (type.kind != ELEMENT_REAL) {
        uint64_t pattern = (uint64_t)(value_is_integer(number)     ? number.integer
                                      : fabs(number.real) < 0x1p63 ? (int64_t)number.real
                                                                   : 0);
        bits = bytes == 1   ? (scalar_bits){.u8 = (uint8_t)pattern}
               : bytes == 2 ? (scalar_bits){.u16 = (uint16_t)pattern}
               : bytes == 4 ? (scalar_bits){.u32 = (uint32_t)pattern}
                            : (scalar_bits){.u64 = pattern};
    } else if (bytes == 4) {
        bits.f32 = (float)value_as_real(number);
    } else if (bytes == 2) {
        bits.u16 = type.is_bfloat ? to_bfloat(bits.f64) : to_half(bits.f64);
    }
    copy_scalar((char *)data + index * bytes, &bits, bytes);
}

void element_range(element_type type, int64_t *low, int64_t *high)
{
    uint32_t bits = type.kind == ELEMENT_BOOLEAN ? 1 : 8 * type.scalar_bytes - (type.kind == ELEMENT_SIGNED);
    *high = bits >= 63 ? INT64_MAX : ((int64_t)1 << bits) - 1;
    *low = type.kind == ELEMENT_SIGNED ? -*high - 1 : 0;
}

void element_tolerances(element_type type, double *relative, double *absolute)
{
    *relative = type.kind != ELEMENT_REAL ? 0
                : type.is_bfloat          ? 5e-2
                : type.scalar_bytes == 2  ? 1e-2
                : type.scalar_bytes == 4  ? 1e-5
                                          : 1e-12;
    *absolute = *relative / 10;
}
