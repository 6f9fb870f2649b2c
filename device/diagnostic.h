/* Reads why a compilation, or a trial, failed. */
#ifndef DEVICE_DIAGNOSTIC_H
#define DEVICE_DIAGNOSTIC_H

#include "base/text.h"

/* Points into the log. Print it with "%.*s". */
typedef struct diagnostic {
    int length;
    const char *line;
} diagnostic;

/* The first line that names an error, else the first line; cut short if it is very long. */
diagnostic diagnostic_first_error(const char *log);

/* Replaces `errors` with the lines that each report one error; with the first line if there are none. */
void diagnostic_list_errors(const char *log, text *errors);
/* Removes from such a list what this log does not have too. */
void diagnostic_keep_shared(text *errors, const char *log);
/* Whether each is of a kind by which code rejects some values of its macros, such as a static assertion, or
 * an #error that stands in `source`. */
bool diagnostic_rejects_values(const char *errors, const char *source);
bool diagnostic_quotes_name(const char *log, const char *name);
/* Points at the next name that the log calls undefined, in NVIDIA's words or clang's; else NULL. */
const char *diagnostic_next_undefined(const char *log);
/* Whether the compiler gave up before it had listed all errors. */
bool diagnostic_is_cut_short(const char *log);

#endif
