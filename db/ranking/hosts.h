/* A study's times from several hosts, scaled to one reference host. docs/database.md has the rule. */
#ifndef DB_RANKING_HOSTS_H
#define DB_RANKING_HOSTS_H

#include "base/array.h"
#include "base/keyset.h"
#include "db/store/store.h"

typedef struct compared_config {
    double score;    /* for store_objective, scaled to the reference host */
    double measured; /* the uncorrected score of its best measurement */
    int64_t serial;  /* of that measurement; 0 for one that only rounds have */
    uint32_t host;   /* the number of that measurement's host */
    bool linked;     /* a chain of shared configurations connects its hosts to the reference host */
    bool shared;     /* several hosts have timed it */
    bool timed_by_reference;
} compared_config;

/* Everything in it but `serial`, the order included, depends on the set of facts alone. */
typedef struct host_comparison {
    keyset names;                   /* the hashes of the configurations */
    ARRAY(compared_config) configs; /* by number in `names`: by `measured`, then by name */
    uint32_t host_count;
} host_comparison;

/* Where every correct measurement is the reference's own, there is nothing to correct, and the result is
 * empty. A NULL reference means the host of the lowest time. Call hosts_free whatever the outcome. */
ktune_status hosts_compare(store *db, int64_t study, const char *reference, host_comparison *result);
void hosts_free(host_comparison *compared);
/* NULL for a configuration that has no time. */
const compared_config *hosts_find(const host_comparison *compared, const char *config);

#endif
