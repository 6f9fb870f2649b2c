#include "device/sanitizer.h"

#include <string.h>

#include "base/file.h"
#include "base/name.h"

const char *sanitizer_find_under(arena *memory, const char *folders, const char *name)
{
    for (const char *at = folders ? folders : ""; *at; at += *at == ':') {
        int length = (int)strcspn(at, ":");
        const char *path = length ? arena_format(memory, "%.*s/%s", length, at, name) : NULL;
        if (path && file_exists(path))
            return path;
        at += length;
    }
    return NULL;
}

void sanitizer_quote(const char *start, const char *prefix, int count, text *out)
{
    for (int i = 0; i < count && name_starts_with(start, prefix); i++) {
        start += strlen(prefix);
        start += strspn(start, " \t");
        size_t length = strcspn(start, "\n");
        if (!length || strstr(start, "Saved host backtrace") == start)
            return;
        text_format(out, "%s%.*s", i ? "; " : "", (int)length, start);
        start += length + (start[length] == '\n');
    }
}
