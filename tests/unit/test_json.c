#include "tests/unit/fixture.h"

#include <math.h>

#include "base/encoding.h"
#include "base/json.h"
#include "base/json_writer.h"

TEST(integers_are_exact_and_differ_from_reals)
{
    json_document document = {0};
    int64_t number = 0;
    assert_ok(json_parse(&document, "f",
                         "{\"a\": 9007199254740993, \"b\": 1.0, \"c\": 1e2, \"d\": 9223372036854775808}"));
    assert_true(json_integer(&document, json_member(document.root, "a"), &number));
    assert_int_equal(number, 9007199254740993);
    assert_false(json_integer(&document, json_member(document.root, "b"), &number));
    assert_false(json_integer(&document, json_member(document.root, "c"), &number));
    assert_false(json_integer(&document, json_member(document.root, "d"), &number));
    assert_null(json_member(document.root, "A"));
    json_free(&document);
}

TEST(comments_trailing_commas_and_pythons_non_finite_numbers_are_read)
{
    json_document document = {0};
    assert_ok(json_parse(&document, "f",
                         "// top\n{\"a\": NaN, /* x */ \"b\": -Infinity, \"c\": [1, 2,], \"d\": \"//\",}"));
    assert_true(isnan(json_member(document.root, "a")->valuedouble));
    assert_true(json_member(document.root, "b")->valuedouble == -INFINITY);
    assert_int_equal(json_count(json_member(document.root, "c")), 2);
    assert_string_equal(json_string(document.root, "d"), "//");
    json_free(&document);
}

TEST(broken_json_is_rejected_with_line_and_column)
{
    static const char *const cases[][2] = {
        {"{\"a\": 1,\n \"a\": 2}", "f:2:7: a: the key 'a' is given twice"},
        {"{} junk", "f:1:4: unexpected text"},
        {"{\"a\": 1\n\"b\": 2}", "f:2:1: expected ',' or '}'"},
        {"[\"\\u0000\"]", "f:1:3: a string cannot hold"},
        {"{a: 1}", "f:1:2: expected a key"},
        {"[\"\xc3\xa9\", x]", "f:1:7: expected a value"},
        {"[1", "but the text ends"},
        {"", "f:1:1: expected a value"},
        {"/* 1", "never closed"},
        {"[,]", "f:1:2"},
        {"[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[", "nested deeper"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        json_document document = {0};
        assert_int_equal(json_parse(&document, "f", cases[i][0]), KTUNE_INVALID_INPUT);
        assert_contains(error_message(), cases[i][1]);
        json_free(&document);
    }
}

TEST(the_writer_keeps_every_digit_and_writes_only_valid_json)
{
    json_writer writer = {0};
    json_open_object(&writer, NULL);
    json_write_real(&writer, "r", 0.1 + 0.2);
    json_write_integer(&writer, "i", INT64_MAX);
    json_open_list(&writer, "l");
    json_write_real(&writer, NULL, NAN);
    json_write_string(&writer, NULL, "\"\n\xff");
    json_write_count(&writer, NULL, 1e33);
    json_close_list(&writer);
    json_close_object(&writer);
    assert_string_equal(
        text_string(&writer.out),
        "{\"r\": 0.30000000000000004, \"i\": 9223372036854775807, \"l\": [null, \"\\\"\\n\\ufffd\", 1e+33]}");
    text_free(&writer.out);
}

TEST(text_saved_on_windows_becomes_plain_utf8)
{
    static const struct {
        const char *bytes;
        size_t length;
    } forms[] = {{"\xef\xbb\xbfx\r\ny", 7}, {"\xff\xfex\0\r\0\n\0y\0", 10}, {"\xfe\xff\0x\0\n\0y", 8}};
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        text content = {0};
        text_append(&content, forms[i].bytes, forms[i].length);
        assert_ok(encoding_normalise(&content));
        assert_string_equal(text_string(&content), "x\ny");
        text_free(&content);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(integers_are_exact_and_differ_from_reals),
        cmocka_unit_test(comments_trailing_commas_and_pythons_non_finite_numbers_are_read),
        cmocka_unit_test(broken_json_is_rejected_with_line_and_column),
        cmocka_unit_test(the_writer_keeps_every_digit_and_writes_only_valid_json),
        cmocka_unit_test(text_saved_on_windows_becomes_plain_utf8),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
