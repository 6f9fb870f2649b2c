/* Writes JSON into a text. cJSON's printer is not used, because it rounds numbers. */
#ifndef BASE_JSON_WRITER_H
#define BASE_JSON_WRITER_H

#include <stdint.h>

#include "base/text.h"

/* All zeros is ready for use. `key` is NULL at the top and inside a list. */
typedef struct json_writer {
    text out;
    bool needs_comma;
} json_writer;

void json_open_object(json_writer *writer, const char *key);
void json_close_object(json_writer *writer);
void json_open_list(json_writer *writer, const char *key);
void json_close_list(json_writer *writer);
/* Starts the next member on a line of its own. */
void json_new_line(json_writer *writer, int indent);

/* NULL gives null. Bytes that are not UTF-8 become U+FFFD. */
void json_write_string(json_writer *writer, const char *key, const char *string);
void json_write_integer(json_writer *writer, const char *key, int64_t number);
void json_write_real(json_writer *writer, const char *key, double number); /* null unless finite */
/* A whole number of any size: without a point where a double holds it exactly. */
void json_write_count(json_writer *writer, const char *key, double count);
void json_write_boolean(json_writer *writer, const char *key, bool truth);

#endif
