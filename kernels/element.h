/* The types of buffers and scalar arguments. */
#ifndef KERNELS_ELEMENT_H
#define KERNELS_ELEMENT_H

#include "solver/value.h"

typedef enum element_kind { ELEMENT_SIGNED, ELEMENT_UNSIGNED, ELEMENT_REAL } element_kind;

enum { ELEMENT_MAX_BYTES = 128 };

/* A scalar, or a short vector of them such as float4. Fills and checks work on the scalars. */
typedef struct element_type {
    element_kind kind;
    uint32_t scalar_bytes, lanes;
} element_type;

ktune_status element_parse(const char *name, element_type *type);

static inline uint32_t element_bytes(element_type type)
{
    return type.scalar_bytes * type.lanes;
}

/* Scalar number `index` of `data`. A uint64 above 2^63 reads as the integer with the same bits. */
value element_load(element_type type, const void *data, size_t index);
/* Converts a number as C would: a real is rounded to a real type and cut off for an integer, which wraps. */
void element_store(element_type type, void *data, size_t index, value number);
/* The values of an integer type that a 64-bit signed integer can hold. */
void element_range(element_type type, int64_t *low, int64_t *high);
void element_tolerances(element_type type, double *relative, double *absolute);

#endif
