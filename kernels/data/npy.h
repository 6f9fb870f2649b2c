/* NumPy's .npy files, versions 1 to 3, read from memory. */
#ifndef KERNELS_DATA_NPY_H
#define KERNELS_DATA_NPY_H

#include "kernels/data/element.h"

/* Whether the name or the first bytes say that this is NumPy's, and not raw data. */
bool npy_is_meant(const char *path, const char *data, size_t length);

/* Fills a buffer of `bytes` with the array, in row-major order and this machine's byte order, and leaves its
 * padding alone. The array may have any shape, but needs the scalars of `type`, and exactly as many. */
ktune_status npy_read(const char *data, size_t length, element_type type, void *buffer, size_t bytes);

#endif
