/* The stored winners as a C99 and C++11 header, for programs that cannot ship a database. */
#ifndef TUNER_INTEROP_EXPORT_HEADER_H
#define TUNER_INTEROP_EXPORT_HEADER_H

#include "db/store/store.h"

/* `log` is warned if the header has no answer for some lookups. */
ktune_status export_header(store *db, const logger *log, text *out);

#endif
