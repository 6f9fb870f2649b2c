/* A template bound to a device and to its settings. Immutable once open, and so safe to share. */
#ifndef PLANNER_INSTANCE_KERNEL_H
#define PLANNER_INSTANCE_KERNEL_H

#include "db/store/facts.h"
#include "device/device.h"
#include "kernels/data/element.h"
#include "kernels/source/source.h"
#include "planner/instance/types.h"

/* What a configuration must meet. The first `hard_count` are the hard constraints. The others rest on the
 * template's register estimates: they apply to the model's plans, but not to a configuration that is
 * compiled. */
typedef struct constraint_set {
    const constraint *items;
    uint32_t hard_count, count;
} constraint_set;

typedef struct bound_kernel {
    arena memory;
    kernel_template *template;
    device_info device;
    const kernel_compiler *compiler; /* the backend's default; NULL on a device without a backend */
    const kernel_language *language; /* NULL on a device without a backend */
    value slots[SLOT_COUNT];         /* the device's properties and the settings */
    variable parameters[KTUNE_MAX_PARAMETERS];
    uint32_t defaults[KTUNE_MAX_PARAMETERS]; /* ANY_VALUE where none is given */
    uint32_t parameter_count;
    size_t value_count; /* of all settings and parameters */
    argument_type types[TEMPLATE_MAX_ARGUMENTS];
    argument_type viewed_types[TEMPLATE_MAX_ARGUMENTS]; /* the elements of textures and tensor maps */
    /* The values that expected outputs are computed with: see argument_types_most_precise. */
    uint32_t precise_values[KTUNE_MAX_PARAMETERS];
    uint32_t implied[KTUNE_MAX_PARAMETERS]; /* ANY_VALUE where none is given */
    stage_source *sources;                  /* by stage; NULL on a device that compiles nothing */
    constraint_set constraints;
    const expr *is_verified; /* holds where no active stage is "unverified"; NULL for always */
    const char *cache;       /* the folder of compiled kernels; NULL for none */
    bool with_lines;         /* see compile_request */
    /* Its tag, compiler and data are empty, and its timing is "warm". */
    series_key key;
    uint8_t sorted_parameters[KTUNE_MAX_PARAMETERS], sorted_sizes[KTUNE_MAX_SIZES]; /* by name */
} bound_kernel;

/* As device_open, but the default is a device of a backend that the template has sources for. The template
 * may be NULL. */
ktune_status device_open_for(const char *name, const kernel_template *template, device_info *result);

/* Takes the template over, whatever the outcome. `settings` holds "name=value" texts and ends with NULL; it
 * may be NULL. */
ktune_status kernel_open(kernel_template *template, const device_info *device, const char *const *settings,
                         bound_kernel **result);
void kernel_close(bound_kernel *kernel);
/* Before it is shared: as binary_cache_choose_folder. A kernel opens with what NULL gives. */
ktune_status kernel_use_cache(bound_kernel *kernel, const char *folder);

/* Whether its backend has an interpreter, and the template has stages with sources for that. */
bool kernel_can_be_interpreted(const bound_kernel *kernel);
/* A copy whose device is that interpreter. It borrows from the kernel, and is not closed. */
bound_kernel kernel_interpreted(const bound_kernel *kernel, bool with_lines);

/* Whether a parameter sets the precision of its data. */
bool kernel_tunes_precision(const bound_kernel *kernel);
/* `config` with the most precise types, as references run with. Returns whether that is another. The two may
 * be the same array. */
bool kernel_make_precise(const bound_kernel *kernel, const uint32_t *config, uint32_t *precise);

/* The compiler that the stage names, if that is one of the backend's; else the default. */
const kernel_compiler *kernel_compiler_of(const bound_kernel *kernel, const template_stage *stage);

/* `base` plus one hard constraint, in `memory`. */
ktune_status constraint_set_add(constraint_set base, constraint added, arena *memory, constraint_set *result);
/* `base` plus one hard constraint, named `name`, in `memory`. A NULL or empty `condition` adds none. */
ktune_status kernel_restrict(const bound_kernel *kernel, constraint_set base, const char *name,
                             const char *condition, arena *memory, constraint_set *result);

/* The kernel's own constraints plus each of the NULL-terminated `conditions`, all named `name`. */
ktune_status kernel_restrict_all(const bound_kernel *kernel, const char *name, const char *const *conditions,
                                 arena *memory, constraint_set *result);

/* Every setting, as kernel_open takes them. */
ktune_status kernel_list_settings(const bound_kernel *kernel, arena *memory,
                                  const char *settings[TEMPLATE_MAX_SETTINGS + 1]);

/* Sets `key` and the sorted orders, once the settings and the sources are bound. */
ktune_status kernel_make_key(bound_kernel *kernel);
/* Sizes and configurations in their stored form: name=value pairs, sorted by name, without implied values. */
void kernel_print_config(const bound_kernel *kernel, const uint32_t *config, text *out);
void kernel_print_sizes(const bound_kernel *kernel, const int64_t *sizes, text *out);
/* Sets `parameter` to ANY_VALUE for an unknown name, and `index` to ANY_VALUE for an unknown value. */
ktune_status kernel_read_pair(const bound_kernel *kernel, const char *pair, size_t length,
                              uint32_t *parameter, uint32_t *index);
/* `fits` is true if the pairs give or imply one of its values for every parameter, and name nothing else. */
ktune_status kernel_read_config(const bound_kernel *kernel, const char *pairs, uint32_t *config, bool *fits);
/* False unless the pairs name exactly its keyed sizes; the others become 0. */
bool kernel_read_sizes(const bound_kernel *kernel, const char *pairs, int64_t *sizes);

#endif
