/* T1 cannot say that a parameter replaces the source's own value, so the source is read to find out. */
#ifndef KERNELS_T1_OVERRIDES_H
#define KERNELS_T1_OVERRIDES_H

#include "kernels/template/template.h"

/* Sets `overrides` on each parameter that the source or a header of its own defines or declares as a
 * constant, other than as a default for builds without a tuner, and appends a line to `notes` for it. */
ktune_status t1_find_overrides(kernel_template *template, text *notes);

#endif
