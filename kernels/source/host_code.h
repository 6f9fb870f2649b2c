/* Removes host code from a CUDA source, since NVRTC rejects it. */
#ifndef KERNELS_SOURCE_HOST_CODE_H
#define KERNELS_SOURCE_HOST_CODE_H

#include "base/hash.h"
#include "kernels/source/tokens.h"

/* Overwrites host code with blanks, so that the rest keeps its lines and columns. The result is valid under
 * any macros: a declaration is removed only if it is clearly host code, or if it is reachable from neither
 * device code nor `outside`, the other text that may name it. A source without host code is unchanged, and so
 * is one whose brackets match only after preprocessing. If anything is removed, `digest` becomes the hash of
 * the remaining tokens, so that an edit to main() keeps the kernel's results. */
ktune_status host_code_remove(char *source, const char *outside, hash *digest);

#endif
