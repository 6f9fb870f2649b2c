/* Opening the SQLite store. A handle is for one thread, and must not cross a fork.
 * The file uses a rollback journal and not WAL, so that reading it needs no side file and no write access. */
#ifndef DB_STORE_STORE_H
#define DB_STORE_STORE_H

#include "base/log.h"
#include "base/text.h"
#include "db/store/calibration.h"
#include "db/store/query.h"

typedef enum store_mode {
    STORE_READ,   /* KTUNE_NOT_FOUND for a missing or empty file */
    STORE_WRITE,  /* creates the file, and its folder; refuses a network file system */
    STORE_LOOK_UP /* as STORE_READ, but it waits only briefly for a lock, and also accepts a snapshot */
} store_mode;

/* `given`, else KTUNE_DB, else NULL. */
const char *store_named_path(const char *given);
/* That, else the XDG data folder's; in a shared one, the snapshot that db/store/home.h describes.
 * KTUNE_NOT_FOUND when nothing names a place. */
ktune_status store_choose_path(const char *given, text *path);
/* A file that is foreign, damaged or newer is refused, and left as it is. */
ktune_status store_open(const char *path, store_mode mode, store **result);
/* Opens the file that store_choose_path chooses. */
ktune_status store_open_chosen(const char *given, store_mode mode, store **result);
/* A temporary copy, for work that must not change `db`, or keep its writers waiting. */
ktune_status store_copy_to_scratch(store *db, store **result);
/* An empty store without tables, whose errors name the file of `about`. `name` is SQLite's: ":memory:", or ""
 * for a temporary file. */
ktune_status store_open_scratch(const char *name, const store *about, store **result);
void store_close(store *db);
/* Warns if `db` is a database, not a snapshot, on a network file system. Accepts NULL. */
void store_warn_if_networked(const store *db, const logger *log);
/* Fails in that case. */
ktune_status store_require_locks(const store *db);

/* What this store's studies are ranked by. */
const objective *store_objective(const store *db);
/* The id that a snapshot states; empty for a store that is no snapshot. */
hash_text store_snapshot_id(const store *db);
/* True for a snapshot of release 0.1.0, which lists failures without saying which were wrong results. */
bool store_lacks_wrong_results(const store *db);

#endif
