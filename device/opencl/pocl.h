/* PoCL makes machine code for each block shape at its first launch, and keeps that in a cache of its own.
 * Asked for a program's binary, it first makes code for any shape too, which takes as long again and is never
 * run. */
#ifndef DEVICE_OPENCL_POCL_H
#define DEVICE_OPENCL_POCL_H

#include "device/opencl/session.h"

/* Whether the device is PoCL's CPU, and that cache is on. */
bool pocl_caches_code(const backend_session *session);
/* Adds what tells the machine code of two launches apart. */
void pocl_hash_launch(const uint32_t *block, const uint32_t *grid, hash *state);
/* As a backend's shrink_for_rehearsal. */
void pocl_shrink_for_rehearsal(const uint32_t *block, uint32_t *grid);

#endif
