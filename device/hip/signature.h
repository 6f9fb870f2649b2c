/* Asks hipRTC for a kernel's parameters: declarations follow the source, and leave a record in the code
 * object.
 */
#ifndef DEVICE_HIP_SIGNATURE_H
#define DEVICE_HIP_SIGNATURE_H

#include "device/compiler.h"

void hip_ask_signature(const char *entry, text *source);
/* Whether a compilation failed with an error in those declarations, and should be repeated without them. */
bool hip_blames_signature(ktune_status status);
/* Sets the report's parameters, if the code object has them. */
ktune_status hip_read_signature(const text *code, compile_report *report);

#endif
