/* The database's tables and format versions, and how its files are recognised. Internal to db/. */
#ifndef DB_STORE_SCHEMA_H
#define DB_STORE_SCHEMA_H

#include "db/store/sql.h"

/* Creates or migrates the tables. */
ktune_status schema_upgrade(store *db);
/* Checks that the tables can be read as they are. */
ktune_status schema_check(store *db, bool *is_new);
ktune_status schema_mark_snapshot(store *db);

enum { SCHEMA_HEADER_BYTES = 100 };

typedef enum file_kind { KIND_BLANK, KIND_FOREIGN, KIND_NEWER, KIND_DATABASE, KIND_SNAPSHOT } file_kind;

/* KIND_BLANK is a file that is not SQLite's, or that has never had a table. */
file_kind schema_kind(const unsigned char header[SCHEMA_HEADER_BYTES]);
/* Refuses a foreign or newer file by its header. It comes before any statement, which would roll back a
 * journal, or leave files beside one in WAL mode. */
ktune_status schema_inspect(store *db, bool *is_snapshot);

/* An index of the wrong results, which a file of release 0.1.0 lacks until schema_upgrade adds it. */
#define SCHEMA_WRONG_INDEX "wrong_measurement"
ktune_status schema_has_wrong_index(store *db, bool *found);

#endif
