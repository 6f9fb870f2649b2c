/* The default database. In a home folder that several nodes share, it is a directory remote with a snapshot
 * in it, and each node writes to a file of its own. docs/snapshots.md has the rules. */
#ifndef DB_STORE_HOME_H
#define DB_STORE_HOME_H

#include <stdbool.h>

#include "base/arena.h"

#define HOME_SNAPSHOT "snapshot.db"

typedef struct home {
    const char *database; /* ktune.db in the XDG data folder */
    /* These two are NULL unless the home folder is shared. The first ends in a slash. Neither need exist. */
    const char *remote, *snapshot;
} home;

/* Creates nothing. KTUNE_NOT_FOUND when no variable names a home. */
ktune_status home_find(arena *memory, home *result);
/* The file that this node writes to for a shared home. Creates its folder, which no other user can enter. */
ktune_status home_local_database(const home *shared, arena *memory, const char **path);

#endif
