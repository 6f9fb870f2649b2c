/* Data files and tolerances that replace a template's own `fill` and `verify`. Overrides are kept in the
 * template's file set, so a process that gets a packed copy applies them too. */
#ifndef KERNELS_TEMPLATE_DATA_OVERRIDE_H
#define KERNELS_TEMPLATE_DATA_OVERRIDE_H

#include "kernels/template/template.h"

/* For a set that template_load will take. Both lists hold "name=path" texts, and end with NULL. */
ktune_status data_override_add(file_set *files, const char *const *inputs, const char *const *expected);
/* Likewise, for the tolerances of every output. Each may be NULL. */
ktune_status data_override_add_tolerances(file_set *files, const double *rtol, const double *atol);
ktune_status data_override_apply(kernel_template *template);
/* Whether that entry of a file set is an override, and not a file. */
bool data_override_is_choice(const stored_file *entry);

#endif
