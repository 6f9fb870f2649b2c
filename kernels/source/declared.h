/* Finds where a source gives the name of one of the template's macros to something of its own: a variable, an
 * argument, a member, a constant or a C++ template's parameter. The macro must not be defined there. */
#ifndef KERNELS_SOURCE_DECLARED_H
#define KERNELS_SOURCE_DECLARED_H

#include "kernels/source/defines.h"

typedef struct declared_name {
    bool declared;
    bool for_certain; /* outside any #if, and in a way that no value of the macro could compile */
    bool tested;      /* by an #if, so the source expects the macro */
    size_t mentions;
    const char *constant; /* where the code first makes it a constant with a literal value, or NULL */
} declared_name;

/* Fills in one result for each macro. `overridden`, unless NULL, gets the code with the value of each
 * constant that the template overrides replaced. Every line keeps its number. */
ktune_status declared_scan(const char *code, stage_macros macros, declared_name *results, text *overridden);

#endif
