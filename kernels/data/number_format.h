/* The formats of the numbers in buffers and arguments, such as int16 or bfloat16, as one table. */
#ifndef KERNELS_DATA_NUMBER_FORMAT_H
#define KERNELS_DATA_NUMBER_FORMAT_H

#include "solver/value.h"

typedef enum element_kind {
    ELEMENT_SIGNED,
    ELEMENT_UNSIGNED,
    ELEMENT_REAL,
    ELEMENT_BOOLEAN,
    ELEMENT_STRUCT /* no format has this kind */
} element_kind;

/* Holds a number of any format exactly: `real` if the format is a real one, else `integer`. A uint64 above
 * 2^63 is the integer with the same bits. */
typedef union wide_number {
    int64_t integer;
    double real;
} wide_number;

/* Finite and not negative. A number passes if |actual - expected| <= absolute + relative * |expected|. */
typedef struct number_tolerance {
    double relative, absolute;
} number_tolerance;

/* All zeros is none. */
typedef struct mismatches {
    size_t count, first;
} mismatches;

enum {
    NUMBER_FORMAT_MAX_BYTES = 8,
    NUMBER_FORMAT_BATCH = 256 /* numbers worth converting in one call; they fit on the stack */
};

/* Room for a batch in any format. */
typedef char packed_batch[NUMBER_FORMAT_BATCH * NUMBER_FORMAT_MAX_BYTES];

typedef struct number_format number_format;

/* In the three functions, the numbers in the format follow one another with no gap, at any alignment. */
struct number_format {
    const char *name, *sized_name; /* "short" and "int16" */
    const char *c_names[4];        /* other spellings in C or CUDA; the last is NULL */
    const char *npy_code;          /* NumPy's descriptor, without the byte order */
    element_kind kind;
    uint32_t bytes;
    int64_t low, high;    /* of an integer: the range, as far as an int64_t holds it */
    double largest;       /* of a real: the largest finite number */
    int precision;        /* of a real: the bits of the significand, with the implicit one */
    unsigned char poison; /* repeated, it is a NaN or an unlikely integer */
    number_tolerance default_tolerance;
    void (*decode)(const number_format *format, const void *data, size_t count, wide_number *numbers);
    /* A real is rounded to the nearest, with ties to even. An integer wraps. */
    void (*encode)(const number_format *format, const wide_number *numbers, size_t count, void *data);
    /* An expected infinity needs the same infinity, and an expected NaN any NaN. */
    mismatches (*compare)(const number_format *format, const void *actual, const void *expected, size_t count,
                          number_tolerance allowed);
};

extern const number_format number_formats[]; /* the last has no name */

/* A number as C would convert it before `encode` narrows it: for an integer format, a real is truncated. */
wide_number number_format_from_value(const number_format *format, value number);

static inline value number_format_to_value(const number_format *format, wide_number number)
{
    return format->kind == ELEMENT_REAL ? value_real(number.real) : value_integer(number.integer);
}

/* Adds the mismatches of a part that starts at `offset`, after all the parts added so far. */
static inline void mismatches_add(mismatches *total, mismatches part, size_t offset)
{
    if (part.count && !total->count)
        total->first = offset + part.first;
    total->count += part.count;
}

#endif
