/* Quantities to and from the expressions of a template. */
#ifndef TUNER_INIT_QUANTITY_TEXT_H
#define TUNER_INIT_QUANTITY_TEXT_H

#include "solver/expr.h"
#include "tuner/init/quantity.h"

void quantity_print(const quantity *sum, text *out);
/* A variable of the tree is the symbol whose position in the store is its slot. NULL for what a quantity
 * cannot express, such as a list. */
const quantity *quantity_of_tree(algebra *store, const expr *tree);

#endif
