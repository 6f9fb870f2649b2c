/* AMD's code object manager, the library in which hipRTC's compiler is. ktune asks it what hipRTC does not
 * tell. */
#ifndef DEVICE_HIP_COMGR_H
#define DEVICE_HIP_COMGR_H

#include "device/hip/binary.h"

/* Loads the copy that belongs to the hipRTC at this path. Call it once, before the others. */
ktune_status comgr_load(const char *hiprtc_path);
/* hipRTC crashes on an architecture that it does not know. */
bool comgr_knows(const char *architecture);
/* KTUNE_NOT_FOUND, with no message, if the code object has no kernel of that lowered name. */
ktune_status comgr_read_kernel(const device_properties *device, const text *code, const char *name,
                               hip_kernel *kernel);

#endif
