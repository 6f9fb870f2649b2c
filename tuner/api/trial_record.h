/* What stands behind every ktune_trial that the library gives out. */
#ifndef TUNER_API_TRIAL_RECORD_H
#define TUNER_API_TRIAL_RECORD_H

#include "db/store/metrics.h"
#include "device/trial_status.h"
#include "ktune_tune.h"

typedef struct trial_record {
    ktune_trial shown;
    metrics values;
    const char *const *computed_names; /* the template's metrics */
    const double *computed;
    size_t computed_count;
} trial_record;

_Static_assert((int)KTUNE_TRIAL_WRONG == (int)TRIAL_WRONG && TRIAL_STATUS_COUNT == TRIAL_WRONG + 1,
               "the public statuses are the stored ones");

#endif
