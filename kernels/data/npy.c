#include "kernels/data/npy.h"

#include <stdlib.h>
#include <string.h>

#include "base/name.h"

static const char MAGIC[] = "\x93NUMPY";
enum { MAGIC_BYTES = sizeof MAGIC - 1, MAX_HEADER_BYTES = 1 << 20, MAX_AXES = 64, MAX_NESTING = 16 };
static const uint64_t MAX_ITEMS = (uint64_t)1 << 39; /* times the largest struct, it fits 64 bits */

typedef struct shape {
    uint64_t axes[MAX_AXES], items;
    size_t rank;
} shape;

/* The header is a Python literal: {'descr': '<f4', 'fortran_order': False, 'shape': (3, 4), } */
typedef struct header {
    arena memory;
    const char *at;
    element_type type;
    shape extent;
    bool column_major;
    bool any_swapped, any_native; /* of the scalars that are wider than a byte */
} header;

#define MALFORMED(state) FAIL(KTUNE_INVALID_INPUT, "the .npy header is damaged near \"%.24s\"", (state)->at)

static bool has_magic(const char *data, size_t length)
{
    return length >= MAGIC_BYTES && memcmp(data, MAGIC, MAGIC_BYTES) == 0;
}

bool npy_is_meant(const char *path, const char *data, size_t length)
{
    return has_magic(data, length) || name_ends_with(path, ".npy") || name_ends_with(path, ".npz");
}

static bool accept(header *state, const char *word)
{
    state->at += strspn(state->at, " \t\r\n");
    bool found = name_starts_with(state->at, word);
    state->at += found ? strlen(word) : 0;
    return found;
}

static ktune_status read_string(header *state, const char **result)
{
    const char *end = accept(state, "'") || accept(state, "\"") ? strchr(state->at, state->at[-1]) : NULL;
    if (!end)
        return MALFORMED(state);
    *result = arena_copy(&state->memory, state->at, (size_t)(end - state->at));
    state->at = end + 1;
    return *result ? KTUNE_OK : KTUNE_NO_MEMORY;
}

static ktune_status read_shape(header *state, shape *result)
{
    *result = (shape){.items = 1};
    if (!accept(state, "("))
        return MALFORMED(state);
    while (!accept(state, ")")) {
        char *end = NULL;
        if (!name_is_digit(*state->at) || result->rank == MAX_AXES)
            return MALFORMED(state);
        uint64_t axis = result->axes[result->rank++] = strtoull(state->at, &end, 10);
        if (__builtin_mul_overflow(result->items, axis, &result->items) || result->items > MAX_ITEMS)
            return FAIL(KTUNE_INVALID_INPUT, "the array's shape has more than 2^39 items");
        state->at = end + (*end == 'L'); /* as Python 2 wrote it */
        accept(state, ",");
    }
    return KTUNE_OK;
}

/* `code` is a byte order, a kind and a width, such as "<f4". */
static ktune_status read_scalar(header *state, const char *code, element_type *type)
{
    static const char *const names[][2] = {
        {"b1", "bool"},  {"i1", "int8"},   {"i2", "int16"},  {"i4", "int32"},    {"i8", "int64"},
        {"u1", "uint8"}, {"u2", "uint16"}, {"u4", "uint32"}, {"u8", "uint64"},   {"f2", "half"},
        {"f4", "float"}, {"f8", "double"}, {"c8", "float2"}, {"c16", "double2"}, {"V2", "bfloat16"}};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (strcmp(code + (*code && strchr("<>|=", *code)), names[i][0]) != 0)
            continue;
        TRY(element_parse(names[i][1], type));
        bool swapped = *code == (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? '>' : '<');
        state->any_swapped |= swapped && type->scalar_bytes > 1;
        state->any_native |= !swapped && type->scalar_bytes > 1;
        return KTUNE_OK;
    }
    return FAIL(KTUNE_INVALID_INPUT, "the array's dtype '%.40s' is not a number that a kernel can take",
                code);
}

static ktune_status read_type(header *state, int depth, element_type *type);

/* ('name', type) or ('name', type, shape). Padding is a field without a name. */
static ktune_status read_field(header *state, int depth, element_builder *builder)
{
    const char *name = NULL, *code = NULL;
    element_type type = {0};
    shape extent = {.items = 1};
    TRY(accept(state, "(") ? read_string(state, &name) : MALFORMED(state));
    TRY(!accept(state, ",") ? MALFORMED(state)
        : *name             ? read_type(state, depth + 1, &type)
                            : read_string(state, &code));
    if (accept(state, ","))
        TRY(read_shape(state, &extent));
    if (!accept(state, ")"))
        return MALFORMED(state);
    if (!code)
        return element_add_field(builder, &state->memory, name, type, (int64_t)extent.items, 1);
    uint64_t padding = name_starts_with(code, "|V") ? strtoull(code + 2, NULL, 10) : 0;
    if (!padding || padding > ELEMENT_MAX_STRUCT_BYTES - builder->bytes)
        return MALFORMED(state);
    builder->bytes += (uint32_t)padding;
    return KTUNE_OK;
}

static ktune_status read_type(header *state, int depth, element_type *type)
{
    const char *code = NULL;
    if (!accept(state, "[")) {
        TRY(read_string(state, &code));
        return read_scalar(state, code, type);
    }
    element_builder builder = {0};
    ktune_status status = depth < MAX_NESTING ? KTUNE_OK : MALFORMED(state);
    while (!status && !accept(state, "]")) {
        status = read_field(state, depth, &builder);
        accept(state, ",");
    }
    if (!status)
        status = element_finish_struct(&builder, &state->memory, type);
    free(builder.fields.items);
    return status;
}

static ktune_status read_dictionary(header *state)
{
    static const char *const keys[] = {"descr", "fortran_order", "shape", NULL};
    unsigned seen = 0;
    if (!accept(state, "{"))
        return MALFORMED(state);
    while (!accept(state, "}")) {
        const char *key = NULL;
        int index = 0;
        TRY(read_string(state, &key));
        TRY(name_choose(key, keys, "key of the .npy header", KTUNE_INVALID_INPUT, &index));
        if (!accept(state, ":") || seen >> index & 1)
            return MALFORMED(state);
        if (index == 1 && !(state->column_major = accept(state, "True")) && !accept(state, "False"))
            return MALFORMED(state);
        if (index != 1)
            TRY(index == 0 ? read_type(state, 0, &state->type) : read_shape(state, &state->extent));
        seen |= 1U << index;
        accept(state, ",");
    }
    if (state->any_swapped && state->any_native)
        return FAIL(KTUNE_INVALID_INPUT, "the array's fields differ in byte order");
    return seen == 7 ? KTUNE_OK
                     : FAIL(KTUNE_INVALID_INPUT, "the .npy header lacks descr, fortran_order or shape");
}

/* `start` takes the offset of the array's data. */
static ktune_status read_header(header *state, const char *data, size_t length, size_t *start)
{
    const unsigned char *bytes = (const unsigned char *)data;
    if (length >= 2 && memcmp(data, "PK", 2) == 0)
        return FAIL(KTUNE_INVALID_INPUT,
                    "this is an .npz archive; write each array to its own file with numpy.save");
    if (!has_magic(data, length))
        return FAIL(KTUNE_INVALID_INPUT, "this is not a .npy file; give raw data a name with another ending");
    if (length < MAGIC_BYTES + 6)
        return FAIL(KTUNE_INVALID_INPUT, "the .npy header is cut short");
    if (bytes[MAGIC_BYTES] < 1 || bytes[MAGIC_BYTES] > 3)
        return FAIL(KTUNE_INVALID_INPUT, "this is version %u of the .npy format, and ktune reads 1 to 3",
                    bytes[MAGIC_BYTES]);
    size_t first = MAGIC_BYTES + (bytes[MAGIC_BYTES] == 1 ? 4 : 6), size = 0;
    for (size_t i = first; i-- > MAGIC_BYTES + 2;)
        size = size << 8 | bytes[i];
    if (size > length - first || size > MAX_HEADER_BYTES)
        return FAIL(KTUNE_INVALID_INPUT, "the .npy header is %s",
                    size > MAX_HEADER_BYTES ? "above the limit of 1 MiB" : "cut short");
    *start = first + size;
    return (state->at = arena_copy(&state->memory, data + first, size)) ? read_dictionary(state)
                                                                        : KTUNE_NO_MEMORY;
}

/* Where a column-major file has item `index` of the row-major order. */
static size_t transposed(const shape *extent, size_t index)
{
    size_t place = 0;
    for (size_t axis = extent->rank; axis-- > 0; index /= extent->axes[axis])
        place = place * extent->axes[axis] + index % extent->axes[axis];
    return place;
}

static ktune_status copy_field(const header *state, const element_field *from, const char *data,
                               const element_field *to, char *buffer, size_t bytes)
{
    element_type held = element_scalar(from->type), wanted = element_scalar(to->type);
    if (!element_same_scalar(held, wanted))
        return FAIL(KTUNE_INVALID_INPUT,
                    "the array holds %s, and the buffer holds %s; convert it with astype()",
                    element_name(held).text, element_name(wanted).text);
    size_t each = element_field_scalars(from, from->stride), count = element_field_scalars(to, bytes);
    if (each * state->extent.items != count)
        return FAIL(KTUNE_INVALID_INPUT,
                    "the array has %zu numbers, and the buffer has %zu; check its \"count\", and the sizes "
                    "of --problem",
                    each * (size_t)state->extent.items, count);
    size_t width = held.scalar_bytes;
    for (size_t i = 0; i < count; i++) {
        size_t place = state->column_major ? transposed(&state->extent, i / each) * each + i % each : i;
        const char *source = data + element_field_offset(from, place);
        char *target = buffer + element_field_offset(to, i);
        for (size_t k = 0; k < width; k++)
            target[k] = source[state->any_swapped ? width - 1 - k : k];
    }
    return KTUNE_OK;
}

static ktune_status copy_array(const header *state, const char *data, size_t length, element_type type,
                               void *buffer, size_t bytes)
{
    uint64_t announced = state->extent.items * state->type.bytes;
    if (announced != length)
        return FAIL(KTUNE_INVALID_INPUT, "the header announces %llu bytes of data, and the file has %zu",
                    (unsigned long long)announced, length);
    if ((type.kind == ELEMENT_STRUCT) != (state->type.kind == ELEMENT_STRUCT))
        return FAIL(KTUNE_INVALID_INPUT,
                    "the array holds %s, and the buffer holds %s; structs go with a structured dtype",
                    element_name(state->type).text, element_name(type).text);
    const char *names[ELEMENT_MAX_FIELDS + 1] = {0};
    for (uint32_t i = 0; i < state->type.field_count; i++)
        names[i] = state->type.fields[i].name;
    for (uint32_t i = 0; i < element_field_count(type); i++) {
        element_field to = element_field_at(type, i);
        int found = 0;
        if (to.name && name_choose(to.name, names, "field", KTUNE_INVALID_INPUT, &found))
            return FAIL_AT(KTUNE_INVALID_INPUT, "the array lacks a field of the struct: ");
        element_field from = element_field_at(state->type, (uint32_t)found);
        if (copy_field(state, &from, data, &to, buffer, bytes))
            return to.name ? FAIL_AT(KTUNE_INVALID_INPUT, "field %s: ", to.name) : KTUNE_INVALID_INPUT;
    }
    return KTUNE_OK;
}

ktune_status npy_read(const char *data, size_t length, element_type type, void *buffer, size_t bytes)
{
    header state = {0};
    size_t start = 0;
    ktune_status status = read_header(&state, data, length, &start);
    if (!status)
        status = copy_array(&state, data + start, length - start, type, buffer, bytes);
    arena_free(&state.memory);
    return status;
}
