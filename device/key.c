#include "device/key.h"

#include <string.h>

bool device_key_equal(const device_key *left, const device_key *right)
{
    return strcmp(left->backend, right->backend) == 0 && strcmp(left->model, right->model) == 0 &&
           strcmp(left->architecture, right->architecture) == 0 && strcmp(left->driver, right->driver) == 0 &&
           left->compute_units == right->compute_units;
}
