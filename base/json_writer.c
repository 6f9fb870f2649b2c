#include "base/json_writer.h"

#include <math.h>

#include "base/number.h"
#include "base/utf8.h"

static void add_quoted(text *out, const char *string)
{
    text_add(out, "\"");
    for (const unsigned char *at = (const unsigned char *)string; *at;) {
        size_t length = utf8_read((const char *)at, &(uint32_t){0});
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
