/* Walks the outer levels of a JSON file of any size, gzipped or not, holding one inner value at a time. */
#ifndef DEVICE_REPLAY_STREAM_H
#define DEVICE_REPLAY_STREAM_H

#include <zlib.h>

#include "base/encoding.h"
#include "base/json.h"

typedef struct json_stream {
    const char *path;
    gzFile file;
    ktune_status status; /* of reading; once set, the stream looks ended */
    text_decoder decoder;
    text buffer; /* the present chunk of the file, in UTF-8 */
    size_t at, line;
    enum { COMMENT_NONE, COMMENT_OPENING, COMMENT_LINE, COMMENT_BLOCK, COMMENT_CLOSING } comment;
    text held;              /* the text of the value last read */
    json_document document; /* the value last read */
} json_stream;

/* Call json_stream_close whatever the outcome. */
ktune_status json_stream_open(json_stream *stream, const char *path);
void json_stream_close(json_stream *stream);

/* The next character that is not blank, or 0 at the end. */
char json_stream_peek(json_stream *stream);
bool json_stream_accept(json_stream *stream, char wanted);
/* Reads the next value into `document`, or skips it if `parse` is false. `whole` is cleared if the file
 * ends inside the value. */
ktune_status json_stream_value(json_stream *stream, bool parse, bool *whole);
/* An error at the present line, unless reading has failed for another reason. */
ktune_status json_stream_fail(const json_stream *stream, const char *cause);

#endif
