#include "base/encoding.h"

#include <errno.h>
#include <stdint.h>
#include <string.h>

typedef struct detected {
    const char *encoding; /* NULL for UTF-8 */
    size_t mark_bytes;
} detected;

static detected detect(const char *data, size_t length)
{
    if (length >= 3 && memcmp(data, "\xef\xbb\xbf", 3) == 0)
        return (detected){NULL, 3};
    if (length < 2)
        return (detected){NULL, 0};
    if (memcmp(data, "\xff\xfe", 2) == 0)
        return (detected){"UTF-16LE", 2};
    if (memcmp(data, "\xfe\xff", 2) == 0)
        return (detected){"UTF-16BE", 2};
    if (!data[0] == !data[1])
        return (detected){NULL, 0};
    return (detected){data[0] ? "UTF-16LE" : "UTF-16BE", 0};
}

static ktune_status start(text_decoder *decoder, detected found)
{
    decoder->started = true;
    decoder->offset = found.mark_bytes;
    if (!found.encoding)
        return KTUNE_OK;
    decoder->converter = iconv_open("UTF-8", found.encoding);
    if ((intptr_t)decoder->converter == -1)
        return FAIL(KTUNE_INVALID_INPUT, "the text is %s, which this system cannot convert; save it as UTF-8",
                    found.encoding);
    decoder->encoding = found.encoding;
    return KTUNE_OK;
}

static ktune_status fail_broken(const text_decoder *decoder)
{
    return FAIL(KTUNE_INVALID_INPUT, "broken %s at byte %zu", decoder->encoding, decoder->offset);
}

static ktune_status convert_pending(text_decoder *decoder, text *out)
{
    text *pending = &decoder->pending;
    size_t left = pending->length, room = 2 * left; /* two bytes become at most three */
    char *from = pending->data, *to = text_extend(out, room);
    TRY(text_status(pending));
    TRY(text_status(out));
    /* EINVAL means that the input ends inside a character. */
    bool broken = iconv(decoder->converter, &from, &left, &to, &room) == (size_t)-1 && errno != EINVAL;
    text_truncate(out, out->length - room);
    decoder->offset += pending->length - left;
    memmove(pending->data, from, left);
    text_truncate(pending, left);
    return broken ? fail_broken(decoder) : KTUNE_OK;
}

ktune_status decoder_append(text_decoder *decoder, const char *data, size_t length, text *out)
{
    if (!decoder->started) {
        detected found = detect(data, length);
        TRY(start(decoder, found));
        data += found.mark_bytes;
        length -= found.mark_bytes;
    }
    if (!decoder->encoding) {
        text_append(out, data, length);
        return text_status(out);
    }
    text_append(&decoder->pending, data, length);
    return convert_pending(decoder, out);
}

void decoder_free(text_decoder *decoder)
{
    if (decoder->encoding)
        iconv_close(decoder->converter);
    text_free(&decoder->pending);
    *decoder = (text_decoder){0};
}

ktune_status encoding_decode(text *content)
{
    detected found = detect(content->data, content->length);
    if (!found.encoding && !found.mark_bytes)
        return KTUNE_OK;
    text_decoder decoder = {0};
    text decoded = {0};
    ktune_status status = decoder_append(&decoder, content->data, content->length, &decoded);
    if (!status && decoder.pending.length)
        status = fail_broken(&decoder);
    decoder_free(&decoder);
    text_free(content);
    *content = decoded;
    return status;
}

ktune_status encoding_normalise(text *content)
{
    TRY(encoding_decode(content));
    size_t kept = 0;
    for (size_t i = 0; i < content->length; i++) {
        char c = content->data[i];
        if (c == '\0')
            return FAIL(KTUNE_INVALID_INPUT, "not a text file: byte %zu is zero", i);
        if (c != '\r')
            content->data[kept++] = c;
        else if (content->data[i + 1] != '\n')
            content->data[kept++] = '\n';
    }
    text_truncate(content, kept);
    return KTUNE_OK;
}
