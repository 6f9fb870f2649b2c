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
bool device_key_same_backend(const device_key *left, const device_key *right);
/* False where the driver tells no more than "gpu". */
bool device_key_has_architecture(const device_key *key);
/* Whether two keys seem to be of one model of GPU, which each driver names in its own way. It is a guess,
 * good for weighing priors, and never a reason to share results. */
bool device_key_same_hardware(const device_key *left, const device_key *right);

#endif
