#include "base/json_writer.h"

#include <math.h>

#include "base/number.h"

/* The length of the well-formed multi-byte sequence at `at`, or 0. */
static size_t sequence_length(const unsigned char *at)
{
    size_t length = at[0] < 0xc2 || at[0] > 0xf4 ? 0 : at[0] < 0xe0 ? 2 : at[0] < 0xf0 ? 3 : 4;
    unsigned code = at[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((at[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (at[i] & 0x3fU);
    }
    bool overlong = (length == 3 && code < 0x800) || (length == 4 && code < 0x10000);
    return overlong || code > 0x10ffff || (code >= 0xd800 && code < 0xe000) ? 0 : length;
}

static void add_quoted(text *out, const char *string)
{
    text_add(out, "\"");
    for (const unsigned char *at = (const unsigned char *)string; *at;) {
        size_t length = *at < 0x80 ? 1 : sequence_length(at);
        if (*at == '"' || *at == '\\')
            text_format(out, "\\%c", *at);
        else if (*at == '\n')
            text_add(out, "\\n");
        else if (*at < 0x20 || !length)
            text_format(out, "\\u%04x", length ? *at : 0xfffdU);
        else
            text_append(out, at, length);
        at += length ? length : 1;
    }
    text_add(out, "\"");
}

static void add_token(json_writer *writer, const char *key, const char *token)
{
    if (writer->needs_comma)
        text_add(&writer->out, ", ");
    if (key) {
        add_quoted(&writer->out, key);
        text_add(&writer->out, ": ");
    }
    text_add(&writer->out, token);
    writer->needs_comma = token[0] != '{' && token[0] != '[';
}

void json_open_object(json_writer *writer, const char *key)
{
    add_token(writer, key, "{");
}

void json_close_object(json_writer *writer)
{
    text_add(&writer->out, "}");
    writer->needs_comma = true;
}

void json_open_list(json_writer *writer, const char *key)
{
    add_token(writer, key, "[");
}

void json_close_list(json_writer *writer)
{
    text_add(&writer->out, "]");
    writer->needs_comma = true;
}

void json_new_line(json_writer *writer, int indent)
{
    text_format(&writer->out, "%s\n%*s", writer->needs_comma ? "," : "", indent, "");
    writer->needs_comma = false;
}

void json_write_string(json_writer *writer, const char *key, const char *string)
{
    add_token(writer, key, string ? "" : "null");
    if (string)
        add_quoted(&writer->out, string);
}

void json_write_integer(json_writer *writer, const char *key, int64_t number)
{
    add_token(writer, key, "");
    text_format(&writer->out, "%lld", (long long)number);
}

void json_write_real(json_writer *writer, const char *key, double number)
{
    number_text digits = number_shortest(number);
    add_token(writer, key, isfinite(number) ? digits.text : "null");
}

void json_write_count(json_writer *writer, const char *key, double count)
{
    if (fabs(count) <= 0x1p53)
        json_write_integer(writer, key, llround(count));
    else
        json_write_real(writer, key, count);
}

void json_write_boolean(json_writer *writer, const char *key, bool truth)
{
    add_token(writer, key, truth ? "true" : "false");
}
