/* A device that results are stored under, with the template bound to it as far as this machine can tell what
 * that device is like. It need not be present. */
#ifndef TUNER_REPORT_SITE_H
#define TUNER_REPORT_SITE_H

#include "planner/lookup/catalog.h"
#include "tuner/report/report.h"

typedef struct site {
    arena memory;
    bound_kernel *kernel;
    /* Its limits are its own. If not, they are a stand-in's, and `constraints` has none that need them. */
    bool described;
    constraint_set constraints; /* with the request's conditions */
    catalog known;
} site;

/* `named`, unless NULL, is the user's device, and the first to be asked for a description.
 * Call site_close whatever the outcome. */
ktune_status site_open(site *place, const report_request *request, const device_key *stored,
                       const device_info *named, store *db);
void site_close(site *place);

/* Whether a series was measured there. */
bool site_is(const site *place, const device_key *stored);
/* `sizes` has the keyed ones. Where the site is not described, `device.*` has no values.
 * Call instance_close whatever the outcome. */
ktune_status site_instance(const site *place, const int64_t *sizes, kernel_instance *instance);

#endif
