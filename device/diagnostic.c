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
