/* The identity of a device, under which its results are stored. */
#ifndef DEVICE_KEY_H
#define DEVICE_KEY_H

#include <stdbool.h>
#include <stdint.h>

/* It does not include the host, so that identical nodes share results. */
typedef struct device_key {
    const char *backend, *model, *architecture, *driver;
    int64_t compute_units;
} device_key;

bool device_key_equal(const device_key *left, const device_key *right);

#endif
