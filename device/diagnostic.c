#include "device/diagnostic.h"

#include <string.h>

#include "base/array.h"

enum { LONGEST_LINE = 320 };

diagnostic diagnostic_first_error(const char *log)
{
    const char *line = strstr(log, "error");
    for (line = line ? line : log; line > log && line[-1] != '\n';)
        line--;
    return (diagnostic){(int)MINIMUM(strcspn(line, "\n"), LONGEST_LINE), line};
}

static bool has_any(const char *line, size_t length, const char *const *words)
{
    for (; *words; words++)
        if (memmem(line, length, *words, strlen(*words)))
            return true;
    return false;
}

void diagnostic_list_errors(const char *log, text *errors)
{
    text_truncate(errors, 0);
    for (const char *line = log; *line; line += *line == '\n') {
        size_t length = strcspn(line, "\n");
        /* After an error in a macro, clang names the temporary file that defines it. */
        const char *spelling = memmem(line, length, " <Spelling=", 11);
        if (has_any(line, length, (const char *[]){"error:", "error #", "error  ", "fatal  ", NULL}))
            text_format(errors, "%.*s\n", (int)(spelling ? (size_t)(spelling - line) : length), line);
        line += length;
    }
    if (!errors->length)
        text_format(errors, "%.*s\n", (int)strcspn(log, "\n"), log);
}

void diagnostic_keep_shared(text *errors, const char *log)
{
    size_t kept = 0;
    for (size_t at = 0, length = 0; at < errors->length; at += length + 1) {
        length = strcspn(errors->data + at, "\n");
        if (memmem(log, strlen(log), errors->data + at, length)) {
            memmove(errors->data + kept, errors->data + at, length + 1);
            kept += length + 1;
        }
    }
    text_truncate(errors, kept);
}

bool diagnostic_rejects_values(const char *errors)
{
    static const char *const kinds[] = {"static assert", "static_assert", "#error", "array",
                                        "by zero",       "is zero",       NULL};
    for (const char *line = errors; *line; line += *line == '\n') {
        size_t length = strcspn(line, "\n");
        if (!has_any(line, length, kinds))
            return false;
        line += length;
    }
    return true;
}
