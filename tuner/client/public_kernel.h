/* A public handle for a kernel that the command or the queue has loaded, to tune it with. Its files are not
 * read again: they may have come from a pipe or from a queued job. */
#ifndef TUNER_CLIENT_PUBLIC_KERNEL_H
#define TUNER_CLIENT_PUBLIC_KERNEL_H

#include "ktune_tune.h"
#include "planner/instance/kernel.h"

/* For lookups that nobody will make: it keeps no cache and no miss log. `database` may be NULL. */
ktune_status public_open(const char *database, ktune **kt);
/* Reads the kernel's data files first. The handle is closed with `kt`. */
ktune_status public_kernel_open(ktune *kt, const bound_kernel *kernel, ktune_kernel **handle);
/* Sets the options' `inputs` and `expected` to the files that replace the template's own, in `memory`. */
ktune_status public_kernel_data(const bound_kernel *kernel, arena *memory, ktune_tune_options *options);
/* Sizes whose bit is not set in `given` become KTUNE_DEFAULT_SIZE. */
void public_kernel_sizes(const bound_kernel *kernel, const int64_t *sizes, uint32_t given, int64_t *row);

/* The command's flag, which is also the name of its conditions in JSON. */
#define WHERE_NAME "--where"

static inline const char *public_constraint_name(const ktune_constraint *rule)
{
    return rule->source == KTUNE_CONSTRAINT_CALLER ? WHERE_NAME : rule->name;
}

#endif
