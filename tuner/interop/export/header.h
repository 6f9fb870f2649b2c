/* The stored winners as a C99 and C++11 header, for programs that cannot ship a database. */
#ifndef TUNER_INTEROP_EXPORT_HEADER_H
#define TUNER_INTEROP_EXPORT_HEADER_H

#include "db/ranking/ranking.h"

/* Of each kernel on each device model, only the version measured last is written; and where a size was tuned
 * under several drivers, only its newest winner. `count` takes how many there are. */
ktune_status export_header(const ranked_table *table, text *out, size_t *count);

#endif
