/* Text files in UTF-8 and UTF-16, decoded whole and as a stream. */
#include "base/encoding.h"
#include "tests/unit/fixture.h"

#define BYTES(literal) literal, sizeof(literal) - 1

/* Characters of one, two, three and four bytes in UTF-8. The last is a surrogate pair in UTF-16. */
#define UTF8 "x\xc3\xa9\xe5\xb9\x85\xf0\x9f\x98\x80"
#define UTF16LE "x\0\xe9\0\x45\x5e\x3d\xd8\0\xde"
#define UTF16BE "\0x\0\xe9\x5e\x45\xd8\x3d\xde\0"

typedef struct sample {
    const char *bytes;
    size_t length;
    const char *expected; /* the text, or the error message */
} sample;

static const sample VALID[] = {{BYTES(UTF8), UTF8},
                               {BYTES("\xef\xbb\xbf" UTF8), UTF8},
                               {BYTES(UTF16LE), UTF8},
                               {BYTES("\xff\xfe" UTF16LE), UTF8},
                               {BYTES(UTF16BE), UTF8},
                               {BYTES("\xfe\xff" UTF16BE), UTF8},
                               {BYTES("gr\xf6\xdf in Latin-1"), "gr\xf6\xdf in Latin-1"},
                               {BYTES("\xff\xfe"), ""},
                               {BYTES("1"), "1"},
                               {BYTES(""), ""}};

TEST(a_whole_file_decodes_in_any_encoding)
{
    for (size_t i = 0; i < COUNT_OF(VALID); i++) {
        text content = {0};
        text_append(&content, VALID[i].bytes, VALID[i].length);
        assert_ok(encoding_decode(&content));
        assert_string_equal(text_string(&content), VALID[i].expected);
        text_free(&content);
    }
}

static ktune_status decode_in_parts(const sample *input, size_t step, text *out)
{
    text_decoder decoder = {0};
    ktune_status status = KTUNE_OK;
    for (size_t at = 0, part = 2 + step; at < input->length && !status; at += part, part = step)
        status = decoder_append(&decoder, input->bytes + at, MINIMUM(part, input->length - at), out);
    decoder_free(&decoder);
    return status;
}

TEST(a_stream_decodes_alike_wherever_it_is_split)
{
    for (size_t i = 0; i < COUNT_OF(VALID); i++) {
        for (size_t step = 1; step <= VALID[i].length; step++) {
            text out = {0};
            assert_ok(decode_in_parts(&VALID[i], step, &out));
            assert_string_equal(text_string(&out), VALID[i].expected);
            text_free(&out);
        }
    }
}

TEST(broken_utf16_is_reported_with_its_offset)
{
    static const sample lone_surrogate = {BYTES("\xff\xfex\0y\0\0\xdez\0"), "broken UTF-16LE at byte 6"};
    const sample broken[] = {lone_surrogate,
                             {BYTES("\0x\0"), "broken UTF-16BE at byte 2"},
                             {BYTES("x\0\x3d\xd8"), "broken UTF-16LE at byte 2"}};
    for (size_t i = 0; i < COUNT_OF(broken); i++) {
        text content = {0};
        text_append(&content, broken[i].bytes, broken[i].length);
        assert_int_equal(encoding_decode(&content), KTUNE_INVALID_INPUT);
        assert_string_equal(error_message(), broken[i].expected);
        text_free(&content);
    }
    text out = {0};
    assert_int_equal(decode_in_parts(&lone_surrogate, 1, &out), KTUNE_INVALID_INPUT);
    assert_string_equal(error_message(), lone_surrogate.expected);
    text_free(&out);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_whole_file_decodes_in_any_encoding),
        cmocka_unit_test(a_stream_decodes_alike_wherever_it_is_split),
        cmocka_unit_test(broken_utf16_is_reported_with_its_offset),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
