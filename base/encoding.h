/* Decodes text files to UTF-8, whole or as a stream. A file is UTF-16 if it starts with that byte-order mark,
 * or if exactly one of its first two bytes is zero. Any other file is passed through, valid UTF-8 or not. */
#ifndef BASE_ENCODING_H
#define BASE_ENCODING_H

#include <iconv.h>

#include "base/text.h"

/* All zeros is ready for the start of a file. */
typedef struct text_decoder {
    bool started;
    const char *encoding; /* NULL for UTF-8; else `converter` is open */
    iconv_t converter;
    text pending;  /* input that is not converted yet: between calls, part of one character */
    size_t offset; /* of `pending` in the file */
} text_decoder;

/* Appends the next part of a file to `out`, without any byte-order mark. The first part must have at least
 * three bytes, unless it is the whole file. A part may end inside a character. */
ktune_status decoder_append(text_decoder *decoder, const char *data, size_t length, text *out);
void decoder_free(text_decoder *decoder);

/* Decodes a whole file in place. */
ktune_status encoding_decode(text *content);
/* Also turns CRLF and CR into line feeds, and rejects zero bytes. */
ktune_status encoding_normalise(text *content);

#endif
