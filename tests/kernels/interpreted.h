/* A profile whose kernels run in the interpreter, where any finding fails the test. */
#ifndef TESTS_KERNELS_INTERPRETED_H
#define TESTS_KERNELS_INTERPRETED_H

#include "tests/kernels/harness.h"

/* Every buffer starts `offset` bytes past an aligned address. Only the latest such device may be used. */
device_info interpreted_device(const char *profile, size_t offset);

#endif
