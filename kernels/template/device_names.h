/* A device as a template sees it: the `device.*` names of expressions. */
#ifndef KERNELS_TEMPLATE_DEVICE_NAMES_H
#define KERNELS_TEMPLATE_DEVICE_NAMES_H

#include "device/properties.h"
#include "solver/value.h"

/* Sets the PROPERTY_COUNT `values`, in the order of property_table. Strings are borrowed from the device. A
 * device without known limits leaves them all unset. */
void device_names_bind(const device_properties *device, value *values);

#endif
