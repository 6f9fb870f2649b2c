/* Joins the files of page/ and a report's data into one HTML document. */
#ifndef TUNER_REPORT_PAGE_H
#define TUNER_REPORT_PAGE_H

#include "base/text.h"

/* `data` is JSON, and may hold any text. */
ktune_status page_write(const char *data, text *out);

#endif
