/* The ranked table, which has a row for each study and is what lookups read. It can be rebuilt from the
 * facts. */
#ifndef DB_RANKING_RANKING_H
#define DB_RANKING_RANKING_H

#include "base/array.h"
#include "db/ranking/order.h"
#include "db/ranking/packed_row.h"

typedef struct ranked_table {
    arena memory;
    ARRAY(ranked_series) series;
} ranked_table;

/* Loads the rows of one kernel, or of all where `kernel` is NULL. They include the facts that an open
 * transaction has added. Call ranking_free whatever the outcome. */
ktune_status ranking_load(store *db, const char *kernel, const char *settings, ranked_table *result);
void ranking_free(ranked_table *table);

/* Rewrites the rows of the studies whose facts the open transaction has changed. */
ktune_status ranking_refresh(store *db);
ktune_status ranking_rebuild(store *db);

#endif
