#include "tuner/measure/comparison.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "base/number.h"

enum { EXPONENTS = 2 * DBL_MAX_EXP };

static bool is_constant(const element_field *field, const char *data, size_t count)
{
    if (!count)
        return false;
    if (count == 1) {
        value only = element_field_load(field, data, 0);
        return !value_is_true(only) || isnan(value_as_real(only));
    }
    /* By value, since a product with zero has either sign. */
    const number_format *format = field->type.format;
    packed_batch first, packed;
    for (size_t i = 0; i < NUMBER_FORMAT_BATCH; i++)
        element_field_gather(field, data, 0, 1, first + i * format->bytes);
    for (size_t start = 0; start < count; start += NUMBER_FORMAT_BATCH) {
        size_t batch = MINIMUM(count - start, NUMBER_FORMAT_BATCH);
        element_field_gather(field, data, start, batch, packed);
        if (format->compare(format, packed, first, batch, (number_tolerance){0}).count)
            return false;
    }
    return true;
}

static double median_of(const size_t *by_exponent, size_t count)
{
    double median = 0;
    for (size_t exponent = 1, below = 0; 2 * below < count; below += by_exponent[exponent++])
        median = ldexp(1, (int)exponent - (DBL_MAX_EXP - 1));
    return median;
}

/* How many lie below the first wide gap. Those above it are probably markers, such as a mask's -1e9. */
static size_t count_lowest_group(const size_t *by_exponent)
{
    enum { WIDE_GAP = 8, SMALLEST_GROUP = 2 };
    size_t count = 0;
    for (size_t exponent = 1, gap = 0; exponent < EXPONENTS - 1 && (gap < WIDE_GAP || count < SMALLEST_GROUP);
         exponent++) {
        count += by_exponent[exponent];
        gap = by_exponent[exponent] ? 0 : gap + 1;
    }
    return count;
}

field_survey comparison_survey(const element_field *field, const char *expected, size_t bytes)
{
    const number_format *format = field->type.format;
    size_t count = element_field_scalars(field, bytes), by_exponent[EXPONENTS] = {0};
    field_survey found = {.is_constant = is_constant(field, expected, count)};
    for (size_t start = 0; start < count; start += NUMBER_FORMAT_BATCH) {
        size_t batch = MINIMUM(count - start, NUMBER_FORMAT_BATCH);
        packed_batch packed;
        wide_number numbers[NUMBER_FORMAT_BATCH];
        element_field_gather(field, expected, start, batch, packed);
        format->decode(format, packed, batch, numbers);
        for (size_t i = 0; i < batch; i++) {
            wide_number size = {
                .real = fabs(format->kind == ELEMENT_REAL ? numbers[i].real : (double)numbers[i].integer)};
            by_exponent[size.integer >> (DBL_MANT_DIG - 1)]++;
            if (size.real > found.largest && size.real <= DBL_MAX)
                found.largest = size.real;
        }
    }
    found.has_infinite = by_exponent[EXPONENTS - 1] > 0;
    found.median = median_of(by_exponent, count - by_exponent[0] - by_exponent[EXPONENTS - 1]);
    found.typical = median_of(by_exponent, count_lowest_group(by_exponent));
    return found;
}

/* A number near zero is often the difference of large ones, and has their error, so the absolute tolerance
 * follows the typical number. Even the largest may be such a difference, as in a stencil on smooth data, so
 * the tolerance for numbers near 1 shrinks only once it is a noticeable share of the largest. */
static double default_absolute(const number_format *format, const field_survey *values)
{
    static const double NOTICEABLE = 1e-3;
    number_tolerance at_one = format->default_tolerance;
    if (values->largest == 0)
        return at_one.absolute;
    double share = fmax(at_one.absolute, fmin(sqrt(at_one.absolute), NOTICEABLE));
    return fmax(at_one.relative * values->typical, fmin(at_one.absolute, share * values->largest));
}

/* Outputs are compared with those of the most precise types, so the coarsest of the present ones sets the
 * error. */
static const number_format *coarsest_format(const kernel_instance *instance, const number_format *format)
{
    for (uint32_t i = 0; i < instance->kernel->template->argument_count && format->kind == ELEMENT_REAL;
         i++) {
        element_type type = instance_type(instance, i), precise = instance_precise_type(instance, i);
        for (uint32_t k = 0; k < element_field_count(type); k++) {
            const number_format *other = element_field_at(type, k).type.format;
            if (other != element_field_at(precise, k).type.format && other->kind == ELEMENT_REAL &&
                other->precision < format->precision)
                format = other;
        }
    }
    return format;
}

ktune_status comparison_tolerance(kernel_instance *instance, uint32_t index, const element_field *field,
                                  const field_survey *values, number_tolerance *allowed)
{
    const template_check *check = &instance->kernel->template->checks[index];
    const number_format *format = coarsest_format(instance, field->type.format);
    *allowed = (number_tolerance){format->default_tolerance.relative, default_absolute(format, values)};
    /* Tolerances for a struct are meant for its reals, and not for the indices beside them. */
    if (field->name && field->type.kind != ELEMENT_REAL)
        return KTUNE_OK;
    TRY(instance_real(instance, check->rtol, allowed->relative, check->place, &allowed->relative));
    return instance_real(instance, check->atol, allowed->absolute, check->place, &allowed->absolute);
}

bool comparison_accepts_zeros(const field_survey *values, number_tolerance allowed)
{
    return values->largest > 0 && !values->has_infinite &&
           values->largest <= allowed.absolute + allowed.relative * values->largest;
}

static bool consists_of(const element_field *field, const char *data, size_t index, unsigned char byte)
{
    const unsigned char *scalar = (const unsigned char *)data + element_field_offset(field, index);
    for (size_t i = 0; i < field->type.scalar_bytes; i++)
        if (scalar[i] != byte)
            return false;
    return true;
}

mismatches comparison_run(const field_rule *rule, char *actual, const char *expected, size_t count)
{
    const element_field *field = &rule->field;
    mismatches found = element_field_compare(field, actual, expected, count, rule->allowed);
    if (!found.count || rule->prefill == rule->poison)
        return found;
    for (size_t i = found.first; i < count; i++)
        if (consists_of(field, expected, i, rule->poison) && consists_of(field, actual, i, rule->prefill))
            memset(actual + element_field_offset(field, i), rule->poison, field->type.scalar_bytes);
    return element_field_compare(field, actual, expected, count, rule->allowed);
}

void comparison_describe(const element_field *field, unsigned char untouched, const char *data, size_t index,
                         text *out)
{
    value number = element_field_load(field, data, index);
    if (untouched && consists_of(field, data, index, untouched))
        text_add(out, "unwritten");
    else if (number.kind == VALUE_REAL)
        text_add(out,
                 number_rounded(number.real, field->type.format->precision > FLT_MANT_DIG ? 16 : 8).text);
    else
        value_print(number, out);
}

static void decode_as_reals(const element_field *field, const char *data, size_t first, size_t count,
                            wide_number *numbers)
{
    const number_format *format = field->type.format;
    packed_batch packed;
    element_field_gather(field, data, first, count, packed);
    format->decode(format, packed, count, numbers);
    for (size_t i = 0; i < count && format->kind != ELEMENT_REAL; i++)
        numbers[i].real = (double)numbers[i].integer;
}

void comparison_add_distance(const element_field *field, const char *actual,
                             const element_field *expected_field, const char *expected, size_t count,
                             field_distance *total)
{
    for (size_t start = 0; start < count; start += NUMBER_FORMAT_BATCH) {
        size_t batch = MINIMUM(count - start, NUMBER_FORMAT_BATCH);
        wide_number got[NUMBER_FORMAT_BATCH], wanted[NUMBER_FORMAT_BATCH];
        decode_as_reals(field, actual, start, batch, got);
        decode_as_reals(expected_field, expected, start, batch, wanted);
        for (size_t i = 0; i < batch; i++) {
            if (!isfinite(wanted[i].real))
                continue;
            total->largest_difference =
                fmax(total->largest_difference,
                     isnan(got[i].real) ? INFINITY : fabs(got[i].real - wanted[i].real));
            total->largest_expected = fmax(total->largest_expected, fabs(wanted[i].real));
        }
    }
}

uint32_t checksum_of_words(const char *data, size_t first, size_t count)
{
    uint32_t sum = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t word = 0;
        memcpy(&word, data + i * sizeof word, sizeof word);
        /* Each shift brings high bits down. Without the outer two, a pair of changed signs often cancels. */
        uint32_t mixed = word ^ (uint32_t)(first + i) * 0x9e3779b9U;
        mixed = (mixed ^ mixed >> 16) * 0x85ebca6bU;
        mixed = (mixed ^ mixed >> 13) * 0xc2b2ae35U;
        sum += mixed ^ mixed >> 16;
    }
    return sum;
}
