/* A template bound to a device and to its settings. Immutable once open, and so safe to share. */
#ifndef PLANNER_KERNEL_H
#define PLANNER_KERNEL_H

#include "kernels/element.h"
#include "kernels/source.h"
#include "planner/device/device.h"

typedef ARRAY(constraint) constraint_list;

/* What a configuration must meet. The first `firm_count` are facts. The rest rest on the template's estimates
 * of registers: they bind a plan, and not a configuration that has been, or will be, compiled. */
typedef struct rules {
    const constraint *items;
    uint32_t firm_count, count;
} rules;

typedef struct kernel {
    arena memory;
    template *source;
    device_info on;
    value slots[SLOT_COUNT]; /* the device's properties and the settings */
    variable parameters[KTUNE_MAX_PARAMETERS];
    uint32_t defaults[KTUNE_MAX_PARAMETERS]; /* ANY_VALUE where none is given */
    uint32_t parameter_count;
    size_t value_count; /* of all settings and parameters */
    element_type types[TEMPLATE_MAX_ARGUMENTS];
    stage_source *sources; /* by stage; NULL on a device that compiles nothing */
    rules constraints;
    /* Its tag, compiler and data are empty, and its timing is "warm". */
    series_key key;
    uint8_t sorted_parameters[KTUNE_MAX_PARAMETERS], sorted_sizes[KTUNE_MAX_SIZES]; /* by name */
} kernel;

/* Takes the template over, whatever the outcome. `settings` holds "name=value" texts and ends with NULL; it
 * may be NULL. */
ktune_status kernel_open(template *source, const device_info *on, const char *const *settings,
                         kernel **result);
void kernel_close(kernel *bound);

/* The rules with one more firm condition, named `name`, in `memory`. A NULL or empty `condition` adds none.
 */
ktune_status kernel_restrict(const kernel *bound, rules base, const char *name, const char *condition,
                             arena *memory, rules *result);

/* The kernel's own rules with each of the NULL-terminated `conditions` of --where. */
ktune_status kernel_restrict_all(const kernel *bound, const char *const *conditions, arena *memory,
                                 rules *result);

/* Sizes and configurations as the store keeps them: sorted pairs. */
void kernel_print_config(const kernel *bound, const uint32_t *config, text *out);
void kernel_print_sizes(const kernel *bound, const int64_t *sizes, text *out);
/* Sets `parameter` to ANY_VALUE for an unknown name, and `index` to ANY_VALUE for an unknown value. */
ktune_status kernel_read_pair(const kernel *bound, const char *pair, size_t length, uint32_t *parameter,
                              uint32_t *index);
/* `fits` tells whether the pairs give one of its values to every parameter, and name nothing else. */
ktune_status kernel_read_config(const kernel *bound, const char *pairs, uint32_t *config, bool *fits);
/* False unless the pairs name exactly its keyed sizes; the others become 0. */
bool kernel_read_sizes(const kernel *bound, const char *pairs, int64_t *sizes);

#endif
