/* A kernel's parameters as a compiler reports them. The source adds only their names, and the members of
 * structs. */
#ifndef KERNELS_SOURCE_COMPILED_SIGNATURE_H
#define KERNELS_SOURCE_COMPILED_SIGNATURE_H

#include "kernels/source/signature.h"

/* `result` holds what the source gave, with a count of 0 if nothing, and is replaced. The report must have
 * parameters. */
ktune_status signature_take_compiled(code_unit *unit, const compile_report *report, signature *result);

#endif
