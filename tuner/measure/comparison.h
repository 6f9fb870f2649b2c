/* When an output counts as the expected one, and the comparison itself on the host. */
#ifndef TUNER_MEASURE_COMPARISON_H
#define TUNER_MEASURE_COMPARISON_H

#include "planner/instance/instance.h"

/* What one field's expected values are like. The three sizes are of those that are finite and not zero. */
typedef struct field_survey {
    double largest, median; /* 0 if there are none; the median is a power of two */
    double typical;         /* the median of those that lie far below the rest, if some do */
    bool has_infinite;      /* or NaN */
    bool is_constant;       /* or, if it is one number, zero or NaN */
} field_survey;

field_survey comparison_survey(const element_field *field, const char *expected, size_t bytes);

typedef struct field_rule {
    element_field field;
    number_tolerance allowed;
    /* A scalar that the reference left as `poison` may be left as `prefill`. */
    unsigned char poison, prefill;
} field_rule;

/* For output `index`: the template's tolerance, or the default for such values. */
ktune_status comparison_tolerance(kernel_instance *instance, uint32_t index, const element_field *field,
                                  const field_survey *values, number_tolerance *allowed);
/* Whether an output of all zeros would pass, although the expected values are not all zeros. */
bool comparison_accepts_zeros(const field_survey *values, number_tolerance allowed);

/* The field's first `count` scalars. It may change those of `actual` that were left as they were. */
mismatches comparison_run(const field_rule *rule, char *actual, const char *expected, size_t count);
/* Appends scalar `index` as a number, or "unwritten" if each of its bytes is `untouched`. */
void comparison_describe(const element_field *field, unsigned char untouched, const char *data, size_t index,
                         text *out);

/* All zeros is that of no scalars. */
typedef struct field_distance {
    double largest_difference, largest_expected;
} field_distance;

/* Takes in `count` more scalars, but none whose expected value is not finite. The two may differ in
 * precision. */
void comparison_add_distance(const element_field *field, const char *actual,
                             const element_field *expected_field, const char *expected, size_t count,
                             field_distance *total);

/* Changes with any one word, and with the order of the words. `data` starts at word number `first`. The sums
 * of parts add up to the sum of the whole. */
uint32_t checksum_of_words(const char *data, size_t first, size_t count);

#endif
