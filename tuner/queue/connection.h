/* The queue's tables, and the connection to them.  */
#ifndef TUNER_QUEUE_CONNECTION_H
#define TUNER_QUEUE_CONNECTION_H

#include "db/postgres/postgres.h"

/* One connection, for one thread at a time. */
typedef struct queue {
    const char *address; /* borrowed */
    postgres *server;    /* NULL while there is no connection */
    bool has_tables;
} queue;

/* The server is `remote`, else KTUNE_REMOTE. Where the database has no queue yet, it reads as an empty one,
 * and queue_add makes the tables. A queue of a later format is refused. Call queue_close whatever the
 * outcome. */
ktune_status queue_open(const char *remote, queue **result);
void queue_close(queue *jobs);

/* No lease could be renewed while the server was down, so after a restart each starts afresh. */
#define LEASE_END "greatest(renewed, pg_postmaster_start_time()) + lease_length"

/* Connects again if the connection was lost, and looks for the tables if they were missing. */
ktune_status queue_connect(queue *jobs);
ktune_status queue_make_tables(queue *jobs);
/* After a failure: whether the server is out of reach, so that trying again may help. */
bool queue_is_cut_off(const queue *jobs);

#endif
