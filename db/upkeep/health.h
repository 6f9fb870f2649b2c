/* Finding what is wrong with a database or a snapshot, and repairing what can be rebuilt from the facts. */
#ifndef DB_UPKEEP_HEALTH_H
#define DB_UPKEEP_HEALTH_H

#include "base/array.h"
#include "db/store/store.h"

enum { HEALTH_MAX_OF_A_KIND = 20 };

typedef struct defect {
    const char *kind; /* file, schema, index, reference, fact, withdrawn, ranking or snapshot */
    const char *message;
    bool repairable;
} defect;

typedef struct health {
    arena memory;
    ARRAY(defect) defects;     /* the first few of each kind */
    int64_t count, repairable; /* of all that were found */
} health;

/* Only reads `db`, and works on a temporary copy. Damage is listed as a defect, and is not an error.
 * Call health_free whatever the outcome. */
ktune_status health_check(store *db, health *result);
/* Rebuilds the indexes and the ranked table, and applies the tombstones again, in one transaction. It deletes
 * no other fact, and changes nothing in a file that would still be damaged. */
ktune_status health_repair(store *db);
void health_free(health *found);

#endif
