#include "device/replay/stream.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

enum { CHUNK_BYTES = 32768, MAX_VALUE_BYTES = 8 << 20, MAX_RATIO = 300, RATIO_ALLOWANCE = 2 << 20 };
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

/* A file that ends inside a character is not an error here: it is a recording that was cut short. */
static void refill(json_stream *stream)
{
    stream->at = 0;
    text_truncate(&stream->buffer, 0);
    char raw[CHUNK_BYTES];
    for (size_t length; !stream->buffer.length && (length = read_bytes(stream, raw, sizeof raw));) {
        ktune_status status = decoder_append(&stream->decoder, raw, length, &stream->buffer);
        if (status) {
            stream->status = FAIL_AT(status, "%s: ", stream->path);
            text_truncate(&stream->buffer, 0);
        }
    }
}

static bool has_more(json_stream *stream)
{
    if (stream->at == stream->buffer.length)
        refill(stream);
    return stream->at < stream->buffer.length;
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
    refill(stream);
    return stream->status;
}

void json_stream_close(json_stream *stream)
{
    if (stream->file)
        gzclose(stream->file);
    decoder_free(&stream->decoder);
    text_free(&stream->buffer);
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

/* Takes each character outside strings in turn, and returns whether it belongs to a comment. */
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
        if (c == '/' && stream->comment == COMMENT_CLOSING)
            stream->comment = COMMENT_NONE;
        else
            stream->comment = c == '*' ? COMMENT_CLOSING : COMMENT_BLOCK;
        return true;
    }
}

char json_stream_peek(json_stream *stream)
{
    for (; has_more(stream); stream->at++) {
        char c = stream->buffer.data[stream->at];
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

/* The state of the search for the end of one value. */
typedef struct extent {
    size_t depth, bytes;
    bool quoted, escaped, ended;
} extent;

static void scan_buffer(json_stream *stream, extent *scan)
{
    while (stream->at < stream->buffer.length && !scan->ended) {
        char c = stream->buffer.data[stream->at];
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
            text_append(&stream->held, stream->buffer.data + start, stream->at - start);
        if ((scan.bytes += stream->at - start) > MAX_VALUE_BYTES)
            return json_stream_fail(stream, "one value is larger than the limit of 8 MiB");
    }
    *whole = scan.ended;
    TRY(stream->status);
    TRY(text_status(&stream->held));
    return parse && *whole ? json_parse(&stream->document, stream->path, text_string(&stream->held))
                           : KTUNE_OK;
}
