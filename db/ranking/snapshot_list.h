/* A study's ranking in a snapshot, which has no facts to derive it from: a compressed list of the correct
 * configurations and one of the failures, with a time, the work and a configuration on each line. */
#ifndef DB_RANKING_SNAPSHOT_LIST_H
#define DB_RANKING_SNAPSHOT_LIST_H

#include "base/text.h"
#include "db/ranking/visitor.h"

typedef struct store store;

ktune_status snapshot_list_add_line(text *lines, const finalist *entry);
ktune_status snapshot_list_write(store *snapshot, int64_t study, bool failures, const text *lines);
/* Appends the lines; nothing if the study has no such list. */
ktune_status snapshot_list_read(store *snapshot, int64_t study, bool failures, text *lines);
/* Visits them. An entry has only its configuration, median and work. */
ktune_status snapshot_each(store *snapshot, int64_t study, bool failures, ranking_visitor visit,
                           void *context);

#endif
