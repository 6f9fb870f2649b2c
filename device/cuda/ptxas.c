#include "device/cuda/ptxas.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/name.h"
#include "base/number.h"

/* These leave room in a message for its place, and for advice. */
enum { LONGEST_LINE = ERROR_CAPACITY / 8, LONGEST_LOG = ERROR_CAPACITY * 3 / 4 };

/* The first number in [start, end) that `label` follows, or 0. Warnings use the same words without one. */
static int64_t figure_before(const char *start, const char *end, const char *label)
{
    const char *at = strstr(start, label);
    while (at && (at == start || !name_is_digit(at[-1])))
        at = strstr(at + 1, label);
    if (!at || (end && at >= end))
        return 0;
    while (at > start && name_is_digit(at[-1]))
        at--;
    return strtoll(at, NULL, 10);
}

void ptxas_read_report(const char *log, const char *lowered_name, kernel_usage *used)
{
    static const char heading[] = "Compiling entry function '";
    size_t length = strlen(lowered_name);
    for (const char *at = log; (at = strstr(at, heading));) {
        at += strlen(heading);
        if (strncmp(at, lowered_name, length) != 0 || at[length] != '\'')
            continue;
        const char *end = strstr(at, heading);
        used->registers = figure_before(at, end, " registers");
        used->shared_bytes = figure_before(at, end, " bytes smem");
        used->local_bytes = figure_before(at, end, " bytes stack frame");
        used->spill_bytes = figure_before(at, end, " bytes spill stores");
    }
}

ktune_status ptxas_fail(const char *log)
{
    text errors = {0};
    size_t left_out = 0;
    for (const char *line = log; *line;) {
        size_t length = strcspn(line, "\n");
        length += line[length] == '\n';
        bool is_report =
            name_starts_with(line, "ptxas info") || memmem(line, length, " bytes stack frame", 18);
        if (!is_report && errors.length < LONGEST_LOG)
            text_format(&errors, "%.*s%s", (int)MINIMUM(length, LONGEST_LINE), line,
                        length > LONGEST_LINE ? "...\n" : "");
        else
            left_out += !is_report;
        line += length;
    }
    while (errors.length && errors.data[errors.length - 1] == '\n')
        text_truncate(&errors, errors.length - 1);
    error_set("%s", text_string(&errors));
    if (left_out)
        error_append("\n[and %zu more lines]", left_out);
    text_free(&errors);
    return strstr(log, "uses too much") ? KTUNE_OUT_OF_RESOURCES : KTUNE_COMPILE_FAILED;
}

ktune_status ptxas_check_shared(const device_properties *device, bool asks_for_specific,
                                const kernel_usage *used)
{
    if (asks_for_specific || !device->static_shared_bytes ||
        used->shared_bytes <= device->static_shared_bytes)
        return KTUNE_OK;
    return FAIL(KTUNE_OUT_OF_RESOURCES, "uses too much shared data: %s static bytes, where the limit is %s",
                number_grouped((double)used->shared_bytes).text,
                number_grouped((double)device->static_shared_bytes).text);
}
