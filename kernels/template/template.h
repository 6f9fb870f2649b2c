/* A template, as read from its file: nothing here depends on a device, a setting or a size.
 * docs/templates.md describes the keys. */
#ifndef KERNELS_TEMPLATE_TEMPLATE_H
#define KERNELS_TEMPLATE_TEMPLATE_H

#include "base/log.h"
#include "base/name.h"
#include "device/compiler.h"
#include "device/launch.h"
#include "device/properties.h"
#include "kernels/data/element.h"
#include "kernels/data/file_set.h"
#include "kernels/source/language.h"
#include "kernels/template/resources.h"
#include "solver/system.h"

enum { TEMPLATE_MAX_SETTINGS = 32, TEMPLATE_MAX_ARGUMENTS = 64, TEMPLATE_MAX_STRUCTS = 64 };

/* What a trial measures, by the names that metrics see. */
enum { MEASURED_COUNT = 7 };
extern const char *const measured_names[MEASURED_COUNT];

/* The index of each name's value in the array that expressions are evaluated on. */
enum {
    SLOT_DEVICE = 0,
    SLOT_SETTINGS = SLOT_DEVICE + PROPERTY_COUNT,
    SLOT_SIZES = SLOT_SETTINGS + TEMPLATE_MAX_SETTINGS,
    SLOT_PARAMETERS = SLOT_SIZES + KTUNE_MAX_SIZES,
    SLOT_ELEMENT = SLOT_PARAMETERS + KTUNE_MAX_PARAMETERS, /* i */
    SLOT_RANDOM,
    SLOT_MEASURED,
    SLOT_ARGUMENTS = SLOT_MEASURED + MEASURED_COUNT,
    SLOT_COUNT = SLOT_ARGUMENTS + TEMPLATE_MAX_ARGUMENTS
};

/* In all of these, `place` is "file:line:column: key", and an absent expression is NULL. */

typedef struct template_size {
    const char *name, *place;
    const expr *fallback;
    int64_t min, max;
    bool key;        /* stored results are keyed by it */
    int64_t implied; /* the value that stored keys leave out; -1 for none */
} template_size;

/* A setting or a parameter. */
typedef struct template_choice {
    const char *name, *place;
    const expr *values; /* a list; NULL for a setting that takes any value */
    const expr *fallback;
    const expr *implied; /* the value that stored keys leave out */
    bool layout;
    bool overrides; /* the source's own #define or constant of that name */
} template_choice;

typedef struct named_expr {
    const char *name, *place;
    const expr *tree;
} named_expr;

typedef ARRAY(named_expr) named_expr_list;

/* What the stages do with a buffer's contents. Other kinds of argument have ACCESS_NONE. */
typedef enum argument_access {
    ACCESS_NONE,
    ACCESS_IN,
    ACCESS_OUT,
    ACCESS_INOUT,
    ACCESS_SCRATCH
} argument_access;

typedef struct template_type {
    const expr *name;                     /* a string */
    const struct template_struct *record; /* where it names one of "structs" */
    bool has_pointers;                    /* it is "pointer", or a struct with such a field */
} template_type;

typedef struct template_field {
    const char *name;
    template_type type;
    int64_t count, align; /* an `align` of 0 is the type's own */
} template_field;

typedef struct template_struct {
    const char *name;
    const template_field *fields;
    uint32_t field_count;
    /* Gives the names and order of its fields. Their types and offsets depend on the settings and the device.
     */
    element_type outline;
} template_struct;

typedef struct template_texture {
    uint8_t buffer;
    template_type texel;
    const expr *extents[3], *pitch;
    ktune_texture sampling; /* only `memory`, the address modes and the flags */
} template_texture;

/* Its lists have the slowest axis first, as a buffer's. */
typedef struct template_tensor_map {
    uint8_t buffer;
    template_type element;
    const expr *shape, *strides, *box; /* lists of one length, never NULL */
    const expr *element_strides;       /* another, or NULL */
    const expr *offset, *swizzle, *l2_promotion;
    bool fills_with_nan;
} template_tensor_map;

/* Of a struct, `fill`, `value` and a check's `expect` are lists with one expression for each field. */
typedef struct template_argument {
    const char *name, *place;
    argument_kind kind;
    argument_access access;
    template_type type;
    const expr *count, *align, *fill;
    /* How a caller's array is laid out. Both are lists; without `strides`, it is dense and row-major. */
    const expr *shape, *strides;
    const expr *null;      /* where it holds, `count` gives 0 and the kernel gets a null pointer */
    const char *fill_file; /* goes before `fill` */
    const expr *value;
    template_texture *texture;       /* makes it a scalar that holds a handle, and has no `value` */
    template_tensor_map *tensor_map; /* likewise */
    uint64_t targets; /* a bit for each argument that its pointers may name, or that it is a view of */
    bool is_table;    /* an input with pointers that no caller passes; its "value" is in `fill` */
    bool runtime;
    bool is_unchecked; /* an input that the kernel may also write */
    bool reinterpret;  /* the kernel may declare another type */
} template_argument;

typedef enum stage_role { ROLE_RUN, ROLE_SETUP, ROLE_CHECK, ROLE_REFERENCE } stage_role;

/* Indices into the template's arguments. */
typedef struct argument_list {
    uint32_t count;
    uint8_t items[TEMPLATE_MAX_ARGUMENTS];
} argument_list;

typedef struct template_stage {
    const char *place, *entry;
    /* The paths of the files that are compiled as one, and then NULL. NULL where it has none. */
    const char *const *sources[LANGUAGE_COUNT];
    const kernel_compiler *compiler; /* NULL for the backend's default */
    stage_role role;
    argument_list arguments, clear, symbols;
    argument_list
        reached; /* once each: `arguments`, and all that pointers, textures and tensor maps lead to */
    const char *symbol_names[TEMPLATE_MAX_ARGUMENTS];
    const expr *block[3], *grid[3]; /* never NULL */
    const expr *cluster[3];         /* all NULL, or none */
    const expr *cooperative, *warp_size;
    bool is_unverified; /* it has never run on a device, so only a measurement lets a lookup give it */
    const expr *when, *shared_bytes, *dynamic_shared_bytes, *registers, *max_registers;
    named_expr *options; /* each with its condition */
    named_expr *defines; /* the last `constant_count` are the stage's "constants" */
    uint32_t option_count, define_count, constant_count;
    const expr *cost[COST_TERM_COUNT];
} template_stage;

/* How one output is verified. With none of the three, it is compared with the default configuration's. */
typedef struct template_check {
    const char *place;
    const expr *expect;
    const char *file;
    uint32_t first_reference, reference_count; /* among the template's stages */
    const expr *rtol, *atol;
} template_check;

/* How to search where the user does not say. NULL and 0 mean the tuner's default. */
typedef struct template_tuning {
    const char *strategy, *place; /* of the strategy */
    int64_t max_evaluations;
    double seconds, fraction; /* of the valid configurations */
} template_tuning;

typedef struct kernel_template {
    arena memory;
    file_set files;
    const char *path, *name, *description;
    template_size sizes[KTUNE_MAX_SIZES];
    template_choice settings[TEMPLATE_MAX_SETTINGS], parameters[KTUNE_MAX_PARAMETERS];
    template_argument arguments[TEMPLATE_MAX_ARGUMENTS];
    template_check checks[TEMPLATE_MAX_ARGUMENTS]; /* by argument */
    /* Before data overrides. An override changes the data hash of stored results, but not their rule hash. */
    template_check written_checks[TEMPLATE_MAX_ARGUMENTS];
    const char *given_tolerances[2]; /* the rtol and atol of such an override, as text; or NULL */
    template_struct structs[TEMPLATE_MAX_STRUCTS];
    uint32_t struct_count;
    uint32_t size_count, setting_count, parameter_count, argument_count;
    named_expr_list derived, constraints, claims, metrics;
    /* The first `stage_count` are those of "stages"; the references of "verify" follow. */
    ARRAY(template_stage) stages;
    uint32_t stage_count;
    const expr *work;
    template_tuning tuning;
    /* For a T1 file: what is ignored, one per line, and why its kernel cannot be run. Else NULL. */
    const char *notes, *unrunnable_reason;
    double result_unit_ms; /* a T1 file's TimeUnit, in milliseconds; else 0 */
} kernel_template;

void template_free(kernel_template *template);
/* Names each parameter from which Kernel Tuner would set the GPU's clocks or power limit. */
void template_warn_of_clocks(const kernel_template *template, const logger *log);
/* Warns of those, and of all else in the file that ktune ignores. */
void template_log_notes(const kernel_template *template, const logger *log);

/* The layout of a type in a language, in `memory`. `slots` has the values that it depends on. */
ktune_status template_lay_out(template_type type, const value *slots, const kernel_language *language,
                              arena *memory, element_type *result);

bool template_type_depends_on(template_type type, uint32_t slot);

/* `at_one_size` with each of the template's sizes as a range after its parameters, in `memory`. Sizes whose
 * bit is set in `fixed` keep their value. */
ktune_status template_over_sizes(const kernel_template *template, const constraint_system *at_one_size,
                                 uint32_t fixed, arena *memory, constraint_system *result);

/* A bit for each size that stored results are keyed by. */
static inline uint32_t template_keyed_sizes(const kernel_template *template)
{
    uint32_t keyed = 0;
    for (uint32_t i = 0; i < template->size_count; i++)
        keyed |= (uint32_t) template->sizes[i].key << i;
    return keyed;
}

static inline bool argument_is_buffer(const template_argument *argument)
{
    return argument->kind == ARGUMENT_BUFFER;
}

/* Whether it is a buffer of the caller's data, as opposed to scratch memory. */
static inline bool argument_is_data(const template_argument *argument)
{
    return argument_is_buffer(argument) && argument->access != ACCESS_SCRATCH;
}

/* Where its value comes from when a caller launches the kernel. */
static inline ktune_argument_kind argument_origin(const template_argument *argument)
{
    if (argument->kind == ARGUMENT_SHARED)
        return KTUNE_ARGUMENT_LOCAL;
    if (argument->texture)
        return KTUNE_ARGUMENT_TEXTURE;
    if (argument->tensor_map)
        return KTUNE_ARGUMENT_TENSOR_MAP;
    if (argument->is_table)
        return KTUNE_ARGUMENT_TABLE;
    if (argument->kind == ARGUMENT_SCALAR)
        return argument->runtime ? KTUNE_ARGUMENT_CALLER : KTUNE_ARGUMENT_CONSTANT;
    return argument->access == ACCESS_SCRATCH ? KTUNE_ARGUMENT_WORKSPACE : KTUNE_ARGUMENT_CALLER;
}

static inline bool argument_is_in_workspace(const template_argument *argument)
{
    return argument->access == ACCESS_SCRATCH || argument->is_table;
}

/* Its `value` or its `fill`, whichever it has. */
static inline const expr *argument_contents(const template_argument *argument)
{
    return argument->value ? argument->value : argument->fill;
}

static inline bool argument_sets_pointers(const template_argument *argument)
{
    return argument->type.has_pointers && argument_contents(argument);
}

static inline bool argument_is_output(const template_argument *argument)
{
    return argument->access == ACCESS_OUT || argument->access == ACCESS_INOUT;
}

/* The part of the argument's `fill`, `value` or `expect` that belongs to one field. */
static inline const expr *argument_part(const template_argument *argument, const expr *tree, uint32_t field)
{
    return tree && argument->type.record ? tree->operands[field] : tree;
}

/* Whether it has no source in this language, and one in the language's base serves. */
static inline bool stage_borrows(const template_stage *stage, const kernel_language *language)
{
    const kernel_language *base = language_base(language);
    return !stage->sources[language - language_table] && base && stage->sources[base - language_table];
}

static inline const char *const *stage_paths(const template_stage *stage, const kernel_language *language)
{
    return stage
        ->sources[(stage_borrows(stage, language) ? language_base(language) : language) - language_table];
}

/* Whether its source in this language needs the prelude. */
static inline bool stage_is_portable(const template_stage *stage, const kernel_language *language)
{
    for (const char *const *path = stage_paths(stage, language); path && *path; path++)
        if (path_is_portable(*path))
            return true;
    return false;
}

static inline bool template_is_builtin(const kernel_template *template)
{
    return name_starts_with(template->path, BUILTIN_FOLDER);
}

/* Whether every stage has a source in this language. */
static inline bool template_has_sources(const kernel_template *template, const kernel_language *language)
{
    for (size_t i = 0; i < template->stages.count; i++)
        if (!template->stages.items[i].sources[language - language_table])
            return false;
    return true;
}

/* As that, with borrowed sources. Those may well not compile, so they serve only where the user has chosen
 * such a device, or has no other. */
static inline bool template_may_compile_in(const kernel_template *template, const kernel_language *language)
{
    for (size_t i = 0; i < template->stages.count; i++)
        if (!stage_paths(&template->stages.items[i], language))
            return false;
    return true;
}

static inline bool check_is_empty(const template_check *check)
{
    return !check->expect && !check->file && !check->reference_count;
}

/* A bit for each argument that the stage reaches, clears or copies to a symbol. */
uint64_t stage_used(const template_stage *stage);
/* Whether any stage of that role reaches the argument. */
bool template_role_takes(const kernel_template *template, stage_role role, size_t argument);
/* A bit for each buffer that a texture reads without a copy, and that so needs TEXTURE_ALIGNMENT. */
uint64_t template_textured_in_place(const kernel_template *template);

/* Where an active stage passes the tensor map `index`, and its buffer is not null. NULL if memory ran out. */
const expr *template_needs_tensor_map(const kernel_template *template, uint32_t index, arena *memory);

/* Whether argument `index` is an output for which the template gives no expected values. */
bool template_compares_with_default(const kernel_template *template, size_t index);

bool template_has_data_files(const kernel_template *template);
/* Before other threads or processes need them. One that cannot be read fails where it is used. */
void template_read_data_files(kernel_template *template);

#endif
