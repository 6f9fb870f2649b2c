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

static ktune_status expect(header *state, const char *word)
{
    return accept(state, word) ? KTUNE_OK : MALFORMED(state);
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
    TRY(expect(state, "("));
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
    const char *wanted = code + (*code && strchr("<>|=", *code));
    uint32_t lanes = 1;
    if (strcmp(wanted, "c8") == 0 || strcmp(wanted, "c16") == 0) { /* a complex number is two reals */
        wanted = wanted[1] == '8' ? "f4" : "f8";
        lanes = 2;
    }
    for (const number_format *format = number_formats; format->name; format++) {
        if (strcmp(wanted, format->npy_code) != 0)
            continue;
        *type = element_vector(format, lanes);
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
    TRY(expect(state, "("));
    TRY(read_string(state, &name));
    TRY(expect(state, ","));
    TRY(*name ? read_type(state, depth + 1, &type) : read_string(state, &code));
    if (accept(state, ","))
        TRY(read_shape(state, &extent));
    TRY(expect(state, ")"));
    if (!code)
        return element_add_field(builder, &state->memory, name, type, (int64_t)extent.items, 1);
    uint64_t padding = name_starts_with(code, "|V") ? strtoull(code + 2, NULL, 10) : 0;
    if (!padding || padding > ELEMENT_MAX_STRUCT_BYTES - builder->bytes)
        return MALFORMED(state);
    builder->bytes += (uint32_t)padding;
    return KTUNE_OK;
}

static ktune_status read_struct(header *state, int depth, element_builder *builder, element_type *type)
{
    if (depth >= MAX_NESTING)
        return MALFORMED(state);
    while (!accept(state, "]")) {
        TRY(read_field(state, depth, builder));
        accept(state, ",");
    }
    return element_finish_struct(builder, &state->memory, type);
}

static ktune_status read_type(header *state, int depth, element_type *type)
{
    const char *code = NULL;
    if (!accept(state, "[")) {
        TRY(read_string(state, &code));
        return read_scalar(state, code, type);
    }
    element_builder builder = {0};
    ktune_status status = read_struct(state, depth, &builder, type);
    free(builder.fields.items);
    return status;
}

static ktune_status read_dictionary(header *state)
{
    static const char *const keys[] = {"descr", "fortran_order", "shape", NULL};
    unsigned seen = 0;
    TRY(expect(state, "{"));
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

/* `start` receives the offset of the array's data. */
static ktune_status read_header(header *state, const char *data, size_t length, size_t *start)
{
    const unsigned char *bytes = (const unsigned char *)data;
    if (length >= 2 && memcmp(data, "PK", 2) == 0)
        return FAIL(KTUNE_INVALID_INPUT,
                    "this is an .npz archive; write each array to its own file with numpy.save");
    if (!has_magic(data, length))
        return FAIL(KTUNE_INVALID_INPUT, "this is not a .npy file; give raw data another file extension");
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
    state->at = arena_copy(&state->memory, data + first, size);
    return state->at ? read_dictionary(state) : KTUNE_NO_MEMORY;
}

/* Where a column-major file has item `index` of the row-major order. */
static size_t transposed(const shape *extent, size_t index)
{
    size_t place = 0;
    for (size_t axis = extent->rank; axis-- > 0; index /= extent->axes[axis])
        place = place * extent->axes[axis] + index % extent->axes[axis];
    return place;
}

static void gather_transposed(const shape *extent, const element_field *field, const char *data, size_t first,
                              size_t count, char *packed)
{
    size_t each = element_field_scalars(field, field->stride), width = field->type.scalar_bytes;
    for (size_t i = first; i < first + count; i++, packed += width)
        memcpy(packed, data + element_field_offset(field, transposed(extent, i / each) * each + i % each),
               width);
}

static void swap_bytes(char *packed, size_t count, size_t width)
{
    for (char *scalar = packed; scalar < packed + count * width; scalar += width) {
        for (size_t k = 0; k < width / 2; k++) {
            char byte = scalar[k];
            scalar[k] = scalar[width - 1 - k];
            scalar[width - 1 - k] = byte;
        }
    }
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
                    "the array has %zu numbers, and the buffer has %zu; check its \"count\", and the "
                    "problem sizes",
                    each * (size_t)state->extent.items, count);
    for (size_t start = 0; start < count; start += NUMBER_FORMAT_BATCH) {
        packed_batch packed;
        size_t batch = MINIMUM(count - start, NUMBER_FORMAT_BATCH);
        if (state->column_major)
            gather_transposed(&state->extent, from, data, start, batch, packed);
        else
            element_field_gather(from, data, start, batch, packed);
        if (state->any_swapped)
            swap_bytes(packed, batch, held.scalar_bytes);
        element_field_scatter(to, buffer, start, batch, packed);
    }
    return KTUNE_OK;
}

static ktune_status copy_array(const header *state, const char *data, size_t length, element_type type,
                               void *buffer, size_t bytes)
{
    uint64_t declared = state->extent.items * state->type.bytes;
    if (declared != length)
        return FAIL(KTUNE_INVALID_INPUT, "the header announces %llu bytes of data, and the file has %zu",
                    (unsigned long long)declared, length);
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
        if (to.type.has_pointers)
            continue; /* no file can know an address */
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

const char *npy_plain_data(const char *data, size_t length, element_type type, size_t bytes)
{
    header state = {0};
    size_t start = 0;
    bool is_plain = type.bytes == type.lanes * type.scalar_bytes &&
                    read_header(&state, data, length, &start) == KTUNE_OK &&
                    state.type.kind != ELEMENT_STRUCT && element_same_scalar(state.type, type) &&
                    !state.column_major && !state.any_swapped && length - start == bytes &&
                    state.extent.items * state.type.bytes == bytes;
    arena_free(&state.memory);
    return is_plain ? data + start : NULL;
}

ktune_status npy_count(const char *data, size_t length, element_type type, uint64_t *count)
{
    header state = {0};
    size_t start = 0;
    ktune_status status = read_header(&state, data, length, &start);
    *count = type.kind == ELEMENT_STRUCT ? state.extent.items
                                         : state.extent.items * state.type.lanes / MAXIMUM(type.lanes, 1);
    arena_free(&state.memory);
    return status;
}

bool npy_has_formats(const char *data, size_t length, element_type type)
{
    header state = {0};
    size_t start = 0;
    bool has = read_header(&state, data, length, &start) == KTUNE_OK;
    for (uint32_t i = 0; i < element_field_count(type) && has; i++) {
        element_field wanted = element_field_at(type, i);
        has = wanted.type.has_pointers;
        for (uint32_t k = 0; k < element_field_count(state.type); k++) {
            element_field held = element_field_at(state.type, k);
            has = has || ((!wanted.name || (held.name && strcmp(held.name, wanted.name) == 0)) &&
                          element_same_scalar(held.type, wanted.type));
        }
    }
    arena_free(&state.memory);
    return has;
}
