/* The values that a register's bits stand for, in each of PTX's types. */
#ifndef DEVICE_CUDA_INTERPRETER_NUMBERS_H
#define DEVICE_CUDA_INTERPRETER_NUMBERS_H

#include <string.h>

#include "device/cuda/interpreter/form.h"

__extension__ typedef __int128 int128;

static inline uint64_t low_bits(unsigned count)
{
    return count >= 64 ? UINT64_MAX : ((uint64_t)1 << count) - 1;
}

/* The low bits, with their sign or with zeros above them. */
static inline uint64_t extend_bits(uint64_t bits, unsigned count, bool is_signed)
{
    uint64_t sign = (uint64_t)is_signed << (count - 1) % 64;
    return ((bits & low_bits(count)) ^ sign) - sign;
}

static inline uint64_t integer_extend(const ptx_type *type, uint64_t bits)
{
    return extend_bits(bits, type->bits, type->kind == KIND_SIGNED);
}

static inline int128 integer_decode(const ptx_type *type, uint64_t bits)
{
    return type->kind == KIND_SIGNED ? (int128)(int64_t)integer_extend(type, bits)
                                     : (int128)integer_extend(type, bits);
}

/* The nearest number that has that many bits. */
static inline uint64_t integer_saturate(int128 number, unsigned bits, bool is_signed)
{
    int128 high = low_bits(bits - is_signed), low = is_signed ? -high - 1 : 0;
    return (uint64_t)(number < low ? low : number > high ? high : number);
}

static inline float float_of(uint64_t bits)
{
    float number = 0;
    memcpy(&number, &(uint32_t){(uint32_t)bits}, sizeof number);
    return number;
}

/* A GPU gives one NaN, whatever the operands were. */
static inline uint64_t bits_of_float(float number)
{
    uint32_t bits = 0;
    memcpy(&bits, &number, sizeof bits);
    return (bits & INT32_MAX) > 0x7f800000 ? INT32_MAX : bits;
}

static inline bool type_is_float(const ptx_type *type)
{
    return type->fraction_bits == 23;
}

/* Of the lowest number in a packed type. */
double real_decode(const ptx_type *type, uint64_t bits);
/* With `stays_finite`, an overflow gives the largest number. */
uint64_t real_encode(const ptx_type *type, double number, ptx_rounding rounding, bool stays_finite);
/* A subnormal number becomes a zero of its sign. */
uint64_t real_flush(const ptx_type *type, uint64_t bits);
double real_round_to_integer(double number, ptx_rounding rounding);
/* With the form's `ftz`. */
double real_operand(const ptx_form *form, const ptx_type *type, uint64_t bits);
/* With its rounding, `sat`, `satfinite`, `relu` and `ftz`. */
uint64_t real_result(const ptx_form *form, const ptx_type *type, double number);

#endif
