#include "db/store/readings.h"

#include <math.h>
#include <string.h>

#include "base/name.h"
#include "base/number.h"

#define FIELD_START "tmetrics\n" /* after the letter that marks a text in a record */

void readings_add_line(text *lines, const char *name, double figure)
{
    text_format(lines, "%s %s\n", isinf(figure) ? figure > 0 ? "inf" : "-inf" : number_shortest(figure).text,
                name);
}

bool readings_next_line(const char **lines, const char **name, size_t *length, double *figure)
{
    const char *end = *lines ? strchr(*lines, '\n') : NULL;
    const char *blank = end ? memchr(*lines, ' ', (size_t)(end - *lines)) : NULL;
    if (!blank)
        return false;
    *figure = number_parse(*lines, NULL);
    *name = blank + 1;
    *length = (size_t)(end - *name);
    *lines = end + 1;
    return true;
}

void readings_write(const measurement *fact, text *extra)
{
    text_add(extra, FIELD_START);
    for (metric_id i = METRIC_COLUMN_COUNT; i < METRIC_COUNT; i++)
        if (metrics_has(&fact->metrics, i))
            readings_add_line(extra, metric_table[i].name, metrics_get(&fact->metrics, i));
    text_add(extra, fact->other_metrics ? fact->other_metrics : "");
    if (extra->length == strlen(FIELD_START))
        text_truncate(extra, 0);
    else
        text_append(extra, "", 1);
}

void readings_read(const char *extra, size_t bytes, measurement *fact)
{
    if (!extra || !memchr(extra, '\0', bytes) || !name_starts_with(extra, FIELD_START))
        return;
    const char *rest = extra + strlen(FIELD_START);
    for (metric_id i = METRIC_COLUMN_COUNT; i < METRIC_COUNT; i++) {
        const char *next = rest, *name = NULL, *known = metric_table[i].name;
        size_t length = 0;
        double figure = 0;
        if (!readings_next_line(&next, &name, &length, &figure) || length != strlen(known) ||
            strncmp(name, known, length) != 0)
            continue;
        if (figure >= 0)
            metrics_set(&fact->metrics, i, figure);
        rest = next;
    }
    fact->other_metrics = *rest ? rest : NULL;
}
