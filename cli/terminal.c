#include "cli/terminal.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/array.h"
#include "base/utf8.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static char status_line[256];

bool terminal_is_live(FILE *stream)
{
    const char *kind = getenv("TERM");
    return isatty(fileno(stream)) && !(kind && strcmp(kind, "dumb") == 0);
}

size_t terminal_width(FILE *stream)
{
    struct winsize size = {0};
    return ioctl(fileno(stream), TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col : 80;
}

const char *terminal_paint(FILE *stream, terminal_style style)
{
    static const char *const sequences[] = {[STYLE_PLAIN] = "\033[0m",
                                            [STYLE_HEADING] = "\033[1m",
                                            [STYLE_WARNING] = "\033[1;33m",
                                            [STYLE_ERROR] = "\033[1;31m"};
    const char *no_color = getenv("NO_COLOR");
    return terminal_is_live(stream) && !(no_color && *no_color) ? sequences[style] : "";
}

/* The length of the character at `at`, or 0 if it is ill-formed or could control a terminal. */
static size_t printable_length(const char *at, uint32_t *code)
{
    size_t length = utf8_read(at, code);
    bool layout = *at == '\n' || *at == '\t' || (*at == '\r' && at[1] == '\n');
    return (*code < ' ' && !layout) || (*code >= 0x7f && *code < 0xa0) ? 0 : length;
}

/* Uses JSON's escapes, so that JSON output keeps its meaning. */
static void write_escaped(FILE *stream, const char *string)
{
    while (*string) {
        uint32_t code = 0;
        size_t span = 0;
        for (size_t length; (length = printable_length(string + span, &code));)
            span += length;
        fwrite(string, 1, span, stream);
        if (!*(string += span))
            break;
        size_t length = utf8_read(string, &code);
        fprintf(stream, "\\u%04x", length ? code : 0xfffdU);
        string += MAXIMUM(length, 1);
    }
}

/* The cursor is kept at the start of the status line, so that all of the line is erased even if it has
 * wrapped in a resized window. */
static void begin_output(void)
{
    pthread_mutex_lock(&lock);
    if (*status_line)
        fputs("\r\033[J", stderr);
}

static void end_output(void)
{
    if (*status_line) /* some terminals wrap as soon as the last column is written */
        fprintf(stderr, "%.*s\r", (int)terminal_width(stderr) - 1, status_line);
    pthread_mutex_unlock(&lock);
}

bool terminal_write(FILE *stream, const char *string)
{
    if (stream != stderr && !isatty(fileno(stream)))
        return fputs(string, stream) != EOF;
    begin_output();
    write_escaped(stream, string);
    bool written = fflush(stream) == 0;
    end_output();
    return written;
}

void terminal_message(terminal_style style, const char *message)
{
    const char *paint = style == STYLE_PLAIN ? "" : terminal_paint(stderr, style);
    begin_output();
    fprintf(stderr, "%sktune:%s%s ", paint, style == STYLE_WARNING ? " warning:" : "",
            *paint ? terminal_paint(stderr, STYLE_PLAIN) : "");
    write_escaped(stderr, message);
    fputc('\n', stderr);
    end_output();
}

void terminal_status(const char *line)
{
    begin_output();
    snprintf(status_line, sizeof status_line, "%s", terminal_is_live(stderr) ? line : "");
    end_output();
}
