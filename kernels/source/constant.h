/* C's integer expressions, as they stand in an #if or in the size of an array. */
#ifndef KERNELS_SOURCE_CONSTANT_H
#define KERNELS_SOURCE_CONSTANT_H

#include "kernels/source/tokens.h"
#include "solver/value.h"

/* False unless the tokens are one expression of whole numbers. */
bool code_constant(code_span tokens, int64_t *result);

/* The precedence of an infix operator, from 1 for ||, and its operation; 0 for any other token. */
int code_infix(const code_token *sign, operation *op);

#endif
