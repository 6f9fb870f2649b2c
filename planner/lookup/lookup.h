/* Chooses a configuration: an exact result, else a nearby or stale one, else a stored plan, else other
 * devices', else the cost model's. What gave a wrong result anywhere is never a guess. An answer depends only
 * on the catalog and the sizes, not on the clock or earlier lookups. For one thread at a time. */
#ifndef PLANNER_LOOKUP_LOOKUP_H
#define PLANNER_LOOKUP_LOOKUP_H

#include "base/log.h"
#include "planner/lookup/catalog.h"

typedef struct lookup {
    catalog known;
    /* Set it before the first answer, to let the model choose unverified stages too. */
    bool shows_unverified;
    arena memory;
    constraint_set of_model; /* what its choices must meet; made on first use */
    /* The cost model's best configurations at powers of two, reused for the sizes that round up to them. */
    keyset shortlist_sizes;
    ARRAY(uint32_t) shortlists;
} lookup;

typedef struct answer {
    candidate chosen;
    ktune_origin origin;
    const series_entry *from_series; /* these two are NULL for the model's */
    const size_entry *from_size;
    const stored_plan *from_plan; /* NULL unless the model's is a stored one */
    size_t pooled;                /* devices whose results were combined, for KTUNE_ORIGIN_SIMILAR */
    size_t rejected;              /* better candidates that are invalid or known to fail here */
    /* The best candidate that was passed over for a wrong result. */
    bool has_avoided;
    uint32_t avoided[KTUNE_MAX_PARAMETERS];
    bool is_suspect;      /* the answer may be wrong, and there is no other */
    bool only_wrong;      /* why there is no answer: every valid configuration is known to be wrong */
    bool only_unverified; /* or has an unverified stage, and no measurement */
} answer;

/* With the kernel's name. */
#define LOOKUP_ONLY_UNVERIFIED_MESSAGE                                                                       \
    "every valid configuration of %s has a stage that is marked \"unverified\", so none is offered until a " \
    "sweep has measured it"

/* With the kernel's name, and the requirement. */
#define LOOKUP_UNMET_MESSAGE "no stored result of %s is known to meet \"%s\"; tune it with that requirement"

/* Reads the database at `path`, and fails if that cannot be done. A NULL path gives an empty catalog.
 * Call lookup_free whatever the outcome. */
ktune_status lookup_load(lookup *self, const lookup_scope *scope, const char *path);
/* Likewise, but where the database is at fault it warns and gives an empty catalog. */
ktune_status lookup_load_or_warn(lookup *self, const lookup_scope *scope, const char *path,
                                 const logger *log);
void lookup_free(lookup *self);

/* The cost model with the catalog's rates and wrong results. */
model lookup_model(const lookup *self);

/* The valid candidate after `skip` others, which it leaves selected in `instance`. */
ktune_status lookup_answer(lookup *self, kernel_instance *instance, uint32_t skip, answer *result);
/* Warns if the answer is suspect. */
void lookup_warn_if_suspect(const lookup *self, const answer *given, const logger *log);
/* Says which entry was used, and what in it differs from an exact match. */
void lookup_explain(const lookup *self, const kernel_instance *instance, const answer *given, text *out);

#endif
