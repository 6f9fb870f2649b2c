/* Studies that a lookup cannot tell apart, because they differ only in their data or their compiler. Of
 * those, it prefers the one that was measured last. */
#ifndef DB_STORE_VARIANTS_H
#define DB_STORE_VARIANTS_H

#include "db/store/store.h"

/* Whether another such study has a later measurement than any of this one's. */
ktune_status variants_find_later(store *db, int64_t study, bool *found);

#endif
