/* A device that results are stored under, with the template bound to it. It need not be present: its limits
 * come from any description of the same model that this machine has. */
#ifndef TUNER_REPORT_STORED_DEVICE_H
#define TUNER_REPORT_STORED_DEVICE_H

#include "planner/lookup/catalog.h"
#include "tuner/report/request.h"

typedef struct stored_device {
    arena memory;
    bound_kernel *kernel;
    /* Its limits are known. If not, `kernel` has the fallback device's, and `constraints` omits those that
     * use them. */
    bool described;
    constraint_set constraints; /* with the request's conditions */
    tuning_goal goal;           /* the request's */
    catalog known;
} stored_device;

/* `named`, unless NULL, is the user's device, which is tried first as a description.
 * Call stored_device_close whatever the outcome. */
ktune_status stored_device_open(stored_device *target, const report_request *request,
                                const device_key *stored, const device_info *named);
void stored_device_close(stored_device *target);

/* Whether a series was measured there. */
bool stored_device_is(const stored_device *target, const device_key *stored);
/* `sizes` has the keyed ones. If the device is not described, `device.*` has no values.
 * Call instance_close whatever the outcome. */
ktune_status stored_device_instance(const stored_device *target, const int64_t *sizes,
                                    kernel_instance *instance);

#endif
