/* The SQLite store. A handle is for one thread, and must not cross a fork.
 * The file uses a rollback journal and not WAL, so that reading it needs no side file and no write access. */
#ifndef DB_STORE_STORE_H
#define DB_STORE_STORE_H

#include "base/log.h"
#include "base/text.h"
#include "db/store/facts.h"

typedef struct store store;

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
void store_close(store *db);
/* Says what to do instead, if `db` is a full database on a network file system. Accepts NULL. */
void store_warn_if_networked(const store *db, const logger *log);
/* Fails with the same advice. */
ktune_status store_require_locks(const store *db);

/* Each store_add is a transaction of its own, unless it stands between these two. They nest.
 * store_end commits if `outcome` is KTUNE_OK, rolls back if not, and returns how that went. */
ktune_status store_begin(store *db, store_mode mode);
ktune_status store_end(store *db, ktune_status outcome);

/* Adding a fact that is there already, or that a tombstone withdraws, does nothing. `added` may be NULL. */
ktune_status store_add_measurement(store *db, const study_key *key, const measurement *fact, bool *added);
/* A generation of 0 becomes the highest seen plus one. */
ktune_status store_add_round(store *db, const study_key *key, const final_round *fact);
/* Records that a sweep ran to its end over the measurements now present, unless that is known. */
ktune_status store_add_completion(store *db, const study_key *key, const stamp *made);
/* `rates` is a list of pairs. */
ktune_status store_add_calibration(store *db, const device_key *device, const stamp *made, const char *rates);
ktune_status store_add_tombstone(store *db, const tombstone *fact);

/* A study's number in this file, or 0 if it has none. */
ktune_status store_find_study(store *db, const study_key *key, int64_t *study);
/* The fact lasts until the visitor returns. They come in the order of their arrival. */
typedef ktune_status (*measurement_visitor)(void *context, const measurement *fact);
ktune_status store_each_measurement(store *db, int64_t study, measurement_visitor visit, void *context);
/* Rounds without a verdict too, in the order of their ids. */
typedef ktune_status (*round_visitor)(void *context, const final_round *fact);
ktune_status store_each_round(store *db, int64_t study, round_visitor visit, void *context);
/* The final round with the highest generation and id, of those whose members all have an `ok` measurement; no
 * members and no host if there is none. */
ktune_status store_last_round(store *db, int64_t study, arena *memory, final_round *result);
/* Whether the study has measurements that no finished sweep has seen. */
ktune_status store_is_partial(store *db, int64_t study, bool *partial);
/* Whether no one finished sweep has seen them all, as after two hosts have each finished their own. */
ktune_status store_is_undecided(store *db, int64_t study, bool *undecided);
/* The newest rates of the device, or NULL. */
ktune_status store_find_calibration(store *db, const device_key *device, arena *memory, const char **rates);
ktune_status store_count_measurements(store *db, int64_t *count);

#endif
