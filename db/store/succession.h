/* Which of a kernel's revisions replaced which, without comparing the clocks of two hosts.
 *
 * A revision is a version, a verification rule and a driver. Its rivals are the other revisions of the same
 * kernel, settings, tag and timing on that device model. A sweep that finds rivals in its database records
 * how much it has seen of each, and so supersedes them until they are measured again. Internal to db/. */
#ifndef DB_STORE_SUCCESSION_H
#define DB_STORE_SUCCESSION_H

#include "base/arena.h"
#include "db/store/sql.h"

typedef struct revision {
    hash id;
    int64_t series;       /* any one of its own */
    int64_t measurements; /* -1 until they are counted */
    int64_t sequence;     /* the highest of its records, or 0 */
} revision;

/* What a record of the revision `by` says about the rival `of`. */
typedef struct sighting {
    hash by, of;
    int64_t measurements, sequence;
} sighting;

/* A revision and its rivals. */
typedef struct succession {
    ARRAY(revision) revisions;
    ARRAY(sighting) sightings;
    int64_t sequence; /* the highest that any record has */
} succession;

hash revision_id(const series_key *key);
bool series_may_be_rivals(const series_key *a, const series_key *b);

/* Call succession_free whatever the outcome. */
ktune_status succession_load(store *db, const series_key *key, succession *result);
void succession_free(succession *loaded);

/* Both are series that it was loaded for. If neither has a record of the other, as with results of release
 * 0.1.0, `newer` supersedes `older` if each host that measured `older` went on to measure `newer`. */
ktune_status succession_supersedes(store *db, succession *loaded, const series_key *newer,
                                   const series_key *older, bool *supersedes);

/* The record by which the revision of `key` supersedes all its rivals, in `memory`. It has no stamp, and no
 * members if none is needed. */
ktune_status succession_make_record(store *db, const series_key *key, arena *memory, final_round *record);

#endif
