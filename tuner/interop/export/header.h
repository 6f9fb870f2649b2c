/* The stored winners as a C99 and C++11 header, for programs that cannot ship a database. */
#ifndef TUNER_INTEROP_EXPORT_HEADER_H
#define TUNER_INTEROP_EXPORT_HEADER_H

#include "tuner/interop/export/header_entries.h"

/* `log` is warned if the header has no answer for some lookups. */
ktune_status export_header(store *db, const header_request *request, const logger *log, text *out);

#endif
