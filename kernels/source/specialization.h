/* Which of a stage's macros reach its code as specialization constants, which need no new compilation. */
#ifndef KERNELS_SOURCE_SPECIALIZATION_H
#define KERNELS_SOURCE_SPECIALIZATION_H

#include "kernels/source/defines.h"

/* Sets `is_constant` of each macro whose name the code gives to a declaration with the language's
 * `constant_marker`. Without code, as for a compiled module, any number may be one. */
ktune_status specialization_mark(const kernel_language *language, const char *code, stage_macros macros);

#endif
