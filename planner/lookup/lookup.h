/* The steps from an exact result down to the model's guess. An answer depends on the catalog and the sizes
 * alone: not on the clock, nor on earlier questions. For one thread at a time. */
#ifndef PLANNER_LOOKUP_LOOKUP_H
#define PLANNER_LOOKUP_LOOKUP_H

#include "base/log.h"
#include "planner/lookup/catalog.h"

typedef struct lookup {
    catalog known;
    /* The model's leaders at powers of two, which serve the sizes around them. */
    keyset anchors;
    ARRAY(uint32_t) shortlists;
} lookup;

typedef struct answer {
    candidate chosen;
    ktune_origin origin;
    const series_entry *from_series; /* these two are NULL for the model's */
    const size_entry *from_size;
    size_t pooled;      /* devices that had a say, for KTUNE_ORIGIN_SIMILAR */
    size_t passed_over; /* better candidates that are invalid or known to fail here */
} answer;

/* Reads the database at `path`, and fails if that cannot be done. A NULL path gives an empty ladder.
 * Call lookup_free whatever the outcome. */
ktune_status lookup_load(lookup *self, const lookup_scope *scope, const char *path);
/* Likewise, but where the database is at fault it warns and gives an empty ladder. */
ktune_status lookup_load_or_warn(lookup *self, const lookup_scope *scope, const char *path,
                                 const logger *log);
void lookup_free(lookup *self);

/* The valid candidate after `skip` others, which it leaves selected in `at`. */
ktune_status lookup_answer(lookup *self, kernel_instance *instance, uint32_t skip, answer *result);
/* The same, from the model alone. */
ktune_status lookup_model_answer(lookup *self, kernel_instance *instance, answer *result);
/* Says which entry was used, and what in it differs from an exact match. */
void lookup_explain(const lookup *self, const kernel_instance *instance, const answer *given, text *out);

#endif
