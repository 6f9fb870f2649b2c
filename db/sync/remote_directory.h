/* A directory of fact files as a remote. It takes no lock. The cursor lists the files already read. */
#ifndef DB_SYNC_REMOTE_DIRECTORY_H
#define DB_SYNC_REMOTE_DIRECTORY_H

#include "db/sync/remote.h"

extern const remote_kind remote_directory;

#endif
