#include "device/diagnostic.h"

#include <string.h>

#include "base/array.h"
#include "base/name.h"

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
        if (has_any(line, length, (const char *[]){"error:", "error #", "error  ", "fatal  ", NULL}))
            text_format(errors, "%.*s\n", (int)length, line);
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

/* Not every compiler says that an error is an #error, but each ends the line with its text. */
static bool quotes_source(const char *line, size_t length, const char *source)
{
    const char *tail = line;
    for (const char *at; (at = memmem(tail, length - (size_t)(tail - line), ": ", 2));)
        tail = at + 2;
    return memmem(source, strlen(source), tail, length - (size_t)(tail - line));
}

bool diagnostic_rejects_values(const char *errors, const char *source)
{
    static const char *const kinds[] = {"static assert", "static_assert", "array",
                                        "by zero",       "is zero",       NULL};
    for (const char *line = errors; *line; line += *line == '\n') {
        size_t length = strcspn(line, "\n");
        if (!has_any(line, length, kinds) && !quotes_source(line, length, source))
            return false;
        line += length;
    }
    return true;
}

bool diagnostic_quotes_name(const char *log, const char *name)
{
    for (const char *at = log; (at = strstr(at, name)); at++)
        if (at > log && (at[-1] == '"' || at[-1] == '\'') && at[strlen(name)] == at[-1])
            return true;
    return false;
}

const char *diagnostic_next_undefined(const char *log)
{
    static const char word[] = "identifier ", by_clang[] = "undeclared ";
    for (const char *at = log; (at = strstr(at, word)); at++) {
        const char *quote = at + strlen(word);
        if (*quote == '"' && name_starts_with(quote + 1 + name_length(quote + 1), "\" is undefined"))
            return quote + 1;
        if (*quote == '\'' && (size_t)(at - log) >= strlen(by_clang) &&
            name_starts_with(at - strlen(by_clang), by_clang))
            return quote + 1;
    }
    return NULL;
}

bool diagnostic_is_cut_short(const char *log)
{
    return strstr(log, "limit reached") || strstr(log, "too many errors emitted");
}
