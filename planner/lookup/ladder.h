/* The steps from an exact result down to the model's guess. An answer depends on the catalog and the sizes
 * alone: not on the clock, nor on earlier questions. For one thread at a time. */
#ifndef PLANNER_LOOKUP_LADDER_H
#define PLANNER_LOOKUP_LADDER_H

#include "base/log.h"
#include "planner/lookup/catalog.h"

typedef struct ladder {
    catalog known;
    /* The model's leaders at powers of two, which serve the sizes around them. */
    keyset anchors;
    ARRAY(uint32_t) shortlists;
} ladder;

typedef struct answer {
    candidate chosen;
    ktune_origin origin;
    const aisle *from_aisle; /* these two are NULL for the model's */
    const shelf *from_shelf;
    size_t pooled;      /* devices that had a say, for KTUNE_ORIGIN_SIMILAR */
    size_t passed_over; /* better candidates that are invalid or known to fail here */
} answer;

/* Reads the database at `path`, and fails if that cannot be done. A NULL path gives an empty ladder.
 * Call ladder_free whatever the outcome. */
ktune_status ladder_load(ladder *steps, const audience *of, const char *path);
/* Likewise, but where the database is at fault it warns and gives an empty ladder. */
ktune_status ladder_load_or_warn(ladder *steps, const audience *of, const char *path, const logger *log);
void ladder_free(ladder *steps);

/* The valid candidate after `skip` others, which it leaves selected in `at`. */
ktune_status ladder_answer(ladder *steps, instance *at, uint32_t skip, answer *result);
/* The same, from the model alone. */
ktune_status ladder_model_answer(ladder *steps, instance *at, answer *result);
/* Says which entry was used, and what in it differs from an exact match. */
void ladder_explain(const ladder *steps, const instance *at, const answer *given, text *out);

#endif
