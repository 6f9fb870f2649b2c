/* The metrics of a measurement that have no column. They are one text field in its `extra`, which every
 * release stores and passes on: the line "metrics", and then for each a line with its value, a blank and its
 * name. */
#ifndef DB_STORE_READINGS_H
#define DB_STORE_READINGS_H

#include "base/text.h"
#include "db/store/facts.h"

/* Appends one such line, for `other_metrics`. A tab and a unit may follow the name, which has no line break.
 */
void readings_add_line(text *lines, const char *name, double figure);
/* Takes the first line of `*lines`; false if there is none. The name is not terminated. */
bool readings_next_line(const char **lines, const char **name, size_t *length, double *figure);

/* Leaves `extra` empty if the measurement has no such metrics. */
void readings_write(const measurement *fact, text *extra);
/* Sets those of `fact->metrics`, and `other_metrics`, which points into `extra`. It ignores any other field.
 */
void readings_read(const char *extra, size_t bytes, measurement *fact);

#endif
