/* The table of number formats: conversions against their definitions, comparison, and fields of structs. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/data/element.h"
#include "tests/unit/fixture.h"

static element_type type_named(const char *name)
{
    element_type type;
    assert_ok(element_parse(name, &type));
    return type;
}

static double decoded(const number_format *format, uint32_t code)
{
    wide_number number;
    uint8_t narrow = (uint8_t)code;
    uint16_t wide = (uint16_t)code;
    format->decode(format, format->bytes == 1 ? (void *)&narrow : &wide, 1, &number);
    return number.real;
}

static uint32_t encoded(const number_format *format, double real)
{
    uint8_t narrow = 0;
    uint16_t wide = 0;
    format->encode(format, &(wide_number){.real = real}, 1, format->bytes == 1 ? (void *)&narrow : &wide);
    return narrow | wide;
}

/* A binary floating-point format as its standard gives it. */
typedef struct definition {
    int fraction_bits, bias;
    uint32_t sign, last_finite, nan;
    bool has_infinity;
    bool rounds_through_float;
} definition;

static double defined_value(const definition *standard, uint32_t code)
{
    int exponent = (int)(code >> standard->fraction_bits);
    double fraction = ldexp(code % (1U << standard->fraction_bits), -standard->fraction_bits);
    return exponent ? ldexp(1 + fraction, exponent - standard->bias) : ldexp(fraction, 1 - standard->bias);
}

static double step_toward(const definition *standard, double from, float direction)
{
    return standard->rounds_through_float ? nextafterf((float)from, direction) : nextafter(from, direction);
}

/* Every code, every tie between two neighbours, and the nearest numbers on both sides of each tie. */
static void check_every_code(const number_format *format, const definition *standard)
{
    uint32_t sign = standard->sign, last = standard->last_finite;
    uint32_t too_large = format->bytes == 1 ? last : last + 1;
    assert_true(format->largest == defined_value(standard, last));
    for (uint32_t code = 0; code <= last; code++) {
        double exact = defined_value(standard, code), tie = (exact + defined_value(standard, code + 1)) / 2;
        assert_true(decoded(format, code) == exact && !signbit(decoded(format, code)));
        assert_true(decoded(format, sign | code) == -exact && signbit(decoded(format, sign | code)));
        const struct {
            double real;
            uint32_t code;
        } cases[] = {{exact, code},
                     {step_toward(standard, tie, 0), code},
                     {tie, MINIMUM(code + code % 2, too_large)},
                     {step_toward(standard, tie, INFINITY), MINIMUM(code + 1, too_large)}};
        for (size_t i = 0; i < COUNT_OF(cases); i++) {
            assert_int_equal(encoded(format, cases[i].real), cases[i].code);
            assert_int_equal(encoded(format, -cases[i].real), sign | cases[i].code);
        }
    }
    for (uint32_t code = last + 1; code < sign; code++) {
        if (code == last + 1 && standard->has_infinity)
            assert_true(decoded(format, code) == INFINITY && decoded(format, sign | code) == -INFINITY);
        else
            assert_true(isnan(decoded(format, code)) && isnan(decoded(format, sign | code)));
    }
    assert_int_equal(encoded(format, 1e300), too_large);
    assert_int_equal(encoded(format, -INFINITY), sign | (standard->has_infinity ? last + 1 : last));
    assert_int_equal(encoded(format, 1e-300), 0);
    assert_int_equal(encoded(format, NAN), standard->nan);
}

TEST(every_half_converts_as_defined)
{
    check_every_code(type_named("half").format, &(definition){10, 15, 0x8000, 0x7bff, 0x7e00, true, false});
}

TEST(every_bfloat16_converts_as_defined)
{
    check_every_code(type_named("bfloat16").format,
                     &(definition){7, 127, 0x8000, 0x7f7f, 0x7fc0, true, true});
}

TEST(every_fp8_converts_as_defined_and_saturates)
{
    check_every_code(type_named("float8_e5m2").format, &(definition){2, 15, 0x80, 0x7b, 0x7e, true, false});
    check_every_code(type_named("float8_e4m3").format, &(definition){3, 7, 0x80, 0x7e, 0x7f, false, false});
}

TEST(every_row_is_found_by_each_of_its_names)
{
    for (const number_format *format = number_formats; format->name; format++) {
        assert_ptr_equal(type_named(format->name).format, format);
        assert_ptr_equal(type_named(format->sized_name).format, format);
        for (const char *const *name = format->c_names; *name; name++)
            assert_ptr_equal(type_named(*name).format, format);
        for (uint32_t lanes = 1; lanes <= 16; lanes *= 2) {
            element_type again = type_named(element_name(element_vector(format, lanes)).text);
            assert_ptr_equal(again.format, format);
            assert_int_equal(again.lanes, lanes);
        }
        assert_int_equal(strtoul(format->npy_code + 1, NULL, 10), format->bytes);
    }
    assert_true(element_same_scalar(type_named("size_t"), type_named("uint64")));
    assert_false(element_same_scalar(type_named("half"), type_named("bfloat16")));
    assert_int_equal(element_parse("quaternion", &(element_type){0}), KTUNE_INVALID_INPUT);
    assert_contains(error_message(), "float8_e5m2, half, bfloat16, float, double, int8 to int64");
}

TEST(every_row_holds_its_range_at_any_alignment)
{
    for (const number_format *format = number_formats; format->name; format++) {
        wide_number ends[2] = {{.integer = format->low}, {.integer = format->high}}, again[2];
        if (format->kind == ELEMENT_REAL) {
            ends[0].real = -format->largest;
            ends[1].real = 1 + ldexp(1, 1 - format->precision);
        }
        char data[1 + 2 * NUMBER_FORMAT_MAX_BYTES];
        format->encode(format, ends, 2, data + 1);
        format->decode(format, data + 1, 2, again);
        assert_memory_equal(again, ends, sizeof ends);

        memset(data, format->poison, sizeof data);
        format->decode(format, data, 1, again);
        assert_true(format->kind == ELEMENT_REAL ? isnan(again[0].real) : again[0].integer != 0);
    }
}

static bool passes(const char *name, value actual, value expected, number_tolerance allowed)
{
    element_type type = type_named(name);
    uint64_t left = 0, right = 0;
    element_store(type, &left, 0, actual);
    element_store(type, &right, 0, expected);
    return !type.format->compare(type.format, &left, &right, 1, allowed).count;
}

TEST(reals_pass_within_the_tolerance_of_the_expected_number)
{
    static const struct {
        double actual, expected;
        number_tolerance allowed;
        bool passes;
    } cases[] = {{5, 4, {0.25, 0}, true},
                 {4, 5, {0.125, 0.25}, false},
                 {4, 5, {0.125, 0.375}, true},
                 {4, 3, {0.25, 0}, false},
                 {-0.0, 0, {0, 0}, true},
                 {NAN, 1, {9, 9}, false},
                 {1, NAN, {9, 9}, false},
                 {-NAN, NAN, {0, 0}, true},
                 {INFINITY, INFINITY, {0, 0}, true},
                 {-INFINITY, INFINITY, {9, 9}, false},
                 {1, INFINITY, {9, 9}, false}};
    for (const number_format *format = number_formats; format->name; format++)
        for (size_t i = 0; format->kind == ELEMENT_REAL && i < COUNT_OF(cases); i++)
            if (!isinf(cases[i].expected) || strcmp(format->name, "float8_e4m3") != 0) /* it has none */
                assert_int_equal(passes(format->name, value_real(cases[i].actual),
                                        value_real(cases[i].expected), cases[i].allowed),
                                 cases[i].passes);
}

TEST(integers_are_exact_unless_there_is_a_tolerance)
{
    assert_false(
        passes("int64", value_integer(INT64_MAX), value_integer(INT64_MAX - 1), (number_tolerance){0}));
    assert_true(passes("int8", value_integer(-1), value_integer(1), (number_tolerance){0, 2}));
    assert_false(passes("uint8", value_integer(-1), value_integer(1), (number_tolerance){0, 2}));
}

enum { ITEMS = 3 * NUMBER_FORMAT_BATCH + 7 };

/* Bulk access agrees with element_field_offset, from any start, and touches nothing else. */
static void check_field(const element_field *field)
{
    size_t bytes = (size_t)ITEMS * field->stride, count = element_field_scalars(field, bytes),
           width = field->type.scalar_bytes;
    char *data = test_calloc(bytes, 1), *copy = test_calloc(bytes, 1), *packed = test_calloc(count, width);
    for (size_t first = 0; first < 8; first++) {
        memset(data, 0, bytes);
        memset(copy, 0, bytes);
        for (size_t i = first; i < count; i++)
            element_field_store(field, data, i, value_integer(1 + (int64_t)i % 100));
        element_field_gather(field, data, first, count - first, packed);
        for (size_t i = first; i < count; i++)
            assert_memory_equal(packed + (i - first) * width, data + element_field_offset(field, i), width);
        element_field_scatter(field, copy, first, count - first, packed);
        assert_memory_equal(copy, data, bytes);
    }
    memset(copy, 0x11, bytes);
    element_field_gather(field, data, 0, count, packed);
    element_field_scatter(field, copy, 0, count, packed);
    assert_int_equal(element_field_compare(field, copy, data, count, (number_tolerance){0}).count, 0);
    const size_t wrong[] = {NUMBER_FORMAT_BATCH + 1, 2 * NUMBER_FORMAT_BATCH, count - 1};
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        element_field_store(field, copy, wrong[i], value_integer(0));
    mismatches found = element_field_compare(field, copy, data, count, (number_tolerance){0});
    assert_int_equal(found.count, COUNT_OF(wrong));
    assert_int_equal(found.first, wrong[0]);
    test_free(data);
    test_free(copy);
    test_free(packed);
}

TEST(fields_are_copied_and_compared_past_padding_and_other_fields)
{
    arena memory = {0};
    element_builder builder = {0};
    element_type padded = element_align_to_size(type_named("half3")), record;
    assert_ok(element_add_field(&builder, &memory, "flag", type_named("uint8"), 1, 0));
    assert_ok(element_add_field(&builder, &memory, "unaligned", type_named("double"), 2, 1));
    assert_ok(element_add_field(&builder, &memory, "corners", padded, 2, 0));
    assert_ok(element_finish_struct(&builder, &memory, &record));
    const element_type types[] = {type_named("float"), type_named("short4"), padded, record};
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        for (uint32_t k = 0; k < element_field_count(types[i]); k++) {
            element_field field = element_field_at(types[i], k);
            check_field(&field);
        }
    }
    free(builder.fields.items);
    arena_free(&memory);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_half_converts_as_defined),
        cmocka_unit_test(every_bfloat16_converts_as_defined),
        cmocka_unit_test(every_fp8_converts_as_defined_and_saturates),
        cmocka_unit_test(every_row_is_found_by_each_of_its_names),
        cmocka_unit_test(every_row_holds_its_range_at_any_alignment),
        cmocka_unit_test(reals_pass_within_the_tolerance_of_the_expected_number),
        cmocka_unit_test(integers_are_exact_unless_there_is_a_tolerance),
        cmocka_unit_test(fields_are_copied_and_compared_past_padding_and_other_fields),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
