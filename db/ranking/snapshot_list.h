/* A study's ranking in a snapshot, which has no facts to derive it from: compressed lists, with a time, the
 * work and a configuration on each line. LIST_MEASURED has the other metrics before the configuration. */
#ifndef DB_RANKING_SNAPSHOT_LIST_H
#define DB_RANKING_SNAPSHOT_LIST_H

#include "base/text.h"
#include "db/ranking/visitor.h"

typedef struct store store;

typedef enum list_kind { LIST_CORRECT, LIST_FAILED, LIST_WRONG, LIST_MEASURED, LIST_KIND_COUNT } list_kind;

ktune_status snapshot_list_add_line(text *lines, list_kind kind, const finalist *entry);
ktune_status snapshot_list_write(store *snapshot, int64_t study, list_kind kind, const text *lines);
ktune_status snapshot_has_list(store *snapshot, int64_t study, list_kind kind, bool *has);
/* Appends the lines; nothing if the study has no such list. */
ktune_status snapshot_list_read(store *snapshot, int64_t study, list_kind kind, text *lines);
/* Visits them. An entry has no interval for its time. */
ktune_status snapshot_each(store *snapshot, int64_t study, list_kind kind, ranking_visitor visit,
                           void *context);
/* The first study from `from` on that has a LIST_WRONG, or 0. */
ktune_status snapshot_find_wrong_list(store *snapshot, int64_t from, int64_t *study);

#endif
