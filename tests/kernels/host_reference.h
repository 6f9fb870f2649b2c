/* Runs the rig's selected configuration on seeded data, and asserts that it agrees with the host in double,
 * within the template's own tolerance. */
#ifndef TESTS_KERNELS_HOST_REFERENCE_H
#define TESTS_KERNELS_HOST_REFERENCE_H

#include "tests/kernels/rig.h"

enum { DOT_RESULT = 2, GEMM_C = 2 }; /* among the arguments */
enum { GEMM_SIZES = 6 };             /* m, n, k, lda, ldb, ldc */

void check_dot(rig *bench, int64_t n, stage_role role);
/* The gaps between the rows of a and b hold NaN, and so does c if beta is 0. Those of c must not change. */
void check_gemm(rig *bench, const int64_t sizes[GEMM_SIZES], float alpha, float beta, stage_role role);
/* Runs portable.json, which uses every name of the portable form, with vectors of this width. */
void check_portable_form(const device_info *on, int width);

#endif
