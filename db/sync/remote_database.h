/* Another database file as a remote. */
#ifndef DB_SYNC_REMOTE_DATABASE_H
#define DB_SYNC_REMOTE_DATABASE_H

#include "db/sync/remote.h"

extern const remote_kind remote_database;

#endif
