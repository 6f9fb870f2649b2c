/* Other studies of one kernel, device and size, which bear on what a lookup makes of this one. */
#ifndef DB_STORE_VARIANTS_H
#define DB_STORE_VARIANTS_H

#include "db/store/store.h"

/* Of studies that differ only in their data or their compiler, a lookup prefers the one that was measured
 * last. This tells whether that is another. */
ktune_status variants_find_later(store *db, int64_t study, bool *found);
/* Whether the configuration was wrong in one that differs only in its tag, its timing or its compiler. */
ktune_status variants_find_wrong(store *db, int64_t study, const char *config, bool *found);

#endif
