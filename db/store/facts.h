/* What the store holds: immutable facts with globally unique ids. docs/database.md has the rules. */
#ifndef DB_STORE_FACTS_H
#define DB_STORE_FACTS_H

#include <stdbool.h>

#include "base/error.h"
#include "base/hash.h"
#include "db/store/metrics.h"
#include "device/key.h"
#include "device/trial_status.h"

/* Results that differ only in their sizes. No string is NULL. */
typedef struct series_key {
    const char *kernel, *settings, *version;
    device_key device;
    const char *compiler; /* empty where it is unknown, or part of the driver */
    const char *tag, *timing;
    const char *rule, *data; /* hashes of the verification rule, and of the data files */
} series_key;

/* Whether both are of one kind of device, whatever their drivers. */
bool series_share_device_model(const series_key *a, const series_key *b);

/* Results that compete for one winner. Settings, sizes and configurations are "name=value" pairs, sorted by
 * name and joined by commas, with each value as Python would print it. */
typedef struct study_key {
    series_key series;
    const char *sizes;
} study_key;

/* Part of stored ids, so it must never change. */
hash study_key_hash(const study_key *key);

/* The length of the first pair of such a list. */
size_t pair_length(const char *pairs);

typedef struct stamp {
    hash id;
    const char *host, *ktune_version;
    int64_t date; /* milliseconds since 1970 */
} stamp;

/* A new random id, this host (KTUNE_HOST, else its name) and now. */
ktune_status stamp_now(stamp *result);
/* Whether it comes from stamp_now, and not from a stored fact. */
bool stamp_is_new(const stamp *made);

typedef struct measurement {
    stamp made;
    const char *config;
    trial_status status;
    metrics metrics; /* only an `ok` one has a time */
    double timeout_ms, compile_timeout_ms;
    const char *message;       /* why it failed; may be NULL */
    const char *other_metrics; /* an import's own, as lines of db/store/readings.h; may be NULL */
} measurement;

typedef struct finalist {
    const char *config;
    metrics metrics;
    const double *samples; /* `time.samples` of them, in the order taken; NULL when read back */
} finalist;

/* Stored generations that mark a round as choosing no winner. Other values below 1 are ignored. */
enum {
    ROUND_HOST_REFERENCE = -1, /* a configuration timed again, to compare hosts by */
    ROUND_OF_SHARD = -2,       /* a copy of a shard's fastest trial, not a new timing */
    ROUND_OF_SUCCESSION = -3,  /* no timing: see db/store/succession.h */
    ROUND_OF_AUDIT = -4,       /* no timing: its member has passed the audit of a winner */
    ROUND_OF_TIME_SPENT = -5,  /* where a sweep's time went: its members are activities */
    ROUND_OF_PLAN = -6         /* no timing: see db/store/plans.h */
};

typedef struct final_round {
    stamp made;
    int64_t generation;
    const finalist *members; /* the winner first, then by speed */
    size_t member_count;
} final_round;

/* Deletes the fact `target` or, if `host` is set, that host's facts from `since` to `until` inclusive. */
typedef struct tombstone {
    stamp made;
    hash target;
    const char *host;
    int64_t since, until;
} tombstone;

#endif
