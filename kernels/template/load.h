/* Reads a template: a built-in, a template file or a T1 file. */
#ifndef KERNELS_TEMPLATE_LOAD_H
#define KERNELS_TEMPLATE_LOAD_H

#include "kernels/template/template.h"

/* `name` is a built-in's name or the path of a template or a T1 file. `files` may be NULL; else it is taken
 * over, and consulted before the disk. */
ktune_status template_load(const char *name, file_set *files, kernel_template **result);
/* The name of built-in number `index`, in `memory`; NULL past the last. */
const char *template_builtin(size_t index, arena *memory);

/* Parses a condition over the template's names, as in "constraints". `what` names it in errors. */
ktune_status template_parse_condition(const kernel_template *template, arena *memory, const char *what,
                                      const char *source, const expr **result);
/* Likewise, for an expression that may also name metrics and measured values. */
ktune_status template_parse_metric(const kernel_template *template, arena *memory, const char *what,
                                   const char *source, const expr **result);

#endif
