#include "device/replay/stream.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

enum { MAX_VALUE_BYTES = 8 << 20, MAX_RATIO = 300, RATIO_ALLOWANCE = 2 << 20 };
static const int64_t MAX_BYTES = (int64_t)16 << 30;

static size_t read_bytes(json_stream *stream, char *into, size_t room)
{
    int length = stream->status ? 0 : gzread(stream->file, into, (unsigned)room), code = Z_OK;
    if (length <= 0 && !stream->status) {
        const char *cause = gzerror(stream->file, &code);
        if (code != Z_OK)
            stream->status = FAIL(KTUNE_INVALID_INPUT, "cannot read %s", cause);
    }
    if (length > 0 && !gzdirect(stream->file) &&
        gztell(stream->file) > RATIO_ALLOWANCE + MAX_RATIO * gzoffset(stream->file))
        stream->status = FAIL(KTUNE_INVALID_INPUT, "%s expands more than %d-fold, which is the limit",
                              stream->path, MAX_RATIO);
    if (length > 0 && gztell(stream->file) > MAX_BYTES)
        stream->status = FAIL(KTUNE_INVALID_INPUT, "%s holds more than the limit of 16 GiB", stream->path);
    return length > 0 && !stream->status ? (size_t)length : 0;
}

static void refill(json_stream *stream)
{
    stream->at = 0;
    if (!stream->converts) {
        stream->end = read_bytes(stream, stream->buffer, sizeof stream->buffer);
        return;
    }
    stream->raw_length +=
        read_bytes(stream, stream->raw + stream->raw_length, sizeof stream->raw - stream->raw_length);
    char *in = stream->raw, *out = stream->buffer;
    size_t room = sizeof stream->buffer;
    if (iconv(stream->converter, &in, &stream->raw_length, &out, &room) == (size_t)-1 && errno == EILSEQ)
        stream->status = json_stream_fail(stream, "broken UTF-16");
    memmove(stream->raw, in, stream->raw_length);
    stream->end = stream->status ? 0 : sizeof stream->buffer - room;
}

static bool has_more(json_stream *stream)
{
    if (stream->at == stream->end)
        refill(stream);
    return stream->at < stream->end;
}

ktune_status json_stream_open(json_stream *stream, const char *path)
{
    memset(stream, 0, sizeof *stream);
    stream->path = path;
    struct stat facts;
    if (stat(path, &facts) == 0 && !S_ISREG(facts.st_mode))
        return FAIL(KTUNE_INVALID_INPUT, "%s is not a regular file, and results are read more than once",
                    path);
    if (!(stream->file = gzopen(path, "rbe")))
        return FAIL(errno == ENOENT ? KTUNE_NOT_FOUND : KTUNE_IO_FAILED, "cannot read %s: %s", path,
                    strerror(errno));
    stream->raw_length = read_bytes(stream, stream->raw, 4);
    const unsigned char *start = (const unsigned char *)stream->raw;
    bool little = start[0] == 0xff || (start[0] && !start[1]),
         big = start[0] == 0xfe || (!start[0] && start[1]);
    if (stream->raw_length >= 2 && (little || big)) {
        stream->converter = iconv_open("UTF-8", little ? "UTF-16LE" : "UTF-16BE");
        if (!(stream->converts = (intptr_t)stream->converter != -1))
            return json_stream_fail(stream, "this system cannot convert UTF-16");
        refill(stream);
    } else {
        memcpy(stream->buffer, stream->raw, stream->end = stream->raw_length);
    }
    if (stream->end >= 3 && memcmp(stream->buffer, "\xef\xbb\xbf", 3) == 0)
        stream->at = 3;
    return stream->status;
}

void json_stream_close(json_stream *stream)
{
    if (stream->file)
        gzclose(stream->file);
    if (stream->converts)
        iconv_close(stream->converter);
    json_free(&stream->document);
    text_free(&stream->held);
}

ktune_status json_stream_fail(const json_stream *stream, const char *cause)
{
    return stream->status ? stream->status
                          : FAIL(KTUNE_INVALID_INPUT, "%s:%zu: %s", stream->path, stream->line + 1, cause);
}

static bool is_blank(char c)
{
    return c == ' ' || c == '\n' || c == '\r' || c == '\t';
}

/* Follows comments, one character outside a string at a time, and tells whether `c` belongs to one. */
static bool follow_comment(json_stream *stream, char c)
{
    switch (stream->comment) {
    case COMMENT_NONE:
        stream->comment = c == '/' ? COMMENT_OPENING : COMMENT_NONE;
        return c == '/';
    case COMMENT_OPENING:
        if (c != '*' && c != '/')
            stream->status = json_stream_fail(stream, "this '/' starts no comment");
        stream->comment = c == '*' ? COMMENT_BLOCK : COMMENT_LINE;
        return true;
    case COMMENT_LINE:
        stream->comment = c == '\n' ? COMMENT_NONE : COMMENT_LINE;
        return true;
    default:
        stream->comment = c == '*'                                         ? COMMENT_CLOSING
                          : c == '/' && stream->comment == COMMENT_CLOSING ? COMMENT_NONE
                                                                           : COMMENT_BLOCK;
        return true;
    }
}

char json_stream_peek(json_stream *stream)
{
    for (; has_more(stream); stream->at++) {
        char c = stream->buffer[stream->at];
        if (!follow_comment(stream, c) && !is_blank(c))
            return (char)(c ? c : '?');
        stream->line += c == '\n';
    }
    if (stream->comment >= COMMENT_BLOCK)
        stream->status = json_stream_fail(stream, "a comment is never closed");
    return 0;
}

bool json_stream_accept(json_stream *stream, char wanted)
{
    bool found = json_stream_peek(stream) == wanted;
    stream->at += found;
    return found;
}

/* Where the scan of one value stands. */
typedef struct extent {
    size_t depth, bytes;
    bool quoted, escaped, ended;
} extent;

static void scan_buffer(json_stream *stream, extent *scan)
{
    while (stream->at < stream->end && !scan->ended) {
        char c = stream->buffer[stream->at];
        if (scan->quoted) {
            scan->quoted = scan->escaped || c != '"';
            scan->escaped = !scan->escaped && c == '\\';
            scan->ended = !scan->quoted && !scan->depth;
        } else if (follow_comment(stream, c)) {
            /* json_parse blanks it */
        } else if (!scan->depth && (c == ',' || c == '}' || c == ']' || is_blank(c))) {
            scan->ended = true;
            break;
        } else if (c == '}' || c == ']') {
            scan->ended = --scan->depth == 0;
        } else {
            scan->depth += c == '{' || c == '[';
            scan->quoted = c == '"';
        }
        stream->line += c == '\n';
        stream->at++;
    }
}

ktune_status json_stream_value(json_stream *stream, bool parse, bool *whole)
{
    json_free(&stream->document);
    text_truncate(&stream->held, 0);
    json_stream_peek(stream);
    stream->document.first_line = stream->line;
    extent scan = {0};
    while (!scan.ended && has_more(stream)) {
        size_t start = stream->at;
        scan_buffer(stream, &scan);
        if (parse)
            text_append(&stream->held, stream->buffer + start, stream->at - start);
        if ((scan.bytes += stream->at - start) > MAX_VALUE_BYTES)
            return json_stream_fail(stream, "one value is larger than the limit of 8 MiB");
    }
    *whole = scan.ended;
    TRY(stream->status);
    TRY(text_status(&stream->held));
    return parse && *whole ? json_parse(&stream->document, stream->path, text_string(&stream->held))
                           : KTUNE_OK;
}
