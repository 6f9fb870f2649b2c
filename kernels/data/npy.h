/* NumPy's .npy files, versions 1 to 3, read from memory. */
#ifndef KERNELS_DATA_NPY_H
#define KERNELS_DATA_NPY_H

#include "kernels/data/element.h"

/* Whether the file's name or first bytes mark it as a NumPy file, and not raw data. */
bool npy_is_meant(const char *path, const char *data, size_t length);

/* Fills a buffer of `bytes` with the array, in row-major order and this machine's byte order, and leaves its
 * padding alone. The array may have any shape, but must have the scalar format of `type`, and exactly as many
 * scalars as the buffer. */
ktune_status npy_read(const char *data, size_t length, element_type type, void *buffer, size_t bytes);
/* The array itself, if npy_read would copy it as it stands; else NULL. */
const char *npy_plain_data(const char *data, size_t length, element_type type, size_t bytes);
/* Whether its numbers have the formats that npy_read needs. */
bool npy_has_formats(const char *data, size_t length, element_type type);
/* How many elements of `type` the array holds. */
ktune_status npy_count(const char *data, size_t length, element_type type, uint64_t *count);

#endif
