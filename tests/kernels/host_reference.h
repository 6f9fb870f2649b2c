/* Runs the harness's selected configuration on seeded data, and asserts that it agrees with the host in
 * double, within the template's own tolerance. */
#ifndef TESTS_KERNELS_HOST_REFERENCE_H
#define TESTS_KERNELS_HOST_REFERENCE_H

#include "tests/kernels/harness.h"

/* Operators that do not commute. The first composes maps x -> p * x + q, with 16 bits for each of p and q. */
#define COMPOSE "(a >> 16) * (b >> 16) << 16 | (a * (b >> 16) + b & 0xffff)"
#define LAST_NONZERO "b != 0 ? b : a"

/* `sizes` has every size of the template. */
void check_built_in(harness *self, const int64_t *sizes, stage_role role);
/* Runs portable.json, which uses every name of the portable form, with vectors of this width. */
void check_portable_form(const device_info *device, int width);

#endif
