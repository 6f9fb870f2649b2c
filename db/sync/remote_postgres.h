/* A PostgreSQL database as a remote: a row for each fact. */
#ifndef DB_SYNC_REMOTE_POSTGRES_H
#define DB_SYNC_REMOTE_POSTGRES_H

#include "db/sync/remote.h"

extern const remote_kind remote_postgres;

#endif
