/* The files of a directory remote. A fact file holds one batch, never changes, and is named by the hash of
 * its bytes. Its ancestors are the files that were merged into it, and theirs. A keyset here holds hashes. */
#ifndef DB_SYNC_FACT_FILE_H
#define DB_SYNC_FACT_FILE_H

#include "db/sync/batch.h"

#define FACT_FILE_NAMES ((keyset){.width = HASH_WORDS})

hash fact_file_name_at(const keyset *names, size_t index);

/* Replaces `names` by the folder's. `misnamed` takes the number of files that end in .facts but are not named
 * by a hash. */
ktune_status fact_file_list(const char *folder, keyset *names, int64_t *misnamed);

/* Adds its ancestors, unless that is NULL, and appends its facts; or does neither. KTUNE_NOT_FOUND if it is
 * gone, KTUNE_IO_FAILED if it is unreadable or damaged, and KTUNE_DATABASE_FAILED if its format is newer. */
ktune_status fact_file_read(const char *folder, hash name, keyset *ancestors, text *batch);
/* Reads no further than the ancestors, and so cannot tell whether the file is whole. */
ktune_status fact_file_read_ancestors(const char *folder, hash name, keyset *ancestors);
/* The file appears whole or not at all, and is on the disk when this succeeds. */
ktune_status fact_file_publish(const char *folder, const keyset *ancestors, const text *batch, hash *name);

/* If many of `names` are small, publishes them as one and then deletes them. Any number of processes may
 * read, publish and compact at once. */
ktune_status fact_file_compact(const char *folder, const keyset *names);

#endif
