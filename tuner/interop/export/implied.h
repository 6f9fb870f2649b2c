/* Puts back the values that stored keys leave out, which a template calls `implied`. */
#ifndef TUNER_INTEROP_EXPORT_IMPLIED_H
#define TUNER_INTEROP_EXPORT_IMPLIED_H

#include "kernels/template/template.h"

/* Start it as zeros, but for `given`. */
typedef struct implied_values {
    const kernel_template *given; /* else, for a built-in's name, that is loaded */
    kernel_template *built_in;
} implied_values;

/* `stored` are a kernel's pairs. The result has them, and then the implied ones that they lack. */
ktune_status implied_complete_config(implied_values *self, const char *kernel, const char *stored,
                                     arena *memory, const char **result);
ktune_status implied_complete_sizes(implied_values *self, const char *kernel, const char *stored,
                                    arena *memory, const char **result);
void implied_values_free(implied_values *self);

#endif
