/* The file that a call's sweeps write to, and the threads that share what they write. */
#ifndef TUNER_API_DATABASE_H
#define TUNER_API_DATABASE_H

#include "db/sync/background_sync.h"
#include "planner/api/tuner_link.h"

/* It starts as zeros, and must not be moved. */
typedef struct tuning_database {
    const char *path; /* the handle's; or in a shared home folder, this node's own file */
    home shared_home;
    background_sync *to_home, *to_remote;
    arena memory;
} tuning_database;

/* Pulls before it returns. `remote` is as in the options. Call tuning_database_close whatever the outcome. */
ktune_status tuning_database_open(tuning_database *self, const handle_contents *handle, const char *remote,
                                  const logger *log);
/* Pushes what is left. In a shared home folder, it also publishes the snapshot that lookups read. */
void tuning_database_close(tuning_database *self);

#endif
