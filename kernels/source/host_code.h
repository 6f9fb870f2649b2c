/* Takes out of a CUDA source what only the host can use, since NVRTC refuses it. */
#ifndef KERNELS_SOURCE_HOST_CODE_H
#define KERNELS_SOURCE_HOST_CODE_H

#include "base/hash.h"
#include "kernels/source/tokens.h"

/* Overwrites host code with blanks, so that all else keeps its line and column. The result holds under any
 * macros: a declaration goes only if it is plainly the host's, or if neither device code nor `outside`, the
 * other text that may name it, leads to it. A source without host code stays as it is, and so does one whose
 * brackets match only after preprocessing. Where host code goes, `digest` becomes that of the tokens that are
 * left, so that an edit to main() keeps the kernel's results. */
ktune_status host_code_remove(char *source, const char *outside, hash *digest);

#endif
