#include "kernels/data/element.h"

#include <stdio.h>
#include <string.h>

#include "base/name.h"

element_type element_vector(const number_format *format, uint32_t lanes)
{
    uint32_t bytes = format->bytes * lanes;
    return (element_type){.kind = format->kind,
                          .scalar_bytes = format->bytes,
                          .lanes = lanes,
                          .bytes = bytes,
                          .alignment = lanes == 3 ? format->bytes : MINIMUM(bytes, 16),
                          .format = format};
}

/* A setting that gives a buffer's type is also a macro, so the source language's spellings are accepted. */
static const char *from_c_spelling(const char *name)
{
    static const char *const vectors[][2] = {{"__half2", "half2"}, {"__nv_bfloat162", "bfloat16x2"}};
    for (size_t i = 0; i < COUNT_OF(vectors); i++)
        if (strcmp(name, vectors[i][0]) == 0)
            return vectors[i][1];
    for (const number_format *format = number_formats; format->name; format++)
        if (name_find(name, format->c_names, &(int){0}))
            return format->sized_name;
    return name;
}

/* The lanes that `name` has after `stem` and `separator`: 1 for the stem alone, and 0 for another name. */
static uint32_t lanes_after(const char *name, const char *stem, const char *separator, suggestion *nearest)
{
    static const char *const suffixes[] = {"2", "3", "4", "8", "16", NULL};
    static const uint32_t lanes[] = {2, 3, 4, 8, 16};
    suggestion_offer(nearest, stem);
    if (!name_starts_with(name, stem))
        return 0;
    const char *rest = name + strlen(stem);
    int found = 0;
    if (name_starts_with(rest, separator) && name_find(rest + strlen(separator), suffixes, &found))
        return lanes[found];
    return !*rest;
}

/* Reads "int32" and "int32x4" if `sized`, and else "int" and "int4". */
static bool parse_vector(const char *name, bool sized, suggestion *nearest, element_type *type)
{
    const char *separator = sized ? "x" : "";
    for (const number_format *format = number_formats; format->name; format++) {
        uint32_t lanes = lanes_after(name, sized ? format->sized_name : format->name, separator, nearest);
        if (!lanes && format->kind == ELEMENT_UNSIGNED && format->bytes == 8)
            lanes = lanes_after(name, "size_t", separator, nearest);
        if (lanes) {
            *type = element_vector(format, lanes);
            return true;
        }
    }
    return false;
}

ktune_status element_parse(const char *name, element_type *type)
{
    name = from_c_spelling(name);
    suggestion nearest = {.typed = name};
    /* Sized names win, so int8 is a byte and float16 a half; eight ints are int32x8. */
    if (parse_vector(name, true, &nearest, type) || parse_vector(name, false, &nearest, type))
        return KTUNE_OK;
    error_set("unknown type '%s'", name);
    if (suggestion_append(&nearest))
        return KTUNE_INVALID_INPUT;
    error_append("; the types are ");
    for (uint32_t bytes = 1; bytes <= NUMBER_FORMAT_MAX_BYTES; bytes++)
        for (const number_format *format = number_formats; format->name; format++)
            if (format->kind == ELEMENT_REAL && format->bytes == bytes)
                error_append("%s, ", format->name);
    error_append("int8 to int64, uint8 to uint64, bool, vectors such as float4, and the template's "
                 "\"structs\"");
    return KTUNE_INVALID_INPUT;
}

element_type element_pointer(void)
{
    const number_format *format = number_formats;
    while (format->kind != ELEMENT_UNSIGNED || format->bytes != sizeof(uint64_t))
        format++;
    element_type type = element_vector(format, 1);
    type.has_pointers = true;
    return type;
}

element_type element_align_to_size(element_type type)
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
    return a.kind == b.kind && a.format == b.format;
}

element_text element_name(element_type type)
{
    element_text name = {"struct"};
    const number_format *format = type.format;
    if (!format)
        return name;
    if (type.has_pointers)
        return (element_text){"pointer"};
    if (type.lanes == 1)
        snprintf(name.text, sizeof name.text, "%s",
                 type.kind == ELEMENT_REAL ? format->name : format->sized_name);
    else if (type.lanes <= 4 && strcmp(format->name, format->sized_name) != 0)
        snprintf(name.text, sizeof name.text, "%s%u", format->name, type.lanes);
    else
        snprintf(name.text, sizeof name.text, "%sx%u", format->sized_name, type.lanes);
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
    for (uint32_t i = 0; fields && i < type->field_count; i++) {
        fields[i].stride = type->bytes;
        type->has_pointers |= fields[i].type.has_pointers;
    }
    return fields ? KTUNE_OK : KTUNE_NO_MEMORY;
}

value element_load(element_type type, const void *data, size_t index)
{
    wide_number number;
    type.format->decode(type.format, (const char *)data + index * type.scalar_bytes, 1, &number);
    return number_format_to_value(type.format, number);
}

void element_store(element_type type, void *data, size_t index, value number)
{
    wide_number wide = number_format_from_value(type.format, number);
    type.format->encode(type.format, &wide, 1, (char *)data + index * type.scalar_bytes);
}

/* Walks the runs of a field's scalars that have no gap, without a division for each. */
typedef struct field_cursor {
    const element_field *field;
    size_t element, item, lane; /* of the next scalar */
    size_t left;
    size_t offset, bytes; /* of the present run */
} field_cursor;

static field_cursor cursor_at(const element_field *field, size_t first, size_t count)
{
    size_t lanes = field->type.lanes, vector = first / lanes;
    return (field_cursor){.field = field,
                          .element = vector / field->count,
                          .item = vector % field->count,
                          .lane = first % lanes,
                          .left = count};
}

static inline bool cursor_next(field_cursor *cursor)
{
    const element_field *field = cursor->field;
    size_t count = cursor->left, width = field->type.scalar_bytes;
    if (!element_field_is_dense(field))
        count = MINIMUM(count, field->type.lanes - cursor->lane);
    cursor->offset = cursor->element * field->stride + field->offset + cursor->item * field->type.bytes +
                     cursor->lane * width;
    cursor->bytes = count * width;
    cursor->left -= count;
    cursor->lane = 0;
    if (++cursor->item == field->count) {
        cursor->item = 0;
        cursor->element++;
    }
    return count > 0;
}

void element_field_gather(const element_field *field, const void *data, size_t first, size_t count,
                          void *packed)
{
    char *to = packed;
    for (field_cursor run = cursor_at(field, first, count); cursor_next(&run); to += run.bytes)
        memcpy(to, (const char *)data + run.offset, run.bytes);
}

void element_field_scatter(const element_field *field, void *data, size_t first, size_t count,
                           const void *packed)
{
    const char *from = packed;
    for (field_cursor run = cursor_at(field, first, count); cursor_next(&run); from += run.bytes)
        memcpy((char *)data + run.offset, from, run.bytes);
}

mismatches element_field_compare(const element_field *field, const void *actual, const void *expected,
                                 size_t count, number_tolerance allowed)
{
    const number_format *format = field->type.format;
    if (element_field_is_dense(field))
        return format->compare(format, actual, expected, count, allowed);
    mismatches found = {0};
    for (size_t start = 0; start < count; start += NUMBER_FORMAT_BATCH) {
        packed_batch left, right;
        size_t batch = MINIMUM(count - start, NUMBER_FORMAT_BATCH);
        element_field_gather(field, actual, start, batch, left);
        element_field_gather(field, expected, start, batch, right);
        mismatches_add(&found, format->compare(format, left, right, batch, allowed), start);
    }
    return found;
}

static bool is_poison(const number_format *format, const char *scalar)
{
    for (uint32_t i = 0; i < format->bytes; i++)
        if ((unsigned char)scalar[i] != format->poison)
            return false;
    return true;
}

static void convert_batch(const number_format *from, const char *given, size_t count, const number_format *to,
                          char *made)
{
    wide_number numbers[NUMBER_FORMAT_BATCH];
    from->decode(from, given, count, numbers);
    to->encode(to, numbers, count, made);
    for (size_t i = 0; i < count; i++)
        if (from->kind == ELEMENT_REAL && is_poison(from, given + i * from->bytes))
            memset(made + i * to->bytes, to->poison, to->bytes);
}

void element_convert(element_type from, const void *data, size_t count, element_type to, void *result)
{
    memset(result, 0, count * to.bytes);
    for (uint32_t k = 0; k < element_field_count(from); k++) {
        element_field source = element_field_at(from, k), target = element_field_at(to, k);
        size_t scalars = element_field_scalars(&source, count * from.bytes);
        for (size_t start = 0; start < scalars; start += NUMBER_FORMAT_BATCH) {
            packed_batch given, made;
            size_t batch = MINIMUM(scalars - start, NUMBER_FORMAT_BATCH);
            element_field_gather(&source, data, start, batch, given);
            convert_batch(source.type.format, given, batch, target.type.format, made);
            element_field_scatter(&target, result, start, batch, made);
        }
    }
}

void element_clear_pointers(element_type type, void *data, size_t bytes)
{
    for (uint32_t k = 0; k < element_field_count(type); k++) {
        element_field field = element_field_at(type, k);
        for (size_t i = 0; field.type.has_pointers && i < element_field_scalars(&field, bytes); i++)
            element_field_store(&field, data, i, value_integer(0));
    }
}

void element_range(element_type type, int64_t *low, int64_t *high)
{
    *low = type.format ? type.format->low : 0;
    *high = type.format ? type.format->high : 0;
}
