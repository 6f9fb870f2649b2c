/* Standard output and standard error as a person sees them: colour, width, and a status line that stays below
 * whatever else is written. Thread-safe. */
#ifndef CLI_TERMINAL_H
#define CLI_TERMINAL_H

#include <stdbool.h>
#include <stdio.h>

typedef enum terminal_style { STYLE_PLAIN, STYLE_HEADING, STYLE_WARNING, STYLE_ERROR } terminal_style;

/* Whether the stream is a terminal that can redraw a line. */
bool terminal_is_live(FILE *stream);
/* 80 if the stream is not a terminal. */
size_t terminal_width(FILE *stream);
/* The escape sequence that starts a style: empty unless the stream is live and NO_COLOR is unset. */
const char *terminal_paint(FILE *stream, terminal_style style);

/* On standard error and on any terminal, control characters are escaped, since they can
 * only come from a user's text. False if the stream fails. */
bool terminal_write(FILE *stream, const char *string);
/* A line on standard error, after "ktune: ", or for a warning "ktune: warning: ". */
void terminal_message(terminal_style style, const char *message);
/* Shows one line of ASCII on a live standard error, truncated to its width, until the next call. An empty one
 * removes it. */
void terminal_status(const char *line);

#endif
