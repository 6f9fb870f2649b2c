/* The types of buffers and scalar arguments. */
#ifndef KERNELS_DATA_ELEMENT_H
#define KERNELS_DATA_ELEMENT_H

#include "base/array.h"
#include "kernels/data/number_format.h"

enum {
    ELEMENT_MAX_BYTES = 256, /* of an argument that is passed by value */
    ELEMENT_MAX_FIELDS = 256,
    ELEMENT_MAX_STRUCT_BYTES = 1 << 24
};

/* A scalar, a short vector of them such as float4, or a struct. Fills and checks work on the scalars. */
typedef struct element_type {
    element_kind kind;
    uint32_t scalar_bytes, lanes; /* 0 in a struct */
    uint32_t bytes, alignment;    /* with padding */
    uint32_t field_count;
    bool has_pointers;                  /* it is a pointer, whose format is uint64; or a struct with one */
    const number_format *format;        /* of the scalars; NULL in a struct */
    const struct element_field *fields; /* with those of inner structs written out, as "inner.x" */
} element_type;

/* One field through all the elements of a buffer. Any other type than a struct counts as one field. */
typedef struct element_field {
    const char *name;  /* NULL unless it is a struct's */
    element_type type; /* never a struct */
    uint32_t count;    /* above 1 for an array */
    uint32_t offset, stride;
} element_field;

/* These two lay out a vector as CUDA does. */
element_type element_vector(const number_format *format, uint32_t lanes);
ktune_status element_parse(const char *name, element_type *type);
element_type element_pointer(void);
/* The same type, but a vector is aligned to its size and three lanes take the room of four, as in OpenCL. */
element_type element_align_to_size(element_type type);

typedef struct element_text {
    char text[24];
} element_text;

element_text element_name(element_type type); /* as element_parse reads it, "pointer" or "struct" */
element_type element_scalar(element_type type);
/* Whether the two are made of the same scalars, whatever their lanes. */
bool element_same_scalar(element_type a, element_type b);

static inline uint32_t element_bytes(element_type type)
{
    return type.bytes;
}

/* Lays out a struct as a C compiler does. All zeros is empty; the owner frees `fields.items`. */
typedef struct element_builder {
    ARRAY(element_field) fields;
    uint32_t bytes, alignment;
} element_builder;

/* An `alignment` of 0 is the type's own. */
ktune_status element_add_field(element_builder *builder, arena *memory, const char *name, element_type type,
                               int64_t count, uint32_t alignment);
ktune_status element_finish_struct(const element_builder *builder, arena *memory, element_type *type);

static inline uint32_t element_field_count(element_type type)
{
    return type.kind == ELEMENT_STRUCT ? type.field_count : 1;
}

static inline element_field element_field_at(element_type type, uint32_t index)
{
    return type.kind == ELEMENT_STRUCT ? type.fields[index] : (element_field){NULL, type, 1, 0, type.bytes};
}

/* How many scalars the field has in a buffer of `bytes`. */
static inline size_t element_field_scalars(const element_field *field, size_t bytes)
{
    return bytes / field->stride * field->count * field->type.lanes;
}

/* Whether a buffer holds nothing but the field's scalars: no other field, and no padding. */
static inline bool element_field_is_dense(const element_field *field)
{
    return (size_t)field->count * field->type.lanes * field->type.scalar_bytes == field->stride;
}

/* Where the field's scalar number `index` lies in a buffer. */
static inline size_t element_field_offset(const element_field *field, size_t index)
{
    size_t lanes = field->type.lanes, each = lanes * field->count, width = field->type.scalar_bytes;
    if (element_field_is_dense(field))
        return index * width;
    return index / each * field->stride + field->offset + index % each / lanes * field->type.bytes +
           index % lanes * width;
}

/* Scalar number `index` of `data`. A uint64 above 2^63 reads as the integer with the same bits. */
value element_load(element_type type, const void *data, size_t index);
/* Converts as C would: a real is rounded for a real type, and truncated for an integer, which wraps. */
void element_store(element_type type, void *data, size_t index, value number);

static inline value element_field_load(const element_field *field, const void *data, size_t index)
{
    return element_load(field->type, (const char *)data + element_field_offset(field, index), 0);
}

static inline void element_field_store(const element_field *field, void *data, size_t index, value number)
{
    element_store(field->type, (char *)data + element_field_offset(field, index), 0, number);
}

/* Copies `count` of the field's scalars, from number `first` on, out of `data` or into it. In `packed` they
 * follow one another with no gap, as the functions of a number_format take them. */
void element_field_gather(const element_field *field, const void *data, size_t first, size_t count,
                          void *packed);
void element_field_scatter(const element_field *field, void *data, size_t first, size_t count,
                           const void *packed);
/* Compares the field's first `count` scalars in two buffers. */
mismatches element_field_compare(const element_field *field, const void *actual, const void *expected,
                                 size_t count, number_tolerance allowed);

/* Rounds `count` elements to a type with the same fields and lanes, but for their precision. A real's poison
 * stays poison. */
void element_convert(element_type from, const void *data, size_t count, element_type to, void *result);

/* Zeroes the pointers among `bytes` of elements. */
void element_clear_pointers(element_type type, void *data, size_t bytes);

/* The values of an integer type that a 64-bit signed integer can hold. */
void element_range(element_type type, int64_t *low, int64_t *high);

#endif
